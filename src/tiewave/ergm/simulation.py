"""Drawing networks, with burn-in and thinning from a pilot run."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from tiewave.ergm.chains import Run, RunawayError, Runner, Task
from tiewave.ergm.diagnostics import autocorrelation_time
from tiewave.ergm.engine import Engine
from tiewave.ergm.frames import Frame, Pairs, frame_of, future_wave, last_known
from tiewave.ergm.reading import lags_of
from tiewave.ergm.sampler import IMPUTING, INFORMED
from tiewave.ergm.specification import Specification
from tiewave.inference.draws import Draws, Ties, WaveDraws
from tiewave.inference.estimate import Array
from tiewave.inference.moments import Moments
from tiewave.inference.workers import Workers
from tiewave.kernels.streams import stream_key

_PILOT_DRAWS, _PILOT_BURN, _BURN = 96, 32, 6
_PILOT, _BATCHES, _FORWARD = 10, 11, 12  # purposes of random streams


def settle(
    runner: Runner, workers: Workers, params: Array, seed: int, *, mode: int = INFORMED, guarded: bool = False
) -> list[Task]:
    """Lengthen two chains until they agree and have many effective draws of every statistic.

    The plan is a task for each, in equilibrium, with a gap at which draws are nearly independent.
    """
    first = Task(
        params,
        runner.observed_state,
        runner.observed_moving,
        0,
        _PILOT_DRAWS,
        1.0,
        _PILOT_BURN,
        mode,
        guarded,
    )
    tasks, spent, stage = [first, first], 0.0, 0
    while True:
        tasks = [replace(task, key=stream_key(seed, _PILOT, mode, stage, k)) for k, task in enumerate(tasks)]
        runs = list(runner.map(workers, Runner.run, tasks))
        if guarded and runner.filled(runs):
            raise RunawayError(runs[0].statistics[-1] - runner.observed(params).sum(axis=0))
        times = autocorrelation_time(np.array([run.statistics for run in runs]))
        moving, gap = np.mean([run.moving for run in runs], axis=0), tasks[0].gap
        sweep, needed = runner.steps(mode, tasks[0].moving), runner.steps(mode, moving)
        spent, stage = spent + 2 * (_PILOT_DRAWS + _PILOT_BURN) * gap * sweep, stage + 1
        settled = times.max() <= 5 and needed <= 2 * sweep
        if settled or spent > max(5e7, 4000 * sweep):
            break
        gap *= float(np.clip(times.max() / 3, 1.5, 4))
        tasks = [replace(tasks[0], state=run.state, moving=moving, gap=gap) for run in runs]
    if not settled:
        slowest = runner.specification.labels[int(times.argmax())]
        warnings.warn(
            f"The sampler mixes very slowly in {slowest}, so successive draws are alike. "
            "The model may be degenerate at these parameters.",
            stacklevel=2,
        )
    gap *= min(float(times.max()), 5.0)
    return [replace(tasks[0], state=run.state, gap=gap, burn=_BURN) for run in runs]


def batches(plan: Sequence[Task], nsim: int, seed: int, most: int = 125) -> list[Task]:
    ties = sum(map(len, plan[0].state))
    size = int(np.clip(2_000_000 // (ties + 1), 8, most))
    return [
        replace(start, draws=min(size, nsim - first), key=stream_key(seed, _BATCHES, start.mode, k))
        for k, first in enumerate(range(0, nsim, size))
        for start in [plan[k % len(plan)]]
    ]


def _in_panel(specification: Specification, frame: Frame, drawn: Sequence[Pairs]) -> Ties:
    both = frame.kind == "undirected"
    pairs = frame.positions(np.concatenate(drawn))
    pairs = np.column_stack([pairs, pairs[:, ::-1]]).reshape(-1, 2) if both else pairs
    starts = (1 + both) * np.cumsum([0, *map(len, drawn)])
    recipe = specification.recipe
    return Ties(recipe.data.networks[recipe.name].waves[0].shape, starts, pairs)


def _as_draws(specification: Specification, frames: Sequence[Frame], run: Run) -> Draws:
    waves = [
        WaveDraws(0, frame.wave, {specification.recipe.name: _in_panel(specification, frame, drawn)})
        for frame, drawn in zip(frames, run.networks, strict=False)
    ]
    return Draws(run.statistics[:, : specification.count], tuple(waves))


def draw(
    specification: Specification, params: Array, nsim: int, seed: int, workers: Workers, mode: int, keep: bool
) -> Iterator[Draws]:
    """Each modelled wave, given the observed ones before it."""
    runner = Runner(specification)
    tasks = batches(settle(runner, workers, params, seed, mode=mode), nsim, seed)
    for run in runner.map(workers, Runner.run, [replace(task, keep=keep) for task in tasks]):
        yield _as_draws(specification, specification.recipe.frames, run)


_Past = dict[int, sparse.csr_array]


def _next_wave(specification: Specification, frame: Frame, past: _Past) -> Specification:
    recipe = specification.recipe
    own, reverse = lags_of(recipe.items)
    wave = future_wave(recipe.data.networks[recipe.name], frame, past, own | reverse)
    return replace(specification, blocks=[recipe.build(wave)[0]])


def _continue(runner: Runner, job: tuple[Task, Sequence[Task], Sequence[Frame], _Past]) -> Run:
    """Draw the first of the frames from the runner's own block, and each later one from its predecessors."""
    task, plans, frames, observed = job
    run, specification = runner.run(replace(task, keep=True)), runner.specification
    networks = [run.networks[0], *([] for _ in frames[1:])]
    for row in range(task.draws):
        past = dict(observed)
        for k, frame in enumerate(frames[1:], 1):
            past[frame.wave - 1] = (
                _in_panel(specification, frames[k - 1], [networks[k - 1][row]]).matrix(0) > 0
            )
            (block,) = _next_wave(specification, frame, past).blocks
            key = stream_key(task.key, _FORWARD, row, k)
            later = replace(plans[k], state=[block.ties], key=key, draws=1, burn=3 * _BURN)
            drawn = runner.run_on([Engine(block)], later)
            run.statistics[row] += drawn.statistics[0]
            networks[k].append(drawn.state[0])  # type: ignore[attr-defined]
    return replace(run, networks=networks if task.keep else ())


def draw_forward(
    specification: Specification,
    params: Array,
    nsim: int,
    seed: int,
    workers: Workers,
    mode: int,
    keep: bool,
    waves: range,
) -> Iterator[Draws]:
    """These waves, each given the simulated ones before it; only what precedes the first is observed."""
    recipe = specification.recipe
    lags = set.union(*lags_of(recipe.items))
    network = recipe.data.networks[recipe.name]
    frames = [frame_of(recipe.data, recipe.name, wave, lags) for wave in waves]
    past = {wave: last_known(network, wave) for wave in range(waves[0] - max(lags, default=1), waves[0])}
    runner = Runner(_next_wave(specification, frames[0], past))
    plans, pilot = [settle(runner, workers, params, seed, mode=mode)], dict(past)
    # A later wave may mix far more slowly than the first, so each gets a pilot run of its own.
    for before, frame in pairwise(frames):
        pilot[before.wave] = _in_panel(specification, before, [plans[-1][0].state[0]]).matrix(0) > 0
        plans.append(
            settle(Runner(_next_wave(specification, frame, pilot)), workers, params, seed, mode=mode)
        )
    firsts = [plan[0] for plan in plans]
    jobs = [(replace(task, keep=keep), firsts, frames, past) for task in batches(plans[0], nsim, seed, 25)]
    for run in runner.map(workers, _continue, jobs):
        yield _as_draws(specification, frames, run)


def block_moments(
    specification: Specification, params: Array, nsim: int, seed: int, workers: Workers
) -> Moments:
    """Each block's expected minus observed score, and its information; both allow for missing ties."""
    runner, slopes = Runner(specification), specification.slopes(params)

    def moments(mode: int) -> tuple[Array, Array]:
        tasks = batches(settle(runner, workers, params, seed, mode=mode), nsim, seed)
        runs = runner.map(workers, Runner.run, [replace(task, by_block=True) for task in tasks])
        scores = np.concatenate([run.statistics for run in runs], axis=1) * slopes
        centred = scores - scores.mean(axis=1, keepdims=True)
        return scores.mean(axis=1), centred.transpose(0, 2, 1) @ centred / max(nsim - 1, 1)

    mean, covariance = moments(INFORMED)
    observed, unknown = (
        moments(IMPUTING) if specification.has_missing else (runner.observed(params) * slopes, 0.0)
    )
    count = specification.count
    information = (covariance - unknown)[:, :count, :count]
    positions = np.tile(np.arange(count), (len(information), 1))
    return Moments(positions, nsim, (mean - observed)[:, :count], *[information] * 4)

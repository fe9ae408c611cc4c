"""The uncertainty of a pseudo-likelihood estimate; the regression's own is wrong under dependence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from tiewave.ergm.chains import RunawayError, Runner, State, Task, degeneracy
from tiewave.ergm.design import Design, all_pairs, sheets
from tiewave.ergm.frames import Pairs
from tiewave.ergm.logistic import Chunk, Sums, newton, sums, whitener
from tiewave.ergm.pseudolikelihood import Regression, free_basis, metric, prepared
from tiewave.ergm.simulation import batches, settle
from tiewave.ergm.specification import Mask
from tiewave.ergm.state import HELD, MISSING
from tiewave.inference.estimate import Array, Monitor
from tiewave.inference.workers import Workers
from tiewave.kernels.streams import stream_key

FEWEST_RESAMPLED = 15  # with fewer waves than this, resampling them does not hold the intervals' level
_SANDWICH_DRAWS, _SANDWICH_SAMPLING = 500, 8
_TOGGLED = 2000  # pairs, at most about
_BATCH, _ROWS = 100, 1024  # a table of so many replicates by so many rows stays in the processor's cache


def _refit(task: tuple[Sequence[Chunk], Array, Array]) -> Array:
    """A batch of replicates' estimates, in standard errors from the full one; NaN where there is none."""
    chunks, start, weights = task
    slack = 1e-6 * sum(float(chunk.counts.sum()) for chunk in chunks) + 0.01
    found, last = newton(lambda: chunks, start, weights, 1e-3, 1e-6, slack)
    found[np.linalg.eigvalsh(last.information)[:, 0] < 2e-3] = np.nan
    return found


def bootstrap(fit: Regression, replicates: int, seed: int, workers: Workers, monitor: Monitor) -> Array:
    """Coefficients minus those of `fit`, for resamples of the blocks; a row of NaN where there are none.

    Resampling T blocks understates the variance by (T - 1) / T, and ignores that it is estimated. So the
    deviations are widened to give Student's 95% interval for a mean (Hesterberg's expanded percentile
    interval).
    """
    blocks, width = len(fit.design.runner.specification.blocks), fit.basis.shape[1]
    weights = np.random.default_rng([seed, 1]).multinomial(blocks, np.full(blocks, 1 / blocks), replicates)
    chunks = [
        Chunk(chunk.block, *(np.asfortranarray(part[k : k + _ROWS], np.float32) for part in parts))
        for chunk in prepared(fit.design, fit.coefficients, fit.basis)
        for parts in [(chunk.rows, chunk.counts, chunk.ties, chunk.offset)]
        for k in range(0, len(chunk.rows), _ROWS)
    ]
    # The first Newton step needs only each block's own sums. It is shortened where it would leave
    # their range.
    own = sums(chunks, np.zeros((blocks, width)), np.eye(blocks))
    curvature = np.tensordot(weights, own.information, 1) + 0.05 * np.eye(width)
    start = np.linalg.solve(curvature, (weights @ own.gradient)[..., None])[..., 0]
    start *= np.minimum(1, 10 / (1e-12 + np.linalg.norm(start, axis=1, keepdims=True)))
    tasks = ((chunks, start[k : k + _BATCH], weights[k : k + _BATCH]) for k in range(0, replicates, _BATCH))
    found = []
    for batch in workers.map(_refit, tasks):
        found.append(batch)
        monitor(f"bootstrap: {sum(map(len, found)):,} of {replicates:,}")
    widening = np.sqrt(blocks / (blocks - 1)) * special.stdtrit(blocks - 1, 0.975) / special.ndtri(0.975)
    return widening * np.concatenate(found) @ fit.basis.T


def _without_missing(runner: Runner, state: State) -> State:
    masked = []
    for block, ties in zip(runner.specification.blocks, state, strict=True):
        cell = np.array([block.frame.size, 1], np.int64)
        masked.append(ties[~np.isin(ties @ cell, block.missing @ cell)] if len(block.missing) else ties)
    return masked


def _scores(runner: Runner, job: tuple[Task, Array, Array]) -> tuple[Array, Array]:
    """Two independent estimates of each draw's pseudo-likelihood gradient; and the summed information."""
    task, coefficients, basis = job
    origin, weights = np.zeros((1, basis.shape[1])), np.ones((1, len(task.state)))
    gradients, information = [], np.zeros((basis.shape[1],) * 2)
    for draw, drawn in enumerate(zip(*runner.run(task).networks, strict=True)):
        state, both = _without_missing(runner, drawn), []
        for turn in (0, 1):
            key = stream_key(task.key, draw, turn)
            design = Design(runner, task.params, sampling=_SANDWICH_SAMPLING, key=key, state=state)
            both.append(sums(prepared(design, coefficients, basis), origin, weights))
            if not design.sampled:
                break
        gradients.append([both[0].gradient[0], both[-1].gradient[0]])
        information += (both[0].information[0] + both[-1].information[0]) / 2
    return np.array(gradients), information


def _regression_at(runner: Runner, params: Array, free: Mask) -> tuple[Array, Array]:
    """The regression's coefficients, and a basis in which its information is about the identity."""
    specification = runner.specification
    coefficients = np.where(specification.decays, 0.0, params)
    coefficients[specification.count :] = 0.0
    return coefficients, free_basis(metric(Design(runner, params, sampling=40), coefficients, free), free)


def _influential(
    runner: Runner, params: Array, coefficients: Array, basis: Array, random: np.random.Generator
) -> Iterator[tuple[Pairs, Array, float]]:
    """A sample of the one block's pairs, by leverage: each with its row and p (1 - p) / its chance."""
    with runner.engines() as (engine,):
        engine.load(params, engine.block.ties)
        for sheet in sheets(engine, all_pairs(engine, HELD | MISSING), merging=False):
            rows = sheet.rows[: sheet.filled]
            logits, rows = rows @ runner.specification.weights(coefficients), rows @ basis
            variances = special.expit(logits) * special.expit(-logits)
            chances = np.minimum(_TOGGLED * variances * np.mean(rows**2, axis=1), 1.0)
            for k in np.flatnonzero(random.random(len(rows)) < chances):
                yield sheet.pairs[k], rows[k], variances[k] / chances[k]


def observed_sandwich(runner: Runner, params: Array, free: Mask, seed: int) -> Array:
    """Godambe's covariance from the observed networks alone, which a degenerate model has too.

    The gradient u sums x (y - p) over the pairs. Averaging over one pair's tie at a time shows that
    var(u) = E sum p (1 - p) x (u with the tie - u without it)', where the pair's own term gives H.
    """
    specification, random = runner.specification, np.random.default_rng([seed, 2])
    coefficients, basis = _regression_at(runner, params, free)

    def at(alone: Runner, ties: Pairs) -> Sums:
        chunks = prepared(Design(alone, params, state=[ties]), coefficients, basis)
        return sums(chunks, np.zeros((1, basis.shape[1])), np.ones((1, 1)))

    information, excess = np.zeros((2, basis.shape[1], basis.shape[1]))
    for block in specification.blocks:
        alone = Runner(replace(specification, blocks=[block]))
        observed = at(alone, block.ties)
        information += observed.information[0]
        for pair, row, weight in _influential(alone, params, coefficients, basis, random):
            others = block.ties[(block.ties != pair).any(axis=1)]
            tied = len(others) < len(block.ties)
            shift = at(alone, others if tied else np.vstack([others, pair])).gradient - observed.gradient
            excess += weight * np.outer(row, (-shift if tied else shift) - row)
    white = whitener(information)
    values, vectors = np.linalg.eigh(white.T @ (excess + excess.T) @ white / 2)
    # One sample of networks can make the excess too negative for a covariance, so only its gains count.
    root = basis @ white @ vectors * np.sqrt(1 + np.maximum(values, 0))
    return root @ root.T


def sandwich(runner: Runner, params: Array, free: Mask, seed: int, workers: Workers) -> Array:
    """Godambe's covariance, H^-1 var(gradient) H^-1, over networks drawn at the estimate."""
    specification = runner.specification
    coefficients, basis = _regression_at(runner, params, free)
    symptom = "networks drawn at the pseudo-likelihood estimate are nothing like the data"
    advice = (
        ' So it has no standard errors, though its params can be read; method="mle" may still find a fit.'
    )
    draws = max(_SANDWICH_DRAWS, 10 * int(free.sum()))
    try:
        plan = settle(runner, workers, params, seed, guarded=True)
        jobs = [(replace(task, keep=True), coefficients, basis) for task in batches(plan, draws, seed, 20)]
        results = list(runner.map(workers, _scores, jobs))
    except RunawayError as runaway:
        raise degeneracy(
            specification, specification.weights(params) * runaway.args[0], symptom, advice
        ) from None
    gradients = np.concatenate([gradient for gradient, _ in results])
    information = sum(summed for _, summed in results) / draws
    if np.linalg.eigvalsh(information)[0] < 0.01:
        blame = np.abs(specification.weights(params) * free * runner.observed(params).sum(axis=0))
        raise degeneracy(specification, blame, symptom, advice)
    # The two estimates share the draw's gradient but not their sampling errors.
    gradients -= gradients.mean(axis=0)
    crossed = gradients[:, 0].T @ gradients[:, 1] / (draws - 1)
    bread = basis @ np.linalg.inv(information)
    return bread @ ((crossed + crossed.T) / 2) @ bread.T

"""The log-likelihood: exact for the model's dyad-independent part, and from there by path sampling.

Along a path w(t) of coefficients, d loglik / dt = w'(t) . (observed - expected statistics). Infinite coefficients
of dyad-dependent terms, degree bounds among them, come first, along w = log(1 - t).
"""

from dataclasses import dataclass, replace

import numpy as np

from tiewave.ergm.chains import RunawayError, Runner, Task, degeneracy
from tiewave.ergm.diagnostics import autocorrelation_time
from tiewave.ergm.pseudolikelihood import exactly
from tiewave.ergm.sampler import IMPUTING, INFORMED
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers
from tiewave.kernels.streams import stream_key

_NODES, _PILOT_DRAWS, _PURPOSE = 10, 64, 20
_WANTED_ERROR = 0.1


@dataclass(eq=False)
class _Node:
    """A point of the quadrature, which adds the mean of `direction` . (statistics - observed)."""

    task: Task
    direction: Array
    values: Array

    @property
    def spread(self) -> float:
        """The standard error of that mean, times the root of the number of draws."""
        return float(self.values.std() * np.sqrt(autocorrelation_time(self.values[None, :, None])[0]))


def _path(runner: Runner, reference: Array, params: Array) -> list[tuple[Array, Array]]:
    """Gauss-Legendre points: the parameters at each, and w'(t) times its weight."""
    specification = runner.specification
    points, weights = np.polynomial.legendre.leggauss(_NODES)
    rule = list(zip((points + 1) / 2, weights / 2, strict=True))
    signs = np.where(np.isinf(params) & ~specification.independent, np.sign(params), 0.0)
    path = (
        [(reference - signs * np.log1p(-t), weight * signs / (1 - t)) for t, weight in rule]
        if signs.any()
        else []
    )
    bounded, finite = np.where(signs != 0, params, reference), np.isfinite(params)
    difference = np.zeros(len(params))
    difference[finite] = params[finite] - reference[finite]
    return path + [(bounded + t * difference, weight * difference) for t, weight in rule]


def log_likelihood(
    runner: Runner, params: Array, time: float, seed: int, workers: Workers
) -> tuple[float, float]:
    """Its value and Monte Carlo error. `time` is about the sweeps per effective draw at `params`."""
    specification = runner.specification
    independent = specification.independent
    if independent.all():
        return exactly(runner, params, params).value, 0.0
    open_ = independent & np.isfinite(params) & np.isnan(specification.given)
    plain = exactly(runner, params, np.where(open_, np.nan, np.where(independent, params, 0.0)))
    reference = np.where(specification.decays | (independent & ~open_), params, plain.coefficients)
    observed = runner.observed(params).sum(axis=0)
    start = Task(params, runner.observed_state, runner.observed_moving, 0, _PILOT_DRAWS, 1.0, 12)
    kinds = [(INFORMED, -1, max(time / 8, 1.0))] + [(IMPUTING, 1, 1.0)] * specification.has_missing
    nodes = [
        _Node(
            replace(start, params=point, mode=mode, gap=gap, guarded=np.isfinite(params).all()),
            sign * slope,
            np.zeros(0),
        )
        for point, slope in _path(runner, reference, params)
        for mode, sign, gap in kinds
    ]

    def extend(stage: int) -> None:
        tasks = [replace(node.task, key=stream_key(seed, _PURPOSE, stage, k)) for k, node in enumerate(nodes)]
        try:
            for node, run in zip(nodes, runner.map(workers, Runner.run, tasks), strict=True):
                node.values = np.append(node.values, (run.statistics - observed) @ node.direction)
                node.task = replace(node.task, state=run.state, burn=0)
        except RunawayError as runaway:
            symptom = "on the way to the estimate, simulated networks fill with ties, so it has no likelihood"
            raise degeneracy(
                specification, specification.weights(params) * runaway.args[0], symptom
            ) from None

    extend(0)
    # Draws go where they lower the error most. The pilot's are dropped, as they decided how many would follow.
    costs = np.array([node.task.gap * runner.steps(node.task.mode, node.task.moving) for node in nodes]) + 1
    spreads = np.array([node.spread for node in nodes]) + 1e-9
    needed = (spreads @ np.sqrt(costs) / _WANTED_ERROR) ** 2
    steps = np.clip(needed, 1e6, max(6e6, 200 * time * runner.steps(INFORMED, start.moving)))
    for node, draws in zip(nodes, steps * spreads / np.sqrt(costs) / (spreads @ np.sqrt(costs)), strict=True):
        thinning = max(draws / 4096, 1.0)
        node.task = replace(node.task, draws=max(int(draws / thinning), 32), gap=node.task.gap * thinning)
        node.values = np.zeros(0)
    extend(1)
    error = np.sqrt(sum(node.spread**2 / len(node.values) for node in nodes))
    return plain.value + sum(float(node.values.mean()) for node in nodes), float(error)

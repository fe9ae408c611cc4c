"""The log-likelihood: exact for the model's dyad-independent part, and from there by path sampling.

Along a path w(t) of coefficients, d loglik / dt = w'(t) . (observed - expected statistics). Infinite
coefficients of dyad-dependent terms, degree bounds among them, come first, along w = log(1 - t).
"""

from dataclasses import dataclass, field, replace

import numpy as np

from tiewave.ergm.chains import RunawayError, Runner, Task, degeneracy
from tiewave.ergm.diagnostics import autocorrelation_time
from tiewave.ergm.pseudolikelihood import exactly
from tiewave.ergm.sampler import IMPUTING, INFORMED
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers
from tiewave.kernels.streams import stream_key

_NODES, _PILOT_DRAWS, _BURN, _PURPOSE = 10, 48, 12, 20
_WANTED_ERROR = 0.1


@dataclass(eq=False)
class _Node:
    """A point of the quadrature. It adds `weight` times the mean of `slope` . `deviations`, which are the
    drawn statistics minus the observed. `t` is its place on the last leg of the path, and 0 before."""

    task: Task
    t: float
    weight: float
    slope: Array
    deviations: Array = field(init=False)

    @property
    def values(self) -> Array:
        return self.weight * self.deviations @ self.slope

    @property
    def spread(self) -> float:
        """The standard error of the mean of `values`, times the root of their number."""
        return float(self.values.std() * np.sqrt(autocorrelation_time(self.values[None, :, None])[0]))


def _straight_path(runner: Runner, reference: Array, params: Array, time: float) -> list[_Node]:
    """Gauss-Legendre points, each with a chain over all networks and, if need be, over the missing ties."""
    specification = runner.specification
    points, weights = np.polynomial.legendre.leggauss(_NODES)
    signs = np.where(np.isinf(params) & ~specification.independent, np.sign(params), 0.0)
    bounded, finite = np.where(signs != 0, params, reference), np.isfinite(params)
    difference = np.zeros(len(params))
    difference[finite] = params[finite] - reference[finite]
    start = Task(params, runner.observed_state, runner.observed_moving, 0, _PILOT_DRAWS, 1.0, _BURN)
    kinds = [(INFORMED, -1, max(time / 8, 1.0))] + [(IMPUTING, 1, 1.0)] * specification.has_missing
    nodes = []
    for t, weight in zip((points + 1) / 2, weights / 2, strict=True):
        for mode, sign, gap in kinds:
            task = replace(start, params=bounded + t * difference, mode=mode, gap=gap, guarded=True)
            nodes.append(_Node(task, t, sign * weight, difference))
            if signs.any():
                task = replace(task, params=reference - signs * np.log1p(-t), guarded=False)
                nodes.append(_Node(task, 0.0, sign * weight, signs / (1 - t)))
    return nodes


def _bend(nodes: list[_Node], covariance: Array) -> None:
    """Bend the last leg by t (1 - t) (a + b t), so that the dyad-independent statistics stay near the data.

    The integrand then holds only what they leave unexplained, which is far less and mixes faster.
    `covariance` is that of their coefficients in the independent model.
    """
    places, corrections = [], []
    for node in nodes:
        if node.t and node.task.mode == INFORMED:
            at = [other for other in nodes if other.t == node.t]
            gradient = sum(np.sign(other.weight) * other.deviations.mean(axis=0) for other in at)
            direction = covariance @ gradient
            expected = direction @ gradient
            places.append(node.t)
            corrections.append(
                direction * expected / max(np.var(node.deviations @ direction), expected, 1e-12)
            )
    t = np.array(places)
    # Those Newton steps overshoot, because the statistics vary more as ties are added.
    a, b = np.linalg.lstsq(np.column_stack([t * (1 - t), t**2 * (1 - t)]), 0.8 * np.array(corrections))[0]
    for node in nodes:
        if u := node.t:
            node.task = replace(node.task, params=node.task.params + u * (1 - u) * (a + b * u))
            node.slope = node.slope + a * (1 - 2 * u) + b * u * (2 - 3 * u)


def _allocate(runner: Runner, nodes: list[_Node], time: float) -> None:
    """Give each node the draws with which the error is least, for work in proportion to a fit's."""
    costs = np.array([node.task.gap * runner.steps(node.task.mode, node.task.moving) for node in nodes]) + 1
    spreads = np.array([node.spread for node in nodes]) + 1e-9
    total = spreads @ np.sqrt(costs)
    most = max(7e6, 400 * time * runner.steps(INFORMED, runner.observed_moving))
    steps = np.clip((total / _WANTED_ERROR) ** 2, 1e6, most)
    for node, draws in zip(nodes, steps * spreads / np.sqrt(costs) / total, strict=True):
        spacing = max(draws / 4096, 0.25)  # recording a draw costs next to nothing
        count, burn = max(int(draws / spacing), 64), int(np.ceil(_BURN / spacing))
        node.task = replace(node.task, draws=count, burn=burn, gap=node.task.gap * spacing)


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
    observed, nodes = runner.observed(params).sum(axis=0), _straight_path(runner, reference, params, time)

    def draw(stage: int) -> None:
        tasks = [replace(node.task, key=stream_key(seed, _PURPOSE, stage, k)) for k, node in enumerate(nodes)]
        try:
            for node, run in zip(nodes, runner.map(workers, Runner.run, tasks), strict=True):
                node.deviations, node.task = run.statistics - observed, replace(node.task, state=run.state)
        except RunawayError as runaway:
            symptom = "between it and the independent model, networks fill with ties, so it has no likelihood"
            raise degeneracy(
                specification, specification.weights(params) * runaway.args[0], symptom
            ) from None

    draw(0)
    _bend(nodes, plain.covariance)
    _allocate(runner, nodes, time)
    draw(1)
    error = np.sqrt(sum(node.spread**2 / len(node.deviations) for node in nodes))
    return plain.value + sum(float(node.values.mean()) for node in nodes), float(error)

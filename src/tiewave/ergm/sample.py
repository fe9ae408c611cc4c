"""Chains at one parameter value, and what they say about the likelihood near it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tiewave.ergm.chains import Runner, State, Task
from tiewave.ergm.diagnostics import autocorrelation_time, effective_size
from tiewave.ergm.logistic import whitener
from tiewave.ergm.sampler import IMPUTING
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers

CHAINS = 4  # fixed, so that the result does not depend on the workers
_MANY_DRAWS = 2048


class Chains:
    """Chains that can be lengthened. `time` is their autocorrelation time in sweeps, at first a guess."""

    def __init__(
        self, runner: Runner, params: Array, states: Sequence[State], mode: int, time: float
    ) -> None:
        self.runner, self.states, self.time = runner, states, time
        self._task = Task(
            params, (), runner.observed_moving, 0, 0, max(time / 12, 0.5), mode=mode, guarded=True
        )
        self._all = np.zeros((CHAINS, 0, len(params)))
        self.draws, self.times = self._all, np.zeros(len(params))

    def extend(self, workers: Workers, sweeps: float, key: int) -> None:
        """Run each chain for so many more sweeps."""
        # Long chains are thinned, as far as that loses little.
        while self._all.shape[1] + sweeps / self._task.gap > _MANY_DRAWS and self.time > 6 * self._task.gap:
            self._all = self._all[:, self._all.shape[1] % 2 + 1 :: 2]
            self._task = replace(self._task, gap=2 * self._task.gap)
        task = replace(self._task, draws=max(int(np.ceil(sweeps / self._task.gap)), 24))
        tasks = [replace(task, state=state, key=key + k) for k, state in enumerate(self.states)]
        runs = list(self.runner.map(workers, Runner.run, tasks))
        self.states = [run.state for run in runs]
        self._all = np.concatenate([self._all, [run.statistics for run in runs]], axis=1)
        self.draws = self._all[:, min(int(2.5 * self.time / task.gap), self._all.shape[1] // 3) :]
        self.times = autocorrelation_time(self.draws)
        self.time = float(self.times.max()) * task.gap

    @property
    def sweeps(self) -> float:
        """The length of the sample, over all chains."""
        return CHAINS * self.draws.shape[1] * self._task.gap

    @property
    def sizes(self) -> Array:
        """The effective size for each statistic."""
        return CHAINS * self.draws.shape[1] / self.times


@dataclass(frozen=True, eq=False)
class Maximum:
    """The step to the importance-sampled likelihood's maximum, its covariance and Monte Carlo error."""

    step: Array
    covariance: Array
    mcse: Array


def _tilted(draws: Array, step: Array) -> tuple[Array, Array, Array]:
    """Importance weights that average 1, and the mean and covariance under them."""
    flat = draws.reshape(-1, draws.shape[-1])
    weights = np.exp((logs := flat @ step) - logs.max())
    weights /= weights.mean()
    mean = weights @ flat / len(flat)
    return weights.reshape(draws.shape[:2]), mean, ((flat - mean).T * weights) @ (flat - mean) / len(flat)


class Sample:
    """Chains over all networks and, if ties are missing, chains over those that agree with the data."""

    def __init__(
        self, runner: Runner, params: Array, mode: int, before: "Sample | None", time: float
    ) -> None:
        self.params, observed = params, [runner.observed_state] * CHAINS
        self.observed = runner.observed(params).sum(axis=0)
        self.free: Chains = Chains(runner, params, before.free.states if before else observed, mode, time)
        self.imputed: Chains | None = None
        if runner.specification.has_missing:
            earlier = before.imputed if before else None
            states, time = (earlier.states, min(earlier.time, 50.0)) if earlier else (observed, 3.0)
            self.imputed = Chains(runner, params, states, IMPUTING, time)

    def extend(self, workers: Workers, sweeps: float, key: int) -> None:
        if self.imputed:
            share = min(self.imputed.time / self.free.time, 2.0)
            self.imputed.extend(workers, sweeps * share, key + CHAINS)
        self.free.extend(workers, sweeps, key)

    @property
    def target(self) -> Array:
        """The observed statistics, or their expectation given the observed ties."""
        return self.imputed.draws.mean(axis=(0, 1)) if self.imputed else self.observed

    @property
    def gradient(self) -> Array:
        return self.target - self.free.draws.mean(axis=(0, 1))

    def _centred(self, basis: Array) -> tuple[Array, Array]:
        target = self.target
        given = self.imputed.draws if self.imputed else target[None, None]
        return (self.free.draws - target) @ basis, (given - target) @ basis

    def covariances(self, basis: Array) -> tuple[Array, Array]:
        """That of the statistics, and the part of it that the missing ties hold."""
        origin = np.zeros(basis.shape[1])
        free, given = self._centred(basis)
        return _tilted(free, origin)[2], _tilted(given, origin)[2]

    def mean_time(self, basis: Array) -> float:
        """The autocorrelation time in sweeps, averaged over uncorrelated combinations of the statistics.

        Usually all the statistics share a few slow combinations, so this is far below their own times.
        """
        white = self._centred(basis)[0] @ whitener(self.covariances(basis)[0])
        return float(autocorrelation_time(white).mean()) * self.free.sweeps / (CHAINS * white.shape[1])

    def maximum(self, basis: Array) -> Maximum | None:
        """Maximise log mean exp(step . given) - log mean exp(step . free); None if it lies too far."""
        basis = basis @ whitener(self.covariances(basis)[0])
        free, given = self._centred(basis)
        step = np.zeros(basis.shape[1])
        for _ in range(20):
            (weights, mean, total), (given_weights, target, unknown) = (
                _tilted(free, step),
                _tilted(given, step),
            )
            if np.linalg.eigvalsh(total - unknown)[0] < 0.01 or np.mean(weights**2) > 3:
                return None
            inverse = np.linalg.inv(total - unknown)
            step += (change := inverse @ (target - mean))
            if change @ change < 1e-12:
                break
        else:
            return None
        # To first order, the estimate's error is the mean of each draw's influence on it.
        influences = [weights[..., None] * (free - mean) @ inverse @ basis.T]
        if self.imputed:
            influences.append(given_weights[..., None] * (given - target) @ inverse @ basis.T)
        variance = sum(each.var(axis=(0, 1)) / effective_size(each) for each in influences)
        return Maximum(basis @ step, basis @ inverse @ basis.T, np.sqrt(variance))

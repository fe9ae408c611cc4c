"""Maximum likelihood by Markov chain Monte Carlo.

Far from the maximum, short chains give Newton steps within a trust region. Near it, the chains are
lengthened until the maximum of the importance-sampled likelihood has the Monte Carlo error that is wanted.
"""

import numpy as np

from tiewave.ergm.chains import RunawayError, Runner, degeneracy
from tiewave.ergm.diagnostics import r_hat
from tiewave.ergm.logistic import whitener
from tiewave.ergm.pseudolikelihood import (
    LONGEST_DECAY_STEP,
    check_decays,
    free_basis,
    unbounded,
    unsettled_decay,
)
from tiewave.ergm.sample import CHAINS, Maximum, Sample
from tiewave.ergm.sampler import INFORMED
from tiewave.ergm.start import Start
from tiewave.errors import ConvergenceError
from tiewave.inference.estimate import Array, Estimate, Monitor
from tiewave.inference.workers import Workers
from tiewave.kernels.streams import stream_key

METHOD = "MCMC maximum likelihood"
_MOST_ROUNDS, _MOST_SETBACKS, _MOST_STALLS = 80, 10, 6
_FEWEST_STEPS = 400_000  # so cheap that a small network gets more precision than it asks for
_FEWEST_EFFECTIVE = 80  # draws of the slowest statistic


class Search:
    """Steps are changes of the statistics' coefficients; `change` turns one into a change of parameters."""

    def __init__(
        self, runner: Runner, start: Start, precision: float, mode: int, seed: int, workers: Workers
    ) -> None:
        self.runner, self.specification, self.start = runner, runner.specification, start
        self.precision, self.mode, self.seed, self.workers = precision, mode, seed, workers
        self.free = start.free.copy()
        self.ties = sum(map(len, runner.observed_state))
        self.radius = max(3.0, 0.15 * np.sqrt(self.ties))  # in standard errors
        self.rough_size = max(36.0, 5.0 * self.free.sum())
        # Autocorrelation times in sweeps: of the slowest statistic, and on average.
        self.time, self.mean_time = 8.0, 4.0
        self.sweep = runner.steps(mode, runner.observed_moving)
        steps = max(1e8, min(2e5 * self.sweep, max(1e9, 2e4 * self.sweep)))
        self.budget = min(steps / self.sweep, 4e5) * max(1.0, (0.05 / precision) ** 2)  # sweeps in all
        self.rounds, self.spent, self.stalls, self.near = 0, 0.0, 0, 0
        # For each step that went too far, how much each term added to the networks' log-weight.
        self.setbacks: list[Array] = []

    @property
    def basis(self) -> Array:
        return free_basis(self.start.information, self.free)

    def extend(self, sample: Sample, sweeps: float) -> bool:
        """Run the chains for so many more sweeps in all. False if a network filled with ties."""
        sweeps = min(sweeps, self.budget / 3)
        self.rounds, self.spent = self.rounds + 1, self.spent + sweeps
        try:
            sample.extend(self.workers, sweeps / CHAINS, stream_key(self.seed, 0, self.rounds) >> 1)
        except RunawayError as runaway:
            self.set_back(sample, runaway.args[0])
            return False
        self.time = float(np.clip(sample.free.time, self.time / 2, 2 * self.time))
        self.mean_time = min(sample.mean_time(self.basis), self.time)
        return True

    def set_back(self, sample: Sample, excess: Array) -> None:
        self.setbacks.append(self.specification.weights(sample.params).clip(-1e3, 1e3) * excess)

    def newton(self, sample: Sample) -> tuple[Array, Array, Array]:
        """In the basis: the gradient, the statistics' covariance, and a positive definite information."""
        total, unknown = sample.covariances(basis := self.basis)
        total += 1e-9 * np.eye(len(total))
        white = whitener(total)
        shares, vectors = np.linalg.eigh(white.T @ unknown @ white)
        axes = total @ white @ vectors
        return sample.gradient @ basis, total, (axes * np.maximum(1 - shares, 0.1)) @ axes.T

    def distance(self, sample: Sample) -> tuple[float, float]:
        """The squared length of the Newton step in standard deviations, and what noise alone would give."""
        gradient, total, information = self.newton(sample)
        step, inflation = np.linalg.solve(information, gradient), np.linalg.solve(information, total)
        noise = np.sum(inflation * inflation.T) * self.mean_time / sample.free.sweeps
        return float(step @ total @ step), float(noise)

    def step(self, sample: Sample) -> tuple[Array, float]:
        """A Levenberg step and its length, which is short by both the model's measure and the data's."""
        (gradient, total, information), basis, damping = self.newton(sample), self.basis, 0.01
        while True:
            inverse = np.linalg.inv(information + damping * np.eye(len(gradient)))
            step = inverse @ gradient
            # A decay that would move too far, or below 0, goes to its limit; the others make up for that.
            allowed = self.change(sample.params, basis @ step) * self.specification.slopes(sample.params)
            if (pinned := self.free & ~np.isclose(allowed, basis @ step, atol=0)).any():
                rows = basis[pinned]
                forces = np.linalg.solve(rows @ inverse @ rows.T, allowed[pinned] - rows @ step)
                step += inverse @ rows.T @ forces
            length = float(np.sqrt(max(step @ step, step @ total @ step)))
            if length <= self.radius or damping > 1e12:
                return basis @ step, length
            damping *= 1.5

    def change(self, params: Array, step: Array) -> Array:
        decays, slopes = self.specification.decays, self.specification.slopes(params)
        change = step / np.where(slopes == 0, np.inf, slopes)
        limited = np.clip(change, np.maximum(-params, -LONGEST_DECAY_STEP), LONGEST_DECAY_STEP)
        return np.where(decays, limited, change)

    def overshot(self, base: Sample, step: Array, sample: Sample) -> bool:
        """Whether the likelihood fell: by the trapezoid rule, if its slope turned round and grew."""
        noise = sum(np.var(s.free.draws @ step) * s.free.time / s.free.sweeps for s in (base, sample))
        return bool((sample.gradient + base.gradient) @ step < -1 - 3 * np.sqrt(noise))

    def first_sample(self) -> Sample:
        """Chains at the start or, if they leave the data far behind, nearer to the independent model."""
        start, free = self.start, self.free
        for share in (1.0, 0.7, 0.35, 0.0):
            params = start.params.copy()
            params[free] = share * params[free] + (1 - share) * start.anchor[free]
            sample = Sample(self.runner, params, self.mode, None, self.time)
            if self.extend(sample, self.rough_sweeps) and (
                share == 0 or np.sum((sample.gradient @ self.basis) ** 2) < self.ties + 50
            ):
                return sample
        raise self.failure(None)

    def next_sample(self, base: Sample, gain: float = 1.0) -> Sample:
        """Chains one step further on; a step that goes too far is tried again, shorter."""
        while self.may_go_on:
            step, length = self.step(base)
            step *= gain
            params = base.params + self.change(base.params, step)
            check_decays(self.specification, params)
            sample = Sample(self.runner, params, self.mode, base, self.time)
            if self.extend(sample, self.rough_sweeps):
                if not self.overshot(base, step, sample):
                    if length > 0.7 * self.radius and sample.gradient @ step > 0:
                        self.radius *= 1.5 if self.setbacks else 2.0
                    return sample
                self.set_back(sample, np.abs(sample.gradient))
                if length < 1:  # so short a step cannot overshoot: it is the older chains that misled
                    return sample
            self.radius = max(0.4 * length, 0.3)
        raise self.failure(base)

    @property
    def rough_sweeps(self) -> float:
        return max(self.rough_size * self.mean_time, 20 * self.time) + 2.5 * CHAINS * self.time

    @property
    def may_go_on(self) -> bool:
        affordable = self.spent + _FEWEST_EFFECTIVE * self.time < self.budget
        patient = len(self.setbacks) < _MOST_SETBACKS and self.stalls < _MOST_STALLS
        return affordable and patient and self.rounds < _MOST_ROUNDS

    def stays(self, sample: Sample, found: Maximum) -> bool:
        """Whether the decays are near enough for their terms to be linear. One at 0 may be held there."""
        decays = self.free & self.specification.decays
        change = found.step[decays] / self.specification.slopes(sample.params)[decays]
        self.free[np.flatnonzero(decays)[(sample.params[decays] == 0) & (change < 0)]] = False
        return bool(np.all((np.abs(change) < 0.15) & (sample.params[decays] + change >= 0)))

    def errors(self, found: Maximum) -> Array:
        """The Monte Carlo errors, in standard errors."""
        return found.mcse[self.free] / np.sqrt(np.diag(found.covariance)[self.free])

    def shortfall(self, sample: Sample, found: Maximum) -> float:
        """By what factor the sample should be longer."""
        return max(
            (self.errors(found).max() / self.precision) ** 2,
            _FEWEST_EFFECTIVE / sample.free.sizes[self.free].min(),
            10 * self.free.sum() * self.mean_time / sample.free.sweeps,  # for the inverse of the covariance
            _FEWEST_STEPS / (sample.free.sweeps * self.sweep),
            1.5 * (r_hat(sample.free.draws)[self.free].max() > 1.07),
        )

    def run(self, monitor: Monitor) -> Estimate:
        sample = self.first_sample()
        while True:
            distance, noise = self.distance(sample)
            state = self.specification.estimate(sample.params, self.free, METHOD, self.seed, converged=False)
            monitor(f"MCMC round {self.rounds}", float(np.sqrt(distance)), state)
            found = sample.maximum(self.basis) if distance < 0.3 + min(1.5 * noise, 0.7) else None
            if found is None or not self.stays(sample, found):
                self.stalls += distance < 1 and np.linalg.eigvalsh(self.newton(sample)[1])[0] < 3e-3
                # Steps that keep ending near the maximum are mostly noise, so they are shortened to
                # average it.
                self.near = self.near + 1 if distance < min(8 * noise, 1.2) else 0
                self.rough_size = min(self.rough_size * (1.3 if self.near > 1 else 1.0), 5000)
                sample = self.next_sample(sample, 0.6 if self.near > 1 else 1.0)
            elif (shortfall := self.shortfall(sample, found)) <= 1:
                return self.result(sample, found)
            elif shortfall > 4 and distance > 0.08 + 3 * noise:  # most of the work is ahead: do it nearer
                sample = self.next_sample(sample)
            elif self.spent > self.budget or self.rounds > _MOST_ROUNDS:
                raise self.failure(sample)
            elif not self.extend(sample, sample.free.sweeps * float(np.clip(1.1 * shortfall - 1, 0.2, 2.5))):
                sample = self.next_sample(sample)

    def failure(self, sample: Sample | None) -> ConvergenceError:
        specification = self.specification
        if sample is None or len(self.setbacks) > 3:
            symptom = (
                "wherever simulated networks come near the data, they go on to fill with ties or to empty"
            )
            advice = ' The estimates of method="mple", which is btergm\'s, need no simulation.'
            return degeneracy(specification, np.mean(self.setbacks, axis=0), symptom, advice)
        values, vectors = np.linalg.eigh(self.newton(sample)[2])
        weight = np.abs(self.basis @ vectors[:, 0]) * np.sqrt(np.diag(self.start.information))
        if values[0] < 0.02:
            return unbounded(specification, weight > 0.2 * weight.max())
        if (decays := self.free & specification.decays).any() and self.time < 200:
            return unsettled_decay(specification, decays)
        weights = specification.weights(sample.params) * self.free
        blame = np.maximum(weights, -weights / 2) * sample.free.draws.std(axis=(0, 1))
        advice = " To let the chains run longer, fit again with a smaller precision= and start=error.last."
        return degeneracy(specification, blame, "the chains mix too slowly to settle", advice)

    def result(self, sample: Sample, found: Maximum) -> Estimate:
        specification, free, count = self.specification, self.free, self.specification.count
        params = sample.params + self.change(sample.params, found.step)
        slopes, errors = np.where(free, specification.slopes(params), 1.0), self.errors(found)
        sizes, ratios = sample.free.sizes, r_hat(sample.free.draws)
        notes = [
            f"{CHAINS} chains: smallest effective size {sizes[free].min():.0f}, largest R-hat "
            f"{ratios[free].max():.3f}, Monte Carlo error at most {errors.max():.3f} standard errors."
        ]
        if specification.has_missing:
            notes.append("The likelihood is that of the observed ties, with the others missing at random.")
        extras = {
            "trace": (sample.free.draws - sample.target)[..., :count],
            "ess": sizes[:count],
            "rhat": ratios[:count],
            "sweeps": np.array([sample.free.time if self.mode == INFORMED else 16.0]),
        }
        covariance = found.covariance * (1 + np.mean(errors**2)) / np.outer(slopes, slopes)
        mcse = found.mcse / np.abs(slopes)
        return specification.estimate(
            params, free, METHOD, self.seed, notes, covariance=covariance, mcse=mcse, extras=extras
        )

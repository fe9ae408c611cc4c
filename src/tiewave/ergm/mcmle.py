"""Maximum likelihood by Markov chain Monte Carlo.

Far from the maximum, short chains give Newton steps within a trust region. Near it, the chains are lengthened
until the maximum of the importance-sampled likelihood has the Monte Carlo error that was asked for.
"""

from dataclasses import dataclass

import numpy as np

from tiewave.ergm.chains import RunawayError, Runner, degeneracy
from tiewave.ergm.design import Design
from tiewave.ergm.diagnostics import r_hat
from tiewave.ergm.logistic import whitener
from tiewave.ergm.pseudolikelihood import (
    LONGEST_DECAY_STEP,
    Regression,
    SeparationError,
    check_decays,
    free_basis,
    from_sample,
    metric,
    regress,
    unsettled_decay,
)
from tiewave.ergm.sample import CHAINS, Maximum, Sample
from tiewave.ergm.sampler import INFORMED
from tiewave.ergm.specification import Mask
from tiewave.errors import ConvergenceError
from tiewave.inference.estimate import Array, Estimate, Monitor
from tiewave.inference.workers import Workers
from tiewave.kernels.streams import stream_key

METHOD = "MCMC maximum likelihood"
_MOST_ROUNDS, _MOST_RUNAWAYS = 80, 10
_FEWEST_STEPS = 300_000  # so cheap that a small network gets more precision than it asks for


@dataclass(frozen=True, eq=False)
class _Start:
    """`anchor` has no dependence, so it is never degenerate. `information` is the pseudo-likelihood's."""

    params: Array
    anchor: Array
    free: Mask
    information: Array


def _starting_point(runner: Runner, params: Array, chosen: Mask) -> _Start:
    specification = runner.specification
    decays, given = specification.decays, specification.given
    # That no single toggle lowers a statistic puts it on the boundary only if it cannot be lower.
    observed = runner.observed(params).sum(axis=0)
    bare = runner.bare(params)
    may_diverge = (
        specification.independent | np.isclose(observed, 0, atol=1e-9) | np.isclose(observed, bare, 1e-12)
    )
    fixed = np.where(decays, 0.0, given)

    def fit(design: Design) -> Regression:
        try:
            return regress(design, fixed, may_diverge)
        except SeparationError:
            return regress(
                design, np.where(np.isnan(fixed) & ~specification.independent, 0.0, fixed), may_diverge
            )

    found = from_sample(runner, params, fit)
    infinite = np.isinf(found.coefficients)
    free = np.isnan(given) & ~infinite & ~(decays & np.roll(infinite, 1))
    plain = np.where(free, np.where(specification.independent, np.nan, 0.0), found.coefficients)
    anchor = regress(found.design, plain, np.zeros(len(free), bool)).coefficients
    information = metric(found.design, found.coefficients, free)
    start = np.where(decays | (free & chosen), params, found.coefficients)
    return _Start(start, np.where(decays, params, anchor), free, information)


class _Search:
    def __init__(self, runner: Runner, start: _Start, mode: int, seed: int, workers: Workers) -> None:
        self.runner, self.specification = runner, runner.specification
        self.start, self.mode, self.seed, self.workers = start, mode, seed, workers
        self.free = start.free.copy()
        self.ties = sum(map(len, runner.observed_state))
        self.radius = max(3.0, 0.15 * np.sqrt(self.ties))
        self.rough_size = max(36, 4 * int(self.free.sum()))
        self.time, self.runs, self.steps = 8.0, 0, 0.0
        self.runaways: list[Array] = []

    @property
    def basis(self) -> Array:
        return free_basis(self.start.information, self.free)

    def extend(self, sample: Sample, sweeps: float) -> None:
        self.runs += 1
        self.steps += CHAINS * sweeps * self.runner.steps(self.mode, self.runner.observed_moving)
        sample.extend(self.workers, sweeps, stream_key(self.seed, 0, self.runs) >> 1)
        self.time = float(np.clip(sample.free.time, self.time / 2, 2 * self.time))

    def newton(self, sample: Sample) -> tuple[Array, Array, Array]:
        """In the basis: the gradient, the statistics' covariance, and a positive definite information."""
        total, unknown = sample.covariances(basis := self.basis)
        total += 1e-9 * np.eye(len(total))
        white = whitener(total)
        shares, vectors = np.linalg.eigh(white.T @ unknown @ white)
        axes = total @ white @ vectors
        return sample.gradient @ basis, total, (axes * np.maximum(1 - shares, 0.1)) @ axes.T

    def distance(self, sample: Sample) -> tuple[float, float]:
        """The squared length of the Newton step in standard deviations, and how much of that noise would give."""
        gradient, total, information = self.newton(sample)
        step, inflation = np.linalg.solve(information, gradient), np.linalg.solve(information, total)
        noise = np.sum(inflation * inflation.T) * np.mean(1 / sample.free.sizes[self.free])
        return float(step @ total @ step), float(noise)

    def step(self, sample: Sample) -> tuple[Array, float]:
        """A Levenberg step of the coefficients and its length, short by both the model's and the data's measure."""
        (gradient, total, information), basis, damping = self.newton(sample), self.basis, 0.01
        while True:
            inverse = np.linalg.inv(information + damping * np.eye(len(gradient)))
            step = inverse @ gradient
            # A decay that would move too far, or below 0, goes to its limit; the others make up for that.
            allowed = self.change(sample.params, basis @ step) * self.specification.slopes(sample.params)
            pinned = self.free & ~np.isclose(allowed, basis @ step, atol=0)
            if pinned.any():
                rows = basis[pinned]
                step += (
                    inverse @ rows.T @ np.linalg.solve(rows @ inverse @ rows.T, allowed[pinned] - rows @ step)
                )
            length = float(np.sqrt(max(step @ step, step @ total @ step)))
            if length <= self.radius or damping > 1e12:
                return basis @ step, length
            damping *= 1.5

    def change(self, params: Array, step: Array) -> Array:
        """What a step of the coefficients does to the parameters."""
        decays, slopes = self.specification.decays, self.specification.slopes(params)
        change = step / np.where(slopes == 0, np.inf, slopes)
        limited = np.clip(change, np.maximum(-params, -LONGEST_DECAY_STEP), LONGEST_DECAY_STEP)
        return np.where(decays, limited, change)

    def overshot(self, base: Sample, step: Array, sample: Sample) -> bool:
        """Whether the likelihood fell: by the trapezoid rule, if its slope turned round and grew."""
        spread = np.std(base.free.draws @ step) / np.sqrt(base.free.sizes[self.free].min())
        return bool((sample.gradient + base.gradient) @ step < -4 * spread)

    def lost(self, sample: Sample) -> bool:
        return bool(np.sum((sample.gradient @ self.basis) ** 2) > self.ties + 50)

    def failure(self, sample: Sample | None) -> ConvergenceError:
        specification = self.specification
        if sample is None or len(self.runaways) > 2:
            symptom = "wherever simulated networks come near the data, they go on to fill with ties"
            return degeneracy(specification, np.mean(self.runaways, axis=0), symptom)
        values, vectors = np.linalg.eigh(self.newton(sample)[2])
        weight = np.abs(self.basis @ vectors[:, 0]) * np.sqrt(np.diag(self.start.information))
        if values[0] < 0.02:
            return ConvergenceError(
                f"No finite estimate was found: together, {specification.named(weight > 0.2 * weight.max())} are at "
                "or near the end of their range in these data. Drop one of them, or fix it with offset()."
            )
        if (decays := self.free & specification.decays).any() and self.time < 200:
            return unsettled_decay(specification, decays)
        symptom = "the chains do not settle on networks like the data"
        return degeneracy(specification, sample.free.times * np.where(sample.params > 0, 2, 1), symptom)

    def shortfall(self, sample: Sample, found: Maximum, precision: float) -> float:
        """By what factor the sample should be longer."""
        errors = found.mcse[self.free] / np.sqrt(np.diag(found.covariance)[self.free])
        sizes, unmixed = sample.free.sizes[self.free], r_hat(sample.free.draws)[self.free].max() > 1.05
        wanted = max(100, 8 * len(sizes))
        return max(
            (errors.max() / precision) ** 2,
            wanted / sizes.min(),
            _FEWEST_STEPS / sample.free.steps,
            1.5 * unmixed,
        )

    def run(self, precision: float, monitor: Monitor) -> tuple[Sample, Maximum]:
        specification, params = self.specification, self.start.params
        sweep = self.runner.steps(self.mode, self.runner.observed_moving)
        budget = max(6e7, 15_000 * sweep) * max(1, (0.07 / precision) ** 2, self.rough_size / 100)
        base: Sample | None = None
        sample: Sample | None = None
        step, length, sweeps, retreats, stalled = np.zeros(len(params)), 0.0, 0.0, 0, 0
        while (
            self.runs < _MOST_ROUNDS
            and self.steps < budget
            and len(self.runaways) < _MOST_RUNAWAYS
            and stalled < 6
        ):
            if sample is None:
                sample = Sample(self.runner, params, self.mode, base, self.time)
                sweeps = self.time * (2.5 + self.rough_size / CHAINS)
            try:
                self.extend(sample, min(sweeps, budget / 2 / CHAINS / sweep))
                failed = self.overshot(base, step, sample) if base else retreats < 3 and self.lost(sample)
            except RunawayError as runaway:
                self.runaways.append(specification.weights(params).clip(-1e3, 1e3) * runaway.args[0])
                failed = True
            if failed and base is None:
                retreats += 1
                blend = 0.7 if retreats == 1 else 0.5 if retreats == 2 else 0.0
                params, sample = params.copy(), None
                params[self.free] = blend * params[self.free] + (1 - blend) * self.start.anchor[self.free]
                continue
            if failed:
                self.radius = 0.4 * length
            else:
                distance, noise = self.distance(sample)
                state = specification.estimate(params, self.free, METHOD, self.seed, converged=False)
                monitor(f"MCMC round {self.runs}", float(np.sqrt(distance)), state)
                found = sample.maximum(self.basis) if distance < 0.3 + min(1.5 * noise, 0.7) else None
                if found and self.stays(sample, found):
                    if (shortfall := self.shortfall(sample, found, precision)) <= 1:
                        return sample, found
                    sweeps = sample.free.sweeps * float(np.clip(1.1 * shortfall - 1, 0.2, 2.0))
                    continue
                stalled += np.linalg.eigvalsh(self.newton(sample)[1])[0] < 1e-3 and distance < 1
                if base and length > 0.7 * self.radius and sample.gradient @ step > 0:
                    self.radius *= 1.5 if self.runaways else 2.0
                # A sample that is near the maximum within its noise must be larger to say more.
                if distance < 2 * noise + 0.3:
                    self.rough_size = min(int(1.3 * self.rough_size), 2000)
                base = sample
            assert base is not None
            step, length = self.step(base)
            params, sample = base.params + self.change(base.params, step), None
            check_decays(specification, params)
        raise self.failure(base)

    def stays(self, sample: Sample, found: Maximum) -> bool:
        """Whether the decays are near enough for their terms to be linear. One that leans on 0 is held there."""
        decays = self.free & self.specification.decays
        change = found.step[decays] / self.specification.slopes(sample.params)[decays]
        leaning = (sample.params[decays] == 0) & (change < 0)
        self.free[np.flatnonzero(decays)[leaning]] = False
        return bool(np.all((np.abs(change) < 0.15) & (sample.params[decays] + change >= 0)))


def maximum_likelihood(
    runner: Runner,
    start: Array,
    chosen: Mask,
    precision: float,
    seed: int,
    workers: Workers,
    monitor: Monitor,
    mode: int,
) -> Estimate:
    """`start` has the decays and the user's `chosen` values; the others start at the MPLE."""
    specification = runner.specification
    monitor("pseudo-likelihood")
    search = _Search(runner, _starting_point(runner, start, chosen), mode, seed, workers)
    if not search.free.any():
        empty = np.zeros((len(start),) * 2)
        return specification.estimate(search.start.params, search.free, METHOD, seed, covariance=empty)
    sample, found = search.run(precision, monitor)
    params, free, count = (
        sample.params + search.change(sample.params, found.step),
        search.free,
        specification.count,
    )
    slopes = np.where(free, specification.slopes(params), 1.0)
    errors = found.mcse[free] / np.sqrt(np.diag(found.covariance)[free])
    sizes, ratios = sample.free.sizes, r_hat(sample.free.draws)
    notes = [
        f"{CHAINS} chains: smallest effective size {sizes[free].min():.0f}, largest R-hat {ratios[free].max():.3f}, "
        f"Monte Carlo error at most {errors.max():.3f} standard errors."
    ]
    if (held := search.start.free & ~free).any():
        notes.append(f"{specification.named(held)} is at its lower bound of 0, and has no standard error.")
    if specification.has_missing:
        notes.append("The likelihood is that of the observed ties, with the others missing at random.")
    extras = {
        "trace": (sample.free.draws - sample.target)[..., :count],
        "ess": sizes[:count],
        "rhat": ratios[:count],
        "sweeps": np.array([sample.free.time if mode == INFORMED else 16.0]),
    }
    covariance = found.covariance * (1 + np.mean(errors**2)) / np.outer(slopes, slopes)
    return specification.estimate(
        params,
        free,
        METHOD,
        seed,
        notes,
        covariance=covariance,
        mcse=found.mcse / np.abs(slopes),
        extras=extras,
    )

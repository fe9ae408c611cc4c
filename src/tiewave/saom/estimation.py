"""Fitting by the method of moments."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tiewave.errors import ConvergenceError, DataError, ModelError, listing
from tiewave.inference.degeneracy import NoSolution
from tiewave.inference.estimate import Array, Estimate, Monitor
from tiewave.inference.newton import Solution, Task, solve
from tiewave.inference.workers import Workers
from tiewave.saom.problem import Problem
from tiewave.saom.robbins_monro import robbins_monro
from tiewave.saom.sampling import Sampler
from tiewave.saom.starting import starting_values

ALGORITHMS = ("newton", "robbins-monro")
_VAGUE_STANDARD_ERROR = 0.2
# Far-off values given by the user can look like these faults of the model, so ours get a try too.
_CAUSES_OF_A_POOR_START = ("inert", "collinear", "runaway")

_ADVICE = {
    "inert": "{} cannot be estimated: nothing that actors do in these data changes it. Leave it out.",
    "collinear": "{} are collinear: in these data one is a combination of the others. Leave one of them out.",
    "boundary": "{} has no finite estimate: the observed statistic is as extreme as it can be (a pattern "
    "that never or always occurs). Leave the effect out, or fix it, as in fixed(effect, -3).",
    "unbounded": "{} has no finite estimate: it keeps growing, as the period shows more change than this "
    "model gives at any rate. Add effects that explain the change, such as period(k), or fix it, as in "
    "fixed(rate(k), 20).",
    "runaway": "The simulations run away near {}, so the model cannot be fitted as it stands. Try other "
    "starting values or milder effects (gwespFF for transTrip, inPopSqrt for inPop), or conditional=False.",
    "wandering": "The fit does not converge, mostly for {}, which may have no finite estimate. Leave it out "
    "or fix it, or go on from here with start=error.last.",
}


def no_solution(
    cause: str, culprits: Sequence[str], last: Estimate | None, detail: str = ""
) -> ConvergenceError:
    """The error for a `NoSolution`, whose culprits are given here by label."""
    named = f"{listing(culprits[:-1])} and {culprits[-1]}" if 1 < len(culprits) < 9 else listing(culprits)
    if cause == "boundary" and len(culprits) > 1:
        named = f"The combination of {named}"
    message = _ADVICE[cause].format(named or "the starting values")
    return ConvergenceError(f"{message} {detail}".strip(), last, tuple(culprits), cause)


def require_change(problem: Problem) -> None:
    for name in problem.variables:
        if not any(period[name].distance for period in problem.periods):
            raise DataError(
                f"{name} does not change between any two waves, so there is nothing to estimate. "
                "Check that the waves differ, or remove its line from the formula."
            )


def rate_ceilings(problem: Problem) -> Array:
    """Past these, a basic rate is taken to have no finite estimate; infinity for the effects."""
    ceilings = np.full(len(problem.parameters), np.inf)
    for period, positions in zip(problem.periods, problem.positions, strict=True):
        for name, position in zip(problem.variables, positions, strict=False):
            changes = period[name].distance / len(period.group.data.actors)
            # A behaviour wanders up and down, so its distance grows only as the root of its rate.
            wandering = 0 if problem.is_network(name) else 7 * changes**2
            ceilings[position] = 6.0 if problem.is_pairwise(name) else max(40.0, 15 * changes, wandering)
    return ceilings


def estimate_of(
    problem: Problem, method: str, seed: int, options: dict[str, Any], **results: Any
) -> Estimate:
    """The record of a fit, which is an unfinished one as long as `results` has only its `params`."""
    count = len(problem.parameters)
    unfinished: dict[str, Any] = {
        "mcse": np.full(count, np.nan),
        "covariance": np.full((count, count), np.nan),
        "converged": False,
        "notes": problem.notes,
    }
    return Estimate(
        labels=problem.labels,
        names=tuple(parameter.name for parameter in problem.parameters),
        fixed=~np.isnan(problem.fixed_values),
        method=method,
        seed=seed,
        options=options,
        **(unfinished | results),
    )


def vague_note(labels: Collection[str]) -> tuple[str, ...]:
    """For parameters whose standard errors have a large Monte Carlo error."""
    note = f"The data say little about {listing(labels)}: even the standard error is only a rough figure."
    return (note,) if len(labels) else ()


class _Fitting:
    def __init__(
        self,
        problem: Problem,
        start: Array,
        condition: str | None,
        seed: int,
        workers: Workers,
        monitor: Monitor,
    ) -> None:
        require_change(problem)
        self.problem, self.seed, self.monitor = problem, seed, monitor
        self.params = starting_values(problem, start)
        self.sampler = sampler = Sampler(problem, self.params, condition, seed, workers)
        ceilings = np.where(
            problem.is_basic, sampler.theta(np.maximum(rate_ceilings(problem), 2 * self.params)), np.inf
        )
        self.task = Task(sampler, sampler.theta(self.params), sampler.free, ceilings, self.report)
        self.options: dict[str, Any] = {"method": "mom", "conditional": condition or False}

    def report(self, stage: str, ratio: float, theta: Array) -> None:
        self.params = self.sampler.params(theta)
        self.monitor(stage, ratio, self.state())

    def state(self, **results: Any) -> Estimate:
        condition = self.sampler.condition
        method = f"method of moments, {f'conditional on {condition}' if condition else 'unconditional'}"
        return estimate_of(self.problem, method, self.seed, self.options, **{"params": self.params} | results)

    def estimate(self, solution: Solution) -> Estimate:
        problem, sampler, equations = self.problem, self.sampler, solution.equations
        free, held, moments = sampler.free, sampler.held, equations.moments
        # The conditioning variable's rate is the mean time needed, and its standard error that time's spread.
        sampler.pace[sampler.timed] = times = moments.deviation[held]
        params = sampler.params(solution.theta)
        covariance, variance = np.zeros((len(free), len(free))), np.zeros(len(free))
        covariance[np.ix_(free, free)] = equations.estimate_covariance
        variance[free] = np.diag(equations.monte_carlo_covariance)
        to_log_rate = (sampler.powers[sampler.column] / times) ** 2
        covariance[held, held] = moments.covariance[held, held] * to_log_rate
        errors = np.eye(len(free))[held]
        errors[:, free] = -moments.jacobian[np.ix_(held, free)] @ equations.inverse
        time_variance = np.sum(errors @ moments.residual * errors, axis=1) / moments.size * to_log_rate
        variance[sampler.rates[sampler.timed]] += time_variance[:, None]
        slopes = np.where(problem.is_basic, params, 1.0)
        t_ratios = np.full(len(free), np.nan)
        t_ratios[free] = solution.check.t_ratios
        vague = np.array(problem.labels)[free][equations.errors_of_standard_errors() > _VAGUE_STANDARD_ERROR]
        notes = list(problem.notes)
        if sampler.condition and (short := problem.periods_cut_short(sampler.condition)):
            notes.append(
                f"Pairs of {sampler.condition} turn structural at the end of period {listing(short)}, so "
                "conditioning makes the rates there come out too low. conditional=False avoids that."
            )
        return self.state(
            params=params,
            mcse=np.sqrt(abs(variance)) * slopes,
            covariance=covariance * np.outer(slopes, slopes),
            converged=True,
            t_ratios=t_ratios,
            convergence_ratio=solution.check.ratio,
            notes=(*notes, *vague_note(vague)),
            extras={"simulations": np.array(solution.simulations)},
        )


def fit_moments(
    problem: Problem,
    start: Array,
    conditional: bool | str | None,
    algorithm: str,
    seed: int,
    workers: Workers,
    monitor: Monitor,
) -> Estimate:
    fitting = _Fitting(problem, start, problem.condition(conditional), seed, workers, monitor)
    fitting.options["algorithm"] = algorithm
    sampler = fitting.sampler
    if not sampler.free.any() and not sampler.condition:
        raise ModelError("Every parameter is fixed, so there is nothing to estimate. Use simulate().")
    try:
        by_newton = algorithm == "newton" or not sampler.free.any()
        solution = solve(fitting.task) if by_newton else robbins_monro(fitting.task, sampler)
    except NoSolution as failure:
        if not np.isnan(start).all() and failure.cause in _CAUSES_OF_A_POOR_START:
            ours = np.full_like(start, np.nan)
            return fit_moments(problem, ours, conditional, algorithm, seed, workers, monitor)
        culprits = np.array(problem.labels)[sampler.free][failure.culprits].tolist()
        detail = sampler.failure if failure.cause == "runaway" else ""
        raise no_solution(failure.cause, culprits, fitting.state(), detail) from None
    return fitting.estimate(solution)


def rough_estimate(problem: Problem, start: Array, seed: int, workers: Workers, monitor: Monitor) -> Array:
    """Values near the moment estimate, to start another method from; simple ones if there is none."""
    fitting = _Fitting(problem, start, None, seed, workers, monitor)
    try:
        return fitting.sampler.params(solve(fitting.task, rough=True).theta)
    except NoSolution:
        return starting_values(problem, start)

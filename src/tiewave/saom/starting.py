"""Starting values, from models simple enough to solve exactly."""

from collections.abc import Sequence

import numpy as np

from tiewave.inference.estimate import Array
from tiewave.saom.periods import PeriodData
from tiewave.saom.problem import Problem

_MOST_LEVELS_SOLVED = 30
_LARGEST_START_RATE = 8.0


def _network_start(problem: Problem, name: str, has_density: bool) -> tuple[Array, float]:
    """Rates and density at which independent ties would appear and disappear as often as observed."""
    parts = [period.networks[name] for period in problem.periods]
    egos = np.array([period.group.networks[name].shape[0] for period in problem.periods])
    gains, losses, pairs = np.array([(part.gains, part.losses, part.free_pairs) for part in parts], float).T
    ties = np.array([len(np.setdiff1d(part.baseline, part.overridden, assume_unique=True)) for part in parts])
    ties = np.maximum(ties, losses) + 1.0
    gaps = np.maximum(pairs - ties, gains) + 1.0
    appear, disappear = (gains + 0.5) / gaps, (losses + 0.5) / ties
    turnover = -np.log1p(-np.minimum(appear + disappear, 0.85))
    log_odds = np.average(np.log(appear / disappear), weights=1e-9 + gains * losses / (gains + losses + 1))
    agreement = problem.agreement.get(name)
    density = has_density * log_odds / (1 if agreement == "pair_either" else 2)
    if problem.is_pairwise(name):
        return np.sqrt(turnover / 2 * (1 if has_density else 2)), density
    toggles = turnover * (gaps * appear + ties * disappear) / (appear + disappear) / egos
    options = (gaps * np.exp(density) + ties * np.exp(-density)) / egos
    return toggles * (1 + 1 / options) / (2 if agreement else 1), density


def _shape_deviations(period: PeriodData, name: str, thetas: Array) -> Array:
    """Expected minus observed distance, linear and quad, for each row of (log rate, linear, quad)."""
    from scipy.linalg import expm

    behaviour, part = period.group.attributes[name], period.behaviours[name]
    levels = np.arange(int(behaviour.range) + 1)
    z = levels + behaviour.lowest - behaviour.mean
    steps = levels - levels[:, None]
    allowed = (steps == 0) | ((steps == 1) & (part.gains > 0)) | ((steps == -1) & (part.losses > 0))
    objective = thetas[:, 1:] @ [z, z**2]
    weights = allowed * np.exp((objective[:, None, :] - objective[:, :, None]).clip(-30, 30))
    jumps = weights / weights.sum(axis=2, keepdims=True) - np.eye(len(levels))
    observed = np.zeros(steps.shape)
    np.add.at(observed, (part.start[part.counted], part.end[part.counted]), 1)
    excess = observed.sum(axis=1)[:, None] * expm(np.exp(thetas[:, :1, None]) * jumps) - observed
    return np.stack([(excess * value).sum(axis=(1, 2)) for value in (abs(steps), z, z**2)], axis=1)


def _behaviour_start(periods: Sequence[PeriodData], name: str, shape: Sequence[bool]) -> tuple[Array, Array]:
    """Rates, linear and quad of the behaviour on its own: a birth-death chain, solved by Newton's method."""
    parts = [period.behaviours[name] for period in periods]
    count = len(periods)
    theta = np.r_[np.log([0.1 + 2 * part.distance / max(part.counted.sum(), 1) for part in parts]), 0, 0]
    free = np.r_[[part.distance > 0 for part in parts], shape]
    plain = np.exp(theta[:count]), np.zeros(2)
    if max(period.group.attributes[name].range for period in periods) > _MOST_LEVELS_SOLVED:
        return plain
    for _ in range(20):
        deviation, jacobian = np.zeros(count + 2), np.zeros((count + 2, count + 2))
        for k in np.flatnonzero(free[:count]).tolist():
            own = [k, count, count + 1]
            values = _shape_deviations(periods[k], name, theta[own] + 1e-5 * np.eye(4, 3, -1))
            deviation[own] += values[0]
            jacobian[np.ix_(own, own)] += (values[1:] - values[0]).T / 1e-5
        # A rate that wants to pass the limit stays there: other effects may yet explain that much change.
        moving = free & ~(
            (theta >= np.log(_LARGEST_START_RATE)) & (deviation < 0) & (np.arange(count + 2) < count)
        )
        step = -np.linalg.lstsq(jacobian[np.ix_(moving, moving)], deviation[moving], rcond=1e-7)[0]
        theta[moving] += step / max(1, np.abs(step).max(initial=0))
        theta = np.r_[np.minimum(theta[:count], np.log(_LARGEST_START_RATE)), theta[count:].clip(-6, 6)]
        if np.abs(step).max(initial=0) < 0.02:
            return np.exp(theta[:count]), theta[count:]
    return plain


def starting_values(problem: Problem, given: Array) -> Array:
    """Fixed values, else the user's, else ours; `given` is NaN where the user gave none."""
    values = np.zeros(len(problem.parameters))
    for number, name in enumerate(problem.variables):
        lone = {
            parameter.factors[0].effect.name: k
            for k, parameter in enumerate(problem.parameters)
            if (parameter.variable, parameter.kind, len(parameter.factors), parameter.fixed)
            == (name, "evaluation", 1, None)
        }
        if problem.is_network(name):
            rates, density = _network_start(problem, name, "density" in lone)
            solved = {"density": density}
        else:
            rates, shape = _behaviour_start(problem.periods, name, ["linear" in lone, "quad" in lone])
            solved = dict(zip(("linear", "quad"), shape, strict=True))
        values[problem.positions[:, number]] = rates
        for effect in solved.keys() & lone.keys():
            values[lone[effect]] = solved[effect]
    values = np.where(np.isnan(given) | (problem.is_basic & (given <= 0)), values, given)
    return np.where(np.isnan(problem.fixed_values), values, problem.fixed_values)

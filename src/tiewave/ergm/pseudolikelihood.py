"""Maximum pseudo-likelihood, which for a dyad-independent model is maximum likelihood."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tiewave.ergm.chains import Runner
from tiewave.ergm.design import Design
from tiewave.ergm.logistic import Chunk, newton, sums, whitener
from tiewave.ergm.specification import Mask, Specification
from tiewave.errors import ConvergenceError, ModelError, TiewaveError
from tiewave.inference.estimate import Array

LONGEST_DECAY_STEP = 0.5
_ROUGH_SAMPLING = 40
_ZERO = 1e-11  # the rounding error of a change statistic whose parts cancel


@dataclass(frozen=True, eq=False)
class Regression:
    """`basis` maps coordinates in which the information is the identity to the free coefficients."""

    coefficients: Array
    free: Mask
    basis: Array
    value: float
    design: Design

    @property
    def covariance(self) -> Array:
        return self.basis @ self.basis.T


def prepared(chunks: Iterable[Chunk], coefficients: Array, basis: Array) -> Iterator[Chunk]:
    """The rows in the basis, relative to these coefficients, without the pairs that infinite ones decide."""
    infinite = np.isinf(coefficients)
    finite = np.where(np.isfinite(coefficients), coefficients, 0.0)
    for chunk in chunks:
        kept = (np.abs(chunk.rows[:, infinite]) <= _ZERO).all(axis=1) if infinite.any() else slice(None)
        rows = chunk.rows[kept]
        yield Chunk(chunk.block, rows @ basis, chunk.counts[kept], chunk.ties[kept], rows @ finite)


def survey(design: Design, coefficients: Array) -> tuple[Mask, Mask, Array]:
    """Which statistics one toggle can lower, which it can raise, and R of the weighted rows' QR."""
    width = len(coefficients)
    falls, rises, triangle = np.zeros(width, bool), np.zeros(width, bool), np.zeros((0, width))
    noise = np.where(design.runner.specification.independent, 0.0, _ZERO)
    for chunk in prepared(design, coefficients, np.eye(width)):
        changes = np.concatenate([-chunk.rows[chunk.ties > 0], chunk.rows[chunk.ties < chunk.counts]])
        falls |= (changes < -noise).any(axis=0)
        rises |= (changes > noise).any(axis=0)
        stacked = np.concatenate([triangle, chunk.rows * np.sqrt(chunk.counts)[:, None]])
        triangle = np.asarray(np.linalg.qr(stacked, "r"))
    return falls, rises, np.concatenate([triangle, np.zeros((width - len(triangle), width))])


def _involved(direction: Array, free: Mask) -> Mask:
    involved = np.zeros(len(free), bool)
    involved[free] = np.abs(direction) > 0.02 * np.abs(direction).max()
    return involved


class SeparationError(ConvergenceError):
    """The pseudo-likelihood has no maximum. The likelihood of a dyad-dependent model may still have one."""


class UninformedError(ModelError):
    """The observed network's change statistics do not tell the terms apart."""


def unbounded(
    specification: Specification, culprits: Mask, kind: type[ConvergenceError] = ConvergenceError
) -> ConvergenceError:
    """The error for coefficients that run off to infinity together."""
    if (decays := culprits & specification.decays).any():
        return kind(str(unsettled_decay(specification, decays)), culprits=specification.chosen(decays))
    return kind(
        f"No finite estimate exists: {specification.named(culprits)} together predict some ties or "
        "non-ties perfectly. Drop one of them, merge sparse levels, or choose another base level.",
        culprits=specification.chosen(culprits),
    )


def _with_boundaries(design: Design, given: Array, may_diverge: Mask) -> tuple[Array, Array]:
    """`given`, made infinite for each statistic at the end of its range; and the survey's R."""
    specification, given = design.runner.specification, given.copy()
    items = np.array([column.item for column in specification.columns])
    # One level of a factor may have no pairs at all, and a network no chance of some configuration.
    may_be_idle = (np.bincount(items)[items] > 1) | ~specification.independent
    while True:
        falls, rises, triangle = survey(design, given)
        open_ = np.isnan(given) & may_diverge & ~specification.decays
        extreme = open_ & (falls != rises)
        if not extreme.any() and (idle := open_ & may_be_idle & ~falls & ~rises).any():
            extreme = idle & (design.runner.observed(design.params).sum(axis=0) == 0)
        if not extreme.any():
            return given, triangle
        given[extreme] = np.where(falls, np.inf, -np.inf)[extreme]
        given[np.roll(extreme, 1) & specification.decays] = 0.0


def _orthonormal(specification: Specification, triangle: Array, given: Array) -> Array:
    """A basis of the coefficients that are NaN in `given`, in which the weighted rows are orthonormal."""
    lengths, free, infinite = np.linalg.norm(triangle, axis=0), np.isnan(given), np.isinf(given)
    aside = f" An infinite coefficient of {specification.named(infinite)} decides some pairs." * bool(
        infinite.any()
    )
    if (idle := free & (lengths <= np.where(specification.independent, 0.0, 1e-8))).any():
        raise UninformedError(
            f"{specification.named(idle)} cannot be estimated: no pair that is left to model changes it. "
            f"Drop it.{aside}"
        )
    _, values, vectors = np.linalg.svd(triangle[:, free] / lengths[free], full_matrices=False)
    if free.any() and values[-1] < 1e-10 * values[0]:
        raise UninformedError(
            f"These terms are collinear in these data: {specification.named(_involved(vectors[-1], free))}. "
            f"Drop one of them.{aside}"
        )
    basis = np.zeros((len(free), free.sum()))
    basis[free] = vectors.T / values / lengths[free, None]
    return basis


def _maximum(design: Design, start: Array, free: Mask, basis: Array, tolerance: float) -> Regression:
    specification = design.runner.specification
    kept = list(prepared(design, start, basis)) if design.kept else None
    weights, origin = np.ones((1, len(specification.blocks))), np.zeros((1, basis.shape[1]))
    slack = 1e-13 * sum(block.observations for block in specification.blocks) + 1e-9
    point, last = newton(
        lambda: kept or prepared(design, start, basis), origin, weights, tolerance, 1e-18, slack
    )
    values, vectors = np.linalg.eigh(last.information[0])
    if free.any() and (np.isnan(point).any() or values[0] < 1e-11):
        direction = (basis @ vectors[:, 0])[free] / np.linalg.norm(basis[free], axis=1)
        raise unbounded(specification, _involved(direction, free), SeparationError)
    value = last.value[0] + last.gradient[0] @ np.linalg.solve(last.information[0], last.gradient[0]) / 2
    return Regression(start + basis @ point[0], free, basis @ (vectors / np.sqrt(values)), value, design)


def regress(design: Design, given: Array, may_diverge: Mask) -> Regression:
    """Fit the coefficients that are NaN in `given`."""
    specification = design.runner.specification
    given, triangle = _with_boundaries(design, given, may_diverge)
    free = np.isnan(given)
    basis, start = _orthonormal(specification, triangle, given), np.where(free, 0.0, given)
    # Start from the logit of the density, as nearly as the terms can express it, and undo the offsets.
    blocks = specification.blocks
    share = (sum(len(block.ties) for block in blocks) + 1) / (sum(block.frame.dyads for block in blocks) + 2)
    for chunk in prepared(design, start.copy(), basis):
        start += basis @ (chunk.counts * (np.log(share / (1 - share)) - chunk.offset) @ chunk.rows)
    return _maximum(design, start, free, basis, 1e-13)


def from_sample(runner: Runner, params: Array, fit: Callable[[Design], Regression]) -> Regression:
    """`fit` on a sample of a large network's pairs; on all, if the sample shows any anomaly."""
    design = Design(runner, params, sampling=_ROUGH_SAMPLING)
    if design.sampled:
        try:
            rough = fit(design)
            if not (np.isinf(rough.coefficients) & np.isnan(runner.specification.given)).any():
                return rough
        except TiewaveError:
            pass
        design = Design(runner, params)
    return fit(design)


def exactly(runner: Runner, params: Array, given: Array) -> Regression:
    """The regression on all pairs, at the decays in `params`."""
    found = from_sample(runner, params, lambda design: regress(design, given, np.isnan(given)))
    if not found.design.sampled:
        return found
    return _maximum(Design(runner, params), found.coefficients, found.free, found.basis, 1e-7)


def metric(design: Design, coefficients: Array, free: Mask) -> Array:
    """The pseudo-likelihood's information on the free coefficients, and 0 elsewhere."""
    blocks = np.ones((1, len(design.runner.specification.blocks)))
    return sums(
        prepared(design, coefficients, np.diag(free * 1.0)), np.zeros((1, len(free))), blocks
    ).information[0]


def maximum_pseudolikelihood(runner: Runner, start: Array) -> tuple[Array, Regression]:
    """The parameters, and the regression at their decays, where the decays' own coefficients are 0.

    A decay moves by Gauss-Newton steps. As in ergm, degree bounds play no part.
    """
    specification = runner.specification
    decays, params = specification.decays, start.copy()
    given = np.where(decays & ~np.isnan(specification.given), 0.0, specification.given)
    given[specification.count :] = 0.0
    damping, before = 1.0, np.zeros(len(params))
    for turn in range(100):
        try:
            found = exactly(runner, params, given)
        except UninformedError:
            if turn == 0:
                raise
            break
        if turn and (np.isinf(found.coefficients) != np.isinf(params)).any():
            break
        params = np.where(decays, params, found.coefficients)
        if not (moving := decays & found.free).any():
            return params, found
        # The step goes uphill if it is scaled by the coefficients that are best at the present decays.
        step, gains, covariance = np.zeros(len(params)), found.coefficients[moving], found.covariance[moving]
        best = params - np.linalg.solve(covariance[:, moving], gains) @ covariance
        slopes = specification.slopes(best)[moving]
        step[moving] = gains / np.where(slopes == 0, 1e-12, slopes)
        if np.abs(step).max() < 1e-6:
            return params, found
        damping = damping / 2 if step @ before < 0 else damping
        given[moving & (params == 0) & (step < 0)] = 0.0
        before = damping * np.clip(step, -LONGEST_DECAY_STEP, LONGEST_DECAY_STEP)
        # At 0 a weighted degree only counts the isolates, and may be at its extreme; so 0 is neared slowly.
        params = np.where(decays, np.maximum(params + before, params / 4 * (params > 0.01)), params)
        check_decays(specification, params)
    raise unsettled_decay(specification, decays)


def unsettled_decay(specification: Specification, decays: Mask) -> ConvergenceError:
    return ConvergenceError(
        f"These data do not determine {specification.named(decays)}. Fix it, as in gwesp(0.5, fixed=TRUE).",
        culprits=specification.chosen(decays),
    )


def check_decays(specification: Specification, params: Array) -> None:
    """Past a decay of 8 the weights are those of a plain count, so it would grow for ever."""
    if (large := specification.decays & np.isnan(specification.given) & (params > 8)).any():
        raise unsettled_decay(specification, large)


def free_basis(information: Array, free: Mask) -> Array:
    """A basis of the free coefficients in which this information is the identity."""
    basis = np.zeros((len(free), free.sum()))
    basis[free] = whitener(information[np.ix_(free, free)])
    return basis

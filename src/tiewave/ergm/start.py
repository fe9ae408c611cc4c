"""Where MCMC maximum likelihood starts, and which coefficients it has to find."""

from dataclasses import dataclass

import numpy as np

from tiewave.ergm.chains import Runner
from tiewave.ergm.design import Design
from tiewave.ergm.pseudolikelihood import Regression, SeparationError, from_sample, metric, regress
from tiewave.ergm.specification import Mask
from tiewave.inference.estimate import Array


@dataclass(frozen=True, eq=False)
class Start:
    """`anchor` has no dependence, so it is never degenerate. `information` is the pseudo-likelihood's."""

    params: Array
    anchor: Array
    free: Mask
    information: Array


def starting_point(runner: Runner, params: Array, chosen: Mask) -> Start:
    """`params` has the decays and the user's `chosen` values; the others start at the MPLE."""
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
    return Start(start, np.where(decays, params, anchor), free, information)

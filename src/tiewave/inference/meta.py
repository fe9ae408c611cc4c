"""Random-effects meta-analysis of one parameter over groups."""

import numpy as np
from scipy import special

from tiewave.inference.estimate import Array

COLUMNS = (
    "groups", "mean", "se", "p", "lower", "upper", "variance", "q",
    "p_heterogeneity", "p_positive", "p_negative",
)  # fmt: skip


def _between_variance(estimates: Array, variances: Array) -> float:
    """By restricted maximum likelihood, on a grid that narrows round the best: there can be two peaks."""
    grid = np.r_[0, np.geomspace(1e-6, 2, 200) * max(np.ptp(estimates) ** 2, 1e-12)]
    for _ in range(4):
        weights = 1 / (variances + grid[:, None])
        means = weights @ estimates / weights.sum(axis=1)
        fit = np.log(weights).sum(axis=1) - np.log(weights.sum(axis=1))
        best = int(np.argmax(fit - (weights * (estimates - means[:, None]) ** 2).sum(axis=1)))
        value, grid = grid[best], np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 51)
    return float(value)


def meta_analysis(estimates: Array, errors: Array) -> dict[str, float]:
    """Groups whose estimate is NaN are left out.

    The mean's standard error and t-test follow Knapp and Hartung, but are never more confident than the
    plain ones. `q` tests that the variance between groups is zero. `p_positive` and `p_negative` are Fisher's
    combination of the one-sided tests: is the parameter above (below) zero in any group?
    """
    usable = np.isfinite(estimates) & (errors > 0)
    estimates, errors, count = estimates[usable], errors[usable], int(usable.sum())
    result = dict.fromkeys(COLUMNS, np.nan) | {"groups": count}
    for name, sign in (("p_positive", -1), ("p_negative", 1)) if count else ():
        result[name] = special.chdtrc(2 * count, -2 * special.log_ndtr(sign * estimates / errors).sum())
    if count < 2:
        return result
    variance = _between_variance(estimates, errors**2)
    weights = 1 / (errors**2 + variance)
    mean = np.average(estimates, weights=weights)
    se = np.sqrt(max(1, weights @ (estimates - mean) ** 2 / (count - 1)) / weights.sum())
    half = special.stdtrit(count - 1, 0.975) * se
    q = np.sum(((estimates - np.average(estimates, weights=errors**-2.0)) / errors) ** 2)
    return result | {
        "mean": mean,
        "se": se,
        "p": 2 * special.stdtr(count - 1, -abs(mean / se)),
        "lower": mean - half,
        "upper": mean + half,
        "variance": variance,
        "q": q,
        "p_heterogeneity": special.chdtrc(count - 1, q),
    }

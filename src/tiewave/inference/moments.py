"""What score tests need from a model."""

from dataclasses import dataclass

from tiewave.inference.estimate import Array


@dataclass(frozen=True, eq=False)
class Moments:
    """The estimating function at given parameters, by period. Periods are independent, and run on through
    the groups. There is a statistic per parameter, fixed ones included; one that plays no part, such as
    the rate of a conditioning variable, has variance 0."""

    deviations: Array  # (periods, k): expected minus observed
    covariance: Array  # (periods, k, k), of one draw
    jacobian: Array  # (periods, k, k): [m, i, j] is the derivative of statistic i by parameter j

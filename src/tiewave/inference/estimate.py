"""What an estimator hands back, for every model family."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Estimate:
    """Plain numbers and text, so that it can be saved as it is. Arrays run over `labels`."""

    labels: tuple[str, ...]
    names: tuple[str, ...]  # readable: "smoke similarity"
    params: Array
    mcse: Array  # Monte Carlo error of each estimate; 0 where it is exact
    fixed: NDArray[np.bool_]  # set by the user or forced by the data; such a parameter has variance 0
    method: str  # for the summary: "method of moments, conditional on friends"
    seed: int
    covariance: Array | None = None  # None: the model computes it on first use
    converged: bool = True
    t_ratios: Array | None = None  # (simulated - observed) / sd of each statistic; NaN where there is none
    convergence_ratio: float | None = None
    replicates: Array | None = None  # bootstrap estimates, a row each: intervals are their percentiles
    observations: int | None = None  # for BIC
    options: Mapping[str, Any] = field(default_factory=dict)  # the keywords of fit(), as JSON values
    notes: tuple[str, ...] = ()  # sentences that the summary prints
    extras: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # the family's own: traces, Jacobian


class Monitor(Protocol):
    """Hears from an estimator between batches; the latest `state` is what an interrupted fit resumes from."""

    def __call__(self, stage: str, ratio: float | None = None, state: Estimate | None = None) -> None: ...


def silent(stage: str, ratio: float | None = None, state: Estimate | None = None) -> None:
    """The monitor that does nothing."""

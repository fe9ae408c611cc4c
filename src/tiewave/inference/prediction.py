"""How well simulations from earlier waves predict a wave."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tiewave.inference.draws import Ties
from tiewave.inference.estimate import Array


def tie_counts(ties: Ties) -> sparse.csr_array:
    """In how many of the draws each tie is present."""
    return sparse.csr_array((np.ones(len(ties.pairs), np.int64), tuple(ties.pairs.T)), ties.shape)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The ties and non-ties that a falling threshold lets through, from none to all."""

    hits: Array
    false_alarms: Array

    @classmethod
    def of(cls, scores: sparse.csr_array, ties: sparse.csr_array, pairs: int) -> "Ranking":
        """`scores` are whole numbers, and 0 for all those of the `pairs` that it does not list."""
        every = np.bincount(scores.data, minlength=1)
        hits = np.bincount(scores.multiply(ties).data.astype(int), minlength=len(every))
        every[0], hits[0] = pairs - every[1:].sum(), ties.nnz - hits[1:].sum()
        every, hits = every[::-1], hits[::-1]
        return cls(*(np.concatenate([[0.0], part[every > 0].cumsum()]) for part in (hits, every - hits)))

    @property
    def recall(self) -> Array:
        return self.hits / (self.hits[-1] or np.nan)

    @property
    def false_positive_rate(self) -> Array:
        return self.false_alarms / (self.false_alarms[-1] or np.nan)

    @property
    def precision(self) -> Array:
        """At recall 0 it is taken to be that of the highest score."""
        precision = self.hits[1:] / (self.hits + self.false_alarms)[1:]
        return np.concatenate([precision[:1] if len(precision) else [np.nan], precision])

    @property
    def roc_auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_positive_rate))

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall steps; interpolating them would flatter the model."""
        return float(np.diff(self.recall) @ self.precision[1:])

"""The prior of a value that is missing at the start of a period: how that wave's observed values are spread.

Only cells with the same history, and the same reverse tie, count. One prior for all would forget the ties
that a non-respondent had, and the model would have to explain them as new, which biases the estimates.
"""

import numpy as np
from numpy.typing import NDArray

from tiewave.inference.estimate import Array
from tiewave.saom.periods import PeriodData, joined, without
from tiewave.saom.variables import Pairs, pairs_of


def _weights(counts: Array) -> Array:
    """From counts by (is observed, kind, value). Imputed values serve where there are no others."""
    return np.where(counts[1].any(axis=1, keepdims=True), counts[1], counts[0]) + 0.5


def behaviour_priors(data: PeriodData, name: str, actors: NDArray[np.intp]) -> Array:
    """A row of weights for each of these actors, by its level at the wave before."""
    behaviour = data.group.attributes[name]
    kinds = ((behaviour.values[:, data.wave - 1] - behaviour.lowest) * (data.wave > 0)).astype(np.intp)
    counts = np.zeros((2, int(behaviour.range) + 1, int(behaviour.range) + 1))
    np.add.at(counts, (1 * behaviour.known[:, data.wave], kinds, data.behaviours[name].start), 1)
    return _weights(counts)[kinds[actors]]


def tie_priors(data: PeriodData, name: str, pairs: Pairs) -> Array:
    """The weights of no tie and a tie for each pair, by its tie at the wave before and its reverse tie."""
    network, period, present = data.group.networks[name], data.networks[name], data.present_at_start
    alters, one_mode = network.shape[1], network.kind != "two-mode"
    none = period.start[:0]
    before = pairs_of(network.imputed.ties(data.wave - 1)) if data.wave > 0 else none
    reverse = period.start % alters * alters + period.start // alters if network.kind == "directed" else none

    def kinds(cells: Pairs) -> NDArray[np.intp]:
        return 2 * np.isin(cells, before) + np.isin(cells, reverse)

    missing = pairs_of(network.data.missing(data.wave))
    listed = joined(before, reverse, period.start, missing, period.frozen)
    listed = listed[present[listed // alters] & (present[listed % alters] if one_mode else True)]
    free, counts = without(listed, period.frozen), np.zeros((2, 4, 2))
    np.add.at(counts, (1 * ~np.isin(free, missing), kinds(free), 1 * np.isin(free, period.start)), 1)
    counts[1, 0, 0] += present.sum() * (present.sum() - 1 if one_mode else alters) - len(listed)
    return _weights(counts)[kinds(pairs)]

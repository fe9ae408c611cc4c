"""Closure and other patterns among three actors."""

from tiewave.saom.effects.basic import first_count
from tiewave.saom.effects.definition import DIRECTED, SHARED_TARGETS, TWO_PATHS, network_effect
from tiewave.saom.effects.view import Tie, View


@network_effect(
    "transTrip",
    "transitive triplets",
    "Σ_jh x_ij x_ih x_hj",
    "Ties to friends of friends.",
    kinds=DIRECTED,
    counts=(TWO_PATHS, SHARED_TARGETS),
    reads=(),
    weight=first_count,
)
def both_counts(s: View, t: Tie) -> float:
    return t.counts[0] + t.counts[1]

"""Effects of a dyadic covariate w."""

from tiewave.saom.effects.definition import network_effect
from tiewave.saom.effects.view import Tally, Tie, View, add


def covariate_row(s: View, i: int, tally: Tally) -> None:
    row, values = s.dyad.out[i], s.dyad.values + s.dyad.starts[i]
    for k in range(len(row)):
        add(tally, row[k], values[k])


@network_effect(
    "X",
    "{0}",
    "Σ_j x_ij (w_ij - mean w)",
    "Ties where the covariate is high.",
    arguments=("dyad",),
    counts=(covariate_row,),
    reads=(),
)
def centred_covariate(s: View, t: Tie) -> float:
    return t.counts[0] - s.dyad.mean

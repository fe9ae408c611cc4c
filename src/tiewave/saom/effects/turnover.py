"""A factor for the ties whose loss or gain adds to an endowment or creation statistic, though not to the
amount of change: see `NetworkPeriod`."""

from tiewave.kernels.graph import has_tie
from tiewave.saom.effects.view import Tie, View


def also_changed(s: View, t: Tie) -> float:
    """`w` holds the ties that structural values changed, `start` the imputed ones, `x` the unmasked end."""
    lost = has_tie(s.start, t.ego, t.alter) and not has_tie(s.x, t.ego, t.alter)
    return 1.0 if lost or has_tie(s.w, t.ego, t.alter) else 0.0

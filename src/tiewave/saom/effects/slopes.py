"""The column of a behaviour's effect that is proportional to z, from one evaluation instead of three."""

from typing import Any

from tiewave.kernels.memory import Reals
from tiewave.saom.effects.columns import DOWN, NOW, UP
from tiewave.saom.effects.view import Candidates, View

definition: Any = None


def slope_column(s: View, candidates: Candidates, i: int, first: int, last: int, column: Reals) -> None:
    slope = definition(s, i, 1.0)
    column[DOWN] = slope if candidates.multiplicity[DOWN] > 0 else 0.0
    column[UP] = slope if candidates.multiplicity[UP] > 0 else 0.0
    column[NOW] = slope * s.z[i]

"""The loops that are compiled once for each effect, with `definition` replaced by the effect's function."""

from typing import Any

from tiewave.kernels.graph import extend
from tiewave.kernels.lanes import WIDTH, load, stack_block, store, where_positive
from tiewave.kernels.memory import Reals
from tiewave.saom.effects.view import Candidates, Tally, Tie, View, add

DOWN, UP, NOW = 0, 1, 2  # the slots of a behaviour's column

definition: Any = None


def network_column(s: View, candidates: Candidates, i: int, first: int, last: int, column: Reals) -> None:
    """What each candidate's tie adds to ego's statistic; 0 for options that are not allowed."""
    a, b, c, d = s.tallies[0].values, s.tallies[1].values, s.tallies[2].values, s.tallies[3].values
    block = stack_block()
    while first < last:
        for lane in range(WIDTH):
            k = first + lane
            block[lane] = definition(
                s, Tie(i, candidates[k], int(candidates.exists[k] > 0), (a[k], b[k], c[k], d[k]))
            )
        store(column + first, where_positive(load(candidates.multiplicity + first), load(block)))
        first += WIDTH


def behaviour_column(s: View, candidates: Candidates, i: int, first: int, last: int, column: Reals) -> None:
    """The slopes of ego's statistic below and above its value, and the statistic itself."""
    z = s.z[i]
    now = definition(s, i, z)
    column[DOWN] = now - definition(s, i, z - 1.0) if candidates.multiplicity[DOWN] > 0 else 0.0
    column[UP] = definition(s, i, z + 1.0) - now if candidates.multiplicity[UP] > 0 else 0.0
    column[NOW] = now


def actor_value(s: View, i: int) -> float:
    return definition(s, i)


def walk(s: View, i: int, tally: Tally) -> None:
    definition(s, i, tally)


def one_step(s: View, i: int, tally: Tally) -> None:
    for j in tally.first[i]:
        add(tally, j, 1.0)


def two_steps(s: View, i: int, tally: Tally) -> None:
    """Joins the rows first: the end of each short loop would be a branch that the processor mispredicts."""
    reached = tally.reached[0]
    reached.size = 0
    for h in tally.first[i]:
        extend(reached, tally.second[h])
    for j in reached:
        add(tally, j, 1.0)

"""Change statistics that only read the counts of an effect's walks. Many effects share each."""

from tiewave.kernels.graph import has_tie
from tiewave.saom.effects.family import MUTUAL, OTHER, OWN_SWITCHES, is_on, look_up, neighbours
from tiewave.saom.effects.view import Tally, Tie, View, add

THEN_MUTUAL, THEN_OTHER = OWN_SWITCHES[:2]


def first_count(s: View, t: Tie) -> float:
    return t.counts[0]


def both_counts(s: View, t: Tie) -> float:
    return t.counts[0] + t.counts[1]


def product_of_counts(s: View, t: Tie) -> float:
    return t.counts[0] * t.counts[1]


def weighted_count(s: View, t: Tie) -> float:
    return look_up(s, t.counts[0])


def mutual_paths(s: View, i: int, tally: Tally) -> None:
    """Two-paths i -> h -> j. The first step may be MUTUAL, or in the OTHER network; THEN_: the second."""
    first, second = s.w if is_on(s, OTHER) else s.x, s.w if is_on(s, THEN_OTHER) else s.x
    for h in neighbours(s, i):
        if not is_on(s, MUTUAL) or has_tie(first, h, i):
            for j in second.out[h]:
                if not is_on(s, THEN_MUTUAL) or has_tie(second, j, h):
                    add(tally, j, 1.0)

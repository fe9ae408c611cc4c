"""Effects that look three steps out: actors at distance two, shared partners of any pair, and four-cycles."""

import math
from typing import Any

from tiewave.kernels.compiling import inline
from tiewave.kernels.graph import has_tie
from tiewave.saom.effects.definition import ANY_KIND, DIRECTED, ONE_MODE, TWO_MODE, TWO_PATHS, network_effect
from tiewave.saom.effects.family import (
    OWN_SWITCHES,
    geometric,
    half_if_undirected,
    is_on,
    look_up,
    step_up,
    table,
)
from tiewave.saom.effects.view import Tally, Tie, View, add

UNTIED_ONLY = OWN_SWITCHES[0]


@inline
def _is_counted(s: View, i: int, slot: int) -> bool:
    candidates = s.tallies[0].candidates
    return candidates[slot] != i and not (is_on(s, UNTIED_ONLY) and candidates.exists[slot] > 0)


@inline
def _correct(s: View, i: int, h: int, paths: float, counted: bool, tally: Tally) -> None:
    for j in s.x.incoming[h]:
        gain = step_up(s, paths - has_tie(s.x, i, j)) if counted else 0.0
        if gain != look_up(s, 1):
            add(tally, j, gain - look_up(s, 1))


def _near_already(s: View, i: int, tally: Tally) -> None:
    """Each of j's alters is worth a first two-path to ego, save those near ego. Tally the difference."""
    candidates, paths = tally.candidates, s.tallies[0].values
    for k in range(candidates.size):
        if paths[k] + candidates.exists[k] > 0 and candidates[k] != i:
            _correct(s, i, candidates[k], paths[k], _is_counted(s, i, k), tally)
    _correct(s, i, i, 0.0, False, tally)


def _sum_over_reached(s: View, i: int) -> float:
    candidates, paths, total = s.tallies[0].candidates, s.tallies[0].values, 0.0
    for k in range(candidates.size):
        if _is_counted(s, i, k) and not (is_on(s, UNTIED_ONLY) and has_tie(s.missing, i, candidates[k])):
            total += look_up(s, paths[k])
    return total


_REACHED: dict[str, Any] = {
    "counts": (TWO_PATHS,),
    "change_counts": (_near_already,),
    "total": _sum_over_reached,
}


@network_effect(
    "nbrDist2",
    "number of actors at distance 2",
    "Σ_h≠i (1 - x_ih) [Σ_j x_ij x_jh ≥ 1]",
    "Keeping others at arm's length; below 0, closure.",
    kinds=ONE_MODE,
    reads=("x.out",),
    constants=table(lambda k, _: k >= 1, UNTIED_ONLY),
    scale=half_if_undirected,
    **_REACHED,
)
@network_effect(
    "nbrDist2twice",
    "number of actors twice at distance 2",
    "Σ_h≠i (1 - x_ih) [Σ_j x_ij x_jh ≥ 2]",
    "Leaving untied those whom two or more alters name.",
    kinds=ONE_MODE,
    reads=(),
    constants=table(lambda k, _: k >= 2, UNTIED_ONLY),
    scale=half_if_undirected,
    **_REACHED,
)
@network_effect(
    "gwdspFF",
    "GWDSP i -> j -> h ({p})",
    "Σ_h≠i g(Σ_j x_ij x_jh)",
    "Reaching many actors in two steps, with diminishing returns.",
    kinds=DIRECTED,
    p=69,
    reads=("x.out",),
    constants=table(geometric),
    **_REACHED,
)
def two_step_reach(s: View, t: Tie) -> float:
    lost = look_up(s, t.counts[0]) if is_on(s, UNTIED_ONLY) else 0.0
    return look_up(s, 1) * len(s.x.out[t.alter]) + t.counts[1] - lost


@inline
def _shared_targets(s: View, i: int, h: int) -> tuple[int, int]:
    """How many alters i and h share, and the last of them in i's row. No tally can hold that count, since
    in a two-mode network h is no alter."""
    shared, last = 0, -1
    for j in s.x.out[i]:
        found = has_tie(s.x, h, j)
        shared, last = shared + found, j if found else last
    return shared, last


def _sharing_already(s: View, i: int, tally: Tally) -> None:
    """Each of j's other senders is worth 1 to ego, save those who share an alter. Tally the difference."""
    for k in s.x.out[i]:
        for h in s.x.incoming[k]:
            shared, last = _shared_targets(s, i, h)
            if h != i and last == k:
                for j in s.x.out[h]:
                    add(tally, j, step_up(s, shared - has_tie(s.x, i, j)) - 1.0)


def _share_of_sharers(s: View, t: Tie) -> float:
    total = 0.0
    for h in s.x.incoming[t.alter]:
        shared = _shared_targets(s, t.ego, h)[0]
        total += (h != t.ego) * look_up(s, shared) / max(shared, 1)
    return total


@network_effect(
    "gwdspFB",
    "GWDSP i -> j <- h ({p})",
    "Σ_h≠i g(Σ_j x_ij x_hj)",
    "Sharing alters with many actors, with diminishing returns.",
    kinds=DIRECTED + TWO_MODE,
    p=69,
    change_counts=(_sharing_already,),
    reads=("x.in",),
    constants=table(geometric),
    weight=_share_of_sharers,
)
def shared_reach(s: View, t: Tie) -> float:
    return len(s.x.incoming[t.alter]) - t.exists + t.counts[0]


def _three_paths(s: View, i: int, tally: Tally) -> None:
    """Paths i -> k <- h -> j through four different nodes; the memo is the number of ego's four-cycles."""
    for k in s.x.out[i]:
        for h in s.x.incoming[k]:
            if h != i:
                for j in s.x.out[h]:
                    add(tally, j, j != k)
    cycles = 0.0
    for k in s.x.out[i]:
        cycles += 0.5 * tally.values[tally.candidates.slot[k]]
    tally.memo[0] = cycles


def _cycle_weight(s: View, t: Tie) -> float:
    return 0.25 * t.counts[0] if s.p == 1 else 0.5 * math.sqrt(t.counts[0])


_CYCLES: dict[str, Any] = {
    "p": 1,
    "p_range": (1, 2),
    "counts": (_three_paths,),
    "reads": (),
    "weight": _cycle_weight,
}
_CYCLE_FORMULA = "(½ Σ_jkh x_ij x_ik x_hk x_hj)^(1/p), all different"


@network_effect(
    "cycle4",
    "4-cycles",
    _CYCLE_FORMULA,
    "Sharing one alter with an actor leads to sharing more.",
    kinds=ANY_KIND,
    **_CYCLES,
)
@network_effect(
    "sharedPop", "shared popularity", _CYCLE_FORMULA, "The same as cycle4.", kinds=DIRECTED, **_CYCLES
)
def four_cycles(s: View, t: Tie) -> float:
    if s.p == 1:
        return t.counts[0]
    others = s.tallies[0].memo[0] - t.exists * t.counts[0]
    return math.sqrt(others + t.counts[0]) - math.sqrt(others)

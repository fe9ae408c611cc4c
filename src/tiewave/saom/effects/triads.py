"""Closure and other patterns among three actors."""

from typing import Any

import numpy as np

from tiewave.kernels.graph import has_tie
from tiewave.saom.effects.basic import first_count
from tiewave.saom.effects.definition import (
    BACK_PATHS,
    DIRECTED,
    FROM_ALTER,
    ONE_MODE,
    SHARED_TARGETS,
    TWO_PATHS,
    UNDIRECTED,
    Setting,
    network_effect,
)
from tiewave.saom.effects.tables import table
from tiewave.saom.effects.view import Tally, Tie, View, add, count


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


network_effect(
    "cycle3",
    "3-cycles",
    "Σ_jh x_ij x_jh x_hi",
    "",
    kinds=DIRECTED,
    counts=(BACK_PATHS,),
    reads=(),
    scale=1 / 3,
)(first_count)
network_effect(
    "transTriads",
    "transitive triads",
    "Σ_j<h x_ij x_ih x_hj",
    "",
    kinds=UNDIRECTED,
    counts=(TWO_PATHS,),
    reads=(),
    scale=1 / 6,
)(first_count)


def _into_mutuals(s: View, i: int, tally: Tally) -> None:
    for h in s.x.out[i]:
        if has_tie(s.x, h, i):
            for j in s.x.incoming[h]:
                add(tally, j, 1.0)


def product_of_counts(s: View, t: Tie) -> float:
    return t.counts[0] * t.counts[1]


@network_effect(
    "transRecTrip",
    "transitive reciprocated triplets",
    "Σ_jh x_ij x_ji x_ih x_hj",
    "",
    kinds=DIRECTED,
    counts=(FROM_ALTER, TWO_PATHS, _into_mutuals),
    reads=(),
    weight=product_of_counts,
)
def product_plus_count(s: View, t: Tie) -> float:
    return t.counts[0] * t.counts[1] + t.counts[2]


def _only_routes(s: View, i: int, tally: Tally) -> None:
    for h in s.x.out[i]:
        paths = count(s.tallies[0], h)
        if paths < 2:
            for j in s.x.incoming[h]:
                add(tally, j, paths == has_tie(s.x, i, j))


def _is_transitive(s: View, t: Tie) -> float:
    return min(t.counts[0], 1.0)


@network_effect(
    "transTies",
    "transitive ties",
    "Σ_j x_ij max_h x_ih x_hj",
    "",
    kinds=ONE_MODE,
    counts=(TWO_PATHS, _only_routes),
    reads=(),
    weight=_is_transitive,
)
def transitive_ties(s: View, t: Tie) -> float:
    return min(t.counts[0], 1.0) + t.counts[1]


GEOMETRIC: dict[str, Any] = {
    "p": 69,
    "reads": (),
    "constants": table(lambda k, s: np.exp(s.p / 100) * (1 - (-np.expm1(-s.p / 100)) ** k)),
}


@network_effect(
    "gwespFF", "GWESP I -> K -> J ({p})", "", "", kinds=DIRECTED, counts=(TWO_PATHS,), **GEOMETRIC
)
@network_effect("gwesp", "GWESP ({p})", "", "", kinds=UNDIRECTED, counts=(TWO_PATHS,), **GEOMETRIC)
def weighted_count(s: View, t: Tie) -> float:
    return s.constants[int(t.counts[0])]


def _mean_disagreement(setting: Setting) -> list[float]:
    data, differing, triples = setting.x.data, 0.0, 0.0
    for wave in range(len(data.waves) - 1):
        ones = data.ties(wave).sum(axis=0).astype(float)
        seen = setting.x.shape[0] - 1.0 - data.missing(wave).sum(axis=0)
        differing += 2 * ones @ (seen - ones)
        triples += seen @ (seen - 1)
    return [differing / max(triples, 1)]


def _agreement(s: View, t: Tie) -> float:
    i, j, mean = t.ego, t.alter, s.constants[0]
    value = (s.x.egos - 2) * mean - (len(s.x.out[i]) - 1 + len(s.x.out[j]) - t.counts[0] - 2 * t.counts[1])
    for h in s.missing.out[i]:
        value -= (mean - has_tie(s.x, j, h)) * (h != j)
    for h in s.missing.out[j]:
        value -= (mean - has_tie(s.x, i, h)) * (h != i and not has_tie(s.missing, i, h))
    return value


@network_effect(
    "balance",
    "balance",
    "",
    "",
    kinds=ONE_MODE,
    counts=(FROM_ALTER, SHARED_TARGETS, TWO_PATHS),
    reads=("x.out",),
    constants=_mean_disagreement,
    weight=_agreement,
)
def balance(s: View, t: Tie) -> float:
    differing = 2 * (len(s.x.out[t.ego]) - t.exists) + len(s.x.out[t.alter]) - t.counts[0]
    return (s.x.egos - 2) * s.constants[0] - differing + 2 * (t.counts[1] + t.counts[2])


def _already_near(s: View, i: int, tally: Tally) -> None:
    candidates = tally.candidates
    for k in range(candidates.size):
        h, paths = candidates[k], s.tallies[0].values[k] + 2 * candidates.exists[k]
        if paths > 0 and h != i:
            for j in s.x.incoming[h]:
                add(tally, j, paths > has_tie(s.x, i, j))
    for j in s.x.incoming[i]:
        add(tally, j, 1.0)


def _at_distance_two(s: View, i: int) -> float:
    paths, total = s.tallies[0], 0.0
    for k in range(paths.candidates.size):
        h = paths.candidates[k]
        total += (
            paths.values[k] > 0
            and paths.candidates.exists[k] == 0
            and h != i
            and not has_tie(s.missing, i, h)
        )
    return total


@network_effect(
    "nbrDist2",
    "number of actors at distance 2",
    "",
    "",
    kinds=ONE_MODE,
    counts=(TWO_PATHS, _already_near),
    reads=("x.out",),
    total=_at_distance_two,
    scale=lambda setting: 0.5 if setting.x.kind == "undirected" else 1.0,
)
def distance_two(s: View, t: Tie) -> float:
    return len(s.x.out[t.alter]) - t.counts[1] - min(t.counts[0], 1.0)


def _three_paths(s: View, i: int, tally: Tally) -> None:
    for k in s.x.out[i]:
        for h in s.x.incoming[k]:
            if h != i:
                for j in s.x.out[h]:
                    add(tally, j, j != k)


network_effect("cycle4", "4-cycles", "", "", counts=(_three_paths,), reads=(), scale=0.25)(first_count)

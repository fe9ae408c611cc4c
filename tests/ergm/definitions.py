"""Each term's statistic, written out from its definition on a dense matrix, and small models to try
them on."""

from itertools import combinations, permutations
from math import comb

import networkx as nx
import numpy as np

import tiewave as tw

GROUP = np.array([0, 1, 0, 0, 1, 2, 0, 1])
SCORE = np.array([0.5, -1.0, 2.0, 0.25, 1.5, 0.5, -0.75, 3.0])
COST = np.add.outer(SCORE, SCORE) ** 2 / 7
SAME = GROUP[:, None] == GROUP
GAP = SCORE[:, None] - SCORE
EGOS = 5  # of a two-mode network, which the definitions see as a symmetric matrix on both modes
FIRST = np.arange(8) < EGOS


def panel_of(kind, waves, egos=EGOS, **more):
    n = len(waves[0])
    if kind == "two-mode":
        network = tw.Network([y[:egos, egos:] for y in waves], two_mode=True)
        first, second = ({"g": GROUP[part], "x": SCORE[part]} for part in (slice(egos), slice(egos, n)))
        return tw.Panel({"y": network}, first, {"cost": COST[:egos, egos:n]}, alter_attributes=second, **more)
    network = tw.Network(list(waves), directed=kind == "directed")
    return tw.Panel({"y": network}, {"g": GROUP[:n], "x": SCORE[:n]}, {"cost": COST[:n, :n]}, **more)


def pairs_of(kind, n=8, egos=EGOS):
    if kind == "two-mode":
        return [(i, j) for i in range(egos) for j in range(egos, n)]
    return list((permutations if kind == "directed" else combinations)(range(n), 2))


def matrix_of(kind, values, n=8, egos=EGOS):
    y = np.zeros((n, n))
    y[tuple(np.transpose(pairs_of(kind, n, egos)))] = values
    return y if kind == "directed" else y + y.T


def gw(counts, decay):
    return np.sum(np.exp(decay) * (1 - (1 - np.exp(-decay)) ** np.asarray(counts)))


def partners(y, kind="OTP"):
    both = y * y.T
    return {"OTP": y @ y, "ITP": (y @ y).T, "OSP": y @ y.T, "ISP": y.T @ y, "RTP": both @ both}[kind]


def off(y):
    return ~np.eye(len(y), dtype=bool)


def cycles(y, k):
    return sum(len(cycle) == k for cycle in nx.simple_cycles(nx.DiGraph(y), length_bound=k))


def census(y, *names):
    counts = nx.triadic_census(nx.DiGraph(y))
    return [counts[name] for name in names]


def trails(y):
    walks = (
        (a, b, c, d) for b, c in np.argwhere(y) for a in np.flatnonzero(y[b]) for d in np.flatnonzero(y[c])
    )
    return sum(a != c and d != b for a, b, c, d in walks) / 2


def directed_trails(y):
    """By the first and the last tie's direction, from whether each tie adjoins each other one."""
    ties = np.argwhere(y)
    other = ~np.eye(len(ties), dtype=bool)
    firsts = [(ties[:, [end]] == ties[:, 0]) & other for end in (1, 0)]
    lasts = [(ties[:, [1]] == ties[:, end]) & other for end in (0, 1)]
    return [np.sum((1 * first @ last)[other]) for first in firsts for last in lasts]


def alternating(y, weight):
    return sum(stars(y.sum(axis=1), k) / (-weight) ** (k - 2) for k in range(2, 8))


def stars(degrees, k):
    return sum(comb(int(d), k) for d in degrees)


def triangles(y):
    return np.trace(y @ y @ y) / 6


def by_group(values, levels=(0, 1, 2)):
    return [np.sum(np.asarray(values)[level == GROUP]) for level in levels]


def mode_pairs(y, mode):
    return partners(y)[np.triu(np.outer(mode, mode), 1)]


def matching_ties(y, mode, beta):
    others = (SAME & off(y)) @ y
    return np.sum(others[mode][y[mode] > 0] ** beta) / 2


def _directed_partners(kind):
    return {
        f'esp(0:1, type="{kind}")': lambda y: [np.sum(partners(y, kind)[y > 0] == k) for k in (0, 1)],
        f'dsp(c(0, 2), type="{kind}")': lambda y: [np.sum(partners(y, kind)[off(y)] == k) for k in (0, 2)],
        f'nsp(0, type="{kind}")': lambda y: np.sum(partners(y, kind)[off(y) & (y == 0)] == 0),
        f'gwesp(0.4, TRUE, type="{kind}")': lambda y: gw(partners(y, kind)[y > 0], 0.4),
        f'gwdsp(0.4, TRUE, type="{kind}")': lambda y: gw(partners(y, kind)[off(y)], 0.4),
        f'gwnsp(0.4, TRUE, type="{kind}")': lambda y: gw(partners(y, kind)[off(y) & (y == 0)], 0.4),
    }


def _degrees(prefix, degrees, nodes=np.True_):
    def of(y):
        return degrees(y)[np.broadcast_to(nodes, len(y))]

    return {
        f"{prefix}degree(c(0, 2))": lambda y: [np.sum(of(y) == k) for k in (0, 2)],
        f"{prefix}degrange(c(0, 2), c(2, Inf))": lambda y: [np.sum(of(y) < 2), np.sum(of(y) >= 2)],
        f'{prefix}degree(1, by="g", levels=1:2)': lambda y: by_group((degrees(y) == 1) & nodes, (0, 1)),
        f"{prefix or 'k'}star(2:3)": lambda y: [stars(of(y), k) for k in (2, 3)],
        f'{prefix or "k"}star(2, attr="g")': lambda y: stars(of(y * SAME), 2),
        f"gw{prefix}degree(0.7, fixed=TRUE)": lambda y: gw(of(y), 0.7),
    }


def outdegrees(y):
    return y.sum(axis=1)


def indegrees(y):
    return y.sum(axis=0)


DIRECTED = {
    "edges + density + meandeg": lambda y: [y.sum(), y.sum() / 56, y.sum() / 8],
    "mutual + asymmetric": lambda y: [np.sum(y * y.T) / 2, np.sum(y != y.T) / 2],
    'mutual(same="g", diff=TRUE)': lambda y: by_group(outdegrees(y * y.T * SAME) / 2),
    'asymmetric("g")': lambda y: np.sum((y != y.T) * SAME) / 2,
    "twopath + m2star": lambda y: [np.sum(partners(y)[off(y)])] * 2,
    "ttriple + ctriple": lambda y: [np.sum(y * partners(y)), 2 * triangles(y)],
    'triangle("g")': lambda y: np.sum(y * SAME * partners(y * SAME)) + 2 * triangles(y * SAME),
    "transitiveties + cyclicalties": lambda y: [np.sum(y * partners(y, k) > 0) for k in ("OTP", "ITP")],
    'transitiveties("g")': lambda y: np.sum(y * SAME * partners(y * SAME) > 0),
    "simmelian + simmelianties": lambda y: [triangles(y * y.T), np.sum(y * y.T * partners(y, "RTP") > 0)],
    "cycle(2:5)": lambda y: [cycles(y, k) for k in range(2, 6)],
    "triadcensus(0:15)": lambda y: census(y, *nx.algorithms.triads.TRIAD_NAMES),
    "balance": lambda y: sum(census(y, "102", "300")),
    "transitive": lambda y: sum(census(y, "030T", "120D", "120U", "300")),
    "intransitive": lambda y: sum(census(y, "021C", "030C", "111D", "111U", "120C", "201", "210")),
    "isolates": lambda y: np.sum(outdegrees(y + y.T) == 0),
    "idegree1.5 + odegree1.5": lambda y: [np.sum(indegrees(y) ** 1.5), np.sum(outdegrees(y) ** 1.5)],
    'nodeicov("x") + nodeocov(~x^2)': lambda y: [indegrees(y) @ SCORE, outdegrees(y) @ SCORE**2],
    'nodeifactor("g")': lambda y: by_group(indegrees(y), (1, 2)),
    'nodeofactor("g", base=2)': lambda y: by_group(outdegrees(y), (0, 2)),
    "sender + receiver(nodes=c(3, 1))": lambda y: [*outdegrees(y)[1:], *indegrees(y)[[2, 0]]],
    'diff("x")': lambda y: np.sum(y * GAP),
    'diff("x", 2, "h-t", "posonly")': lambda y: np.sum(y * np.maximum(-GAP, 0) ** 2),
    'nodemix("g", levels=1:2)': lambda y: [
        y[a == GROUP][:, b == GROUP].sum() for a, b in [(1, 0), (0, 1), (1, 1)]
    ],
    'nodeocov("x"):edgecov("cost"):nodematch("g")': lambda y: np.sum(y * SCORE[:, None] * COST * SAME),
    "threetrail": directed_trails,
    'threetrail(levels=c("LRL", "RRR"))': lambda y: directed_trails(y)[::-3],
    'dyadcov("cost")': lambda y: [np.triu(COST * x).sum() for x in (y * y.T, y > y.T, y < y.T)],
    'mutual(by="g", keep=2:3)': lambda y: by_group(outdegrees(y * y.T), (1, 2)),
    "nearsimmelian + sender(2)": lambda y: [*census(y, "210"), *np.delete(outdegrees(y), 1)],
    'nodemix("g", base=2:8)': lambda y: [y[a == GROUP][:, a == GROUP].sum() for a in (0, 2)],
    "mm(g ~ x > 0, levels2=4)": lambda y: y[GROUP == 0][:, SCORE > 0].sum(),
    'F(~edges + isolates + ttriple(~x > 0), ~nodematch("g"))': lambda y: [
        np.sum(y * SAME),
        np.sum(outdegrees((y + y.T) * SAME) == 0),
        np.sum((z := y * SAME * np.equal.outer(SCORE > 0, SCORE > 0)) * partners(z)),
    ],
    **_degrees("i", indegrees),
    **_degrees("o", outdegrees),
    **{k: v for kind in ("OTP", "ITP", "OSP", "ISP", "RTP") for k, v in _directed_partners(kind).items()},
}
UNDIRECTED = {
    "triangle + twopath": lambda y: [triangles(y), stars(outdegrees(y), 2)],
    "threetrail + cycle(4)": lambda y: [trails(y), cycles(y, 4) / 2],
    "triadcensus + balance": lambda y: [*census(y, "102", "201", "300"), sum(census(y, "102", "300"))],
    "esp(1)": lambda y: np.sum(partners(y)[y > 0] == 1) / 2,
    "dsp(0) + nsp(0)": lambda y: [np.sum(partners(y)[off(y) & kept] == 0) / 2 for kept in (True, y == 0)],
    "gwesp(0.4, fixed=TRUE)": lambda y: gw(partners(y)[y > 0], 0.4) / 2,
    "gwesp(0.4)": lambda y: [
        gw(partners(y)[y > 0], 0.4) / 2,
        (gw(partners(y)[y > 0], 0.4001) - gw(partners(y)[y > 0], 0.3999)) / 0.0004,
    ],
    "concurrent": lambda y: np.sum(outdegrees(y) > 1),
    'concurrentties(by="g")': lambda y: by_group(np.maximum(outdegrees(y) - 1, 0)),
    "degree1.5": lambda y: np.sum(outdegrees(y) ** 1.5),
    'degree(1, by="g", homophily=TRUE)': lambda y: np.sum(outdegrees(y * SAME) == 1),
    "altkstar(2, TRUE)": lambda y: alternating(y, 2),
    "altkstar(exp(0.4))": lambda y: [
        alternating(y, np.exp(0.4)),
        (alternating(y, np.exp(0.40001)) - alternating(y, np.exp(0.39999))) / 0.00002,
    ],
    'opentriad + dyadcov("cost")': lambda y: [*census(y, "201"), np.sum(y * COST) / 2],
    'smalldiff("x", 0.5)': lambda y: np.sum(y * (abs(GAP) <= 0.5)) / 2,
    'mm("g", levels2=2:3)': lambda y: [
        y[GROUP == 0][:, GROUP == 1].sum(),
        y[GROUP == 1][:, GROUP == 1].sum() / 2,
    ],
    "mm(g ~ .)": lambda y: by_group(outdegrees(y), (1, 2)),
    'nodefactor("g", levels=-LARGEST)': lambda y: by_group(outdegrees(y), (1, 2)),
    'nodefactor("g", levels=-SMALLEST)': lambda y: by_group(outdegrees(y), (0, 1)),
    'nodecov("x") + absdiff("x", pow=2)': lambda y: [outdegrees(y) @ SCORE, np.sum(y * GAP**2) / 2],
    'nodefactor("g", levels=TRUE)': lambda y: by_group(outdegrees(y)),
    'nodematch("g", diff=TRUE)': lambda y: by_group(outdegrees(y * SAME) / 2),
    'absdiffcat("g")': lambda y: [np.sum(y * (abs(GROUP[:, None] - GROUP) == k)) / 2 for k in (1, 2)],
    'edgecov("cost") + sociality': lambda y: [np.sum(y * COST) / 2, *outdegrees(y)[1:]],
    **_degrees("", outdegrees),
}


def _one_mode_of_two(b, mode):
    return {
        f"{b}dsp(0:1)": lambda y: [np.sum(mode_pairs(y, mode) == k) for k in (0, 1)],
        f"gw{b}dsp(0.4, TRUE)": lambda y: gw(mode_pairs(y, mode), 0.4),
        f"{b}mindegree(2)": lambda y: np.sum(outdegrees(y)[mode] >= 2),
        f"{b}concurrent": lambda y: np.sum(outdegrees(y)[mode] > 1),
        f'{b}cov("x")': lambda y: outdegrees(y)[mode] @ SCORE[mode],
        f'{b}factor("g", levels="1")': lambda y: by_group(outdegrees(y) * mode, (1,)),
        f"{b}sociality": lambda y: outdegrees(y)[mode][1:],
        f'{b}nodematch("g", beta=0.5)': lambda y: matching_ties(y, mode, 0.5),
        f'{b}nodematch("g", alpha=0.5)': lambda y: np.sum((partners(y) * SAME * off(y))[mode] ** 0.5) / 2,
        **_degrees(b, outdegrees, mode),
    }


TWO_MODE = {
    "density + isolates + cycle(4)": lambda y: [y.sum() / 30, np.sum(outdegrees(y) == 0), cycles(y, 4) / 2],
    'nodematch("g") + diff("x")': lambda y: [np.sum(y * SAME) / 2, np.sum((y * GAP)[FIRST])],
    **_one_mode_of_two("b1", FIRST),
    **_one_mode_of_two("b2", ~FIRST),
}
DEFINITIONS = {"directed": DIRECTED, "undirected": UNDIRECTED, "two-mode": TWO_MODE}

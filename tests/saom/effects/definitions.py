"""Every effect in plain NumPy, written from its formula.

A definition gives each actor's statistic or, for an elementary effect, each tie's value.
`v` and `z` are centred.
"""

import numpy as np


def out(x):
    return x.sum(axis=1)


def inn(x):
    return x.sum(axis=0)


def rec(x):
    return out(x * x.T)


def over(a, b):
    return a / np.where(b == 0, 1, b)


def hollow(m):
    return m * (1 - np.eye(len(m)))


def ties(x, values):
    return out(x * values)


def same(v):
    return 1.0 * np.isclose(v[:, None], v)


def diff(v):
    return v - v[:, None]


def sim(values, basis):
    """Similarities, centred as those of `basis`, which has a column per wave."""
    n, spread = len(basis), np.ptp(basis)
    return (abs(diff(basis[:, 0])).sum() / (n * (n - 1)) - abs(diff(values))) / spread


def sim_v(v):
    return sim(v, v[:, None])


def sim_z(z, panel):
    return sim(z, panel.data.attributes["z"])


def span(panel):
    return np.ptp(panel.data.attributes["z"])


def waves(panel, name="x"):
    return np.array([wave.toarray() for wave in panel.data.networks[name].waves], float)


def mean_out(panel, name="x"):
    return waves(panel, name).sum(axis=2).mean()


def mean_in(panel, name="x"):
    return waves(panel, name).sum(axis=1).mean()


def undirected(panel):
    return panel.data.networks["x"].kind == "undirected"


def gw(k, p):
    return np.exp(p / 100) * (1 - (1 - np.exp(-p / 100)) ** k)


def damped(k, p):
    return np.minimum(k, 1) if p == 3 else k ** (1 / p)


def distinct(n):
    """[i, j, h] is 1 if all three differ."""
    apart = 1 - np.eye(n)
    return apart[:, :, None] * apart[:, None, :] * apart[None, :, :]


def agreement(x, first):
    """[i, j] is Σ_h (b0 - |x_ih - x_jh|)."""
    valid = distinct(len(x))
    b0 = (abs(first[:, None, :] - first[None, :, :]) * valid).sum() / valid.sum()
    return ((b0 - abs(x[:, None, :] - x[None, :, :])) * valid).sum(axis=2)


def dense_triads(x, p):
    both = x + x.T
    return ties(
        x, ((both[:, :, None] + both[:, None, :] + both[None, :, :] >= p) * distinct(len(x))).sum(axis=2)
    )


def three_paths(x):
    """[i, j] is the number of paths i -> k <- h -> j with h ≠ i and k ≠ j."""
    return np.einsum("ik,hk,hj,ih,kj->ij", x, x, x, 1 - np.eye(len(x)), 1 - np.eye(x.shape[1]))


def four_cycles(x, p):
    return (ties(x, three_paths(x)) / 2) ** (1 / p)


def brokered(x):
    return np.einsum("hi,hj->ij", x, hollow(1 - x))


def alters_with(condition, panel):
    """Each actor's count of nodes that meet the condition, itself left out."""
    return condition.sum() - (
        np.zeros(len(panel.data.actors)) if panel.data.networks["x"].two_mode else condition
    )


def around(rows, v, leave_out_ego, average):
    """[i, j] is the sum or mean of v over row j."""
    kept = 1 - np.eye(len(v)) * leave_out_ego
    total = (kept * v) @ rows.T
    return over(total, kept @ rows.T) if average else total


def triplets(x, weights):
    """`weights` is indexed [i, h, j]."""
    return np.einsum("ij,ih,hj,ihj->i", x, x, x, np.broadcast_to(weights, (len(x),) * 3))


def jaccard(x):
    return over(x @ x.T, out(x)[:, None] + out(x) - x @ x.T)


def mutual(x):
    return x * x.T


def centred_dyad(dyad, panel):
    return dyad - dyad.sum() / (dyad.size - (0 if panel.data.networks["x"].two_mode else len(dyad)))


def aliases(definition, *names):
    return dict.fromkeys(names, definition)


NETWORK = {
    "density": lambda x: out(x),
    "recip": lambda x: rec(x),
    # Triads
    "transTrip": lambda x: ties(x, x @ x),
    "transTrip1": lambda x: x @ x,
    "transTrip2": lambda x: x @ x.T,
    "transMedTrip": lambda x: ties(x, x.T @ x),
    "cycle3": lambda x: np.diag(x @ x @ x),
    "transTriads": lambda x: ties(x, x @ x) / 2,
    "transRecTrip": lambda x: ties(mutual(x), x @ x),
    "transRecTrip2": lambda x: x @ mutual(x),
    "transTies": lambda x: ties(x, x @ x > 0),
    **aliases(lambda x, p: gw(x @ x, p), "gwesp", "gwespFF"),
    "gwespBB": lambda x, p: gw(x.T @ x.T, p),
    "gwespFB": lambda x, p: gw(x @ x.T, p),
    "gwespBF": lambda x, p: gw(x.T @ x, p),
    "gwespRR": lambda x, p: gw(mutual(x) @ mutual(x), p),
    "between": lambda x, panel: brokered(x) if undirected(panel) else ties(x, brokered(x)),
    "denseTriads": dense_triads,
    # Three steps out
    "nbrDist2": lambda x: out(hollow((1 - x) * (x @ x >= 1))),
    "nbrDist2twice": lambda x: out(hollow((1 - x) * (x @ x >= 2))),
    "gwdspFF": lambda x, p: out(hollow(gw(x @ x, p))),
    "gwdspFB": lambda x, p: out(hollow(gw(x @ x.T, p))),
    **aliases(four_cycles, "cycle4", "sharedPop"),
    # Equivalence
    "balance": lambda x, panel: ties(x, agreement(x, waves(panel)[0])),
    "inStructEq": lambda x, panel: ties(x, agreement(x.T, waves(panel)[0].T)),
    "Jout": lambda x: jaccard(x),
    "Jin": lambda x: jaccard(x.T),
    # Degrees
    "inPop": lambda x: x @ inn(x),
    "inPopSqrt": lambda x: x @ np.sqrt(inn(x)),
    "inPop.c": lambda x, panel: x @ (inn(x) - mean_in(panel)),
    "outPop": lambda x: x @ out(x),
    "outPopSqrt": lambda x: x @ np.sqrt(out(x)),
    "outPop.c": lambda x, panel: x @ (out(x) - mean_out(panel)),
    "inAct": lambda x: out(x) * inn(x),
    "inActSqrt": lambda x: out(x) * np.sqrt(inn(x)),
    "inAct.c": lambda x, panel: out(x) * (inn(x) - mean_in(panel)),
    "outAct": lambda x: out(x) ** 2,
    "outActSqrt": lambda x: out(x) ** 1.5,
    "outAct.c": lambda x, panel: out(x) * (out(x) - mean_out(panel)),
    "degPlus": lambda x, p: x @ out(x) ** (1 / p) + out(x) ** (1 + 1 / p),
    "degPlus.c": lambda x, panel: ties(x, out(x)[:, None] + out(x) - 2 * mean_out(panel)),
    "outOutAss": lambda x, p: ties(x, np.outer(out(x), out(x)) ** (1 / p)),
    "outInAss": lambda x, p: ties(x, np.outer(out(x), inn(x)) ** (1 / p)),
    "inOutAss": lambda x, p: ties(x, np.outer(inn(x), out(x)) ** (1 / p)),
    "inInAss": lambda x, p: ties(x, np.outer(inn(x), inn(x)) ** (1 / p)),
    "reciPop": lambda x: x @ rec(x),
    "reciPopSqrt": lambda x: x @ np.sqrt(rec(x)),
    "reciAct": lambda x, p: out(x) * rec(x) ** (1 / p),
    # Isolates and thresholds
    **aliases(lambda x, p: np.minimum(out(x), p), "outTrunc", "outTrunc2"),
    **aliases(lambda x, p: np.maximum(out(x) - p, 0), "outMore", "outMore2", "outMore3"),
    **aliases(lambda x, p: out(x) > p, "outThreshold", "outThreshold2"),
    "outIso": lambda x: out(x) == 0,
    "outInv": lambda x, p: 1 / (out(x) + p),
    "outSqInv": lambda x, p: 1 / (out(x) + p) / (out(x) + p + 1),
    "inIsDegree": lambda x: out(x) * (inn(x) == 0),
    "isolateNet": lambda x: out(x) + inn(x) == 0,
    "antiInIso": lambda x, panel: alters_with(inn(x) >= 1, panel),
    **aliases(lambda x, panel: alters_with(inn(x) >= 2, panel), "antiInIso2", "in2Plus"),
    "in3Plus": lambda x, panel: alters_with(inn(x) >= 3, panel),
    "antiIso": lambda x, panel: alters_with((inn(x) >= 1) & (out(x) == 0), panel),
    "isolatePop": lambda x: x @ ((inn(x) == 1) & (out(x) == 0)),
    # Attributes
    "egoX": lambda x, v: v * out(x),
    "egoSqX": lambda x, v: v**2 * out(x),
    "altX": lambda x, v_alter: x @ v_alter,
    "altSqX": lambda x, v_alter: x @ v_alter**2,
    "egoXaltX": lambda x, v: v * (x @ v),
    "diffX": lambda x, v: ties(x, diff(v)),
    "diffSqX": lambda x, v: ties(x, diff(v) ** 2),
    "absDiffX": lambda x, v: ties(x, abs(diff(v))),
    "egoDiffX": lambda x, v: v * ties(x, diff(v)),
    "egoPlusAltX": lambda x, v: v * out(x) + x @ v,
    "simX": lambda x, v: ties(x, sim_v(v)),
    "sameX": lambda x, v: ties(x, same(v)),
    "unequalX": lambda x, v: ties(x, 1 - same(v)),
    "higher": lambda x, v: ties(x, (1 - np.sign(diff(v))) / 2),
    "sameXRecip": lambda x, v: ties(mutual(x), same(v)),
    "simRecipX": lambda x, v: ties(mutual(x), sim_v(v)),
    "egoXaltXRecip": lambda x, v: v * (mutual(x) @ v),
    "sameXTransTrip": lambda x, v: triplets(x, same(v)[:, None, :]),
    "diffXTransTrip": lambda x, v: triplets(x, 1 - same(v)[:, None, :]),
    "simXTransTrip": lambda x, v: triplets(x, sim_v(v)[:, None, :]),
    "homXTransTrip": lambda x, v: triplets(x, same(v)[:, :, None] * same(v)[:, None, :]),
    "jumpXTransTrip": lambda x, v: triplets(x, same(v)[:, :, None] * (1 - same(v))[:, None, :]),
    "sameXInPop": lambda x, v, p: ties(x, (same(v) @ x) ** (1 / p)),
    "diffXInPop": lambda x, v, p: ties(x, ((1 - same(v)) @ x) ** (1 / p)),
    "sameXOutAct": lambda x, v, p: ties(x, same(v)) ** (1 + 1 / p),
    "diffXOutAct": lambda x, v, p: ties(x, 1 - same(v)) ** (1 + 1 / p),
    "altDist2": lambda x, v, p: ties(x, around(x, v, p == 2, True)),
    "totDist2": lambda x, v, p: ties(x, around(x, v, p == 2, False)),
    "altInDist2": lambda x, v: ties(x, around(x.T, v, True, True)),
    "totInDist2": lambda x, v: ties(x, around(x.T, v, True, False)),
    "simDist2": lambda x, v: sim(over(x @ v, out(x)), v[:, None]),
    # Dyadic covariates
    "X": lambda x, dyad, panel: ties(x, centred_dyad(dyad, panel)),
    "XRecip": lambda x, dyad, panel: ties(mutual(x), centred_dyad(dyad, panel)),
    "WWX": lambda x, dyad: np.einsum("ij,ih,hj->i", x, dyad, dyad),
    "cyWWX": lambda x, dyad: np.einsum("ij,jh,hi->i", x, dyad, dyad),
    "InWWX": lambda x, dyad: np.einsum("ij,hi,hj->i", x, dyad, dyad),
    "OutWWX": lambda x, dyad: np.einsum("ij,ih,jh->i", x, dyad, dyad),
    "WXX": lambda x, dyad: dyad @ x,
    "XXW": lambda x, dyad: ties(dyad, x @ x),
    "XWX": lambda x, dyad: ties(x, x @ dyad),
    "XWX1": lambda x, dyad: x @ dyad,
    "XWX2": lambda x, dyad: x @ dyad.T,
    # Another network
    "crprod": lambda x, w: ties(x, w),
    "crprodRecip": lambda x, w: ties(x, w.T),
    "crprodMutual": lambda x, w: ties(x, mutual(w)),
    "inPopIntn": lambda x, w, p, panel: x @ (inn(w) ** (1 / p) - mean_in(panel, "w") ** (1 / p)),
    "outPopIntn": lambda x, w, p, panel: x @ (out(w) ** (1 / p) - mean_out(panel, "w") ** (1 / p)),
    "inActIntn": lambda x, w, p, panel: out(x) * (inn(w) ** (1 / p) - mean_in(panel, "w") ** (1 / p)),
    "outActIntn": lambda x, w, p, panel: out(x) * (out(w) ** (1 / p) - mean_out(panel, "w") ** (1 / p)),
    "from": lambda x, w, p: ties(x, damped(w @ w.T, p)),
    "fromMutual": lambda x, w, p: ties(x, damped(mutual(w) @ mutual(w), p)),
    "to": lambda x, w, p: damped(w @ x, p),
    "toBack": lambda x, w, p: damped(w.T @ x, p),
    "toRecip": lambda x, w, p: damped(mutual(w) @ x, p),
    "closure": lambda x, w: ties(x, w @ w),
    "cyClosure": lambda x, w: ties(x, (w @ w).T),
    "sharedIn": lambda x, w: ties(x, w.T @ w),
    "cl.XWX": lambda x, w: ties(x, x @ w),
    "cl.XWX1": lambda x, w: x @ w,
    "cl.XWX2": lambda x, w: x @ w.T,
}

# The targets that are not the sum of the actor statistics.
TARGETS = {
    "density": lambda x, panel: x.sum() / (1 + undirected(panel)),
    "cycle3": lambda x: np.trace(x @ x @ x) / 3,
    "transTriads": lambda x: np.trace(x @ x @ x) / 6,
    "nbrDist2": lambda x, panel: NETWORK["nbrDist2"](x).sum() / (1 + undirected(panel)),
    "nbrDist2twice": lambda x, panel: NETWORK["nbrDist2twice"](x).sum() / (1 + undirected(panel)),
    **aliases(lambda x, p: (x * three_paths(x) ** (1 / p)).sum() * p / 4, "cycle4", "sharedPop"),
    "antiInIso": lambda x: (inn(x) >= 1).sum(),
    **aliases(lambda x: (inn(x) >= 2).sum(), "antiInIso2", "in2Plus"),
    "in3Plus": lambda x: (inn(x) >= 3).sum(),
    "antiIso": lambda x: ((inn(x) >= 1) & (out(x) == 0)).sum(),
    "cl.XWX": lambda x, w: 2 * (x * (x @ w)).sum(),
}


def both(names, terms):
    """An average and a total, from terms(...) = (whom, what): the sum of `what` over row i of `whom`."""

    def definition(average):
        def statistic(x, z, v, v_alter, panel):
            whom, what = terms(x=x, z=z, v=v, a=v_alter, panel=panel)
            return over(ties(whom, what), out(whom)) if average else ties(whom, what)

        return statistic

    average, total = (f"av{names}", f"tot{names}") if isinstance(names, str) else names
    return {average: definition(True), total: definition(False)}


def extreme(x, z, pick):
    return z * np.array([pick(z[row > 0]) if row.any() else 0 for row in x])


BEHAVIOUR = {
    "linear": lambda z: z,
    "quad": lambda z: z**2,
    "effFrom": lambda z, v: z * v,
    "indeg": lambda z, x: z * inn(x),
    "outdeg": lambda z, x: z * out(x),
    "recipDeg": lambda z, x: z * rec(x),
    "isolate": lambda z, x: z * (inn(x) == 0),
    "outIsolate": lambda z, x: z * (out(x) == 0),
    "maxAlt": lambda z, x: extreme(x, z, max),
    "minAlt": lambda z, x: extreme(x, z, min),
    **both("Sim", lambda x, z, panel, **_: (x, sim_z(z, panel))),
    **both("InSim", lambda x, z, panel, **_: (x.T, sim_z(z, panel))),
    **both("SimRecip", lambda x, z, panel, **_: (mutual(x), sim_z(z, panel))),
    **both("SimPopAlt", lambda x, z, panel, **_: (x, sim_z(z, panel) * inn(x))),
    **both("SimRecPop", lambda x, z, panel, **_: (mutual(x), sim_z(z, panel) * inn(x))),
    **both("SimAltX", lambda x, z, v, panel, **_: (x, sim_z(z, panel) * v)),
    **both("SimEgoX", lambda x, z, v, panel, **_: (x, sim_z(z, panel) * v[:, None])),
    **both("AttHigher", lambda x, z, panel, **_: (x, 1 - np.maximum(diff(z), 0) / span(panel))),
    **both("AttLower", lambda x, z, panel, **_: (x, 1 - np.maximum(-diff(z), 0) / span(panel))),
    **both("Alt", lambda x, z, **_: (x, np.outer(z, z))),
    **both("InAlt", lambda x, z, **_: (x.T, np.outer(z, z))),
    **both("RecAlt", lambda x, z, **_: (mutual(x), np.outer(z, z))),
    **both("AltPop", lambda x, z, **_: (x, np.outer(z, z * inn(x)))),
    **both("AltAltX", lambda x, z, v, **_: (x, np.outer(z, z * v))),
    **both("AltEgoX", lambda x, z, v, **_: (x, np.outer(z * v, z))),
    **both(("popAlt", "totPopAlt"), lambda x, z, **_: (x, np.outer(z, inn(x)))),
    **both("XAlt", lambda x, z, a, **_: (x, np.outer(z, a))),
    **both("XInAlt", lambda x, z, v, **_: (x.T, np.outer(z, v))),
    **both(("avAltDist2", "totAAltDist2"), lambda x, z, **_: (x, z[:, None] * around(x, z, True, True))),
    **both(("avTAltDist2", "totAltDist2"), lambda x, z, **_: (x, z[:, None] * around(x, z, True, False))),
    **both(
        ("avInAltDist2", "totAInAltDist2"), lambda x, z, **_: (x, z[:, None] * around(x.T, z, True, True))
    ),
    **both(
        ("avTInAltDist2", "totInAltDist2"), lambda x, z, **_: (x, z[:, None] * around(x.T, z, True, False))
    ),
}


def exposure(x, panel, p, weights=1):
    levels = panel.data.attributes["z"][:, 0]
    total = (x @ (levels * weights)) * (x @ (levels > 0) >= abs(p))
    return np.minimum(total, -p) if p < 0 else total


RATE = {
    "RateX": lambda v: v,
    "outRate": lambda x: out(x),
    "inRate": lambda x: inn(x),
    "recipRate": lambda x: rec(x),
    "outRateInv": lambda x: 1 / (out(x) + 1),
    "inRateInv": lambda x: 1 / (inn(x) + 1),
    "recipRateInv": lambda x: 1 / (rec(x) + 1),
    "outRateLog": lambda x: np.log(out(x) + 1),
    "inRateLog": lambda x: np.log(inn(x) + 1),
    "recipRateLog": lambda x: np.log(rec(x) + 1),
    "totExposure": lambda x, panel, p: exposure(x, panel, p),
    "avExposure": lambda x, panel, p: over(exposure(x, panel, p), out(x)),
    "susceptAvIn": lambda x, panel, p: inn(x) * over(exposure(x, panel, p), out(x)),
    "susceptAvCovar": lambda x, v, panel, p: v * over(exposure(x, panel, p), out(x)),
    "infectIn": lambda x, panel, p: exposure(x, panel, p, inn(x)),
    **aliases(lambda x, panel, p: exposure(x, panel, p, out(x)), "infectOut", "infectDeg"),
    "infectCovar": lambda x, v, panel, p: exposure(x, panel, p, v),
}

DEFINITIONS = NETWORK | BEHAVIOUR | RATE

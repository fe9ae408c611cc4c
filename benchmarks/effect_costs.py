"""What each effect adds to a micro-step, on simulated panels. Run as a script, it lists every effect.

The dearest either look three steps out (nbrDist2, gwdsp, cycle4), or give each alter a value of its own,
which no class can share, and so grow with the number of actors (reciPop, sameXInPop, altDist2 and kin).
"""

import numpy as np
from scipy import sparse
from timing import Row, cpu_seconds

import tiewave as tw
from tiewave.saom.catalogue import valid_terms
from tiewave.saom.simulator import Request, simulate_period

SIZES = (130, 2000)
STEPS = 16_000  # for one timing
# Each effect joins a small model with a parameter of 0, so that the same steps are timed with and without it.
BASES = {"network": "x ~ recip", "behaviour": "z ~ linear", "rate": "x ~ recip; z ~ linear"}


def network(random, actors, directed):
    """About four ties each, mostly within classes of 25, and often returned."""
    egos = np.repeat(np.arange(actors), 2)
    alters = np.minimum(egos // 25 * 25 + random.integers(25, size=len(egos)), actors - 1)
    alters = np.where(random.random(len(egos)) < 0.8, alters, random.integers(actors, size=len(egos)))
    back = (random.random(len(egos)) < 0.7) | (not directed)
    rows, columns = np.concatenate([egos, alters[back]]), np.concatenate([alters, egos[back]])
    cells = np.unique((rows * actors + columns)[rows != columns])
    return sparse.csr_array((np.ones(len(cells)), np.divmod(cells, actors)), (actors, actors))


def panel(actors, directed):
    random = np.random.default_rng(1)
    return tw.Panel(
        {name: tw.Network([network(random, actors, directed) for _ in range(2)], directed) for name in "xw"},
        attributes={"v": random.integers(2, size=actors), "z": random.integers(5, size=(actors, 2))},
        dyads={"d": network(random, actors, True)},
    )


def step_seconds(data, formula):
    problem, actors = tw.SAOM(data, formula).problem, len(data.data.actors)
    values = {"rate 1": 8.0, "density": -0.5 * np.log(actors) - 0.1, "recip": 0.5 * np.log(actors) + 0.5}
    request = Request(problem, np.array([values.get(p.text, 0.0) for p in problem.parameters]), 1, None)
    draws = max(1, STEPS // (8 * actors))
    steps = simulate_period(request, 0, 0, draws).steps  # also compiles
    return min(cpu_seconds(lambda: simulate_period(request, 0, 0, draws))[1] for _ in range(3)) / steps


def added_seconds(actors):
    """By role: the base model's time per step, and what each effect adds to it."""
    found, seen = {role: ({}, {}) for role in BASES}, {"density", "recip", "linear"}
    for directed in (True, False):
        data = panel(actors, directed)
        for variable in "xz":
            for term, factor in valid_terms(data.data, variable):
                role, name = factor.effect.role, factor.effect.name
                wanted = factor.attribute in (None, "v") and factor.x in (None, "x")
                if wanted and name not in seen and (role, variable) != ("rate", "x"):
                    seen.add(name)
                    base = BASES[role] if directed else BASES[role].replace("recip", "density")
                    bases, added = found[role]
                    bases[directed] = bases.get(directed) or step_seconds(data, base)
                    added[name] = step_seconds(data, f"{base} + {term}") - bases[directed]
    return {role: (bases[True], added) for role, (bases, added) in found.items()}


def dearest(added, count=None):
    names = sorted(added, key=added.get, reverse=True)[:count]
    return ", ".join(f"{name} {added[name] * 1e9:,.0f}" for name in names)


def rows(count=12):
    for actors in SIZES:
        for role, (base, added) in added_seconds(actors).items():
            median = float(np.median(list(added.values())))
            yield Row(
                f"A {role} effect per micro-step, {actors:,} simulated actors (median of {len(added)})",
                median,
                remark=f"ns: base {base * 1e9:,.0f}, median {median * 1e9:,.0f}; {dearest(added, count)}",
            )


if __name__ == "__main__":
    for row in rows(count=None):
        print(row, flush=True)

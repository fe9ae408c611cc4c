"""Whole SAOM fits by moments, in CPU seconds, beside one default `siena07` run."""

import numpy as np
from rsiena import rsiena_fit
from timing import Row, cpu_seconds, panel, wall_seconds

import tiewave as tw
from tiewave.datasets import simulated_school

TABLE_2_2 = """friends ~ recip + transTrip + altX(sex) + egoX(sex) + simX(sex)
    + altX(smoke) + egoX(smoke) + simX(smoke)"""
TABLE_3_3 = f"{TABLE_2_2}\nsmoke ~ quad + indeg(friends) + outdeg(friends) + avSim(friends)"
PLAIN = "friends ~ recip + transTrip + outAct + sameX(sex)"
TYPICAL = """friends ~ recip + gwespFF + inPopSqrt + outActSqrt + X(distance) + simX(age) + simX(drink)
    drink ~ quad + avAlt(friends)"""
SEEDS = (1, 2, 3)

JOBS = {
    "Table 2.2, 129 pupils": (lambda: panel("glasgow129"), TABLE_2_2),
    "Table 3.3, 129 pupils": (lambda: panel("glasgow129"), TABLE_3_3),
    "missing data and composition change, 32 actors": (lambda: panel("composition32"), PLAIN),
    "undirected, 30 actors": (
        lambda: panel("undirected30"),
        "friends ~ transTriads + sameX(sex) + X(distance)",
    ),
    "two-mode, 30 by 12": (
        lambda: panel("twomode30"),
        "friends ~ recip + transTrip + outAct + from(clubs)\nclubs ~ outAct + altX(size) + to(friends)",
    ),
    "two networks, 30 actors": (
        lambda: panel("multiplex30"),
        "friends ~ recip + transTrip + crprod(advice)\nadvice ~ recip + transTrip + crprod(friends)",
    ),
    "ten groups of 25": (lambda: [simulated_school(25, seed=seed) for seed in range(10)], PLAIN),
    "typical published model, 45 actors": (lambda: panel("school45"), TYPICAL),
}


def _beside_rsiena(job, data, formula):
    tw.SAOM(data, formula).fit(seed=0)  # loads the compiled effects
    fits, seconds = cpu_seconds(lambda: [tw.SAOM(data, formula).fit(seed=seed, workers=1) for seed in SEEDS])
    row = Row(f"SAOM, {job}", seconds / len(SEEDS))
    row.remark = f"convergence ratio {np.mean([fit.convergence_ratio for fit in fits]):.2f}"
    if peer := rsiena_fit(data, formula):
        row.peer, row.peer_seconds = "RSiena", peer["seconds"]
        row.remark += f"; RSiena's {peer['ratio']:.2f}" if peer.get("ratio") else "; RSiena diverged"
    return row


def _two_workers(job, data, formula):
    model = tw.SAOM(data, formula)
    model.fit(seed=0, workers=2)
    one, two = (
        wall_seconds(lambda w=w: [model.fit(seed=seed, workers=w) for seed in SEEDS])[1] for w in (1, 2)
    )
    return Row(f"SAOM, {job}, two workers (wall clock)", two / len(SEEDS), "one worker", one / len(SEEDS))


def rows(wanted=""):
    for job, (load, formula) in JOBS.items():
        if wanted in job:
            yield _beside_rsiena(job, load(), formula)


def parallel_rows():
    for job in list(JOBS)[:2]:
        yield _two_workers(job, JOBS[job][0](), JOBS[job][1])

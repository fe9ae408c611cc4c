"""SAOM fits by maximum likelihood, in CPU seconds, beside RSiena."""

from functools import partial

import numpy as np
from rsiena import rsiena_fit
from saom_fits import TABLE_3_3
from timing import Row, cpu_seconds, panel, wall_seconds

import tiewave as tw
from tiewave.inference.workers import Workers
from tiewave.saom.likelihood.chains import Chains
from tiewave.saom.likelihood.pooling import pooled

S50 = {
    "ML, s50": "friends ~ recip + transTrip + cycle3",
    "ML, s50 with alcohol": """
        friends ~ recip + transTrip + transRecTrip + egoX(alcohol) + altX(alcohol) + simX(alcohol)
        alcohol ~ quad + avAlt(friends)
    """,
}
SEEDS, FRESH_SWEEPS = (1, 2, 3), 2000


def _fresh_ratio(model, params):
    """The overall convergence ratio as RSiena defines it, on paths that no fit has seen."""
    with Workers() as workers:
        chains = Chains(model.problem, 99, workers)
        chains.run(np.asarray(params), 50)
        pool = pooled(model.problem, [chains.run(np.asarray(params), FRESH_SWEEPS)])
    return np.sqrt(pool.score @ np.linalg.solve(pool.missing, pool.score))


def _beside_rsiena(job, formula):
    model = tw.SAOM(panel("s50"), formula)
    model.fit(method="ml", seed=0)  # so that no compiling is timed
    fits, seconds = zip(
        *(cpu_seconds(partial(model.fit, method="ml", seed=seed, workers=1)) for seed in SEEDS), strict=True
    )
    ratio = np.mean([_fresh_ratio(model, fit.params) for fit in fits])
    remark = f"convergence ratio on fresh paths {ratio:.2f}"
    peer = rsiena_fit(panel("s50"), formula, maxlike=True)
    if peer:
        remark += f"; RSiena's {peer['ratio']:.2f}" if peer.get("ratio") else "; RSiena diverged"
    return Row(job, float(np.mean(seconds)), "RSiena", peer and peer["seconds"], remark)


def rows():
    for job, formula in S50.items():
        yield _beside_rsiena(job, formula)


def school_rows():
    model = tw.SAOM(panel("glasgow129"), TABLE_3_3)
    Chains(model.problem, 0, Workers(1)).run(model.problem.is_basic * 1.0, 1)  # as above
    (fit, cpu), wall = wall_seconds(partial(cpu_seconds, partial(model.fit, method="ml", seed=1, workers=2)))
    remark = f"{wall:.0f} s on two cores; Monte Carlo error {(fit.mcse / fit.bse).max():.2f} SE"
    yield Row("ML, Glasgow, Table 3.3", cpu, remark=remark)

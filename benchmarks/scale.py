"""SAOMs on many actors and on many groups, all simulated."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from saom_fits import TABLE_3_3
from timing import Row, cpu_seconds, wall_seconds

import tiewave as tw
from tiewave.datasets import SCHOOL_FORMULA, school_params, simulated_school


def _truth(actors):
    """The school's values, at the rates of Table 3.3 and with its further effects."""
    truth = school_params(actors)
    truth["friends: density"] += truth.pop("friends: sameX(sex)") / 2
    further = {
        "altX(sex)": -0.15,
        "egoX(sex)": 0.15,
        "simX(sex)": 0.7,
        "altX(smoke)": 0.1,
        "egoX(smoke)": 0.05,
    }
    truth |= {f"friends: {term}": x for term, x in (further | {"rate 1": 10.7, "rate 2": 9.0}).items()}
    further = {"rate 1": 3.9, "rate 2": 3.8, "indeg(friends)": 0.05, "outdeg(friends)": -0.05}
    return truth | {f"smoke: {term}": x for term, x in further.items()}


def _design(actors):
    return simulated_school(actors, formula=TABLE_3_3, params=_truth(actors), seed=1)


def _step_nanoseconds(actors, terms):
    data = _design(actors).data
    attributes = dict(data.attributes, income=np.random.default_rng(1).normal(size=actors))
    panel = tw.Panel({"friends": [data.networks["friends"].ties(wave) for wave in range(3)]}, attributes)
    model = tw.SAOM(panel, TABLE_3_3).extended(f"friends ~ {' + '.join(terms) or 1}")
    params, nsim = _truth(actors) | {f"friends: {term}": x for term, x in terms.items()}, 50_000 // actors
    model.simulate(params, 1, workers=1)
    seconds = cpu_seconds(lambda: model.simulate(params, nsim, seed=1, workers=1))[1]
    return 1e9 * seconds / (nsim * actors * sum(x for label, x in params.items() if ": rate " in label))


def _large_fit(actors):
    design, truth = tw.SAOM(_design(actors), TABLE_3_3), _truth(actors)
    # Centred as in the design, so that the true values are those of the model that is fitted.
    model = design._for_refit({None: tw.simulate_panel(design, truth, seed=2).data})
    fit, seconds = wall_seconds(lambda: model.fit(seed=1))
    errors = [abs(fit.params[label] - x) / fit.bse[label] for label, x in truth.items()]
    gof_seconds = wall_seconds(lambda: fit.gof(nsim=100))[1]
    remark = (
        f"ratio {fit.convergence_ratio:.2f} after {fit.estimate.extras['simulations']:,} simulations; "
        f"{len(errors)} estimates at most {max(errors):.1f} SE from the truth; "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )
    return [
        Row(f"SAOM fit, {actors:,} actors (wall clock)", seconds, remark=remark),
        Row(f"its goodness of fit, 100 simulations, {actors:,} actors (wall clock)", gof_seconds),
    ]


def step_rows():
    for job, terms in (
        ("Table 3.3's effects", {}),
        ("with inPopSqrt", {"inPopSqrt": 0.1}),
        ("with a continuous covariate", {"simX(income)": 1.0, "altX(income)": 0.1}),
    ):
        small, large = (_step_nanoseconds(actors, terms) for actors in (1000, 10_000))
        remark = f"{large / small:.2f} times the {small:.0f} ns at 1,000 actors"
        yield Row(f"a million micro-steps at 10,000 actors, {job}", large / 1000, remark=remark)


def group_rows():
    model = tw.SAOM([simulated_school(25, seed=seed) for seed in range(100)], SCHOOL_FORMULA)
    groups, seconds = wall_seconds(lambda: model.fit_groups(seed=1))
    meta, more = wall_seconds(lambda: groups.meta)
    remark = f"{len(groups.fits)} fitted, {len(groups.inestimable)} parameters inestimable in one class"
    assert len(meta) == 8
    yield Row(
        "100 classes of 25, co-evolution, with meta-analysis (wall clock)", seconds + more, remark=remark
    )


def large_rows():
    for actors in (1000, 10_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # for its own peak memory
            yield from fresh.submit(_large_fit, actors).result()

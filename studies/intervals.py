"""Do default 95% intervals cover, and do tests hold their level, on panels simulated from known values?

python studies/intervals.py [part of a design's name] [replications]
"""

import sys
from functools import partial

from scipy import stats

import tiewave as tw
from tiewave.datasets import SCHOOL_FORMULA, school, school_params, simulated_school

NETWORK = "friends ~ recip + transTrip + sameX(sex)"
GRAPH = 'friends ~ edges + mutual + nodematch("sex") + gwesp(0.5, fixed=TRUE)'
TEST_DRAWS = 500  # a quarter of the default, which makes it harder for a test to hold its level


def true_model_tests(terms, over_time, fit):
    """The p-values of tests whose hypotheses are all true."""
    found = {"score test": fit.score_test(terms, nsim=TEST_DRAWS, workers=1).pvalue}
    if over_time:
        found["time test"] = fit.time_test(nsim=TEST_DRAWS, workers=1).pvalue
    return found | {f"fit of {name}": p for name, p in fit.gof(nsim=199, workers=1).pvalues.items()}


def saom(pupils, waves, formula, terms, **options):
    panel = school() if pupils == 100 else simulated_school(pupils, waves, seed=1)
    model = tw.SAOM(panel, formula)
    truth = {label: school_params(pupils, waves)[label] for label in model.labels}
    return model, truth, options | {"tests": partial(true_model_tests, terms, waves > 2)}


def ergm():
    model = tw.ERGM(simulated_school(50, seed=1), GRAPH, wave=1)
    return model, [-3.9, 2.0, 0.7, 0.4], {"tests": partial(true_model_tests, 'absdiff("age")', False)}


def tergm(transitions, **options):
    model = tw.TERGM(simulated_school(25, transitions + 1, seed=1), f"{GRAPH} + memory()")
    tests = None if options or transitions > 5 else partial(true_model_tests, 'absdiff("age")', True)
    return model, [-2.0, 1.2, 0.5, 0.25, 1.1], options | {"tests": tests}


DESIGNS = {
    "SAOM by moments, network": lambda: saom(50, 3, NETWORK, "friends ~ cycle3 + egoX(age)"),
    "SAOM by moments, co-evolution": lambda: saom(100, 3, SCHOOL_FORMULA, "smoke ~ effFrom(sex)"),
    "SAOM by maximum likelihood": lambda: saom(30, 2, NETWORK, "friends ~ cycle3 + egoX(age)", method="ml"),
    "ERGM, one wave": ergm,
    **{f"TERGM, {count} transitions": partial(tergm, count) for count in (2, 5, 20)},
    **{f"TERGM by MPLE, {count} transitions": partial(tergm, count, method="mple") for count in (2, 20)},
}


def main(wanted="", replications="200"):
    """Fails if a count is outside its binomial range, at 5% over all of one design's parameters or tests."""
    holds = True
    for name, design in DESIGNS.items():
        if wanted in name:
            model, truth, options = design()
            study = tw.power(model, truth, int(replications), seed=1, **options)
            table, tests = study.table, study.pvalues
            low, high = stats.binom.interval(1 - 0.05 / len(table), table.fits, 0.95)
            covers = (table.coverage * table.fits).round().between(low, high)
            level = (tests <= 0.05).sum() <= stats.binom.ppf(
                1 - 0.05 / max(tests.shape[1], 1), tests.count(), 0.05
            )
            outside = [*covers.index[~covers], *level.index[~level]]
            print(
                f"## {name}\n{study}\nOutside Monte Carlo error: {', '.join(outside) or 'nothing'}\n",
                flush=True,
            )
            holds &= not outside
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""The Glasgow models of Amati, Lerner and Nick (2012), over seeds and by every method.

python studies/glasgow.py FOLDER [part of a study's name]

FOLDER holds the authors' RData files.
"""

import sys

import numpy as np
import pandas as pd

import tiewave as tw

BASIC = "friends ~ recip"
FULL = f"{BASIC} + transTrip + altX(sex) + egoX(sex) + simX(sex) + altX(smoke) + egoX(smoke) + simX(smoke)"
SHAPE = "\nsmoke ~ quad"
TABLES = {
    "2.1": BASIC,
    "2.2": FULL,
    "3.2": BASIC + SHAPE,
    "3.3": f"{FULL}{SHAPE} + indeg(friends) + outdeg(friends) + avSim(friends)",
}
FRESH_DRAWS = 4000


def fresh_check(fit):
    """The largest |t-ratio| and the overall ratio, from plain means of simulations that the fit never saw."""
    draws = fit.simulate(FRESH_DRAWS, seed=fit.seed + 1000).statistics
    deviation = draws.mean() - fit.model.statistics()
    return (deviation / draws.std()).abs().max(), np.sqrt(deviation @ np.linalg.solve(draws.cov(), deviation))


def spread_over_seeds(fits):
    """The largest standard deviation of an estimate, in standard errors."""
    params, bse, mcse = (
        pd.DataFrame([getattr(fit, name) for fit in fits]) for name in ("params", "bse", "mcse")
    )
    spread, extent = params.std() / bse.mean(), (params.max() - params.min()) / bse.mean()
    print(f"largest sd over seeds {spread.max():.3f} SE, largest range {extent.max():.3f} SE")
    print(f"sd over seeds / mcse: {np.sqrt((params.var() / (mcse**2).mean()).mean()):.2f} (root mean square)")
    return spread.max()


def over_seeds(folder, table):
    model = tw.SAOM(tw.datasets.glasgow(folder), TABLES[table])
    fits = [model.fit(seed=seed) for seed in range(1, 21)]
    t_ratios, ratios = np.transpose([fresh_check(fit) for fit in fits])
    confirmed = (t_ratios < 0.1) & (ratios < 0.25)
    print(f"{confirmed.sum()} of 20 confirmed on {FRESH_DRAWS:,} fresh simulations")
    print(f"largest |t| {t_ratios.max():.3f}, largest ratio {ratios.max():.3f}")
    return spread_over_seeds(fits) < 0.1 and confirmed.all()


def robbins_monro(folder, table):
    model = tw.SAOM(tw.datasets.glasgow(folder), TABLES[table])
    default, classic = (model.fit(seed=1, algorithm=name) for name in ("newton", "robbins-monro"))
    print(classic.summary())
    distance = ((classic.params - default.params) / default.bse).abs().max()
    print(f"at most {distance:.2f} SE from the default algorithm's estimates")
    print(f"standard errors differ by at most {(classic.bse / default.bse - 1).abs().max():.0%}")
    return distance < 0.35


def likelihood(folder, table):
    """A fit that does not converge raises an error."""
    model, fits = tw.SAOM(tw.datasets.glasgow(folder), TABLES[table]), []
    for seed in range(1, 6):
        fits.append(fit := model.fit(method="ml", seed=seed))
        print(
            f"seed {seed}: ratio {fit.convergence_ratio:.2f}, {fit.estimate.extras['paths']} paths",
            flush=True,
        )
    print(fits[0].summary())
    return spread_over_seeds(fits) < 0.25


def all_pupils(folder, table):
    fit = tw.SAOM(tw.datasets.glasgow(folder, pupils=160), TABLES[table]).fit(seed=1)
    t_ratio, ratio = fresh_check(fit)
    print(f"{fit.summary()}\nfresh simulations: largest |t| {t_ratio:.3f}, ratio {ratio:.3f}")
    return t_ratio < 0.1 and ratio < 0.25


STUDIES = {
    "20 seeds, Table 3.2": (over_seeds, "3.2"),
    "20 seeds, Table 3.3": (over_seeds, "3.3"),
    "Robbins-Monro, Table 2.1": (robbins_monro, "2.1"),
    "Robbins-Monro, Table 2.2": (robbins_monro, "2.2"),
    "maximum likelihood, 5 seeds, Table 3.3": (likelihood, "3.3"),
    "160 pupils, Table 3.3": (all_pupils, "3.3"),
}


def main(folder, wanted=""):
    holds = True
    for name, (study, table) in STUDIES.items():
        if wanted in name:
            print(f"\n## {name}", flush=True)
            holds &= bool(study(folder, table))
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

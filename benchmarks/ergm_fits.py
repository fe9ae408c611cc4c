"""ERGM and TERGM fits, in CPU seconds, beside ergmx and btergm:
`python benchmarks/ergm_fits.py [part of a job's name]`."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import networkx
import numpy as np
from scipy import sparse
from timing import PEER_PYTHON, RSCRIPT, SHARED, Row, ask_peer, cpu_seconds, panel

import tiewave as tw

GWESP = "gwesp(0.25, fixed=TRUE)"
MESA = f'edges + nodefactor("Sex") + nodematch("Grade") + nodematch("Race") + nodematch("Sex") + {GWESP}'
MAGNOLIA = f'edges + nodematch("Grade") + nodematch("Race") + nodematch("Sex") + {GWESP}'
DIXON = f'edges + mutual + nodematch("grade") + nodematch("race") + nodematch("sex") + {GWESP}'
ALLIANCES = (
    'edges + gwesp(0, fixed=TRUE) + edgecov("war") + edgecov("contig") + nodecov("polity") + nodecov("cinc")'
    ' + absdiff("polity") + absdiff("cinc") + memory(type="autoregression", lag=1)'
)
# The job, the data, the terms, whether the log-likelihood is wanted, and the bootstrap replicates.
COMPARED = [
    ("ERGM MLE, faux.mesa.high", "ergm_mesa", MESA, False, 0),
    ("ERGM MLE and log-likelihood, faux.mesa.high", "ergm_mesa", MESA, True, 0),
    ("ERGM MLE, faux.magnolia.high", "ergm_magnolia", MAGNOLIA, False, 0),
    ("ERGM MLE and log-likelihood, faux.magnolia.high", "ergm_magnolia", MAGNOLIA, True, 0),
    ("ERGM MLE, faux.dixon.high (directed)", "ergm_dixon", DIXON, False, 0),
    ("TERGM, alliances, 1,000 bootstrap replicates", "tergm_alliances", ALLIANCES, False, 1000),
]
SEEDS = (1, 2)
PEER_LIMIT = 150  # seconds on one fit, after which the peer is stopped
PEER_PATIENCE = 15  # seconds on one job, after which the peer gets no further seed
BTERGM_REPLICATES = (2, 22)  # two runs, which tell the set-up from the cost of a replicate


def _precision(fit):
    return f"Monte Carlo error {(fit.mcse / fit.bse).max():.3f} SE"


def _gap(fit, params):
    return f"estimates differ by at most {np.max(np.abs(fit.params - params) / fit.bse):.2f} SE"


def _beside_btergm(row, fit, request):
    answer = ask_peer(RSCRIPT, "ergm_btergm.R", request | {"replicates": BTERGM_REPLICATES})
    each, set_up = np.polyfit(BTERGM_REPLICATES, answer["seconds"], 1)
    remark = (
        f"btergm's time is scaled from runs of {' and '.join(map(str, BTERGM_REPLICATES))} replicates: "
        f"{set_up:.3g} s of set-up and {each:.3g} s for each; {_gap(fit, answer['params'])}"
    )
    return Row(row.job, row.seconds, "btergm", set_up + each * request["replicates"], remark)


def _compared(job, data, terms, likelihood, replicates):
    """Times are means over the seeds, and include building the model. The job is at precision 0.1."""
    loaded = panel(data)

    def fit(seed, **options):
        if replicates:
            return tw.TERGM(loaded, f"net ~ {terms}").fit(method="mple", replicates=replicates, seed=seed)
        found = tw.ERGM(loaded, f"net ~ {terms}").fit(seed=seed, **options)
        assert not likelihood or np.isfinite(found.llf)
        return found

    tw.TERGM(loaded, f"net ~ {terms}").statistics()  # loads the compiled terms
    fits, seconds = cpu_seconds(lambda: [fit(seed, precision=0.1) for seed in SEEDS])
    row = Row(job, seconds / len(SEEDS), remark="" if replicates else _precision(fits[0]))
    if likelihood:
        row.remark += f", of the log-likelihood {fits[0].llf_mcse:.2f}"
    if not replicates:
        default = cpu_seconds(lambda: [fit(seed) for seed in SEEDS])[1] / len(SEEDS)
        row.remark += f"; {default:.3g} s at the default precision"
    request = {
        "path": str(SHARED / "reference" / "real" / f"{data}.json"),
        "networkx": str(Path(networkx.__file__).parents[1]),
        "terms": terms,
        "limit": PEER_LIMIT,
        "likelihood": likelihood,
        "replicates": replicates,
    }
    if PEER_PYTHON:
        answers = []
        for seed in SEEDS:
            if sum(answer["seconds"] for answer in answers) < PEER_PATIENCE:
                answers.append(ask_peer(PEER_PYTHON, "ergm_peer.py", request | {"seed": seed}))
        params = answers[0]["params"]
        outcome = _gap(fits[0], params) if params else "the peer had no estimate by then"
        row.peer, row.peer_seconds = "ergmx", np.mean([answer["seconds"] for answer in answers])
        row.remark = f"{row.remark}; {outcome}".lstrip("; ")
    yield row
    if RSCRIPT and replicates:
        yield _beside_btergm(row, fits[0], request)


def _simulated(actors, terms, params, directed):
    """A model of one network that was drawn from it."""
    random = np.random.default_rng(1)
    attributes = {"group": random.integers(8, size=actors), "score": random.normal(size=actors)}

    def model(ties):
        return tw.ERGM(tw.Panel({"net": tw.Network([ties], directed=directed)}, attributes), f"net ~ {terms}")

    drawn = model(sparse.csr_array((actors, actors))).simulate(params, seed=1, keep=True)
    return model(drawn.networks()[0])


def _large(job, extra, params, method):
    """Runs in a process of its own, for the sake of the peak memory."""
    model = _simulated(10_000, f'edges + nodematch("group") + {GWESP}{extra}', params, directed=False)
    fit, seconds = cpu_seconds(lambda: model.fit(method=method, seed=1))
    errors, more = cpu_seconds(lambda: fit.bse)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1 << (20 if sys.platform == "darwin" else 10)
    )
    remark = (
        f"{model.statistics()['edges']:,.0f} ties, peak {peak:.0f} MB, "
        f"at most {np.max(np.abs(fit.params - params) / errors):.1f} SE from the truth"
    )
    return Row(job, seconds, remark=remark + f"; standard errors {more:.3g} s more" * (method == "mple"))


def rows(only=""):
    small = _simulated(
        25, f'edges + mutual + nodematch("group") + {GWESP}', [-2.8, 1.5, 0.7, 0.4], directed=True
    )
    assert np.isfinite(small.fit(seed=0).llf)  # loads the compiled engine
    if only in (job := "ERGM MLE, 25 actors (simulated)"):
        fit, seconds = cpu_seconds(lambda: small.fit(seed=1))
        yield Row(job, seconds, remark=_precision(fit))
    yield from (row for job in COMPARED if only in job[0] for row in _compared(*job))
    for kind, extra, more in ("categorical", "", []), ("continuous", ' + absdiff("score")', [-0.3]):
        for method in "mple", "mle":
            if only in (job := f"ERGM {method.upper()}, 10,000 actors, {kind} attribute (simulated)"):
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    yield process.submit(_large, job, extra, [-9.0, 2.0, 1.5, *more], method).result()


if __name__ == "__main__":
    for row in rows(*sys.argv[1:2]):
        print(row, flush=True)

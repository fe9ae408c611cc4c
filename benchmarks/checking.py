"""From a fit to a paper, on the Glasgow co-evolution model (Table 3.3 of the lecture notes). CPU seconds."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import RSCRIPT, SHARED, Row, ask_peer, cpu_seconds, panel

import tiewave as tw

IN_RSIENA = ["outdegree", "indegree", "triads", "behaviour", "ego_alter"]


def _rsiena(data, params, nsim):
    request = {
        "friends": [data.networks["friends"].ties(wave).toarray().astype(int).tolist() for wave in range(3)],
        "smoke": data.attributes["smoke"].tolist(),
        "sex": data.attributes["sex"].ravel().tolist(),
    }
    return ask_peer(RSCRIPT, "rsiena_gof.R", request | {"params": params, "nsim": nsim})


def _timed(job, work):
    return Row(job, cpu_seconds(work)[1])


def rows(nsim=1000):
    cases = json.loads((SHARED / "reference" / "cases" / "saom_published.json").read_text(encoding="utf-8"))
    (case,) = (case for case in cases if case["id"] == "glasgow-table-3.3")
    glasgow, params = panel(case["data"]), case["expected"]["params"]
    model = tw.SAOM(glasgow, case["formula"])
    published = tw.Fit.from_params(model, params)
    published.gof(nsim=20)  # compiles
    published.relative_importance()

    fit, fitting = cpu_seconds(lambda: model.fit(seed=1))
    job = f"Goodness of fit, Table 3.3, {nsim:,} simulations"
    gof, seconds = cpu_seconds(lambda: fit.gof(nsim=nsim))
    yield Row(
        f"{job}, all 7 statistics", seconds, remark=f"{seconds / fitting:.2f} of the fit's {fitting:.3g}"
    )
    row = _timed(f"{job}, RSiena's 5 statistics", lambda: published.gof(IN_RSIENA, nsim))
    if RSCRIPT:
        peer = _rsiena(glasgow.data, params, nsim)
        row.peer, row.peer_seconds = "RSiena", peer["simulating"] + peer["counting"]
        row.remark = f"both simulate; sienaGOF alone takes {peer['counting']:.3g}"
    yield row

    yield _timed(
        "Score test of two effects, Table 3.3",
        lambda: fit.score_test("friends ~ recip:simX(sex) + recip:simX(smoke)"),
    )
    yield _timed("Time heterogeneity, Table 3.3", fit.time_test)
    yield _timed("What-if simulation, Table 3.3, 4 scenarios", fit.what_if)
    yield _timed("Describe the Glasgow data", glasgow.describe)
    with TemporaryDirectory() as folder:
        page, saved = Path(folder, "report.html"), Path(folder, "fit.tw")
        yield _timed("Report, Table 3.3, given its goodness of fit", lambda: fit.report(page, gof=gof))
        yield _timed("Save, Table 3.3", lambda: fit.save(saved))
        yield _timed("Load, Table 3.3", lambda: tw.load(saved))


if __name__ == "__main__":
    for timed in rows():
        print(timed, flush=True)

import json
import subprocess
import sys

import pandas as pd
import pytest

import tiewave as tw
from tiewave.cli import main

STUDY = '[data]\ndataset = "school"\n[models.basic]\nformula = "friends ~ recip"\n'


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with a small study: its exit code, stdout (parsed if JSON) and stderr."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(STUDY)

    def command(line):
        code = main(line.split())
        out, err = capsys.readouterr()
        return code, json.loads(out) if "--json" in line else out, err

    return command


def test_help_loads_nothing_heavy():
    script = "import sys; from tiewave.cli import main; main(['--help']); print(sorted(sys.modules))"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "simulate" in out
    assert not any(f"'{name}'" in out for name in ("numpy", "pandas", "numba", "pydantic"))


def test_the_demo_shows_the_true_values_and_writes_a_report(run, tmp_path):
    code, out, _ = run("demo --json")
    assert code == 0
    for row in out["estimates"]:
        assert row["true"] == tw.datasets.SCHOOL_PARAMS[row["effect"]]
        assert abs(row["estimate"] - row["true"]) < 3.5 * row["se"]
    assert "Goodness of fit" in (tmp_path / "tiewave-demo.html").read_text(encoding="utf-8")


def test_from_files_to_a_checked_fit(run, tmp_path):
    tw.datasets.school().write(tmp_path)
    assert run("init")[0] == 2
    assert run("init --force")[0] == 0
    assert "Jaccard" in run("describe")[1]
    assert run("describe --json")[1]["networks"][0]["actors"] == 100
    assert "Run tiewave fit first" in run("gof")[2]

    code, out, err = run("fit --json --progress --no-report --seed 3")
    result = out["models"]["basic"]
    assert (code, result["converged"], result["seed"]) == (0, True, 3)
    assert "convergence ratio" in err
    estimates = [row["estimate"] for row in result["estimates"]]
    assert tw.load("results/basic.tiewave").params.tolist() == estimates
    assert pd.read_csv("results/basic-estimates.csv")["estimate"].tolist() == pytest.approx(estimates)

    code, out, _ = run("gof --statistic outdegree --nsim 50")
    assert (code, "outdegree" in out, (tmp_path / "results/basic-gof.png").exists()) == (0, True, True)
    assert run("simulate results/basic.tiewave --nsim 3")[0] == 0
    drawn = tw.read_network("results/basic-simulated-friends.csv", only={"draw": 2}, no_answer=False)
    ties = tw.Panel(drawn, actors=range(1, 101)).ties().query("wave > 1")
    assert len(ties) == pd.read_csv("results/basic-simulation.csv")["friends: density"][2]

    path = tmp_path / "friends.csv"
    path.write_text(path.read_text() + "1,1,99,1\n")
    code, _, err = run("gof")
    assert (code, "have changed" in err) == (2, True)


def test_no_result_of_an_earlier_study_passes_for_the_present_one(run, tmp_path):
    assert run("fit --no-report --seed 2")[0] == 0
    assert run("simulate --nsim 2")[0] == 0
    assert "earlier run: results/basic-simulated" in run("simulate --nsim 2 --no-data")[2].replace("\\", "/")
    for line in ("conditional = false", "seed = 5", 'start = { "friends: recip" = 1.0 }', 'method = "ml"'):
        (tmp_path / "study.toml").write_text(STUDY + line)
        for command in ("gof", "simulate"):
            code, _, err = run(command)
            assert (code, "changed: the options of the fit." in err) == (2, True)
    (tmp_path / "study.toml").write_text(STUDY + "conditional = false")
    assert "basic-simulation.csv" in run("fit --no-report")[2]
    assert run("simulate --nsim 2")[0] == 0


def test_results_are_replaced_together_or_not_at_all(run, tmp_path):
    (tmp_path / "results/basic.tiewave").mkdir(parents=True)
    (tmp_path / "results/basic-estimates.csv").write_text("earlier")
    assert run("fit --no-report")[0] == 2
    assert (tmp_path / "results/basic-estimates.csv").read_text() == "earlier"
    assert len(list((tmp_path / "results").iterdir())) == 2


def test_a_failed_run_keeps_the_earlier_results(run, tmp_path, monkeypatch):
    def results():
        return {path.name: path.read_bytes() for path in (tmp_path / "results").iterdir()}

    def raising(error):
        def fail(*arguments, **keywords):
            raise error

        return fail

    assert run("fit --no-report")[0] == 0
    before = results()
    for method, error, code in (
        ("Fit.to_frame", tw.DataError("disk full"), 2),
        ("SAOM.fit", tw.ConvergenceError("no solution"), 3),
        ("SAOM.fit", KeyboardInterrupt(), 130),
    ):
        owner, name = method.split(".")
        monkeypatch.setattr(getattr(tw, owner), name, raising(error))
        assert run("fit --no-report --seed 2")[0] == code
        assert results() == before


def test_a_model_without_a_solution_has_its_own_exit_code(run, tmp_path):
    (tmp_path / "a.csv").write_text("wave,from,to\n1,1,2\n1,3,4\n1,5,6\n2,1,3\n2,2,4\n2,5,6\n")
    (tmp_path / "study.toml").write_text('[networks.f]\nfile = "a.csv"\n[models.a]\nformula = "f ~ recip"')
    code, out, err = run("fit --json")
    assert (code, out["models"]["a"]["error"]["type"]) == (3, "ConvergenceError")
    assert "recip" in err
    assert "warning: There is no roster" in err


def test_groups(run, tmp_path):
    (tmp_path / "study.toml").write_text(
        STUDY.replace("[models", 'groups = "sex"\n[models') + "by_group = true"
    )
    assert list(run("describe --json")[1]["groups"]) == ["0", "1"]
    code, out, _ = run("fit")
    assert (code, "Meta-analysis of 2 groups" in out) == (0, True)
    assert len(list((tmp_path / "results").glob("*.tiewave"))) == 2


def test_simulating_from_given_values(run, tmp_path):
    model = '[models.a]\ntype = "ERGM"\nwave = 1\nformula = "friends ~ edges"\nparams = { edges = -3 }'
    (tmp_path / "study.toml").write_text(STUDY + model)
    (row,) = run("simulate -m a --json --no-data")[1]["models"]["a"]["statistics"]
    assert row["mean"] == pytest.approx(9900 / (1 + 2.718281828**3), abs=4.5 * 21.2 / 5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [("", "transTrip"), ("--type ergm", "transitive"), ("--type tergm", "transitive")],
)
def test_effects(run, options, expected):
    everything, found = (
        run(f"effects --json {options} {more}")[1]["effects"] for more in ("", "--search trans")
    )
    assert 0 < len(found) < len(everything)
    assert expected in run(f"effects {options} --search trans")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit --sed 1", "Did you mean --seed"),
        ("fti", "fit"),
        ("fit --workers 0", "workers"),
        ("fit -m basik", "Did you mean basic"),
        ("fit absent.toml", "does not exist"),
        ("fit -o study.toml/inside", "Cannot make the folder"),
        ("fit pupils.xlsx", "not a study file"),
        ("describe ..", "tiewave init"),
        ("init nowhere", "not a folder"),
    ],
)
def test_a_mistake_is_a_message(run, line, message):
    code, out, err = run(f"{line} --json")
    assert code == 2
    assert message in out["error"]["message"]
    assert err.startswith("error: ")

"""What each command does. Each yields its results part by part."""

import sys
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tiewave as tw
from tiewave.api.fit import Fit
from tiewave.cli.console import Part, tell
from tiewave.data.notices import notice
from tiewave.data.records import PanelData
from tiewave.errors import DataError, ModelError, TiewaveError
from tiewave.io.writing import make_folder, write_atomically
from tiewave.report.describe import describe_groups
from tiewave.report.layout import Printout, Table, number, one_line
from tiewave.report.plain import json_ready
from tiewave.report.summary import convergence_line
from tiewave.study.draft import draft_study
from tiewave.study.results import SAVED, saved_fit, write_fit, write_simulation
from tiewave.study.study import Problems, read_study


def _model_part(name: str, text: str, data: dict[str, Any], files: Sequence[Path]) -> Part:
    lines = [f"== {one_line(name)} ==", text, *(f"Wrote {path}" for path in files), ""]
    return Part("\n".join(lines), {"models": {name: data | {"files": list(map(str, files))}}})


def demo(
    output: Path | None, seed: int | None, workers: int | None, report: bool, progress: bool | None
) -> Iterator[Part]:
    datasets = tw.datasets
    panel = datasets.school()
    tell("Fitting a simulated school. The first fit after installing also has to compile.")
    fit = tw.SAOM(panel, datasets.SCHOOL_FORMULA).fit(
        seed=1 if seed is None else seed, workers=workers, progress=progress
    )
    frame = fit.to_frame().assign(true=pd.Series(datasets.SCHOOL_PARAMS))
    rows = [
        [label, row["name"], *map(number, row[["true", "estimate", "se"]])] for label, row in frame.iterrows()
    ]
    covered = int(frame["true"].between(frame["lower"], frame["upper"]).sum())
    notes = [
        f"Converged: {convergence_line(fit.estimate)}.",
        f"The 95% interval holds the true value for {covered} of the {len(frame)} parameters.",
    ]
    title = (
        f"Friendship and smoking in a simulated school: {len(panel.actors)} pupils, {len(panel.waves)} waves"
    )
    table = Table(["Effect", "", "True", "Estimate", "SE"], rows, title, notes, text_columns=2)
    yield Part(
        f"{datasets.SCHOOL_FORMULA}\n\n{table.text()}", fit.to_dict() | {"estimates": json_ready(frame)}
    )
    if report:
        checked = fit.gof(workers=workers, progress=progress)
        path = fit.report((output or Path()) / "tiewave-demo.html", gof=checked)
        yield Part(f"\nWrote {path}", {"files": [str(path)]})


def init(folder: Path, force: bool) -> Iterator[Part]:
    path = folder / "study.toml"
    if path.exists() and not force:
        raise DataError(f"{path} already exists. Edit it, or replace it with --force.")
    draft = draft_study(folder)
    write_atomically(path, draft.text().encode(errors="replace"))
    advice = " Read its comments: some files need your word." if draft.remarks else ""
    yield Part(f"{draft.text()}\nWrote {path}.{advice}", {"files": [str(path)], "remarks": draft.remarks})


def describe(study: Path) -> Iterator[Part]:
    data = read_study(study).data
    if isinstance(data, dict):
        text = Printout(*describe_groups({group: panel.data for group, panel in data.items()})).to_text()
        yield Part(
            text, {"groups": {str(group): panel.describe().to_dict() for group, panel in data.items()}}
        )
    else:
        description = data.describe()
        outline = repr(data).partition("\n  note:")[0]
        results = {key: value for key, value in description.to_dict().items() if key != "warnings"}
        yield Part(f"{outline}\n\n{description.to_text()}", results | {"advice": description.warnings})


def effects(study: Path | None, type: str | None, search: str) -> Iterator[Part]:
    if study is None and not Path("study.toml").exists():
        tell("There is no study.toml here, so these are the effects for the simulated school.")
        panels = [tw.datasets.school()]
    else:
        found = read_study(study or Path("study.toml"))
        panels = list(found.panels.values())
        type = type or next((model.type for model in found.file.models.values()), None)
    type = type or ("saom" if len(panels[0].waves) > 1 else "ergm")
    frame = tw.effects(panels) if type == "saom" else _terms(panels[0].data, temporal=type == "tergm")
    cells = frame[["variable", "term", "name", "meaning"]].to_numpy()
    is_match = np.array([search.casefold() in " ".join(row).casefold() for row in cells], bool)
    note = f"{is_match.sum()} of {len(frame)}. Narrow them with --search; --json adds their definitions."
    table = Table(["Variable", "Term", "Meaning"], cells[is_match, :3].tolist(), notes=[note], text_columns=3)
    yield Part(table.text(), {"effects": json_ready(frame[is_match])})


def _terms(data: PanelData, *, temporal: bool) -> pd.DataFrame:
    """The ERGM terms for each network's kind, with the arguments that they require."""
    from tiewave.ergm.terms import TERMS

    rows = []
    for variable, network in data.networks.items():
        for term in dict.fromkeys(TERMS.values()):
            if network.kind in term.kinds and (temporal or not term.build.__module__.endswith(".temporal")):
                required = [name for name, given in term.parameters.items() if given.default is given.empty]
                written = f"{term.name}({', '.join(required)})" if required else term.name
                rows.append((variable, written, term.title, " ".join((term.build.__doc__ or "").split())))
    return pd.DataFrame(rows, columns=["variable", "term", "name", "meaning"])


def fit(
    study: Path,
    models: Sequence[str],
    output: Path | None,
    seed: int | None,
    workers: int | None,
    report: bool,
    progress: bool | None,
) -> Iterator[Part]:
    found = read_study(study)
    names = list(found.models(models))
    make_folder(found.stem(names[0], output).parent)  # before the long wait, not after it
    running = {"workers": workers, "progress": progress}
    for name in names:
        try:
            result = found.fit(name, **running, **({} if seed is None else {"seed": seed}))
            if isinstance(result, Fit) and result.options.get("method") == "mle":
                _add_likelihood(result)
            files = write_fit(
                result, found.stem(name, output), found.fit_options(name), report=report, **running
            )
        except TiewaveError as error:
            failure = {"converged": False, "error": {"type": error.__class__.__name__, "message": str(error)}}
            error.args = (f"models.{name}: {error}",)
            yield Part(data={"models": {name: failure}}, error=error)
        else:
            yield _model_part(name, result.summary().to_text(), result.to_dict(), files)


def _add_likelihood(result: Fit) -> None:
    """Once computed, it shows in the table, the report and the saved fit."""
    try:
        _ = result.llf
    except TiewaveError as error:
        notice(f"There is no likelihood: {error}")


def _sources(
    path: Path, models: Sequence[str], output: Path | None, *, params: bool
) -> list[tuple[str, Any, Path]]:
    """Each model's name, its saved fit, and the stem of its files. With `params`, a model that has those
    stands as (model, params, seed) instead."""
    if path.suffix.casefold() == SAVED:
        if models:
            raise ModelError("--model chooses among the models of a study file, but this is one saved fit.")
        return [(path.stem, tw.load(path), (output or path.parent) / path.stem)]
    study, problems = read_study(path), Problems()
    sources = []
    for name, model in study.models(models).items():
        with problems.at(f"models.{name}"):
            given = study.file.models[name].params if params else None
            source = (
                (model, given, study.fit_options(name)["seed"]) if given else saved_fit(study, name, output)
            )
            sources.append((name, source, study.stem(name, output)))
    problems.check()
    return sources


def gof(
    study: Path,
    models: Sequence[str],
    statistics: Sequence[str],
    nsim: int,
    output: Path | None,
    **running: Any,
) -> Iterator[Part]:
    for name, fit, stem in _sources(study, models, output, params=False):
        checked, picture = fit.gof(list(statistics) or None, nsim, **running), BytesIO()
        checked.plot().savefig(picture, format="png", dpi=130)
        path = write_atomically(stem.parent / f"{stem.name}-gof.png", picture.getvalue())
        yield _model_part(name, checked.to_text(), checked.to_dict(), [path])


def simulate(
    study: Path,
    models: Sequence[str],
    nsim: int,
    data: bool,
    output: Path | None,
    seed: int | None,
    workers: int | None,
    progress: bool | None,
) -> Iterator[Part]:
    for name, source, stem in _sources(study, models, output, params=True):
        if sys.stderr.isatty() if progress is None else progress:
            tell(f"Simulating {one_line(name)}.")
        if isinstance(source, Fit):
            drawn = source.simulate(nsim, seed=source.seed if seed is None else seed, workers=workers)
        else:
            model, params, own_seed = source
            drawn = model.simulate(params, nsim, seed=own_seed if seed is None else seed, workers=workers)
        files = write_simulation(drawn, stem, data=data)
        moments = {
            "observed": drawn.model.statistics(),
            "mean": drawn.statistics.mean(),
            "sd": drawn.statistics.std(),
        }
        frame = pd.DataFrame(moments).rename_axis("statistic")
        rows = [[str(label), *map(number, row)] for label, row in frame.iterrows()]
        table = Table(["Statistic", "Observed", "Mean", "SD"], rows, f"{nsim:,} draws, seed {drawn.seed}")
        yield _model_part(
            name, table.text(), json_ready({"nsim": nsim, "seed": drawn.seed, "statistics": frame}), files
        )

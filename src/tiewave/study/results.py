"""A study's result files. A run writes all of a model's files, or none."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

import tiewave as tw
from tiewave.api.fit import Fit
from tiewave.api.panel import Panel
from tiewave.api.simulation import Simulation
from tiewave.data.export import same_data
from tiewave.data.notices import notice
from tiewave.errors import ModelError, TiewaveError
from tiewave.io.writing import csv_text, file_stem, tie_list, write_atomically, write_csv
from tiewave.study.study import Study

SAVED = ".tiewave"


@contextmanager
def _staged(folder: Path, written: list[Path]) -> Iterator[Path]:
    """A scratch folder whose files move to `folder` only if all of them could be made."""
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
        for path in sorted(Path(scratch).iterdir()):
            written.append(write_atomically(folder / path.name, path.read_bytes()))


def write_fit(fit: Any, stem: Path, *, report: bool = True, **gof_options: Any) -> list[Path]:
    """The saved fit, its estimates and its report; or those of each group, and their meta-analysis."""
    written: list[Path] = []
    with _staged(stem.parent, written) as scratch:
        if isinstance(fit, Fit):
            _write_one(fit, scratch, stem.name, report, gof_options)
        else:
            write_csv(fit.meta.reset_index(), scratch / f"{stem.name}-estimates.csv")
            for number, (group, part) in enumerate(fit.fits.items(), 1):
                _write_one(part, scratch, f"{stem.name}-{number}-{file_stem(group)}", False, {})
            if report:
                fit.report(scratch / f"{stem.name}-report.html")
    earlier = stem.with_name(f"{stem.name}-report.html")
    if not report and earlier.exists():
        notice(f"{earlier} is the report of an earlier fit.")
    return written


def _write_one(fit: Fit, folder: Path, name: str, report: bool, gof_options: dict[str, Any]) -> None:
    write_csv(fit.to_frame().reset_index(), folder / f"{name}-estimates.csv")
    if report:
        try:
            checked: Any = fit.gof(**gof_options)
        except TiewaveError as error:
            notice(f"The report has no goodness of fit: {error}")
            checked = False
        fit.report(folder / f"{name}-report.html", gof=checked)
    fit.save(folder / f"{name}{SAVED}")


def saved_fit(study: Study, name: str, output: Path | None = None) -> Fit:
    """What `tiewave fit` saved for this model, provided that the study still says the same."""
    stem = study.stem(name, output)
    path, settings = stem.with_name(stem.name + SAVED), study.file.models[name]
    if settings.by_group:
        raise ModelError(f"{name} is fitted by group. Give one of its saved fits, {stem}-*{SAVED}, instead.")
    if not path.is_file():
        raise ModelError(f"There is no saved fit {path}. Run tiewave fit first.")
    fit, model = tw.load(path), study.model(name)
    saved = fit.model
    is_same = (
        type(saved) is type(model)
        and ("".join(saved.formula.split()), saved.options) == ("".join(model.formula.split()), model.options)
        and fit.options.get("method") == (settings.method or ("mom" if settings.type == "saom" else "mle"))
        and list(saved.groups) == list(model.groups)
        and all(map(same_data, saved.groups.values(), model.groups.values()))
    )
    if not is_same:
        raise ModelError(f"The data or the model have changed since {path} was saved. Run tiewave fit again.")
    return fit


def write_simulation(simulation: Simulation, stem: Path, *, data: bool = True) -> list[Path]:
    """The statistics of each draw and, with `data`, each dependent variable as a table with a draw column."""
    written: list[Path] = []
    model = simulation.model
    with _staged(stem.parent, written) as scratch:
        write_csv(simulation.statistics.reset_index(), scratch / f"{stem.name}-simulation.csv")
        for draw in range(len(simulation) * data):
            for group in model.groups:
                panel = simulation.panel(draw, group)
                for name in model.dependent:
                    frame = _variable(panel, name)
                    frame.insert(0, "draw", draw)
                    if group is not None:
                        frame.insert(1, "group", group)
                    path = scratch / f"{stem.name}-simulated-{file_stem(name)}.csv"
                    with path.open("a", encoding="utf-8", newline="") as file:
                        file.write(csv_text(frame, header=not file.tell()))
    return written


def _variable(panel: Panel, name: str) -> Any:
    if name in panel.data.networks:
        return tie_list(panel.data, name)
    values = panel.data.attributes[name]
    index = pd.MultiIndex.from_product([panel.waves, panel.actors], names=["wave", "id"])
    return pd.DataFrame({name: values.T.ravel()}, index).reset_index()

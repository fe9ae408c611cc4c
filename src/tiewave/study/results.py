"""A study's result files. A run writes all of a model's files, or none."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from tiewave.api.fit import Fit
from tiewave.api.panel import Panel
from tiewave.api.saving import rebuilt, save
from tiewave.api.simulation import Simulation
from tiewave.data.export import same_data
from tiewave.data.notices import notice
from tiewave.errors import DataError, ModelError, TiewaveError, listing
from tiewave.io.saved import read_fit
from tiewave.io.writing import csv_text, file_stem, replacing, tie_list, write_csv
from tiewave.study.study import Study

SAVED = ".tiewave"
_SIMULATED = r"-simulated-.+\.csv"


@contextmanager
def _staged(folder: Path, written: list[Path]) -> Iterator[Path]:
    """A scratch folder whose files move to `folder` only if all of them could be made."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as drafts:
        yield Path(scratch)
        for path in sorted(Path(scratch).iterdir()):
            if (target := folder / path.name).is_dir():
                raise DataError(f"Cannot write {target}: it is a folder.")
            shutil.copyfile(path, drafts.enter_context(replacing(target)))
            written.append(target)


def _note_earlier(stem: Path, endings: str, written: list[Path]) -> None:
    """Files that this run did not replace would pass for its results."""
    own = re.compile(f"{re.escape(stem.name)}({endings})")
    earlier = [path for path in stem.parent.iterdir() if own.fullmatch(path.name) and path not in written]
    if earlier:
        notice(f"These are from an earlier run: {listing(sorted(map(str, earlier)), 12)}.")


def write_fit(
    fit: Any, stem: Path, asked: Mapping[str, Any], *, report: bool = True, **gof_options: Any
) -> list[Path]:
    """The saved fit, its estimates and its report; or those of each group, and their meta-analysis.

    `asked` are the study file's options for the fit.
    """
    written: list[Path] = []
    with _staged(stem.parent, written) as scratch:
        if isinstance(fit, Fit):
            _write_one(fit, scratch / stem.name, asked)
        else:
            write_csv(fit.meta.reset_index(), scratch / f"{stem.name}-estimates.csv")
            for number, (group, part) in enumerate(fit.fits.items(), 1):
                _write_one(part, scratch / f"{stem.name}-{number}-{file_stem(group)}", asked)
        if report:
            checked = {"gof": _checked(fit, gof_options)} if isinstance(fit, Fit) else {}
            fit.report(scratch / f"{stem.name}-report.html", **checked)
    _note_earlier(stem, rf"\{SAVED}|-report\.html|-gof\.png|-simulation\.csv|{_SIMULATED}", written)
    return written


def _write_one(fit: Fit, stem: Path, asked: Mapping[str, Any]) -> None:
    write_csv(fit.to_frame().reset_index(), f"{stem}-estimates.csv")
    save(fit, f"{stem}{SAVED}", asked)


def _checked(fit: Fit, options: dict[str, Any]) -> Any:
    try:
        return fit.gof(**options)
    except TiewaveError as error:
        notice(f"The report has no goodness of fit: {error}")
        return False


def saved_fit(study: Study, name: str, output: Path | None = None) -> Fit:
    """What `tiewave fit` saved for this model, provided that the study still says the same."""
    stem = study.stem(name, output)
    path = stem.with_name(stem.name + SAVED)
    if study.file.models[name].by_group:
        raise ModelError(f"{name} is fitted by group. Give one of its saved fits, {stem}-*{SAVED}, instead.")
    if not path.is_file():
        raise ModelError(f"There is no saved fit {path}. Run tiewave fit first.")
    saved, model = read_fit(path), study.model(name)
    is_same = {
        "data": list(saved.groups) == list(model.groups)
        and all(map(same_data, saved.groups.values(), model.groups.values())),
        "model": (saved.family, "".join(saved.formula.split()), saved.options)
        == (type(model).__name__, "".join(model.formula.split()), model.options),
        "options of the fit": saved.study == study.fit_options(name),
    }
    if changed := [what for what, same in is_same.items() if not same]:
        raise ModelError(
            f"Since {path} was saved, these have changed: the {' and the '.join(changed)}. Run tiewave fit "
            "again; or, to use that fit all the same, name it in place of the study file."
        )
    return rebuilt(saved, path)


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
    _note_earlier(stem, _SIMULATED, written)
    return written


def _variable(panel: Panel, name: str) -> Any:
    if name in panel.data.networks:
        return tie_list(panel.data, name)
    values = panel.data.attributes[name]
    index = pd.MultiIndex.from_product([panel.waves, panel.actors], names=["wave", "id"])
    return pd.DataFrame({name: values.T.ravel()}, index).reset_index()

"""A study: its data read, and its models built."""

import os
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, reduce
from operator import or_
from pathlib import Path
from typing import Any

import tiewave as tw
from tiewave.api.panel import Panel
from tiewave.api.read import read_attributes, read_dyads, read_network, roster
from tiewave.data.notices import noting
from tiewave.errors import DataError, TiewaveError, unknown
from tiewave.io.attributes import read_stays
from tiewave.io.options import several, typed_label
from tiewave.io.writing import file_stem
from tiewave.study.schema import MODEL_OPTIONS, Source, StudyFile, is_file_name, located, read_study_file


class Problems:
    """Collects the errors of independent steps, to report them together."""

    def __init__(self) -> None:
        self._found: list[tuple[str, TiewaveError]] = []

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        try:
            yield
        except TiewaveError as error:
            self._found.append((where, error))

    def check(self) -> None:
        if self._found:
            raise type(self._found[0][1])("\n".join(f"{where}: {error}" for where, error in self._found))


def read_study(path: str | os.PathLike[str]) -> "Study":
    """The study in a TOML file, or in the study.toml of a folder."""
    path = Path(path).expanduser()
    path = path / "study.toml" if path.is_dir() else path
    if (is_file_name(path.name) and path.suffix != ".txt") or path.suffix.casefold() == ".tiewave":
        raise DataError(
            f"{path.name} is not a study file. tiewave init drafts one from the data in a folder."
        )
    if path.name == "study.toml" and not path.exists():
        raise DataError(f"{path} does not exist. Name a study file, or draft one with tiewave init.")
    return Study(read_study_file(path), path.parent)


class Study:
    """`data` is a Panel, or a dict of them if the study has groups. `model(name)` builds a model on it."""

    def __init__(self, file: StudyFile, folder: Path) -> None:
        self.file, self.folder = file, folder

    @cached_property
    def data(self) -> Panel | dict[Hashable, Panel]:
        settings = self.file.data
        if settings.dataset is None:
            with noting():
                parts = self._read()
                return Panel.groups(settings.groups, **parts) if settings.groups else Panel(**parts)
        folder = settings.folder and located(self.folder, settings.folder)
        is_school = settings.dataset == "school"
        panel = tw.datasets.school() if is_school else tw.datasets.glasgow(folder, pupils=settings.pupils)
        return panel.split(settings.groups) if settings.groups else panel

    @property
    def panels(self) -> dict[Hashable, Panel]:
        """By group; a single panel has the name None."""
        return self.data if isinstance(self.data, dict) else {None: self.data}

    def _read(self) -> dict[str, Any]:
        file, problems = self.file, Problems()
        parts: dict[str, Any] = {"networks": {}, "dyads": {}, "waves": file.data.waves}
        for section, reader in (("networks", read_network), ("dyads", read_dyads)):
            for name, source in getattr(file, section).items():
                with problems.at(f"{section}.{name}"):
                    parts[section][name] = self._from(source, reader)
        for section in ("attributes", "alter_attributes"):
            tables = []
            for source in getattr(file, section):
                with problems.at(section):
                    tables.append(self._from(source, read_attributes))
            with problems.at(section):
                parts[section] = reduce(or_, tables) if tables else None
        for key, given in file.data.given("actors", "alters").items():
            with problems.at(f"data.{key}"):
                parts[key] = roster(located(self.folder, given) if isinstance(given, str) else given, key)
        with problems.at("data.present"):
            present: Any = file.data.present
            parts["present"] = read_stays(located(self.folder, present)) if is_file_name(present) else present
        problems.check()
        return parts

    def _from(self, source: Source, reader: Any) -> Any:
        options = source.given(without=("file",))
        if isinstance(options.get("nominations"), dict):  # TOML's keys are always text
            options["nominations"] = {typed_label(wave): x for wave, x in options["nominations"].items()}
        return reader([located(self.folder, name) for name in several(source.file)], **options)

    def names(self, chosen: Sequence[str] = ()) -> list[str]:
        """The chosen models, or all."""
        if not self.file.models:
            raise DataError("The study has no model. Add a section such as [models.basic], with a formula.")
        for name in chosen:
            if name not in self.file.models:
                raise DataError(unknown("model", name, self.file.models))
        return list(dict.fromkeys(chosen or self.file.models))

    def model(self, name: str) -> Any:
        (name,) = self.names([name])
        settings = self.file.models[name]
        family = getattr(tw, settings.type.upper())
        return family(self.data, settings.formula, **settings.given(*MODEL_OPTIONS[settings.type][0]))

    def models(self, chosen: Sequence[str] = ()) -> dict[str, Any]:
        """All are built before any is fitted, so that a slip in the last does not wait for the first."""
        names, _ = self.names(chosen), self.data
        models, problems = {}, Problems()
        for name in names:
            with problems.at(f"models.{name}"):
                models[name] = self.model(name)
        problems.check()
        return models

    def fit_options(self, name: str) -> dict[str, Any]:
        settings = self.file.models[name]
        seed = self.file.seed if settings.seed is None else settings.seed
        return settings.given(*MODEL_OPTIONS[settings.type][1]) | {"seed": seed}

    def fit(self, name: str, **options: Any) -> Any:
        """The model's fit, or its fits by group. `options` go before those of the file."""
        model = self.model(name)
        estimate = model.fit_groups if self.file.models[name].by_group else model.fit
        return estimate(**self.fit_options(name) | options)

    def stem(self, name: str, output: Path | None = None) -> Path:
        """What the names of a model's result files start with."""
        return (output or located(self.folder, self.file.output)) / file_stem(name)

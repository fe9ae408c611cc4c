"""A first study file for the files in a folder. It never guesses at what a value means."""

import json
import re
import textwrap
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tiewave.api.panel import Panel
from tiewave.data.labels import natural_order, tidy
from tiewave.data.notices import DataWarning
from tiewave.errors import DataError, TiewaveError
from tiewave.io.grid import Grid
from tiewave.io.headers import with_header
from tiewave.io.layouts import layout_of
from tiewave.io.options import Options
from tiewave.io.r_objects import is_relation
from tiewave.io.sources import SPREADSHEETS, SUFFIXES, opened
from tiewave.study.schema import StudyFile
from tiewave.study.study import Study


@dataclass
class Entry:
    """A network if it has a name, else attributes."""

    name: str | None
    settings: dict[str, Any]
    problem: str = ""
    active: bool = True

    def text(self) -> str:
        lines = [f"[networks.{self.name}]" if self.name else "[[attributes]]"]
        lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in self.settings.items()]
        remark = _comment(f"{'TO DO' if self.active else 'Left out'}: {self.problem}") if self.problem else []
        if any(isinstance(value, list) for value in self.settings.values()):
            lines.insert(1, "# One per wave, in this order. Check that they are waves, not different groups.")
        return "\n".join(remark + [line if self.active else f"# {line}" for line in lines])


@dataclass
class Draft:
    entries: list[Entry] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    panel: Panel | None = None

    @property
    def remarks(self) -> list[str]:
        return [entry.problem for entry in self.entries if entry.problem] + self.unread

    def text(self) -> str:
        head = ["# Next: tiewave describe, tiewave effects and tiewave fit."]
        head += [line for why in self.unread for line in _comment(f"Left out: {why}")]
        parts = [
            "\n".join([*head, 'output = "results"', "seed = 1"]),
            *(entry.text() for entry in self.entries),
        ]
        return "\n\n".join([*parts, self._model()]).rstrip() + "\n"

    def _model(self) -> str:
        name = next((entry.name for entry in self.entries if entry.name and entry.active), None)
        if name is None or self.panel is None:
            return f'[models.basic]\nformula = "{name} ~ density"' if name else ""
        kind = self.panel.data.networks[name].kind
        if len(self.panel.waves) > 1:
            family = "saom"
            terms = {"directed": "recip + gwespFF", "undirected": "transTriads", "two-mode": "cycle4"}[kind]
        else:
            family = "ergm"
            closure = "gwesp(0.25, fixed=TRUE)"
            terms = "edges" + {"directed": f" + mutual + {closure}", "undirected": f" + {closure}"}.get(
                kind, ""
            )
        return f'[models.basic]\ntype = "{family}"\nformula = "{name} ~ {terms}"'


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap("".join(c if c.isprintable() else " " for c in text), 100)]


def draft_study(folder: Path) -> Draft:
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder.")
    paths = sorted((path for path in folder.iterdir() if _is_data(path)), key=natural_order)
    draft = Draft()
    series: dict[tuple[Any, ...], list[tuple[str, str]]] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        for path in paths:
            try:
                for is_network, item in _kinds(path):
                    # Files or objects that differ only in their last number are the waves of one thing.
                    stem = (path.name, _unnumbered(item)) if item else (_unnumbered(path.stem), path.suffix)
                    series.setdefault((is_network, *stem), []).append((path.name, item))
            except TiewaveError as error:
                draft.unread.append(str(error))
        if not series:
            raise DataError(" ".join([f"{folder} has no data file that tiewave can read.", *draft.unread]))
        # The network with the most waves is the one that the rest must match; tiny files come last.
        sizes = {path.name: min(path.stat().st_size, 500) for path in paths}
        ranks = {key: (not key[0], -len(found), -sizes[found[0][0]]) for key, found in series.items()}
        for key, members in sorted(series.items(), key=lambda pair: ranks[pair[0]]):
            draft.entries.append(_entry(key[0], members, {entry.name for entry in draft.entries}))
            _try(draft, folder)
    return draft


def _is_data(path: Path) -> bool:
    is_aside = path.name.casefold().startswith((".", "~$", "readme", "license", "codebook"))
    return path.is_file() and path.suffix.casefold() in SUFFIXES and not is_aside


def _unnumbered(name: str) -> str:
    return re.sub(r"(?i)[-_. ]?(?:wave|sem|(?<![a-z])[wtd])?[-_. ]?\d+(?!.*\d)", "", name)


def _kinds(path: Path) -> list[tuple[bool, str]]:
    """For each thing in a file: whether it is a network, and its name if the file has several."""
    ((_, contents),) = opened(path, Options())
    found = []
    for name, item in contents.items():
        if isinstance(item, Grid):
            is_network = layout_of(with_header(item, None, (), None), Options()) is not None
        else:
            is_network = is_relation(item)
        found.append(
            (is_network, name if len(contents) > 1 and (is_network or isinstance(item, Grid)) else "")
        )
    return list(dict.fromkeys(found))


def _entry(is_network: bool, members: list[tuple[str, str]], taken: set[str | None]) -> Entry:
    files, items = (list(dict.fromkeys(part)) for part in zip(*members, strict=True))
    settings: dict[str, Any] = {"file": files if len(files) > 1 else files[0]}
    if items[0]:
        key = "sheet" if files[0].casefold().endswith(SPREADSHEETS) else "objects"
        settings[key] = items if len(items) > 1 else items[0]
    if not is_network:
        return Entry(None, settings)
    stem = items[0] or Path(files[0]).stem
    name = tidy(_unnumbered(stem) if len(members) > 1 else stem)
    name = name if name.isascii() and name[:1].isalpha() else "network"
    while name in taken:
        name += "_2"
    return Entry(name, settings)


def _try(draft: Draft, folder: Path) -> None:
    """Keep the latest entry if the panel can be built with it. The first one stays in any case."""
    latest = draft.entries[-1]
    try:
        draft.panel = _panel([entry for entry in draft.entries if entry.active], folder)
    except TiewaveError as error:
        latest.problem, latest.active = str(error), len(draft.entries) == 1
        if latest.active:
            with suppress(TiewaveError):
                draft.panel = _panel([latest], folder)
        elif draft.panel is None:
            latest.problem = "It could not be checked against the first entry."


def _panel(entries: list[Entry], folder: Path) -> Panel:
    # An entry that still needs its coding is tried with any coding, to see whether the others match it.
    lenient = {"ties": "> 0", "structural": False}
    networks = {e.name: e.settings | (lenient if e.problem else {}) for e in entries if e.name}
    attributes = [entry.settings for entry in entries if not entry.name]
    return Study(StudyFile.model_validate({"networks": networks, "attributes": attributes}), folder).panels[
        None
    ]

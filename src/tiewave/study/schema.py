"""What a study file may say, and checking it: every mistake is reported at once."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from tiewave.errors import DataError, TiewaveError, unknown
from tiewave.formula import parse
from tiewave.io.files import matching, text_of
from tiewave.io.options import several
from tiewave.io.sources import SUFFIXES
from tiewave.io.writing import file_stem

Label = int | float | str
Column = int | str
Names = str | list[str]
Codes = Label | list[Label]


def _folded(value: Any) -> Any:
    return value.strip().casefold() if isinstance(value, str) else value


AnyCase = BeforeValidator(_folded)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    def given(self, *names: str, without: tuple[str, ...] = ()) -> dict[str, Any]:
        """What the file sets, as keywords: those named, or else all."""
        chosen = [name for name in names or type(self).model_fields if name not in without]
        return {name: getattr(self, name) for name in chosen if name in self.model_fields_set}


class Source(Section):
    file: Names
    header: bool | int | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: Names | None = None
    objects: Names | None = None
    id: Column | None = None
    wave: Column | bool | None = None
    group: Column | None = None
    only: dict[str, Codes] = {}
    rename: dict[str, Label] = {}
    id_prefix: str = ""
    waves: list[Label] | None = None


class Attributes(Source):
    columns: Names | dict[str, Names] | None = None
    missing: Codes | dict[str, Codes] = []


class Dyads(Source):
    layout: Annotated[Literal["ties", "nominations", "matrix"], AnyCase] | None = None
    sender: Column | None = None
    receiver: Column | None = None
    value: Column | bool | None = None
    nominations: str | list[Column] | dict[str, str | list[Column]] | None = None
    missing: Codes = []
    directed: bool | None = None
    two_mode: bool | None = None


class Network(Dyads):
    ties: Label | list[float] | None = None
    structural: bool | None = None
    symmetrize: Annotated[Literal["either", "both"], AnyCase] | None = None
    no_answer: bool | str | list[Label] | dict[str, list[Label]] | None = None
    unknown: Annotated[Literal["error", "drop"], AnyCase] = "error"


class Data(Section):
    dataset: Annotated[Literal["school", "glasgow"], AnyCase] | None = None
    folder: str | None = None
    pupils: Literal[129, 160] = 129
    actors: str | list[Label] | None = None
    alters: str | list[Label] | None = None
    waves: list[Label] | None = None
    present: str | dict[str, list[list[float]]] | None = None
    groups: str | None = None


class Model(Section):
    formula: str
    type: Annotated[Literal["saom", "ergm", "tergm"], AnyCase] = "saom"
    method: Annotated[Literal["mom", "ml", "mle", "mple"], AnyCase] | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    start: dict[str, float] | None = None
    params: dict[str, float] | None = None
    conditional: bool | str | None = None
    algorithm: str | None = None
    max_degree: dict[str, int] | None = None
    undirected_model: str | dict[str, str] | None = None
    by_group: bool = False
    wave: Label | None = None
    constraints: str | None = None
    offset: float | list[float] | dict[str, float] | None = None
    replicates: Annotated[int, Field(gt=0)] | None = None
    precision: Annotated[float, Field(gt=0)] | None = None


# By type of model: the options of its constructor, and those of its fit().
MODEL_OPTIONS = {
    "saom": (("max_degree", "undirected_model"), ("method", "start", "conditional", "algorithm")),
    "ergm": (("wave", "constraints", "offset"), ("method", "start", "precision")),
    "tergm": (("constraints", "offset"), ("method", "start", "precision", "replicates")),
}

OneOrMore = Annotated[list[Attributes], BeforeValidator(several)]


class StudyFile(Section):
    output: str = "results"
    seed: Annotated[int, Field(ge=0)] = 1
    data: Data = Data()
    networks: dict[str, Network] = {}
    attributes: OneOrMore = []
    alter_attributes: OneOrMore = []
    dyads: dict[str, Dyads] = {}
    models: dict[str, Model] = {}


_SECTIONS: dict[str, type[Section]] = {
    "data": Data,
    "networks": Network,
    "attributes": Attributes,
    "alter_attributes": Attributes,
    "dyads": Dyads,
    "models": Model,
}


def is_file_name(value: Any) -> bool:
    return isinstance(value, str) and value.casefold().endswith(SUFFIXES)


def located(folder: Path, name: str) -> Path:
    """A path in a study file is relative to that file, and may have been typed on Windows."""
    return folder / Path(name.strip().replace("\\", "/")).expanduser()


def read_study_file(path: Path) -> StudyFile:
    try:
        raw = tomllib.loads(text_of(matching(path)[0]))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DataError(
            f"{path.name} is not valid TOML: {error}. Text needs straight quotes, paths need / in place "
            "of \\, and true and false are in lower case."
        ) from None
    study, problems = None, []
    try:
        study = StudyFile.model_validate(raw)
    except ValidationError as error:
        problems += _explained(error, raw)
    problems += _other_problems(raw, path.parent)
    if problems or study is None:
        count = f"{len(problems)} problems" if len(problems) > 1 else "a problem"
        raise DataError("\n  ".join([f"{path.name} has {count}:", *problems]))
    return study


def _explained(error: ValidationError, raw: Mapping[str, Any]) -> list[str]:
    """One line per key, though pydantic reports on each type that the key might have had."""
    found: dict[str, list[str]] = {}
    for problem in error.errors():
        section = _SECTIONS.get(str(problem["loc"][0])) if len(problem["loc"]) > 1 else None
        place = problem["loc"][: 1 if section is None else 2 if section is Data else 3]
        is_single = isinstance(raw.get(str(place[0])), dict)
        where = ".".join(str(p + 1 if isinstance(p, int) else p) for p in place if not (is_single and p == 0))
        if problem["type"] == "extra_forbidden":
            found[where] = [unknown("key", place[-1], (section or StudyFile).model_fields)]
        elif problem["type"] == "missing":
            found[where] = ["This is required."]
        elif problem["type"] == "model_type":
            found[where] = [f"This must be a section, such as [{place[0]}{'.name' * (len(place) == 2)}]."]
        else:
            expected = problem["msg"].removeprefix("Input should be ").replace("a valid ", "a ")
            found.setdefault(where, [f"{problem['input']!r:.60} should be"]).append(expected)
    return [
        f"{where}: {first}"
        + (f" {' or '.join(dict.fromkeys(rest)).replace('a int', 'an int')}." if rest else "")
        for where, (first, *rest) in found.items()
    ]


def _tables(raw: Mapping[str, Any], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The parts of a section that are at least tables, so that they can be checked despite other mistakes."""
    section = raw.get(name)
    if name in ("networks", "dyads", "models"):
        parts = {f"{name}.{own}": part for own, part in section.items()} if isinstance(section, dict) else {}
    else:
        parts = {
            f"{name}.{k}" if isinstance(section, list) else name: x for k, x in enumerate(several(section), 1)
        }
    return ((where, part) for where, part in parts.items() if isinstance(part, dict))


def _other_problems(raw: Mapping[str, Any], folder: Path) -> Iterator[str]:
    """Files that are not there, formulas that do not parse, and keys that do not go together."""
    data = next((part for _, part in _tables(raw, "data")), {})
    sources = [
        part
        for name in ("networks", "attributes", "alter_attributes", "dyads")
        for part in _tables(raw, name)
    ]
    files = [(f"{where}.file", name) for where, part in sources for name in several(part.get("file"))]
    files += [(f"data.{key}", data.get(key)) for key in ("actors", "alters")]
    files += [("data.present", data["present"])] if is_file_name(data.get("present")) else []
    for where, name in files:
        if isinstance(name, str):
            yield from _failure(where, matching, located(folder, name))
    dataset = _folded(data.get("dataset"))
    if dataset and (sources or data.keys() & {"actors", "alters", "waves", "present"}):
        yield "data.dataset: A built-in data set takes no other data. Remove it, or the other sources."
    if not dataset and not sources:
        yield "There are no data. Add a section such as [networks.friends], with a file."
    if dataset != "glasgow":
        yield from (
            f'data.{key}: This goes with dataset = "glasgow".' for key in ("folder", "pupils") if key in data
        )
    stems = set()
    for where, model in _tables(raw, "models"):
        if (stem := file_stem(where).casefold()) in stems:
            yield f"{where}: Its results would overwrite those of a model with a similar name."
        stems.add(stem)
        if isinstance(model.get("formula"), str):
            yield from _failure(f"{where}.formula", parse, model["formula"])
        yield from _misplaced(where, model, "groups" in data)


def _misplaced(where: str, model: Mapping[str, Any], has_groups: bool) -> Iterator[str]:
    family = _folded(model.get("type", "saom"))
    if not isinstance(family, str) or family not in MODEL_OPTIONS:
        return
    built, fitted = MODEL_OPTIONS[family]
    allowed = {"formula", "type", "seed", "params", *built, *fitted, *(["by_group"] * (family == "saom"))}
    for key in model:
        if key in Model.model_fields and key not in allowed:
            yield f'{where}.{key}: This does not go with type = "{family}".'
    methods, others = (("mom", "ml"), ("mle", "mple"))[:: 1 if family == "saom" else -1]
    if _folded(model.get("method")) in others:
        yield f'{where}.method: With type = "{family}" it is {" or ".join(methods)}.'
    if has_groups and family != "saom":
        yield f"{where}: Only a SAOM can be fitted to groups; remove data.groups."
    if model.get("by_group") is True and not has_groups:
        yield f"{where}.by_group: This needs data.groups."


def _failure(where: str, check: Any, value: Any) -> Iterator[str]:
    try:
        check(value)
    except TiewaveError as error:
        yield f"{where}: {error}"

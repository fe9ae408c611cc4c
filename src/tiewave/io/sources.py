"""Opening a file by its type, and choosing among the sheets or objects in it."""

import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tiewave.data.frames import as_pandas
from tiewave.data.graphs import graph_matrix
from tiewave.data.labels import natural_order, wave_numbers
from tiewave.data.matrices import Matrix
from tiewave.errors import DataError, listing, unknown
from tiewave.io.files import check_size, in_order_of_time, matching, reading, text_of
from tiewave.io.grid import Grid, from_frame, from_rows, from_text
from tiewave.io.options import Options, several, typed_label
from tiewave.io.pajek import read_pajek
from tiewave.io.r_objects import read_r_objects
from tiewave.io.ucinet import read_ucinet

R_FILES = (".rdata", ".rda", ".rds")
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STATISTICS_FILES = {".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por", ".dta": "read_dta"}
SUFFIXES = (
    *R_FILES,
    *SPREADSHEETS,
    *STATISTICS_FILES,
    ".graphml",
    ".net",
    ".paj",
    ".dl",
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
)


def opened(sources: Any, options: Options) -> Iterator[tuple[str, dict[str, Any]]]:
    """For each file or frame, its name and its contents by name: grids, matrices, or R's objects."""
    items = sources if isinstance(sources, list | tuple) else [sources]
    if not items:
        raise DataError("No file was given.")
    for number, source in enumerate(map(as_pandas, items), 1):
        if isinstance(source, pd.DataFrame):
            origin = f"Data frame {number}" if len(items) > 1 else "The data frame"
            yield origin, {"": from_frame(source, origin)}
        elif isinstance(source, str | os.PathLike):
            for path in matching(source):
                yield path.name, _contents(path, options)
        else:
            raise DataError(
                f"A reader takes files or data frames, not a {type(source).__name__}. Arrays and graphs go "
                "straight into tw.Panel."
            )


def _contents(path: Path, options: Options) -> dict[str, Any]:
    suffix = path.suffix.casefold()
    value = options.value if isinstance(options.value, str) else None
    if suffix in R_FILES:
        return read_r_objects(path, value)
    if suffix in SPREADSHEETS:
        return _sheets(path)
    if suffix in STATISTICS_FILES:
        return {"": from_frame(_statistics_file(path), path.name)}
    if suffix in (".graphml", ".xml"):
        return {"": _graphml(path, value)}
    text = text_of(path, options.encoding)
    if suffix in (".net", ".paj") or re.match(r"\s*\*(vertices|network)\b", text, re.IGNORECASE):
        return read_pajek(text, path.name)
    if suffix == ".dl" or re.match(r"\s*dl[\s,]+n[rcm]?\b", text, re.IGNORECASE):
        return read_ucinet(text, path.name)
    return {"": from_text(text, path.name, options.separator)}


def _statistics_file(path: Path) -> pd.DataFrame:
    """A value that the file declares as missing becomes NA, which says more than an empty cell does."""
    import pyreadstat

    suffix = path.suffix.casefold()
    read = partial(getattr(pyreadstat, STATISTICS_FILES[suffix]), str(path), output_format="dict")
    with reading(path, "an SPSS or Stata file"):
        frame = pd.DataFrame(read()[0])
        raw = frame if suffix == ".por" else pd.DataFrame(read(user_missing=True)[0])
    return frame.astype(object).mask(frame.isna() & raw.notna(), "NA")


def _sheets(path: Path) -> dict[str, Grid]:
    from python_calamine import CalamineWorkbook

    with reading(path, "a spreadsheet"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(sum(member.file_size for member in archive.infolist()), path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        grids = {}
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            origin = f"{path.name}, sheet {name}" if len(book.sheet_names) > 1 else path.name
            grids[name] = from_rows(enumerate(rows, 1), origin)
    return {name: grid for name, grid in grids.items() if len(grid.cells)}


def _graphml(path: Path, value: str | None) -> Matrix:
    import networkx

    with reading(path, "GraphML"), path.open("rb") as file:
        graphs = list(networkx.GraphMLReader()(path=file))
    if len(graphs) != 1:
        raise DataError(f"{path.name} holds {len(graphs)} graphs in GraphML's namespace; it must hold one.")
    graph = graphs[0]
    for default, records in (
        ("node_default", [values for _, values in graph.nodes(data=True)]),
        ("edge_default", [values for *_, values in graph.edges(data=True)]),
    ):
        for values in records:
            values.update(graph.graph.get(default, {}) | values)
    carried = {name for *_, values in graph.edges(data=True) for name in values} - {"id"}
    if value is not None and value not in carried:
        raise DataError(f"{path.name}: {unknown('edge attribute', value, carried)}")
    value = value or next((name for name in carried if name.casefold() == "weight"), "weight")
    # igraph numbers its nodes n0, n1, ... and keeps their real ids in an attribute.
    names = dict(graph.nodes(data="name"))
    is_numbered = list(names) == [f"n{place}" for place in range(len(names))]
    if not is_numbered or None in names.values() or len(set(names.values())) < len(names):
        names = dict(zip(names, names, strict=True))
    else:
        for _, values in graph.nodes(data=True):
            del values["name"]
    matrix = graph_matrix(graph, path.name, value)
    rows, columns = (
        tuple(typed_label(str(names[node])) for node in axis or ()) for axis in (matrix.rows, matrix.columns)
    )
    return replace(matrix, rows=rows, columns=columns)


def chosen(contents: Mapping[str, Any], wanted: Any, origin: str, *, waves: bool = False) -> dict[str, Any]:
    """The sheets or objects that the user named, perhaps by a pattern such as samplk*."""
    result: dict[str, Any] = {}
    for name in map(str, several(wanted)):
        found = (
            [name]
            if name in contents
            else [own for own in contents if fnmatchcase(own.casefold().strip(), name.casefold().strip())]
        )
        if not found:
            raise DataError(f"{origin}: {unknown('sheet or object', name, contents)}")
        ordered = in_order_of_time(found, name) if waves else sorted(found, key=natural_order)
        result |= {own: contents[own] for own in ordered}
    return result


def _is_aside(name: str, item: Any) -> bool:
    """Whether a sheet only explains the others."""
    return isinstance(item, Grid) and bool(
        re.fullmatch(r"read ?me|notes?|codebook|about|legend|info", name.casefold())
    )


def in_wave_order(contents: Mapping[str, Any], wanted: Any, origin: str) -> list[Any]:
    """The chosen contents as consecutive waves. Without a choice: the only one, or a numbered series."""
    if wanted is not None:
        return list(chosen(contents, wanted, origin, waves=True).values())
    tables = {name: item for name, item in contents.items() if not _is_aside(name, item)}
    contents = tables or contents
    if len(contents) == 1:
        return list(contents.values())
    if not contents:
        raise DataError(f"{origin} holds nothing that can be used here.")
    if not (numbers := wave_numbers(contents)):
        option = "sheet" if isinstance(next(iter(contents.values())), Grid) else "objects"
        raise DataError(f"{origin} holds {listing(contents, 20)}. Name one, or one per wave, in {option}=.")
    return [
        item for _, item in sorted(zip(numbers, contents.values(), strict=True), key=lambda pair: pair[0])
    ]

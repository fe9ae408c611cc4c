"""The waves of a relation, from files or data frames of any layout."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from tiewave.data.labels import Labels, checked, keys, natural_order
from tiewave.data.matrices import Matrix, as_matrix, check_wave_count
from tiewave.errors import DataError, listing
from tiewave.io.grid import Grid, from_frame
from tiewave.io.headers import with_header
from tiewave.io.layouts import table_waves, without_diagonal_marks
from tiewave.io.options import Options, several
from tiewave.io.r_objects import has_usual_names, is_relation
from tiewave.io.sources import in_wave_order, opened


def read_waves(sources: Any, options: Options) -> list[Matrix] | dict[Hashable, Matrix]:
    """By label, if the data or the user give the waves labels."""
    stated: Labels | None = None if options.waves is None else checked(several(options.waves), "waves=")
    if isinstance(sources, Mapping):
        stated, sources = checked(sources, "The list of waves"), list(sources.values())
    parts = [
        (item, origin)
        for origin, contents in opened(sources, options)
        for item in in_wave_order(_relations(contents, options), options.sheet or options.objects, origin)
    ]
    # With a file per wave, waves= names the files; only with one file does it choose among a column's values.
    each = options if len(parts) == 1 else replace(options, waves=None)
    found = [wave for item, origin in parts for wave in _waves(item, origin, each)]
    check_wave_count(len(found), parts[0][1])
    labels, matrices = [label for label, _ in found], [matrix for _, matrix in found]
    for first, second in pairwise(matrices):
        named = [keys((*(wave.rows or ()), *(wave.columns or ()))) for wave in (first, second)]
        if min(map(len, named)) >= 10 and named[0].isdisjoint(named[1]):
            raise DataError(
                f"Two consecutive waves ({listing(dict.fromkeys([first.origin, second.origin]))}) have no "
                "actor in common. If they are different groups, make a panel of each; if the ids changed, "
                "use rename=."
            )
    if stated is not None and len(stated) != len(found):
        raise DataError(f"waves= has {len(stated)} labels, but the data have {len(found)} waves.")
    if stated is None and None in labels:
        return matrices
    if stated is None and len(keys(labels)) < len(labels):
        raise DataError(
            f"The files repeat a wave: they have {listing(labels)}. Give one file with all waves, or "
            "one per wave."
        )
    waves = dict(zip(stated or labels, matrices, strict=True))
    is_numbered = stated is None and all(isinstance(label, int) for label in labels)
    return {label: waves[label] for label in sorted(waves, key=natural_order)} if is_numbered else waves


def labelled(matrix: Matrix, rows: Labels | None, columns: Labels | None) -> Matrix:
    """A roster gives the order of a matrix that has no labels of its own."""
    for labels, own, size in zip(
        (rows, columns), (matrix.rows, matrix.columns), matrix.values.shape, strict=True
    ):
        if labels is not None and own is None and len(labels) != size:
            raise DataError(
                f"{matrix.origin} has {size} rows or columns, but the roster has {len(labels)} ids."
            )
    return replace(
        matrix,
        rows=rows if matrix.rows is None else matrix.rows,
        columns=columns if matrix.columns is None else matrix.columns,
    )


def _relations(contents: Mapping[str, Any], options: Options) -> Mapping[str, Any]:
    """Unless the user chooses, an R workspace's vectors and tables of attributes are no candidates."""
    square = {name: item for name, item in contents.items() if is_relation(item)}
    return square if square and options.objects is None and not options.two_mode else contents


def _waves(item: Any, origin: str, options: Options) -> Iterator[tuple[Hashable, Matrix]]:
    if isinstance(item, dict):
        for name, part in item.items():
            if part is None:
                raise DataError(f"{origin}: part {name} of the list is no matrix, table or statnet network.")
            yield from (
                (int(name) if name.isdecimal() else None, wave) for _, wave in _waves(part, origin, options)
            )
        return
    if isinstance(item, pd.DataFrame) and _is_table(item, options):
        item = from_frame(item, origin)
    if isinstance(item, Grid):
        table = with_header(
            without_diagonal_marks(item), options.header, options.named_columns, options.decimal
        )
        yield from table_waves(table, options).items()
        return
    options.require_unused(origin, "only", "wave", "group", "sender", "receiver", "nominations")
    matrix = as_matrix(item, origin)
    codes = [code for code in several(options.missing) if not isinstance(code, str)]
    matrix.values.data[np.isin(matrix.values.data, codes)] = np.nan
    rows, columns = (axis and checked(options.labels(axis), origin) for axis in (matrix.rows, matrix.columns))
    yield None, replace(matrix, rows=rows, columns=columns, first=1, origin=origin)


def _is_table(frame: pd.DataFrame, options: Options) -> bool:
    """Whether an R object is a list of ties or nominations rather than a matrix."""
    if options.layout or options.receiver or options.nominations:
        return options.layout != "matrix"
    if has_usual_names(frame):
        return True
    if frame.index.name is not None or options.two_mode:
        return False
    if frame.shape[0] == frame.shape[1]:
        return str(frame.columns[0]) == f"X{frame.index[0]}"  # data.frame() writes X7 for 7
    return not (isinstance(frame.columns, pd.RangeIndex) and frame.fillna(0).isin([0, 1]).all(axis=None))

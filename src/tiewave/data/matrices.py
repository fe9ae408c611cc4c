"""A matrix as the user gave it, whatever its type: its non-zero values and its labels."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.frames import (
    RECEIVER_COLUMNS,
    SENDER_COLUMNS,
    as_array,
    as_pandas,
    axis_labels,
    blanks,
    split_labels,
)
from tiewave.data.labels import Labels, Roster, check_count, checked, tidy
from tiewave.errors import DataError
from tiewave.limits import MAX_WAVES


@dataclass(frozen=True, eq=False)
class Matrix:
    values: sparse.coo_array  # float64, NaN for missing, one entry per cell
    rows: Labels | None = None
    columns: Labels | None = None
    directed: bool | None = None  # where the source says so
    two_mode: bool | None = None
    # What it means that an actor has no row. A "matrix": not observed. A "graph": the same, unless there is a
    # roster, since graphs built from ties lack their isolates. "edges": no ties. "ties": probably no ties.
    # "nominations": no answer.
    kind: Literal["matrix", "graph", "edges", "ties", "nominations"] = "matrix"
    row_attributes: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    column_attributes: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    silent: Labels = ()  # those marked as having given no answer
    first: int = 0  # the number of the first actor, if nothing has labels
    origin: str = ""  # the file

    @property
    def is_list(self) -> bool:
        """Whether it names only those who have ties, and so cannot say who the actors are."""
        return self.kind in ("edges", "ties", "nominations")

    def is_complete(self, roster: Roster) -> bool:
        """Whether those whom it does not name have no ties."""
        return self.is_list or (self.kind == "graph" and roster.stated)


def entries(rows: Any, columns: Any, values: Any, shape: tuple[int, int]) -> sparse.coo_array:
    """A sparse matrix in which repeated entries are added up, and zeros dropped."""
    places = (np.asarray(rows, np.int32), np.asarray(columns, np.int32))
    matrix = sparse.csr_array((np.asarray(values, float), places), shape=shape)
    matrix.eliminate_zeros()
    return matrix.tocoo()


def non_zero(array: NDArray[Any]) -> sparse.coo_array:
    rows, columns = np.nonzero(array)
    return entries(rows, columns, array[rows, columns], array.shape)


def as_matrix(source: Any, where: str) -> Matrix:
    source = as_pandas(source)
    if isinstance(source, Matrix):
        return source
    if is_graph(source):
        from tiewave.data.graphs import graph_matrix

        return graph_matrix(source, where)
    if sparse.issparse(source) and source.ndim == 2:
        check_count(max(source.shape), where)
        given = source.tocoo()
        return Matrix(entries(given.row, given.col, given.data, given.shape))
    rows = columns = None
    if isinstance(source, pd.DataFrame):
        names = set(map(tidy, source.columns)) - set(map(tidy, source.index[:100])) - {"i", "j", "id"}
        if source.shape[1] <= 8 and names & set(SENDER_COLUMNS) and names & set(RECEIVER_COLUMNS):
            raise DataError(f"{where} is a list of ties, not a matrix. Give it to tw.read_network first.")
        rows, source = split_labels(source, where, numeric=True)
        columns = axis_labels(source.columns, where)
        if source.shape[0] == source.shape[1] and (rows is None) != (columns is None):
            rows, columns = _both_axes(rows, columns, source.shape[0])
    array = as_array(source, where)
    if array.ndim != 2:
        found = f"an array of shape {array.shape}" if array.ndim else f"a {type(source).__name__}"
        advice = " To read a file, use tw.read_network." if not array.ndim else ""
        raise DataError(f"{where} must be a matrix, a data frame or a graph, not {found}.{advice}")
    check_count(max(array.shape), where)
    return Matrix(non_zero(_numbers(array, where)), rows, columns)


def _both_axes(rows: Labels | None, columns: Labels | None, size: int) -> tuple[Labels, Labels]:
    """A square frame's one labelled axis names the other too, unless it only reorders pandas' own count."""
    labels = rows or columns or ()
    count = tuple(range(size))
    other = count if {str(label) for label in labels} == set(map(str, count)) else labels
    return rows or other, columns or other


def _numbers(array: NDArray[Any], where: str) -> NDArray[Any]:
    if array.dtype != object:
        return array
    try:
        return np.where(blanks(array), np.nan, array).astype(float)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"{where} must hold numbers only ({error}). For a list of ties, use tw.read_network."
        ) from None


def is_graph(source: Any) -> bool:
    return callable(getattr(type(source), "is_directed", None))


def as_series(source: Any, where: str) -> tuple[list[Any], Labels | None]:
    """One matrix or several as a list, and the labels of the waves if they have any."""
    labels: tuple[Hashable, ...] | None = None
    if isinstance(source, Mapping):
        items, labels = list(source.values()), checked(source, f"{where}'s list of waves")
    elif isinstance(source, np.ndarray) and source.ndim == 3:
        items = _slices(source, where)
    elif isinstance(source, list | tuple) and not (source and _is_row(source[0])):
        items = list(source)
    else:
        items = [source]
    if not items:
        raise DataError(f"{where} has no waves.")
    check_wave_count(len(items), where)
    return items, labels


def check_wave_count(count: int, where: str) -> None:
    if count > MAX_WAVES:
        raise DataError(f"{where} has {count:,} waves; the limit is {MAX_WAVES:,}.")


def _is_row(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return item.ndim == 1
    return isinstance(item, list | tuple) and not any(isinstance(x, list | tuple | np.ndarray) for x in item)


def _slices(array: NDArray[Any], where: str) -> list[Any]:
    first, second, third = array.shape
    if second == third:
        return list(array)
    if first == second:
        return [array[:, :, wave] for wave in range(third)]
    raise DataError(f"{where} has shape {array.shape}; which axis is time? Give a list of matrices instead.")

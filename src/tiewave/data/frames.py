"""Data frames of any library as pandas objects, and the actor labels that they carry."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.labels import Labels, checked, is_blank, keys, tidy
from tiewave.errors import DataError

ID_COLUMNS = (
    *("id", "ids", "actor", "actor_id", "ego", "ego_id", "node", "node_id", "respondent", "respondent_id"),
    *("pupil", "pupil_id", "student", "student_id", "person", "person_id", "participant", "participant_id"),
    *("pid", "vertex", "name", "label"),
)
SENDER_COLUMNS = ("sender", "from", "ego", "nominator", "source", "tail", "i", "respondent", "actor", "id")
RECEIVER_COLUMNS = ("receiver", "to", "alter", "nominee", "target", "head", "j", "recipient", "friend")


def as_pandas(source: Any) -> Any:
    """A polars or Arrow frame or series as its pandas twin; anything else unchanged."""
    if type(source).__module__.partition(".")[0] not in ("polars", "pyarrow"):
        return source
    import narwhals

    wrapped: Any = narwhals.from_native(source, allow_series=True, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, narwhals.DataFrame):
        return pd.DataFrame({name: _series(wrapped[name]) for name in wrapped.columns})
    return _series(wrapped)


def _series(column: Any) -> pd.Series:
    """Whole numbers with gaps would become floats, in which long ids lose their last digits."""
    has_gaps = column.dtype.is_integer() and column.null_count()
    return pd.Series(column.to_list(), dtype=object) if has_gaps else pd.Series(column.to_numpy())


def axis_labels(axis: pd.Index, where: str) -> Labels | None:
    """The labels of an index; None if it is the count from 0 that pandas supplies."""
    counts = axis.name is None and axis.dtype.kind in "iu" and np.array_equal(axis, np.arange(len(axis)))
    return None if counts else checked(axis, where)


def split_labels(frame: pd.DataFrame, where: str, *, numeric: bool) -> tuple[Labels | None, pd.DataFrame]:
    """The row labels, from the index or from a column of ids, and the other columns.

    In a frame that should be `numeric`, a first column of text, or of the other columns' names, is the ids.
    """
    unnamed_count = frame.index.name is None and frame.index.dtype.kind in "iu"
    if unnamed_count and frame.shape[1] > 1:
        names = list(map(tidy, frame.columns))
        found = [names.index(name) for name in (*ID_COLUMNS, "unnamed_0", "") if name in names]
        # A column called student may only say who is one.
        found = [place for place in found if len(frame) < 3 or not frame.iloc[:, place].isin([0, 1]).all()]
        first = frame.iloc[:, 0]
        if numeric and (_has_words(first) or keys(first) == keys(frame.columns[1:])):
            found.insert(0, 0)
        # Names and labels identify actors only if there is no index to do it.
        if found and (names[found[0]] not in ("name", "label") or axis_labels(frame.index, where) is None):
            rest = [place for place in range(len(names)) if place != found[0]]
            return checked(frame.iloc[:, found[0]], where), frame.iloc[:, rest]
    return axis_labels(frame.index, where), frame


def _has_words(column: pd.Series) -> bool:
    return column.is_unique and all(isinstance(value, str) for value in column)


def as_array(source: Any, where: str) -> NDArray[Any]:
    """Numbers as they are, with NaN for what is masked; anything else with dtype object."""
    if isinstance(source, pd.DataFrame | pd.Series):
        source = source.to_numpy()
    if isinstance(source, np.ma.MaskedArray):
        numeric = source.dtype.kind in "biuf"
        return np.where(np.ma.getmaskarray(source), np.nan, source.data.astype(float if numeric else object))
    try:
        array = np.asarray(source)
    except ValueError:
        raise DataError(f"{where} has rows of different lengths.") from None
    return array if array.dtype.kind in "biuf" else np.asarray(source, dtype=object)


def blanks(array: NDArray[Any]) -> NDArray[np.bool_]:
    return np.fromiter(map(is_blank, array.flat), bool, array.size).reshape(array.shape)

"""Who is there when."""

from collections.abc import Mapping
from itertools import groupby
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.covariates import Attribute, as_attribute, attribute_data
from tiewave.data.frames import as_pandas
from tiewave.data.labels import Labels, Roster, checked
from tiewave.errors import DataError

Spans = tuple[tuple[float, float], ...]


def presence(source: Any, actors: Roster, waves: Labels) -> tuple[Spans, ...] | None:
    """From a Boolean table, a list of spans per actor, or a dict of spans for those who join or leave."""
    source = as_pandas(source)
    always = ((1.0, float(len(waves))),)
    if isinstance(source, pd.Series):
        source = source.to_dict()
    if isinstance(source, pd.DataFrame) and {"join", "leave"} <= set(source.columns):
        source = _stays(source)
    if _is_table(source, len(waves)):
        table = attribute_data(as_attribute(source, "present"), actors, waves, "present")
        if table.shape[1] != len(waves) or not np.isin(table, (0, 1)).all():
            raise DataError(f"As a table, present needs True or False for each of the {len(waves)} waves.")
        return from_table(table == 1)
    if not isinstance(source, Mapping | list | tuple | np.ndarray):
        raise DataError("present is a list of (join, leave) times per actor, or a Boolean table.")
    labels = checked(source, "present") if isinstance(source, Mapping) else None
    given = list(source.values() if isinstance(source, Mapping) else source)
    spans: list[Spans] = [always] * len(actors)
    for place, times in zip(actors.place(labels, len(given), "present", needed=False), given, strict=True):
        if place >= 0:
            spans[place] = _spans(times, len(waves), f"present for actor {actors.labels[place]}")
    return None if all(times == always for times in spans) else tuple(spans)


def _stays(frame: pd.DataFrame) -> dict[Any, list[Any]]:
    """From a row per stay. A row without times is for an actor who is never there."""
    stays: dict[Any, list[Any]] = {}
    ids = frame["id"] if "id" in frame.columns else frame.index
    for actor, span in zip(ids, frame[["join", "leave"]].to_numpy(), strict=True):
        stays.setdefault(actor, []).extend([] if pd.isna(span).all() else [tuple(span)])
    return stays


def _is_table(source: Any, waves: int) -> bool:
    if isinstance(source, pd.DataFrame | Attribute):
        return True
    if not isinstance(source, Mapping | list | tuple | np.ndarray):
        return False
    rows = list(source.values() if isinstance(source, Mapping) else source)
    if not rows or not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    cells = [cell for row in rows for cell in row]
    if cells and all(isinstance(cell, bool | np.bool_) for cell in cells):
        return True
    is_binary = all(isinstance(cell, Real) and cell in (0, 1) for cell in cells)
    return (
        is_binary
        and all(len(row) == waves for row in rows)
        and not (isinstance(source, Mapping) and all(cells))
    )


def _spans(times: Any, waves: int, where: str) -> Spans:
    try:
        array = np.array(times, float)
        pairs = sorted((join, leave) for join, leave in (np.atleast_2d(array).tolist() if array.size else ()))
    except (TypeError, ValueError):
        raise DataError(f"{where} must be a list of (join, leave) times, not {times!r}.") from None
    merged: list[tuple[float, float]] = []
    for join, leave in pairs:
        if not 1 <= join <= leave <= waves:
            raise DataError(
                f"{where} has ({join:g}, {leave:g}). Times run from 1 to {waves}, whatever the waves are "
                "called, and joining comes before leaving."
            )
        if merged and join <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(leave, merged[-1][1]))
        else:
            merged.append((join, leave))
    return tuple(merged)


def from_table(table: NDArray[np.bool_]) -> tuple[Spans, ...] | None:
    """Each change falls in the middle of its period."""
    if table.all():
        return None
    last = float(table.shape[1])

    def spans(row: list[bool]) -> Spans:
        runs = [
            [wave for wave, _ in run] for there, run in groupby(enumerate(row, 1), lambda x: x[1]) if there
        ]
        return tuple((max(run[0] - 0.5, 1.0), min(run[-1] + 0.5, last)) for run in runs)

    return tuple(map(spans, table.tolist()))


def as_table(present: tuple[Spans, ...] | None, actors: int, waves: int) -> NDArray[np.bool_]:
    table = np.full((actors, waves), present is None)
    for actor, spans in enumerate(present or ()):
        for join, leave in spans:
            table[actor, int(np.ceil(join)) - 1 : int(leave)] = True
    return table

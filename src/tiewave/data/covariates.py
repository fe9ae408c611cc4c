"""Attributes of actors and covariates of pairs, in the panel's order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.frames import as_array, as_pandas, axis_labels, blanks, split_labels
from tiewave.data.labels import Labels, Roster, checked, keys, numbered, series_numbers, union
from tiewave.data.matrices import Matrix
from tiewave.data.notices import notice
from tiewave.errors import DataError, listing


@dataclass(frozen=True, eq=False)
class Attribute:
    """An attribute as the user gave it: a row per actor, and a column per wave or period if it changes."""

    values: NDArray[Any]
    rows: Labels | None = None
    columns: Labels | None = None
    by_wave: bool = False  # the columns are waves' labels, and must match the panel's


class AttributeTable(dict[str, Any]):
    """Attributes from a table, by name. A panel takes smoke1, smoke2, ... as one changing attribute.

    `ids` are its actors. If it had a row per actor and wave, `listed` says who had one when.
    """

    ids: pd.Index | None = None
    listed: pd.DataFrame | None = None

    def __or__(self, other: Any) -> "AttributeTable":  # type: ignore[override]
        if twice := set(self) & set(other):
            raise DataError(f"Two tables have the attribute {listing(sorted(twice))}. Choose with columns=.")
        both = AttributeTable({**self, **other})
        both.ids = getattr(other, "ids", None) if self.ids is None else self.ids
        both.listed = getattr(other, "listed", None) if self.listed is None else self.listed
        return both

    __ior__ = __or__


def as_attributes(source: Any, noun: str) -> dict[str, Attribute]:
    """A dict of attributes, or a frame with a column for each."""
    source = as_pandas(source)
    if source is None:
        return {}
    if isinstance(source, pd.DataFrame):
        rows, frame = split_labels(source, f"The table of {noun}s", numeric=False)
        return {
            str(name): Attribute(typed(as_array(frame[name], noun), f"The {noun} {name!r}")[:, None], rows)
            for name, _ in zip(frame.columns, checked(frame.columns, f"The table of {noun}s"), strict=True)
        }
    if not isinstance(source, Mapping):
        raise DataError(f'Give the {noun}s by name, as in {{"age": ages}}, or as a data frame.')
    return {name: as_attribute(values, f"The {noun} {name!r}") for name, values in source.items()}


def as_attribute(source: Any, where: str) -> Attribute:
    source = as_pandas(source)
    rows = columns = None
    by_wave = False
    if isinstance(source, Attribute):
        return source
    if (
        isinstance(source, list | tuple)
        and source
        and all(isinstance(x, pd.Series | Mapping) for x in source)
    ):
        return joined([as_attribute(wave, where) for wave in source], where)
    if isinstance(source, Mapping):
        rows, source = checked(source, where), list(source.values())
    elif isinstance(source, pd.Series):
        rows = axis_labels(source.index, where)
    elif isinstance(source, pd.DataFrame):
        all_text = all(dtype.kind not in "biuf" for dtype in source.dtypes)
        rows, source = split_labels(source, where, numeric=not all_text)
        columns, by_wave = tuple(source.columns), source.columns.name == "wave"
    values = as_array(source, where)
    if values.ndim not in (1, 2) or not values.size:
        raise DataError(f"{where} needs a value per actor, or a row per actor with a value per wave.")
    return Attribute(typed(values, where).reshape(len(values), -1), rows, columns, by_wave)


def joined(waves: Sequence[Attribute], where: str) -> Attribute:
    """Waves side by side. Whoever is not in one has a missing value there."""
    labelled = [wave.rows for wave in waves if wave.rows is not None]
    roster = Roster(union(labelled) if labelled else tuple(range(len(waves[0].values))))
    values = np.full((len(roster), len(waves)), None, object)
    for place, wave in enumerate(waves):
        values[roster.place(wave.rows, len(wave.values), where, needed=False), place] = wave.values[:, 0]
    return Attribute(typed(values, where), roster.labels if labelled else None)


def gathered(attributes: Mapping[str, Attribute], waves: Labels) -> dict[str, Attribute]:
    """The columns of a wide table, with those that are numbered as the waves are put together."""
    series: dict[str, dict[int, str]] = {}
    for name, attribute in attributes.items():
        if (parts := numbered(name)) and parts[0] and parts[0] not in attributes and not attribute.columns:
            series.setdefault(parts[0], {})[parts[1]] = name
    result = dict(attributes)
    for stem, names in series.items():
        counted = keys(range(1, len(waves) + 1))
        are_years = keys(waves) == counted and len(names) == len(waves) and 1900 < min(names) < 2100
        if len(waves) > 1 and (keys(names) in (keys(waves), counted) or are_years):
            numbers = tuple(sorted(names))
            columns = [attributes[names[number]] for number in numbers]
            if len({column.values.dtype for column in columns if not pd.isna(column.values).all()}) > 1:
                continue
            for name in names.values():
                del result[name]
            result[stem] = replace(joined(columns, f"The attribute {stem!r}"), columns=numbers)
    return result


def typed(values: NDArray[Any], where: str) -> NDArray[Any]:
    """A copy: floats with NaN for missing, or text with None."""
    if values.dtype == object:
        absent = blanks(values)
        given = values[~absent]
        is_number = np.array([isinstance(value, Real | Decimal | np.bool_) for value in given], bool)
        if not is_number.any() and len(given):
            text = np.full(values.shape, None, object)
            text[~absent] = [str(value) for value in given]
            return text
        if not is_number.all():
            words = listing(dict.fromkeys(map(repr, given[~is_number])))
            raise DataError(
                f"{where} mixes numbers with text: {words}. Write NaN or None for a missing value."
            )
        values = np.where(absent, np.nan, values)
    numbers = values.astype(float)
    if np.isinf(numbers).any():
        raise DataError(f"{where} has an infinite value. Write NaN for a missing one.")
    return numbers


def attribute_data(
    attribute: Attribute, roster: Roster, waves: Labels, where: str, *, needed: bool = True
) -> NDArray[Any]:
    values = attribute.values
    count, width = values.shape
    if attribute.rows is None and count != len(roster) == width:
        raise DataError(f"{where} has shape {values.shape}, but needs a row per {roster.noun}: transpose it.")
    values = _in_wave_order(attribute, waves, where)
    width = values.shape[1]
    _check_length(width, waves, f"{where} has {width} columns")
    places = roster.place(attribute.rows, count, where, needed=needed)
    result = np.full((len(roster), width), None if values.dtype == object else np.nan, values.dtype)
    result[places[places >= 0]] = values[places >= 0]
    return result


def _in_wave_order(attribute: Attribute, waves: Labels, where: str) -> NDArray[Any]:
    """Columns go by label or number where they have one: t2, t3, t4 are not the first three of four waves."""
    values, columns = attribute.values, attribute.columns
    if columns is None or len(columns) == 1:
        return values
    numbers = series_numbers(columns)
    counted = tuple(range(1, len(waves) + 1))
    readings = [(columns, waves), (numbers, waves), (numbers, series_numbers(waves)), (numbers, counted)]
    for own, theirs in readings:
        if own and theirs and len(keys(own)) == len(own) and keys(own) <= keys(theirs):
            places = Roster(tuple(theirs)).find(own)
            if places.max() < len(own) and len(own) >= len(waves) - 1:
                return values[:, np.argsort(places)]
            unobserved = [wave for place, wave in enumerate(waves) if place not in places]
            notice(f"{where} has no values for wave {listing(unobserved)}, so it is missing there.")
            result = np.full(
                (len(values), len(waves)), None if values.dtype == object else np.nan, values.dtype
            )
            result[:, places] = values
            return result
    if attribute.by_wave:
        raise DataError(f"{where} has the waves {listing(columns)}, but the panel has {listing(waves)}.")
    return values[:, np.argsort(numbers)] if numbers else values


def _check_length(length: int, waves: Labels, complaint: str) -> None:
    if length not in (1, len(waves), len(waves) - 1):
        raise DataError(
            f"{complaint}, but the panel has {len(waves)} waves. Give one if it is constant, else one per "
            "wave or one per period."
        )


def carried(tables: Iterable[tuple[Labels | None, Mapping[str, Sequence[Any]]]]) -> dict[str, Attribute]:
    """The node attributes of a network's graphs, one graph per wave; constant where no actor's changes."""
    tables = list(tables)
    found = {}
    for name in dict.fromkeys(name for _, columns in tables for name in columns):
        size = max(len(columns.get(name, ())) for _, columns in tables)
        waves = [
            Attribute(np.array(columns.get(name, [None] * len(rows or range(size))), object)[:, None], rows)
            for rows, columns in tables
        ]
        try:
            attribute = joined(waves, name)
        except DataError:
            continue  # graphs carry all sorts of things that nobody means as an attribute
        if not pd.isna(attribute.values).all():
            found[name] = constant_if_unchanging(attribute)
    return found


def constant_if_unchanging(attribute: Attribute) -> Attribute:
    """One column, if no actor has two different values."""
    values, known = attribute.values, ~pd.isna(attribute.values)
    first = values[np.arange(len(values)), known.argmax(axis=1)][:, None]
    return attribute if ((values != first) & known).any() else Attribute(first, attribute.rows)


def dyad_data(
    matrices: Sequence[Matrix],
    actors: Roster,
    alters: Roster,
    waves: Labels,
    present: NDArray[np.bool_],
    where: str,
) -> tuple[sparse.csr_array, ...]:
    """`present` is a table of actors by waves: a changing covariate need not cover those who are away."""
    _check_length(len(matrices), waves, f"{where} has {len(matrices)} matrices")
    result = []
    for wave, matrix in enumerate(matrices):
        if np.isinf(matrix.values.data).any():
            raise DataError(f"{where} has an infinite value. Write NaN for a missing one.")
        needed = present[:, wave] if len(matrices) > 1 else True
        height, width = matrix.values.shape
        to_alters = _is_about_alters(matrix, actors, alters)
        targets = alters if to_alters else actors
        complete = matrix.kind != "matrix"
        rows = actors.place(matrix.rows, height, where, needed=not complete and needed)[matrix.values.row]
        columns = targets.place(matrix.columns, width, where, needed=not complete and (to_alters or needed))
        columns = columns[matrix.values.col]
        kept = (rows >= 0) & (columns >= 0) & (to_alters | (rows != columns))
        cells = (rows[kept].astype(np.int32), columns[kept].astype(np.int32))
        result.append(sparse.csr_array((matrix.values.data[kept], cells), shape=(len(actors), len(targets))))
    if len({matrix.shape for matrix in result}) > 1:
        raise DataError(f"{where} has matrices of different shapes.")
    return tuple(result)


def _is_about_alters(matrix: Matrix, actors: Roster, alters: Roster) -> bool:
    if not len(alters) or matrix.two_mode is not None:
        return bool(len(alters) and matrix.two_mode)
    if matrix.columns is None:
        return matrix.values.shape[1] == len(alters)
    known = [int((roster.find(matrix.columns) >= 0).sum()) for roster in (actors, alters)]
    return known[1] >= known[0]

"""Attributes of actors, from wide or long tables and from R's vectors and matrices."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.covariates import Attribute, AttributeTable, constant_if_unchanging, typed
from tiewave.data.frames import ID_COLUMNS
from tiewave.data.labels import Labels, Roster, checked, folded, keys, numbered, series_numbers, tidy, union
from tiewave.data.matrices import Matrix, check_wave_count
from tiewave.data.notices import notice
from tiewave.errors import DataError, listing, unknown
from tiewave.io.columns import actor_numbers, by_wave, filtered, id_column, require_once, wave_column
from tiewave.io.grid import Grid, from_frame, from_rows
from tiewave.io.headers import with_header
from tiewave.io.options import Options, several
from tiewave.io.r_objects import is_relation
from tiewave.io.sources import chosen, in_wave_order, opened
from tiewave.io.table import Table, coded

Part = tuple[Hashable, pd.DataFrame]  # a wave's label, if it has one, and its table


def read_attribute_table(sources: Any, options: Options, columns: Any = None) -> AttributeTable:
    """By name: a Series for a constant attribute, a frame of actors by waves for a changing one."""
    stated = None if options.waves is None else checked(several(options.waves), "waves=")
    if isinstance(sources, Mapping):
        stated, sources = checked(sources, "The list of waves"), list(sources.values())
    files = list(opened(sources, options))
    grids, result = [], AttributeTable()
    for origin, contents in files:
        if all(isinstance(item, Grid) for item in contents.values()):
            grids += in_wave_order(contents, options.sheet or options.objects, origin)
        else:
            result |= _from_objects(contents, origin, options, columns)
    each = options if len(grids) == 1 else replace(options, waves=None)
    parts = [part for grid in grids for part in _parts(grid, each, columns)]
    if parts:
        result |= _over_waves(parts, stated)
    return result if columns is None else _selected(result, columns, files[0][0])


def read_roster(source: Any) -> Labels:
    """The ids in a table's column of ids, or in a file with one to a line."""
    return union(actor_numbers(table, [own], Options(), own=own)[0] for table, own in _id_tables(source))


def read_stays(source: Any) -> pd.DataFrame:
    """A table with the columns id, join and leave, for `present`."""
    stays = []
    for table, own in _id_tables(source):
        labels, actors = actor_numbers(table, [own], Options(), own=own)
        times = {name: table.numbers(table.column(name)) for name in ("join", "leave")}
        stays.append(pd.DataFrame({"id": [labels[actor] for actor in actors[:, 0]], **times}))
    return pd.concat(stays)


def _id_tables(source: Any) -> Iterator[tuple[Table, int]]:
    for origin, contents in opened(source, Options()):
        for grid in in_wave_order(contents, None, origin):
            if not isinstance(grid, Grid):
                raise DataError(f"{origin} is not a table with a column of ids.")
            table = _list_of_names(grid) or with_header(grid, None, (), None)
            own = 0 if table.width == 1 or table.names is None else id_column(table, Options())
            if own is None:
                raise DataError(f"{origin} needs a column called id.")
            yield table, own


def _list_of_names(grid: Grid) -> Table | None:
    """A name to a line: any spaces part first names from last names, and a header has a usual name."""
    if grid.separator != " " or not len(grid.cells) or any(map(str.isdigit, "".join(grid.words))):
        return None
    names = [" ".join(grid.row(place)) for place in range(len(grid.cells))]
    has_header = tidy(names[0]) in ID_COLUMNS
    if not has_header and tidy(grid.row(0)[0]) in ID_COLUMNS:
        return None
    whole = from_rows(zip(grid.lines, ([name] for name in names), strict=True), grid.origin, " ")
    return with_header(whole, has_header, (), None)


def _missing_codes(options: Options, name: str) -> list[Any]:
    """The codes for one column: all of them, or those given for its name or its stem."""
    if not isinstance(options.missing, Mapping):
        return several(options.missing)
    names = (tidy(name), (numbered(tidy(name)) or [None])[0])
    return [code for own, codes in options.missing.items() if tidy(own) in names for code in several(codes)]


def _wanted_columns(table: Table, columns: Any) -> list[str]:
    """The table's names that the user chose, by name or by stem. The rest may hold anything."""
    if columns is None:
        return table.tidy_names
    given = columns.values() if isinstance(columns, Mapping) else [columns]
    wanted = []
    for name in (tidy(name) for names in given for name in several(names)):
        found = [own for own in table.tidy_names if name in (own, (numbered(own) or [None])[0])]
        # In a table per wave a column may be absent from some; a near miss is a slip in any case.
        if not found and get_close_matches(name, table.tidy_names, cutoff=0.85):
            raise DataError(f"{table.origin}: {unknown('column', name, table.tidy_names)}")
        wanted += found
    return wanted or [table.tidy_names[table.column(name)]]


def _parts(grid: Grid, options: Options, columns: Any) -> Iterator[Part]:
    table = filtered(with_header(grid, options.header, options.named_columns, options.decimal), options)
    table.require_whole_rows()
    own = id_column(table, options)
    if table.names is None:
        yield None, _bare(table, own, options, columns)
        return
    if own is None:
        raise DataError(
            f"{table.origin}: which of {listing(map(table.title, range(table.width)))} identifies the "
            "actors? Name it in id=."
        )
    if isinstance(options.missing, Mapping):
        stems = {*table.tidy_names, *(parts[0] for name in table.tidy_names if (parts := numbered(name)))}
        if strangers := [name for name in options.missing if tidy(name) not in stems]:
            raise DataError(f"{table.origin}, missing=: {unknown('column', strangers[0], stems)}")
    labels, actors = actor_numbers(table, [own], options, own=own)
    actors = actors[:, 0]
    # A column called year or time is an attribute like any other, unless the ids repeat.
    wave = wave_column(table, options) if len(labels) < len(table) else wave_column(table, options, ("wave",))
    values, wanted = {}, set(_wanted_columns(table, columns))
    for column, name in enumerate(table.tidy_names):
        if column in (own, wave) or (column == 0 and not name) or name not in wanted:
            continue
        if not name:
            raise DataError(f"{table.origin} has no name for column {column + 1}. Give it one, or remove it.")
        values[name] = _values(table, table.column(name), _missing_codes(options, name))
    for label, rows in by_wave(table, wave, options).items():
        require_once(table, rows, actors[rows], labels)
        index = pd.Index([labels[actor] for actor in actors[rows]], name="id", tupleize_cols=False)
        yield label, pd.DataFrame({name: column[rows] for name, column in values.items()}, index)


def _bare(table: Table, own: int | None, options: Options, columns: Any) -> pd.DataFrame:
    """Siena's files: no header, a row per actor in the order of the networks, and a column per wave."""
    stem = tidy(table.origin.rpartition(".")[0].rpartition("-")[2]) or "attribute"
    used = [column for column in range(table.width) if column != own]
    names = several(columns) if columns is not None and not isinstance(columns, Mapping) else [stem]
    if not used:
        raise DataError(f"{table.origin} has ids, but no attributes.")
    if len(names) not in (1, len(used)):
        raise DataError(f"{table.origin} has {len(used)} columns, but columns= has {len(names)} names.")
    if own is None and len(used) > 1 and len(table.distinct(0)[0]) == len(table) > 4:
        raise DataError(
            f"{table.origin} has no header, and its first column looks like ids. Add a header, or say id=1."
        )
    if len(names) < len(used):
        names = [f"{names[0]}_{wave}" for wave in range(1, len(used) + 1)]
    values = {
        tidy(name): _values(table, column, _missing_codes(options, name))
        for name, column in zip(names, used, strict=True)
    }
    if own is None:
        return pd.DataFrame(values)
    labels, actors = actor_numbers(table, [own], options, own=own)
    require_once(table, np.arange(len(table)), actors[:, 0], labels)
    return pd.DataFrame(values, pd.Index(labels, name="id"))


def _values(table: Table, column: int, missing: list[Any]) -> NDArray[Any]:
    """Numbers if most of the column is numbers, else text."""
    words, places = table.distinct(column)
    words = np.where(coded(words, missing), "", words)
    counts = np.bincount(places)
    numbers = table.parsed(column, words.tolist())
    is_text = np.array([value is None for value in numbers])
    is_number = np.array([value is not None and not np.isnan(value) for value in numbers])
    if counts[is_number].sum() >= counts[is_text].sum():
        return table.numbers(column, missing)
    spellings: dict[str, Counter[str]] = {}
    forms = [folded(word) for word in words]
    for word, same, count in zip(words, forms, counts, strict=True):
        spellings.setdefault(same, Counter())[word] += count
    usual = {same: found.most_common(1)[0][0] for same, found in spellings.items()}
    texts = np.array(
        [usual[same] if given else None for same, given in zip(forms, is_text | is_number, strict=True)],
        object,
    )
    if changed := [
        f"{word!r} as {text!r}" for word, text in zip(words, texts, strict=True) if text and text != word
    ]:
        notice(f"{table.origin}, column {table.title(column)}: read {listing(changed)}.")
    return texts[places]


def _over_waves(parts: list[Part], stated: Labels | None) -> AttributeTable:
    frames = [frame for _, frame in parts]
    if len(frames) == 1:
        result = AttributeTable({name: frames[0][name] for name in frames[0]})
        result.ids = frames[0].index
        return result
    check_wave_count(len(frames), "The table of attributes")
    own = [label for label, _ in parts]
    if stated is not None and len(stated) != len(frames):
        raise DataError(f"waves= has {len(stated)} labels, but the attributes have {len(frames)} waves.")
    if stated is None and None not in own and len(keys(own)) < len(own):
        raise DataError(f"The tables of attributes repeat a wave: they have {listing(own)}.")
    is_labelled = stated is not None or None not in own
    waves = pd.Index(stated or own, name="wave") if is_labelled else pd.RangeIndex(1, len(frames) + 1)
    if len({frame.index.name for frame in frames}) > 1:
        raise DataError("Some tables of attributes have ids and some have none. Give all of them ids.")
    roster = Roster(union(tuple(frame.index) for frame in frames))
    index = pd.Index(roster.labels, name=frames[0].index.name, tupleize_cols=False)
    places = [roster.find(frame.index) for frame in frames]
    result = AttributeTable()
    result.ids = index
    result.listed = pd.DataFrame(np.transpose([roster.flags(found) for found in places]), index, waves)
    names = list(dict.fromkeys(name for frame in frames for name in frame))
    if names and not any(sum(name in frame for frame in frames) > 1 for name in names):
        raise DataError(
            "A list of tables is read as one per wave, but these have no column in common. Read each on "
            "its own, and join the results with |."
        )
    for name in names:
        values = np.full((len(roster), len(frames)), None, object)
        for wave, (frame, found) in enumerate(zip(frames, places, strict=True)):
            if name in frame:
                values[found, wave] = frame[name].to_numpy()
        attribute = constant_if_unchanging(Attribute(typed(values, f"The attribute {name!r}")))
        is_constant = attribute.values.shape[1] == 1
        result[name] = (
            pd.Series(attribute.values[:, 0], index)
            if is_constant
            else pd.DataFrame(attribute.values, index, waves)
        )
    return result


def _from_objects(contents: Mapping[str, Any], origin: str, options: Options, columns: Any) -> AttributeTable:
    """R's vectors, narrow matrices and data frames, and the node attributes of a graph."""
    result = AttributeTable()
    wanted = contents if options.objects is None else chosen(contents, options.objects, origin)
    for name, item in wanted.items():
        if isinstance(item, Matrix):
            found = {
                own: pd.Series(values, pd.Index(item.rows, name="id"))
                for own, values in item.row_attributes.items()
            }
        elif isinstance(item, dict) and all(_has_ids(part, options) for part in item.values()):
            grids = [from_frame(part, origin) for part in item.values()]
            result |= _over_waves([part for grid in grids for part in _parts(grid, options, columns)], None)
            continue
        elif isinstance(item, dict) or (is_relation(item) and options.objects is None):
            continue
        elif item.ndim == 1 or item.shape[1] == 1:
            found = {name: item if item.ndim == 1 else item.iloc[:, 0]}
        elif item.columns.dtype.kind in "iu" or series_numbers(item.columns):
            found = {name: item}
        elif _has_ids(item, options):
            result |= _over_waves(list(_parts(from_frame(item, origin), options, columns)), None)
            continue
        else:
            # music1 and music2, each with a column rock, give music_rock_1 and music_rock_2.
            stem, wave = (len(contents) > 1 and numbered(name)) or (name, None)
            found = {f"{stem}_{own}_{wave}" if wave else own: item[own] for own in item}
            found = {f"{name}_{own}" if tidy(own) in result else own: values for own, values in found.items()}
        options.require_unused(f"{origin}, object {name}", "only", "wave", "group")
        for own, values in found.items():
            if not isinstance(values.index, pd.RangeIndex):
                values = values.set_axis(pd.Index(options.labels(values.index), name="id"))
                result.ids = values.index
            result[tidy(own)] = values.mask(values.isin(_missing_codes(options, own)))
    if not result:
        raise DataError(f"{origin} holds no attributes of actors, only {listing(contents)}.")
    return result


def _has_ids(item: Any, options: Options) -> bool:
    return (
        isinstance(item, pd.DataFrame)
        and item.index.name is None
        and bool(options.id or not set(map(tidy, item.columns)).isdisjoint(ID_COLUMNS))
    )


def _selected(table: AttributeTable, columns: Any, origin: str) -> AttributeTable:
    """The user's choice of attributes, under the user's names."""
    result = AttributeTable()
    result.ids, result.listed = table.ids, table.listed
    for name, given in (
        columns if isinstance(columns, Mapping) else {own: own for own in several(columns)}
    ).items():
        sources = [tidy(own) for own in several(given)]
        if len(sources) == 1 and sources[0] not in table:
            series = {parts[1]: own for own in table if (parts := numbered(own)) and parts[0] == sources[0]}
            sources = [series[number] for number in sorted(series)] or sources
        if absent := [own for own in sources if own not in table]:
            raise DataError(f"{origin}: {unknown('column', absent[0], table)}")
        result[name] = (
            table[sources[0]]
            if len(sources) == 1
            else pd.concat(
                [table[own] for own in sources],
                axis=1,
                keys=range(1, len(sources) + 1) if len(several(given)) > 1 else sources,
            )
        )
    return result

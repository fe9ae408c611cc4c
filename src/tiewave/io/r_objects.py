"""The objects in R's .RData and .rds files, as matrices, frames and lists of them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tiewave.data.frames import ID_COLUMNS, SENDER_COLUMNS, as_array
from tiewave.data.graphs import edge_matrix
from tiewave.data.labels import check_count, checked, keys, tidy, wave_numbers
from tiewave.data.matrices import Matrix
from tiewave.errors import DataError, unknown
from tiewave.io.files import reading
from tiewave.io.options import typed_label


def read_r_objects(path: Path, value: str | None = None) -> dict[str, Any]:
    """By name: a `Matrix` for a statnet network, a frame for a matrix or data frame, a Series for a vector,
    and a dict of those for a list or an array of waves. `value` names the networks' edge attribute."""
    from tiewave.io.r_parsing import parsed

    with reading(path, "an R file"):
        objects = parsed(path).items()
        found = {
            name: item
            for own, given in objects
            for name, item in _parts(str(own), _convert(given, f"{path.name}, object {own}", value))
        }
    if not found:
        raise DataError(
            f"{path.name} holds no plain or sparse matrix, data frame, vector or statnet network. Convert it "
            'with as.matrix(), or save an igraph graph with write_graph(g, "g.graphml", "graphml").'
        )
    return found


def _parts(name: str, item: Any) -> Iterator[tuple[str, Any]]:
    """A numbered list is waves. Any other may be relations or groups, so its parts stand alone: list$part."""
    if not isinstance(item, dict):
        if item is not None:
            yield name, item
    elif (numbers := wave_numbers(item)) and not any(isinstance(part, dict) for part in item.values()):
        yield name, {own: item[own] for _, own in sorted(zip(numbers, item, strict=True))}
    else:
        for own, part in item.items():
            yield from _parts(f"{name}${own}", part)


def _convert(item: Any, where: str, value: str | None) -> Any:
    """None for what is of no use here."""
    from tiewave.io.r_parsing import axis_names

    if isinstance(item, Mapping) and {"mel", "gal", "val"} <= set(item):
        return _statnet(item, where, value)
    if isinstance(item, Mapping | list):
        named = item.items() if isinstance(item, Mapping) else enumerate(item, 1)
        parts = {str(name): _convert(part, where, value) for name, part in named}
        return parts if any(part is not None for part in parts.values()) else None
    if isinstance(item, pd.DataFrame):
        is_counted = list(item.index) == list(range(1, len(item) + 1))
        return _unnamed((item.reset_index(drop=True) if is_counted else item).rename(columns=str))
    if isinstance(item, pd.Categorical):
        return pd.Series(item)
    if hasattr(item, "Dim") and (hasattr(item, "i") or hasattr(item, "j")):
        return _sparse(item, where)
    if not isinstance(item, np.ndarray) and not hasattr(item, "coords"):
        return None
    axes = [
        None if names is None else pd.Index([typed_label(str(label)) for label in names], name="id")
        for names in axis_names(item)
    ]
    values = as_array(getattr(item, "values", item), where)
    if values.ndim == 1:
        return pd.Series(values, axes[0])
    if values.ndim == 2:
        return _unnamed(pd.DataFrame(values, axes[0], axes[1]))
    if values.ndim == 3:
        if values.shape[0] != values.shape[1] == values.shape[2]:  # sna puts time first, RSiena last
            values, axes = np.moveaxis(values, 0, 2), [*axes[1:], axes[0]]
        names = range(1, values.shape[2] + 1) if axes[2] is None else checked(axes[2], where)
        return {str(name): pd.DataFrame(values[:, :, k], axes[0], axes[1]) for k, name in enumerate(names)}
    return None


def is_relation(item: Any) -> bool:
    """Whether an object is about pairs of actors, not about single ones."""
    if isinstance(item, dict):
        return all(map(is_relation, item.values()))
    if not isinstance(item, pd.DataFrame):
        return not isinstance(item, pd.Series)
    is_bare = isinstance(item.index, pd.RangeIndex) or isinstance(item.columns, pd.RangeIndex)
    heads = keys(item.columns) | {str(name).removeprefix("X") for name in item.columns}
    return (
        item.shape[0] == item.shape[1]
        and not has_usual_names(item)
        and (is_bare or not keys(item.index).isdisjoint(heads))
    )


def has_usual_names(frame: pd.DataFrame) -> bool:
    """Whether it starts with a column of ids or senders, as a table does."""
    return frame.index.name is None and tidy(frame.columns[0]) in (*ID_COLUMNS, *SENDER_COLUMNS)


def _unnamed(frame: pd.DataFrame) -> pd.DataFrame:
    """V1, V2, ... are what R calls columns without names."""
    counted = [f"V{place + 1}" for place in range(frame.shape[1])]
    return (
        frame.set_axis(range(len(counted)), axis=1)
        if list(frame.columns) == counted != list(frame.index)
        else frame
    )


def _sparse(item: Any, where: str) -> Matrix:
    """The Matrix package's sparse matrices, stored by column, by row or as triplets."""
    shape = tuple(int(size) for size in item.Dim)
    check_count(max(shape), where)
    rows, columns = (
        getattr(item, slot) if hasattr(item, slot) else np.repeat(np.arange(size), np.diff(item.p))
        for slot, size in zip("ij", shape, strict=True)
    )
    values = as_array(item.x, where).astype(float) if hasattr(item, "x") else np.ones(len(rows))
    cells = sparse.csr_array((values, (rows, columns)), shape=shape)
    names = list(item.Dimnames.values() if isinstance(item.Dimnames, Mapping) else item.Dimnames)
    if hasattr(item, "uplo") and not hasattr(item, "diag"):  # symmetric: only one half is stored
        cells = cells + sparse.triu(cells, 1).T + sparse.tril(cells, -1).T
        names = [names[0] if names[1] is None else names[1]] * 2
    labels = [None if axis is None else checked(map(typed_label, map(str, axis)), where) for axis in names]
    return Matrix(cells.tocoo(), labels[0], labels[1], first=1)


def _scalar(item: Any) -> Any:
    item = item.values if hasattr(item, "coords") else item
    if isinstance(item, np.ndarray | pd.Categorical) and len(item) == 1:
        return None if item[0] is np.ma.masked else item[0]
    return item


def _statnet(network: Mapping[str, Any], where: str, value: str | None) -> Matrix:
    settings = {name: _scalar(item) for name, item in network["gal"].items()}
    if settings.get("hyper") or "net.obs.period" in settings:
        raise DataError(f"{where} is a hypergraph or a dynamic network. Save a plain network per wave.")
    size = int(settings["n"])
    edges = [edge for edge in network["mel"] if edge is not None]  # deleted edges leave a gap
    ends = np.array([(edge["outl"][0], edge["inl"][0]) for edge in edges], np.intp).reshape(-1, 2) - 1
    carried = {name for edge in edges for name in edge["atl"]} - {"na"}
    if value is not None and edges and value not in carried:
        raise DataError(f"{where}: {unknown('edge attribute', value, carried)}")
    given = [
        None if _scalar(e["atl"].get("na")) else _scalar(e["atl"].get(value or "weight", 1)) for e in edges
    ]
    names = dict.fromkeys(str(name) for vertex in network["val"] for name in vertex if name != "na")
    attributes = {name: [_scalar(vertex.get(name)) for vertex in network["val"]] for name in names}
    named = attributes.pop("vertex.names", range(1, size + 1))
    first_mode = settings.get("bipartite")
    second_mode = list(np.arange(size) >= first_mode) if first_mode else None
    labels = checked((typed_label(label) if isinstance(label, str) else label for label in named), where)
    directed = bool(settings["directed"])
    return edge_matrix(labels, size, ends, np.array(given, float), directed, attributes, second_mode, where)

"""The objects in R's .RData and .rds files. rdata parses them; no R code is run."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tiewave.data.frames import as_array
from tiewave.data.graphs import edge_matrix
from tiewave.data.labels import check_count, checked, keys
from tiewave.data.matrices import Matrix
from tiewave.errors import DataError, unknown
from tiewave.io.files import check_size, reading
from tiewave.io.options import typed_label
from tiewave.limits import MAX_FILE_BYTES

_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}


def read_r_objects(path: Path, value: str | None = None) -> dict[str, Any]:
    """By name: a `Matrix` for a statnet network, a frame for a matrix or data frame, a Series for a vector,
    and a dict of those for a list or an array of matrices. `value` names the networks' edge attribute."""
    import rdata

    with reading(path, "an R file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rdata remarks on each class that it leaves as a plain list
        with path.open("rb") as file, _PACKED.get(file.read(2), open)(path, "rb") as unpacked:
            content = unpacked.read(MAX_FILE_BYTES + 1)
        check_size(len(content), path)
        is_workspace = content.startswith(b"RD")
        parsed = rdata.parser.parse_data(content, extension=".rda" if is_workspace else ".rds")
        objects = rdata.conversion.convert(parsed, default_encoding="utf-8")
        return dict(_converted(objects if is_workspace else {path.stem: objects}, path.name, value))


def _converted(objects: Mapping[Any, Any], origin: str, value: str | None) -> Iterator[tuple[str, Any]]:
    for name, item in objects.items():
        if (found := _convert(item, f"{origin}, object {name}", value)) is not None:
            yield str(name), found


def _convert(item: Any, where: str, value: str | None) -> Any:
    if isinstance(item, Mapping) and {"mel", "gal", "val"} <= set(item):
        return _statnet(item, where, value)
    if isinstance(item, Mapping | list):
        named = item if isinstance(item, Mapping) else dict(enumerate(item, 1))
        return dict(_converted(named, where, value)) or None
    if isinstance(item, pd.DataFrame):
        is_counted = list(item.index) == list(range(1, len(item) + 1))
        return _unnamed((item.reset_index(drop=True) if is_counted else item).rename(columns=str))
    if isinstance(item, pd.Categorical):
        return pd.Series(item)
    if hasattr(item, "Dim") and hasattr(item, "i") and not hasattr(item, "uplo"):
        return _sparse(item, where)
    if not isinstance(item, np.ndarray) and not hasattr(item, "coords"):
        return None
    axes = [
        pd.Index([typed_label(str(label)) for label in item.coords[axis].to_numpy()], name="id")
        if axis in item.coords
        else None
        for axis in getattr(item, "dims", ())
    ] or [None] * item.ndim
    values = as_array(getattr(item, "values", item), where)
    if values.ndim == 1:
        return pd.Series(values, axes[0])
    if values.ndim == 2:
        return _unnamed(pd.DataFrame(values, axes[0], axes[1]))
    if values.ndim == 3:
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
    return item.shape[0] == item.shape[1] and (is_bare or not keys(item.index).isdisjoint(keys(item.columns)))


def _unnamed(frame: pd.DataFrame) -> pd.DataFrame:
    """V1, V2, ... are what R calls columns without names."""
    counted = [f"V{place + 1}" for place in range(frame.shape[1])]
    return (
        frame.set_axis(range(len(counted)), axis=1)
        if list(frame.columns) == counted != list(frame.index)
        else frame
    )


def _sparse(item: Any, where: str) -> Matrix:
    """The Matrix package's general matrices, stored by column or as triplets."""
    shape = tuple(int(size) for size in item.Dim)
    check_count(max(shape), where)
    values = as_array(item.x, where).astype(float) if hasattr(item, "x") else np.ones(len(item.i))
    columns = item.j if hasattr(item, "j") else np.repeat(np.arange(shape[1]), np.diff(item.p))
    labels = [
        None if axis is None else checked(map(typed_label, map(str, axis)), where) for axis in item.Dimnames
    ]
    return Matrix(
        sparse.csr_array((values, (item.i, columns)), shape=shape).tocoo(), labels[0], labels[1], first=1
    )


def _scalar(item: Any) -> Any:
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

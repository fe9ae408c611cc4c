"""R's files as Python values. rdata parses them, with what it loses put back; no R code is run."""

import bz2
import gzip
import lzma
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata import conversion, parser

from tiewave.io.files import check_size
from tiewave.limits import MAX_FILE_BYTES

_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}


class _Text(np.ndarray):
    """A character vector or matrix, or a factor, with the labels of its axes."""

    labels: Any = None


class _Converter(conversion.SimpleConverter):
    def _convert_next(self, data: Any) -> Any:
        value = super()._convert_next(data)
        data = data.object if isinstance(data, parser.RData) else data
        if data.attributes is None:
            return value
        kind = data.info.type
        if kind == parser.RObjectType.VEC and isinstance(value, dict) and len(value) < len(data.value):
            return [self._convert_next(item) for item in data.value]  # repeated or empty names
        if kind != parser.RObjectType.STR and not isinstance(value, pd.Categorical):
            return value
        attributes = conversion.convert_attrs(data, self._convert_next)
        if not attributes.keys() & {"dim", "names"}:
            return value
        words = np.array(value, object)
        words[pd.isna(words)] = None
        text = words.reshape(attributes.get("dim", -1), order="F").view(_Text)
        text.labels = [attributes["names"]] if "names" in attributes else attributes.get("dimnames")
        return text


def _sequence(state: Any) -> tuple[Any, Any]:
    """rdata's own expansion of a falling sequence such as 6:1 stops two short."""
    info, _ = parser.DEFAULT_ALTREP_MAP[b"compact_intseq"](state)
    size, start, step = map(int, state.value)
    return info, (start + step * np.arange(size)).astype(np.int32)


def parsed(path: Path) -> dict[Any, Any]:
    """The objects of a workspace by name, or the one object of an .rds file under the file's name."""
    with path.open("rb") as file, _PACKED.get(file.read(2), open)(path, "rb") as unpacked:
        content = unpacked.read(MAX_FILE_BYTES + 1)
    check_size(len(content), path)
    is_workspace = content.startswith(b"RD")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rdata remarks on each class that it leaves as a plain list
        tree = parser.parse_data(
            content,
            extension=".rda" if is_workspace else ".rds",
            altrep_constructor_dict={**parser.DEFAULT_ALTREP_MAP, b"compact_intseq": _sequence},
        )
        classes = {**conversion.DEFAULT_CLASS_MAP, "igraph": lambda *_: "igraph"}
        objects = _Converter(classes, default_encoding="utf-8").convert(tree)
    return dict(objects) if is_workspace else {path.stem: objects}


def axis_names(array: Any) -> list[Any]:
    """For each axis of a vector, matrix or array, its labels or None."""
    if hasattr(array, "coords"):
        return [array.coords[axis].to_numpy() if axis in array.coords else None for axis in array.dims]
    labels = getattr(array, "labels", None) or [None] * array.ndim
    return list(labels.values() if isinstance(labels, dict) else labels)

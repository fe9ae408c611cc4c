"""Records as JSON values and a list of numeric arrays, and back. Only the types named here can be built."""

import datetime
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.records import MISSING, STRUCTURAL_ONE, STRUCTURAL_ZERO, TIE, NetworkData, PanelData
from tiewave.inference.estimate import Estimate

_RECORDS: dict[str, Any] = {record.__name__: record for record in (Estimate, NetworkData, PanelData)}
_TIMES: dict[str, Any] = {"timestamp": pd.Timestamp, "datetime": datetime.datetime, "date": datetime.date}


def encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """Anything but a number, text or list becomes {kind: content}. Numeric arrays are added to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, Mapping):
        return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
    if sparse.issparse(value):
        return {"csr": encode([value.data, value.indices, value.indptr, *value.shape], arrays)}
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"objects": [encode(value.ravel().tolist(), arrays), *value.shape]}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if type(value) in _RECORDS.values():
        return {type(value).__name__: {f.name: encode(getattr(value, f.name), arrays) for f in fields(value)}}
    for kind, time in _TIMES.items():
        if isinstance(value, time):
            return {kind: value.isoformat()}
    return str(value)  # a label of some other type; labels are matched by their text


def decode(value: Any, arrays: Sequence[NDArray[Any]]) -> Any:
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in _RECORDS:
        return _RECORDS[kind](**{name: decode(item, arrays) for name, item in content.items()})
    content = decode(content, arrays)
    if kind == "csr":
        matrix = sparse.csr_array(tuple(content[:3]), tuple(content[3:]))
        matrix.check_format()
        return matrix
    if kind == "objects":
        return np.fromiter(content[0], object).reshape(content[1:])
    if kind in _TIMES:
        return _TIMES[kind].fromisoformat(content)
    builders: dict[str, Any] = {"float": float, "tuple": tuple, "dict": dict, "array": arrays.__getitem__}
    return builders[kind](content)


def is_coherent(data: PanelData) -> bool:
    """Whether the parts fit together, which the compiled code takes on trust."""
    actors, alters, waves = len(data.actors), len(data.alters), len(data.waves)
    networks = all(
        len(network.waves) == waves
        and wave.shape == (actors, alters if network.two_mode else actors)
        and np.isin(wave.data, (TIE, MISSING, STRUCTURAL_ZERO, STRUCTURAL_ONE)).all()
        and (network.two_mode or not wave.diagonal().any())
        and (network.directed or not (wave != wave.T).nnz)
        for network in data.networks.values()
        for wave in network.waves
    )
    attributes = all(
        table.shape in {(rows, 1), (rows, waves - 1), (rows, waves)}
        for tables, rows in ((data.attributes, actors), (data.alter_attributes, alters))
        for table in tables.values()
    )
    dyads = all(m.shape in {(actors, actors), (actors, alters)} for each in data.dyads.values() for m in each)
    return networks and attributes and dyads and (data.present is None or len(data.present) == actors)


def fingerprint(data: PanelData, variables: Sequence[str]) -> str:
    """The same for panels that hold the same observations of these variables."""
    digest = hashlib.sha256(repr((len(data.actors), data.present)).encode())
    for name in sorted(variables):
        if name in data.networks:
            for wave in (wave.sorted_indices() for wave in data.networks[name].waves):
                digest.update(
                    np.concatenate([wave.indptr, wave.indices, wave.data], dtype=np.int64).tobytes()
                )
        else:
            digest.update(np.nan_to_num(data.attributes[name], nan=np.inf).tobytes())
    return digest.hexdigest()

"""The saved fit: a zip archive of fit.json and NumPy arrays. docs/results.md describes it."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewave.data.records import PanelData
from tiewave.errors import DataError
from tiewave.inference.estimate import Array, Estimate
from tiewave.io.saved_data import decode, encode, is_coherent
from tiewave.io.writing import replacing
from tiewave.limits import MAX_FILE_BYTES

FORMAT = 1
_MOST_UNPACKED = 4 * MAX_FILE_BYTES
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


@dataclass(frozen=True, eq=False)
class SavedFit:
    version: str  # of the tiewave that made the fit
    family: str
    formula: str
    options: Mapping[str, Any]
    groups: Mapping[Any, PanelData]
    statistics: Array  # observed; they show whether the formula still means the same
    estimate: Estimate
    likelihood: tuple[float, float] | None
    study: Mapping[str, Any] | None = None  # the options of fit() that a study file gave


def write_fit(path: str | os.PathLike[str], saved: SavedFit) -> Path:
    arrays: list[NDArray[Any]] = []
    parts = {name: encode(value, arrays) for name, value in vars(saved).items()}
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(
            "fit.json", json.dumps({"tiewave_format": FORMAT, "arrays": len(arrays), "fit": parts})
        )
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return Path(path)


def _is_whole(saved: SavedFit) -> bool:
    estimate, size = saved.estimate, len(saved.estimate.labels)
    vectors = estimate.names, estimate.params, estimate.mcse, estimate.fixed
    return (
        all(np.shape(vector) == (size,) for vector in vectors)
        and (estimate.covariance is None or estimate.covariance.shape == (size, size))
        and all(map(is_coherent, saved.groups.values()))
    )


def _unpack(archive: zipfile.ZipFile, path: object) -> SavedFit:
    if (size := sum(member.file_size for member in archive.infolist())) > _MOST_UNPACKED:
        raise DataError(f"{path} unpacks to {size:,} bytes; the limit is {_MOST_UNPACKED:,}.")
    header = json.loads(archive.read("fit.json"))
    if header["tiewave_format"] > FORMAT:
        raise DataError(
            f"{path} is in format {header['tiewave_format']}, from a newer tiewave; this one reads up "
            "to format "
            f"{FORMAT}. Upgrade tiewave."
        )
    members = (BytesIO(archive.read(f"{number}.npy")) for number in range(header["arrays"]))
    arrays = [np.lib.format.read_array(member, allow_pickle=False) for member in members]
    saved = SavedFit(**{name: decode(value, arrays) for name, value in header["fit"].items()})
    if not _is_whole(saved):
        raise ValueError("its parts do not fit together")
    return saved


def read_fit(path: str | os.PathLike[str]) -> SavedFit:
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            return _unpack(archive, path)
    except _DAMAGE as error:
        raise DataError(
            f"{path} is damaged, or was not written by fit.save(). Use another copy, or fit the model again."
        ) from error

"""Panels to files."""

import os
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tiewave.data import export
from tiewave.data.labels import Labels
from tiewave.data.records import PanelData
from tiewave.errors import DataError, listing, unknown


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary file to write to. It takes the real name only once it is complete."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".tiewave-{secrets.token_hex(8)}{target.suffix}")
    try:
        make_folder(target.parent)
        draft.touch(exist_ok=False)
        if target.is_file():
            draft.chmod(target.stat().st_mode)  # a private file stays private
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def write_atomically(path: str | os.PathLike[str], content: bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content)
    return Path(path)


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    return folder


def csv_text(frame: pd.DataFrame, *, separator: str = ",", header: bool = True) -> str:
    """The columns of a frame, without its index."""
    safe = frame.apply(
        lambda column: column if column.dtype.kind in "biuf" else column.map(export.spreadsheet_text)
    )
    return str(
        safe.rename(columns=export.spreadsheet_text).to_csv(
            sep=separator,
            header=header,
            index=False,
            float_format=lambda value: repr(float(value)).removesuffix(".0"),
            lineterminator="\n",
        )
    )


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> Path:
    text = csv_text(frame, separator="\t" if Path(path).suffix.casefold() == ".tsv" else ",")
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
    return write_atomically(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))


def tie_list(data: PanelData, name: str, waves: list[int] | None = None) -> pd.DataFrame:
    """Every actor has a row at every wave, with no receiver if it has no tie, so that isolates survive."""
    labels = [data.waves[wave] for wave in waves or range(len(data.waves))]
    ties = export.tie_frame(data, name).astype(object)
    ties = ties[ties["wave"].isin(labels)].fillna({"value": "NA"})
    ties["value"] = ties["value"].map({1: 1, 10: 10, 11: 11, "NA": "NA"}).astype(object)
    everyone = pd.DataFrame(
        [(wave, actor) for wave in labels for actor in data.actors], None, ["wave", "sender"], object
    )
    return everyone.merge(ties, how="left", on=["wave", "sender"])


def write_panel(data: PanelData, folder: Path) -> list[Path]:
    tables: Mapping[str, pd.DataFrame | None] = {
        "actors": export.attribute_frame(data.attributes, data.actors).reset_index(allow_duplicates=True),
        "alters": export.attribute_frame(data.alter_attributes, data.alters).reset_index(
            allow_duplicates=True
        )
        if data.alters
        else None,
        "present": export.presence_frame(data) if data.present else None,
    }
    frames = [(name, frame) for name, frame in tables.items() if frame is not None]
    frames += [(name, tie_list(data, name)) for name in data.networks]
    frames += [(name, export.dyad_frame(data, name)) for name in data.dyads]
    paths = [folder / f"{file_stem(name)}.csv" for name, _ in frames]
    if len({path.name.casefold() for path in paths}) < len(paths):
        raise DataError(
            f"Two of these would share a file: {listing(name for name, _ in frames)}. Rename one."
        )
    for path, (_, frame) in zip(paths, frames, strict=True):
        write_csv(frame, path)
    return paths


def file_stem(name: object) -> str:
    return re.sub(r"[^\w-]+", "_", str(name))


def write_wave(data: PanelData, name: str, wave: int, path: Path) -> None:
    """Pajek's, UCINET's and Siena's formats have only numbers, so there a missing tie is Siena's 9."""
    suffix = path.suffix.casefold()
    texts = {".net": _pajek, ".dl": _ucinet, ".dat": _siena, ".graphml": _graphml}
    if suffix not in texts:
        raise DataError(unknown("file type", suffix, [*texts, ".csv", ".tsv"]))
    write_atomically(path, "".join(f"{line}\n" for line in texts[suffix](data, name, wave)).encode())


def _graphml(data: PanelData, name: str, wave: int) -> Iterator[str]:
    import networkx

    yield from networkx.generate_graphml(export.to_graph(data, name, wave))


def _quoted(labels: Labels) -> list[str]:
    if awkward := [repr(label) for label in labels if re.search('["\r\n]', str(label))]:
        raise DataError(f"This format cannot hold the label {listing(awkward)}. Use .csv or .graphml.")
    return [f'"{label}"' for label in labels]


def _triplets(matrix: Any, offset: int = 0) -> Iterator[str]:
    cells = matrix.tocoo()
    return (f"{i + 1} {j + 1 + offset} {code}" for i, j, code in zip(*cells.coords, cells.data, strict=True))


def _pajek(data: PanelData, name: str, wave: int) -> Iterator[str]:
    network = data.networks[name]
    offset = len(data.actors) * network.two_mode
    labels = _quoted(data.actors + (data.alters if network.two_mode else ()))
    yield f"*Vertices {len(labels)}" + f" {offset}" * network.two_mode
    yield from (f"{number} {label}" for number, label in enumerate(labels, 1))
    yield "*Arcs" if network.kind == "directed" else "*Edges"
    yield from _triplets(
        network.waves[wave] if network.directed else sparse.triu(network.waves[wave]), offset
    )


def _ucinet(data: PanelData, name: str, wave: int) -> Iterator[str]:
    network = data.networks[name]
    if network.two_mode:
        yield f"DL NR={len(data.actors)} NC={len(data.alters)} FORMAT=EDGELIST2"
        yield from ("ROW LABELS:", *_quoted(data.actors), "COLUMN LABELS:", *_quoted(data.alters))
    else:
        yield from (f"DL N={len(data.actors)} FORMAT=EDGELIST1", "LABELS:", *_quoted(data.actors))
    yield "DATA:"
    yield from _triplets(network.waves[wave])


def _siena(data: PanelData, name: str, wave: int) -> Iterator[str]:
    matrix = data.networks[name].waves[wave]
    for row in range(matrix.shape[0]):
        yield " ".join(map(str, np.ravel(matrix[[row]].toarray())))

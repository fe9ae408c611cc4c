"""A panel as data frames and graphs."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.labels import Labels, keys
from tiewave.data.notices import notice
from tiewave.data.records import MISSING, PanelData


def spreadsheet_text(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula. Our readers take it off."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell


def _column(labels: Labels) -> pd.Index:
    return pd.Index(labels, tupleize_cols=False)


def _cell_frame(data: PanelData, matrices: list[sparse.csr_array], to_alters: bool) -> pd.DataFrame:
    parts = [matrix.tocoo() for matrix in matrices]
    rows, columns, values = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("row", "col", "data")
    )
    return pd.DataFrame(
        {
            "wave": _column(data.waves).take(np.repeat(np.arange(len(parts)), [part.nnz for part in parts])),
            "sender": _column(data.actors).take(rows),
            "receiver": _column(data.alters if to_alters else data.actors).take(columns),
            "value": values.astype(float),
        }
    )


def tie_frame(data: PanelData, name: str) -> pd.DataFrame:
    network = data.networks[name]
    waves = [wave if network.directed else sparse.triu(wave, format="csr") for wave in network.waves]
    frame = _cell_frame(data, waves, network.two_mode)
    return frame.assign(value=frame["value"].mask(frame["value"] == MISSING))


def dyad_frame(data: PanelData, name: str) -> pd.DataFrame:
    matrices = list(data.dyads[name])
    frame = _cell_frame(data, matrices, matrices[0].shape[1] == len(data.alters))
    return frame if len(matrices) > 1 else frame.drop(columns="wave")


def matrix_frame(data: PanelData, name: str, wave: int) -> pd.DataFrame:
    network = data.networks[name]
    values = network.waves[wave].toarray().astype(float)
    values[values == MISSING] = np.nan
    columns = _column(data.alters if network.two_mode else data.actors)
    return pd.DataFrame(values, _column(data.actors).rename("id"), columns)


def attribute_frame(attributes: Any, labels: Labels) -> pd.DataFrame:
    """A row per actor. A changing attribute has a column per wave or period: smoke_1, smoke_2, ..."""
    columns = {
        name if values.shape[1] == 1 else f"{name}_{wave + 1}": values[:, wave]
        for name, values in attributes.items()
        for wave in range(values.shape[1])
    }
    return pd.DataFrame(columns, _column(labels).rename("id"))


def presence_frame(data: PanelData) -> pd.DataFrame:
    """A row per stay; one with no times for an actor who is never there."""
    stays = zip(data.actors, data.present or (), strict=True)
    rows = [(actor, *span) for actor, spans in stays for span in spans or [(np.nan, np.nan)]]
    return pd.DataFrame(rows, columns=["id", "join", "leave"])


def distinct_alters(data: PanelData) -> Labels:
    """Where both modes share one set of nodes, alters with the labels of actors need new ones."""
    return (
        tuple(f"alter {alter}" for alter in data.alters)
        if keys(data.alters) & keys(data.actors)
        else data.alters
    )


def to_graph(data: PanelData, name: str, wave: int) -> Any:
    import networkx

    network = data.networks[name]
    graph = networkx.DiGraph() if network.kind == "directed" else networkx.Graph()
    targets = distinct_alters(data) if network.two_mode else data.actors
    modes = [(data.actors, data.attributes), (targets, data.alter_attributes)][: 1 + network.two_mode]
    for mode, (labels, attributes) in enumerate(modes):
        graph.add_nodes_from(labels, **({"bipartite": mode} if network.two_mode else {}))
        for own, values in attributes.items():
            known = {label: x for label, x in zip(labels, _at(values, wave), strict=True) if not pd.isna(x)}
            networkx.set_node_attributes(graph, known, own)
    senders, receivers = network.ties(wave).nonzero()
    graph.add_edges_from((data.actors[i], targets[j]) for i, j in zip(senders, receivers, strict=True))
    if missing := network.missing(wave).nnz // (1 if network.directed else 2):
        notice(f"A graph cannot show missing ties: {missing} of {name!r} have no edge in it.")
    return graph


def _at(values: NDArray[Any], wave: int) -> list[Any]:
    """An attribute that is given per period has no value at the last wave."""
    if values.shape[1] == 1 or wave < values.shape[1]:
        return list(values[:, min(wave, values.shape[1] - 1)].tolist())
    return [None] * len(values)


def same_data(first: PanelData, second: PanelData) -> bool:
    """Whether all that a model reads is the same, in the same order."""

    def parts(data: PanelData) -> dict[Any, pd.DataFrame]:
        frames = {name: tie_frame(data, name) for name in data.networks}
        frames |= {name: dyad_frame(data, name) for name in data.dyads}
        tables = (
            attribute_frame(data.attributes, data.actors),
            attribute_frame(data.alter_attributes, data.alters),
        )
        return {**frames, **{mode: table.sort_index(axis=1) for mode, table in enumerate(tables)}}

    def outline(data: PanelData) -> Any:
        return (
            data.actors,
            data.alters,
            data.waves,
            data.present,
            {k: n.kind for k, n in data.networks.items()},
        )

    if outline(first) != outline(second):
        return False
    ours, theirs = parts(first), parts(second)
    return ours.keys() == theirs.keys() and all(frame.equals(theirs[name]) for name, frame in ours.items())

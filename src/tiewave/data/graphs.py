"""networkx and igraph graphs as matrices. Neither library is imported: the graph's own methods suffice."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from tiewave.data.labels import Labels, checked
from tiewave.data.matrices import Matrix, entries
from tiewave.errors import DataError

Columns = Mapping[str, Sequence[Any]]


def graph_matrix(graph: Any, where: str, value: str = "weight") -> Matrix:
    """An edge's value is its `weight`, else 1. Parallel edges add up."""
    parts = _igraph_parts if hasattr(graph, "get_edgelist") else _networkx_parts
    nodes, size, pairs, weights, attributes, second_mode = parts(graph, value)
    try:
        values = np.array([np.nan if weight is None else weight for weight in weights], float)
    except (TypeError, ValueError):
        raise DataError(f"{where} has edge weights that are not numbers.") from None
    labels = None if nodes is None else checked(nodes, where)
    ends = np.array(pairs, np.intp).reshape(-1, 2)
    return edge_matrix(labels, size, ends, values, bool(graph.is_directed()), attributes, second_mode, where)


def edge_matrix(
    labels: Labels | None,
    size: int,
    ends: Any,
    values: Any,
    directed: bool,
    attributes: Columns,
    second_mode: Sequence[Any] | None,
    where: str,
) -> Matrix:
    """The matrix of edges between numbered nodes. `second_mode` flags the alters of a two-mode graph."""
    attributes = {name: column for name, column in attributes.items() if all(map(_is_scalar, column))}
    if not size:
        raise DataError(f"{where} has no nodes.")
    senders, receivers = ends.T
    if second_mode is None:
        if not directed:
            apart = senders != receivers
            senders, receivers = np.r_[senders, receivers[apart]], np.r_[receivers, senders[apart]]
            values = np.r_[values, values[apart]]
        cells = entries(senders, receivers, values, (size, size))
        return Matrix(cells, labels, labels, directed, False, "graph", attributes)
    is_alter = np.array(second_mode, bool)
    if (is_alter[senders] == is_alter[receivers]).any():
        raise DataError(f"{where} is marked as bipartite, but has edges within a mode.")
    modes = np.flatnonzero(~is_alter).tolist(), np.flatnonzero(is_alter).tolist()
    rank = np.where(is_alter, np.cumsum(is_alter), np.cumsum(~is_alter)) - 1
    actors, alters = np.where(is_alter[senders], [receivers, senders], [senders, receivers])
    cells = entries(rank[actors], rank[alters], values, (len(modes[0]), len(modes[1])))
    rows, columns = (None if labels is None else tuple(labels[node] for node in mode) for mode in modes)
    of_rows, of_columns = (
        {name: [column[node] for node in mode] for name, column in attributes.items()} for mode in modes
    )
    return Matrix(cells, rows, columns, True, True, "graph", of_rows, of_columns)


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, str | Real | np.bool_)


def _networkx_parts(graph: Any, value: str) -> tuple[Any, ...]:
    nodes = dict(graph.nodes(data=True))
    place = {node: number for number, node in enumerate(nodes)}
    edges = list(graph.edges(data=value, default=1))
    names = dict.fromkeys(name for values in nodes.values() for name in values if isinstance(name, str))
    attributes = {name: [values.get(name) for values in nodes.values()] for name in names}
    is_bipartite = "bipartite" in attributes and all(side in (0, 1) for side in attributes["bipartite"])
    second_mode = attributes.pop("bipartite") if is_bipartite else None
    pairs = [(place[sender], place[receiver]) for sender, receiver, _ in edges]
    return nodes, len(nodes), pairs, [edge[2] for edge in edges], attributes, second_mode


def _igraph_parts(graph: Any, value: str) -> tuple[Any, ...]:
    pairs = graph.get_edgelist()
    attributes = {name: list(graph.vs[name]) for name in graph.vs.attributes()}
    weights = graph.es[value] if value in graph.es.attributes() else [1] * len(pairs)
    side = attributes.get("type")
    is_bipartite = side and set(side) == {0, 1} and all(side[i] != side[j] for i, j in pairs)
    second_mode = attributes.pop("type") if is_bipartite else None
    return attributes.pop("name", None), graph.vcount(), pairs, weights, attributes, second_mode

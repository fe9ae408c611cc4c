"""The waves of a network, drawn on one layout."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.descriptives import among, attribute_at
from tiewave.data.records import PanelData
from tiewave.errors import DataError, unknown
from tiewave.inference.estimate import Array
from tiewave.report.figures import BLUE, COLOURS, GREY, MARKERS, Drawing, figure, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_WAVES = 25  # of a longer series, this many are drawn, evenly spaced
_MOST_FOR_SPRINGS = 400  # their cost grows with the square of the number of nodes
_MOST_ARROWS = 1500
_PIVOTS = 50


def _by_distances(graph: sparse.csr_array) -> Array:
    """Classical scaling of the distances to a few pivots (Brandes and Pich 2007), in linear time."""
    from scipy.sparse import csgraph

    random = np.random.default_rng(0)
    pivots = random.choice(graph.shape[0], min(_PIVOTS, graph.shape[0]), replace=False)
    distances = csgraph.shortest_path(graph, unweighted=True, indices=pivots).T
    squares = np.minimum(distances, np.quantile(distances[np.isfinite(distances)], 0.9) + 1) ** 2
    squares -= squares.mean(axis=0)
    left, *_ = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)
    # Nodes with equal distances would hide each other.
    return left[:, :2] + random.normal(size=(len(left), 2)) * left[:, :2].std() / 12


def _spread_out(graph: sparse.csr_array) -> Array:
    """Places in the unit square for nodes that all have ties."""
    places = _by_distances(graph)
    if len(places) <= _MOST_FOR_SPRINGS:
        import networkx

        start = dict(enumerate(places / np.abs(places).max()))
        springs = networkx.from_scipy_sparse_array(graph / graph.max())
        found = networkx.spring_layout(
            springs, pos=start, method="energy", gravity=0.2, iterations=200, seed=0
        )
        places = np.array(list(found.values()))
    # Halfway to their ranks, crowded nodes come apart and empty space shrinks.
    ranks = places.argsort(axis=0).argsort(axis=0) / (len(places) - 1)
    return (ranks + (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-12)) / 2


def layout(waves: list[sparse.csr_array], two_mode: bool) -> Array:
    """A place from -1 to 1 for each actor, then each alter, from the ties of all waves together. Those who
    never have a tie stand in rows at the bottom."""
    total = sum(waves[1:], waves[0].astype(float))
    graph = sparse.csr_array(
        sparse.block_array([[None, total], [total.T, None]]) if two_mode else total + total.T
    )
    tied = np.diff(graph.indptr) > 0
    per_row = int(2.5 * len(tied) ** 0.5)
    rows, columns = np.divmod(np.arange((~tied).sum()), per_row)
    places = np.zeros((len(tied), 2))
    places[~tied] = np.column_stack([columns, rows]) / per_row
    if tied.any():
        floor = 0 if tied.all() else (rows[-1] + 1.5) / per_row
        places[tied] = _spread_out(graph[tied][:, tied]) * [1, 1 - floor] + [0, floor]
    return 2 * places - 1


@dataclass(frozen=True)
class _Class:
    name: str
    members: NDArray[np.bool_]  # in the shape of the attribute
    colour: Any
    marker: str = "o"


def _classes(values: NDArray[Any]) -> list[_Class]:
    """Text gets distinct colours and shapes, and numbers a scale from light to dark."""
    from matplotlib import colormaps

    missing, seen = pd.isna(values), pd.Series(values.ravel()).dropna()
    if values.dtype == object:
        commonest = seen.value_counts().index
        kept = sorted(commonest[: len(COLOURS) - (len(commonest) > len(COLOURS))], key=str)
        members = {str(level): values == level for level in kept}
        members |= (
            {"all others": ~missing & ~np.any([*members.values()], axis=0)}
            if len(kept) < len(commonest)
            else {}
        )
        looks: Any = zip(COLOURS, MARKERS, strict=True)
    else:
        if seen.nunique() <= 7:
            members = {f"{level:g}": values == level for level in np.unique(seen)}
        else:
            cuts = np.unique(seen.quantile(np.linspace(0, 1, 6)))
            band = np.where(missing, -1, np.digitize(values, cuts[1:-1]))
            members = {f"{cuts[k]:.3g} to {cuts[k + 1]:.3g}": band == k for k in range(len(cuts) - 1)}
        looks = ((colour, "o") for colour in colormaps["viridis"](np.linspace(1, 0.1, len(members))))
    classes = [_Class(*named, *look) for named, look in zip(members.items(), looks, strict=False)]
    return classes + [_Class("missing", missing, "white", "X")] * bool(missing.any())


def _draw_wave(
    axes: "Axes",
    data: PanelData,
    name: str,
    wave: int,
    places: Array,
    classes: list[_Class],
    color: str | None,
) -> None:
    network, present, actors = data.networks[name], data.present_at(wave + 1), len(data.actors)
    ties = among(network.ties(wave), present, network.two_mode)
    senders, receivers = (ties if network.directed else sparse.triu(ties)).nonzero()
    starts, ends = places[senders], places[receivers + actors * network.two_mode]
    size = float(np.clip(3000 / len(places), 2, 50))
    # One path with gaps draws much faster, and makes a much smaller file, than a line per tie.
    strokes = [starts, ends, np.full_like(ends, np.nan)]
    if network.kind == "directed" and len(starts) <= _MOST_ARROWS:
        along = (ends - starts) / np.maximum(np.hypot(*(ends - starts).T), 1e-9)[:, None] * size**0.5 / 150
        tips, across = ends - along, along[:, ::-1] * [0.35, -0.35]
        strokes += [tips - along + across, tips, tips - along - across, strokes[2]]
    is_large = len(starts) + len(places) > 5000
    path = np.stack(strokes, axis=1).reshape(-1, 2)
    axes.plot(
        *path.T,
        color=GREY,
        alpha=0.15 if is_large else 0.7,
        linewidth=0.1 if is_large else 0.45,
        zorder=1,
        rasterized=is_large,
    )
    dot: dict[str, Any] = {
        "s": size,
        "edgecolors": "black",
        "linewidths": 0.0 if is_large else 0.4,
        "rasterized": is_large,
    }
    handles = [
        axes.scatter(
            *places[:actors][present & attribute_at(c.members, wave)].T,
            color=c.colour,
            marker=c.marker,
            **dot,
        )
        for c in classes
    ]
    axes.scatter(*places[actors:].T, color="lightgrey", marker="s", **dot)
    axes.set(xlim=(-1.06, 1.06), ylim=(-1.06, 1.06), aspect="equal")
    axes.set_axis_off()
    if color is not None:
        names = [label(c.name, 14) for c in classes]
        beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "markerscale": (30 / size) ** 0.5}
        axes.legend(handles, names, title=label(color, 12), handletextpad=0.1, borderaxespad=0, **beside)


def wave_drawings(
    data: PanelData, network: str | None = None, color: str | None = None, most: int = _MOST_WAVES
) -> dict[str, Drawing]:
    if not data.networks:
        raise DataError("This panel has no network to draw.")
    name = next(iter(data.networks)) if network is None else network
    if name not in data.networks:
        raise DataError(unknown("network", name, data.networks))
    if color is not None and color not in data.attributes:
        raise DataError(unknown("attribute", color, data.attributes))
    everyone = [_Class("", np.ones((len(data.actors), 1), bool), BLUE)]
    classes = everyone if color is None else _classes(data.attributes[color])
    count, relation = len(data.waves), data.networks[name]
    places = layout([relation.ties(wave) for wave in range(count)], relation.two_mode)
    draw = partial(_draw_wave, data=data, name=name, places=places, classes=classes, color=color)
    shown = np.linspace(0, count - 1, min(count, most)).round().astype(int)
    return {f"{name}, wave {data.waves[wave]}": partial(draw, wave=wave) for wave in shown}


def plot_panel(data: PanelData, network: str | None = None, color: str | None = None) -> "Figure":
    return figure(wave_drawings(data, network, color), size=(4.2 if color is None else 4.9, 4.2))

"""The drawings of interpretations, chains and predictions."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tiewave.inference.estimate import Array
from tiewave.inference.prediction import Ranking
from tiewave.report.figures import BLUE, COLOURS, GREY, PALE, RED, label, legend_beside, line_style, name_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 1000  # of a chain


def intervals(axes: "Axes", frame: pd.DataFrame, axis: str, reference: float, *, log: bool = False) -> None:
    """The first column of each row as a dot, on its interval from `lower` to `upper`."""
    from matplotlib.ticker import NullFormatter

    frame = frame.where(np.isfinite(frame) & ((frame > 0) | (not log)))
    rows = np.arange(len(frame))
    axes.axvline(reference, color=GREY, linewidth=0.8, linestyle="--")
    axes.hlines(rows, frame["lower"], frame["upper"], color=BLUE, linewidth=1.5)
    axes.plot(frame.iloc[:, 0], rows, "o", color=BLUE, markersize=4.5)
    axes.set(xlabel=axis, xscale="log" if log else "linear")
    if log:
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params("x", nbins=5)
    name_rows(axes, list(frame.index))


def profiles(axes: "Axes", cells: pd.DataFrame, axis: str) -> None:
    """A line for each value of the first level of the index, over the second, with intervals."""
    lines, across = (cells.index.unique(level) for level in (0, 1))
    is_numeric = pd.api.types.is_numeric_dtype(across)
    places = np.array(across, float) if is_numeric else np.arange(len(across))
    dodge = np.ptp(places) * 0.02 * (np.arange(len(lines)) - (len(lines) - 1) / 2)
    handles = []
    for index, name in enumerate(lines):
        line, style = cells.loc[name], line_style(index)
        axes.vlines(places + dodge[index], line["lower"], line["upper"], color=style["color"], linewidth=0.9)
        handles += axes.plot(places + dodge[index], line["estimate"], **style)
    axes.set_xticks(places, [label(short(value), 10) for value in across])
    axes.set(xlabel=label(across.name), ylabel=axis)
    legend_beside(axes, handles, [short(name) for name in lines], str(lines.name))


def short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def curve(axes: "Axes", points: pd.DataFrame, levels: pd.DataFrame) -> None:
    """The shape function with its band, and dots at the values that the behaviour takes."""
    band = axes.fill_between(points.index, points["lower"], points["upper"], color=PALE, linewidth=0)
    (line,) = axes.plot(points.index, points["estimate"], color=BLUE)
    axes.plot(levels.index, levels["estimate"], "o", color=BLUE, markersize=4)
    axes.set(xlabel=label(levels.index.name), ylabel="Objective function")
    axes.locator_params("x", integer=True)
    axes.legend([line, band], ["estimate", "95% interval"])


def shares(axes: "Axes", frame: pd.DataFrame) -> None:
    axes.barh(range(len(frame)), frame["mean"], color=BLUE, height=0.65)
    axes.set_xlabel("Share")
    name_rows(axes, list(frame.index))


def distribution(axes: "Axes", values: pd.Series) -> None:
    axes.bar(values.index, values, color=BLUE, width=0.65)
    axes.set(xlabel=label(values.index.name), ylabel="Share of actors")
    axes.locator_params("x", integer=True)


def trace(axes: "Axes", chains: Array, observed: float, axis: str) -> None:
    step = -(-chains.shape[1] // _MOST_POINTS)
    for index, chain in enumerate(chains):
        colour = COLOURS[index % len(COLOURS)]
        axes.plot(np.arange(0, len(chain), step), chain[::step], color=colour, linewidth=0.7, alpha=0.85)
    axes.axhline(observed, color="black", linewidth=1, linestyle="--")
    axes.set(xlabel=f"Draw, in each of {len(chains)} chains" if len(chains) > 1 else "Draw", ylabel=axis)


def ranking_curves(axes: "Axes", rankings: Mapping[str, Ranking], *, roc: bool) -> None:
    """The model's curve, and a baseline's."""
    handles: list[Any] = []
    looks: Sequence[dict[str, Any]] = {"color": BLUE}, {"color": RED, "linestyle": "--"}
    for ranking, look in zip(rankings.values(), looks, strict=False):
        points = (ranking.false_positive_rate, ranking.recall) if roc else (ranking.recall, ranking.precision)
        handles += axes.plot(*points, drawstyle="default" if roc else "steps-pre", **look)
    chance = [0, 1] if roc else [ranking.precision[-1]] * 2
    handles += axes.plot([0, 1], chance, color=GREY, linestyle=":", linewidth=1)
    areas = [f"{name} ({r.roc_auc if roc else r.average_precision:.3f})" for name, r in rankings.items()]
    axes.legend(handles, [*areas, "chance"], loc="lower right" if roc else "best")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.set(
        xlabel="False positive rate" if roc else "Recall", ylabel="True positive rate" if roc else "Precision"
    )

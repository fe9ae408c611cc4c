"""The look that all figures share. matplotlib loads only when one is drawn."""

import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from typing import TYPE_CHECKING, Any

from tiewave.report.layout import Printable, one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Drawing = Callable[["Axes"], None]

# Okabe and Ito's colours, which colour-blind readers can tell apart; markers and dashes do that in print.
BLUE, RED, PALE, GREY = "#0072B2", "#D55E00", "#B9DCF2", "#666666"
COLOURS = (BLUE, "#E69F00", "#009E73", RED, "#CC79A7", "#56B4E9", "#000000", "#F0E442")
MARKERS = "os^Dv<>P"
_DASHES = ("-", "--", "-.", ":")
_SIZE = 4.2, 3.2
_STYLE: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.title_fontsize": 8.5,
    "text.usetex": False,
    "text.parse_math": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "tiewave",
}


def label(text: object, width: int = 46) -> str:
    """Users' text for a figure: wrapped, and never read as mathematics."""
    return textwrap.fill(one_line(str(text)), width, max_lines=3, placeholder="…").replace("$", r"\$")


def line_style(index: int) -> dict[str, Any]:
    style = {"color": COLOURS, "marker": MARKERS, "linestyle": _DASHES}
    return {name: options[index % len(options)] for name, options in style.items()} | {"markersize": 4.5}


def legend_beside(axes: "Axes", handles: Sequence[Any], names: Sequence[object], title: str = "") -> None:
    texts = [label(name, 14) for name in names]
    axes.legend(handles, texts, title=label(title, 12), loc="center left", bbox_to_anchor=(1, 0.5))


def name_rows(axes: "Axes", names: Sequence[object]) -> None:
    """For a chart with a row per name, top down: it grows with their number."""
    axes.set_yticks(range(len(names)), [label(name, 26) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    whole, grid = axes.get_figure(root=True), axes.get_gridspec()
    assert whole is not None and grid is not None
    whole.set_figheight(max(whole.get_figheight(), grid.nrows * (1 + 0.3 * len(names))))


def figure(drawings: Mapping[str, Drawing], size: tuple[float, float] = _SIZE) -> "Figure":
    """The drawings on a grid, each under its title."""
    from matplotlib import pyplot

    columns = 2 if len(drawings) == 4 else min(len(drawings), 3 if len(drawings) <= 12 else 5)
    rows = -(-len(drawings) // columns)
    with pyplot.rc_context(_STYLE):
        whole = pyplot.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        for place, (title, draw) in enumerate(drawings.items(), 1):
            draw(whole.add_subplot(rows, columns, place, title=label(title)))
    return whole


def svg(title: str, draw: Drawing) -> bytes:
    """One drawing for a web page, without pyplot and its windows."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    content = BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        whole = Figure(_SIZE, layout="constrained")
        draw(whole.add_subplot(title=label(title)))
        whole.savefig(content, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return content.getvalue()


class Plottable(Printable):
    """A result that also has a figure."""

    def drawings(self) -> Mapping[str, Drawing]:
        raise NotImplementedError

    def plot(self) -> "Figure":
        """A matplotlib figure; `.savefig(path)` writes it."""
        return figure(self.drawings())

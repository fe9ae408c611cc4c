"""Parts of an objective function: selection and influence tables, and a behaviour's shape."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tiewave.report import charts
from tiewave.report.figures import Drawing, Plottable
from tiewave.report.findings import frame_table
from tiewave.report.layout import Table, rounded
from tiewave.report.plain import json_ready


class ObjectiveTable(Plottable):
    """`table` has the estimates, with named axes; `se`, `lower` and `upper` (95%) are in the same shape."""

    def __init__(self, title: str, short_title: str, cells: pd.DataFrame, notes: Sequence[str]) -> None:
        self.title, self.notes, self._short_title, self._cells = title, notes, short_title, cells
        rows, columns = (cells.index.unique(level) for level in (0, 1))
        self.table, self.se, self.lower, self.upper = (
            pd.DataFrame(cells[name].to_numpy().reshape(len(rows), -1), rows, columns)
            for name in ("estimate", "se", "lower", "upper")
        )

    def to_frame(self) -> pd.DataFrame:
        """A row per cell."""
        return self._cells.copy()

    def tables(self) -> list[Table]:
        def cell(estimate: float, lower: float, upper: float) -> str:
            return rounded(estimate) + f" [{rounded(lower)}, {rounded(upper)}]" * bool(lower < upper)

        table = self.table
        rows = [
            [charts.short(name), *map(cell, table.loc[name], self.lower.loc[name], self.upper.loc[name])]
            for name in table.index
        ]
        first, *others = map(charts.short, table.columns)
        header = [str(table.index.name), f"{table.columns.name}: {first}", *others]
        brackets = ["95% intervals in brackets."] * bool(self._cells["se"].notna().any())
        return [Table(header, rows, self.title, [*brackets, *self.notes])]

    def drawings(self) -> dict[str, Drawing]:
        return {
            self._short_title: partial(
                charts.profiles, cells=self._cells, axis="Objective function, with 95% intervals"
            )
        }

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        return json_ready({"title": self.title, "table": self._cells, "notes": self.notes})


class Shape(Plottable):
    """`table` has the shape function at the behaviour's values, and `distribution` their observed shares.
    `extremum` is where the parabola turns; NaN if the function is no parabola."""

    def __init__(
        self, table: pd.DataFrame, curve: pd.DataFrame, distribution: pd.Series, notes: Sequence[str]
    ) -> None:
        self.table, self.distribution, self._curve = table, distribution, curve
        middle = np.mean(curve.index)
        square, slope, _ = parabola = np.polyfit(curve.index - middle, curve["estimate"], 2)
        is_parabola = np.allclose(np.polyval(parabola, curve.index - middle), curve["estimate"])
        is_curved = is_parabola and abs(square) * np.ptp(curve.index) > 1e-9 * abs(slope)
        self.extremum = float(middle - slope / (2 * square)) if is_curved else np.nan
        beyond = ", beyond the observed values" * (not curve.index[0] <= self.extremum <= curve.index[-1])
        turn = f"Its {'minimum' if square > 0 else 'maximum'} is at {self.extremum:.2f}{beyond}."
        self.notes = ["95% intervals.", *notes] + [turn] * bool(is_curved)

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def tables(self) -> list[Table]:
        return [
            frame_table(
                self.table,
                f"Shape of the objective function of {self.table.index.name}",
                [" ".join(self.notes)],
            )
        ]

    def drawings(self) -> dict[str, Drawing]:
        name = self.table.index.name
        return {
            f"Shape function of {name}": partial(charts.curve, points=self._curve, levels=self.table),
            f"Observed {name}, all waves": partial(charts.distribution, values=self.distribution),
        }

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        return json_ready({"table": self.table, "extremum": self.extremum, "notes": self.notes})

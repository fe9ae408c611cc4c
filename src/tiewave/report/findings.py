"""Results that are a data frame with a title: tests, odds ratios, marginal effects, what-if simulations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from tiewave.errors import ModelError
from tiewave.inference.testing import ChiSquare
from tiewave.report.figures import Drawing, Plottable
from tiewave.report.layout import Printable, Table, number, p_value, rounded
from tiewave.report.plain import json_ready

_HEADINGS = {
    "t-ratio": "t-ratio",
    "se": "SE",
    "p": "p",
    "z": "z",
    "df": "df",
    "chi2": "Chi-square",
    "one_step": "One-step",
    "odds_ratio": "Odds ratio",
}
_CELLS: dict[str, Callable[..., str]] = {"p": p_value, "z": rounded, "chi2": rounded, "df": str}


def frame_table(frame: pd.DataFrame, title: str = "", notes: Sequence[str] = (), digits: int = 3) -> Table:
    """A frame whose index names its rows and whose columns are numbers. A repeated first name stands once."""
    names = [list(map(str, frame.index.get_level_values(k))) for k in range(frame.index.nlevels)]
    starts = [row for row, name in enumerate(names[0]) if not row or name != names[0][row - 1]]
    if len(names) > 1:
        names[0] = [name if row in starts else "" for row, name in enumerate(names[0])]
    cells = [
        [_CELLS.get(str(key), partial(number, digits=digits))(value) for value in values]
        for key, values in frame.items()
    ]
    header = [
        _HEADINGS.get(key, key[:1].upper() + key[1:])
        for key in map(str, [*frame.index.names, *frame.columns])
    ]
    rows = list(zip(*names, *cells, strict=True))
    return Table(header, rows, title, notes, len(names), starts[1:] if len(starts) < len(rows) else ())


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Plottable):
    """`table` has the numbers."""

    title: str
    table: pd.DataFrame
    notes: Sequence[str] = ()
    figures: Mapping[str, Drawing] = field(default_factory=dict)
    digits: int = 3

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def tables(self) -> list[Table]:
        return [frame_table(self.table, self.title, self.notes, self.digits)]

    def drawings(self) -> Mapping[str, Drawing]:
        if not self.figures:
            raise ModelError(f"{self.title}: there is no figure for this; print it instead.")
        return self.figures

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        return json_ready({"title": self.title, "table": self.table, "notes": self.notes})


@dataclass(frozen=True, eq=False, repr=False)
class TestResult(Printable):
    """The joint chi-square test in `statistic`, `df` and `pvalue`, and its parts one by one in `table`."""

    __test__ = False  # not for pytest to collect

    title: str
    joint: ChiSquare
    table: pd.DataFrame
    notes: Sequence[str] = ()
    one_step: pd.Series | None = None  # of a score test: every parameter, with all tested ones set free
    by_effect: pd.DataFrame | None = None  # of a time test
    by_period: pd.DataFrame | None = None
    mcse: float = 0.0  # of a likelihood-ratio statistic

    @property
    def statistic(self) -> float:
        return self.joint.statistic

    @property
    def df(self) -> int:
        return self.joint.df

    @property
    def pvalue(self) -> float:
        return self.joint.pvalue

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def tables(self) -> list[Table]:
        error = f" (Monte Carlo error {self.mcse:.2f})" * bool(self.mcse)
        verdict = f"chi-square = {self.statistic:.2f}{error}, df = {self.df}, p = {p_value(self.pvalue)}"
        title = f"{self.title}: {verdict.replace('= <', '< ')}"
        if self.by_effect is None or self.by_period is None:
            return [frame_table(self.table, title, self.notes)]
        # With one dummy per effect, the tests by effect are those of the dummies.
        parts = [self.by_effect, self.by_period] if len(self.table) > len(self.by_effect) else [self.table]
        return [frame_table(parts[0], title, self.notes), *map(frame_table, parts[1:])]

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        names = [
            "title",
            "statistic",
            "df",
            "pvalue",
            "mcse",
            "table",
            "one_step",
            "by_effect",
            "by_period",
            "notes",
        ]
        return json_ready({name: getattr(self, name) for name in names})

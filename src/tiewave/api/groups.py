"""A fit for each group, and their meta-analysis."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tiewave.api.arguments import choose
from tiewave.api.fit import Fit
from tiewave.data.records import PanelData
from tiewave.errors import ConvergenceError, TiewaveError
from tiewave.inference.meta import COLUMNS, meta_analysis
from tiewave.report import charts
from tiewave.report.figures import Drawing, Plottable
from tiewave.report.layout import Printout, Table, number, p_value
from tiewave.report.plain import json_ready
from tiewave.saom.rewriting import formula_with_fixed, what_to_fix

if TYPE_CHECKING:
    from tiewave.api.saom import SAOM

_MOST_ATTEMPTS = 6


@dataclass(frozen=True)
class GroupTask:
    family: type["SAOM"]
    data: PanelData
    formula: str
    model_options: Mapping[str, Any]
    fit_options: Mapping[str, Any]


def fit_group(task: GroupTask) -> tuple[Fit | str, dict[str, str]]:
    """The group's fit, or why there is none; and why each parameter that it had to give up was given up."""
    formula = task.formula
    given_up: dict[str, str] = {}
    for _ in range(_MOST_ATTEMPTS):
        try:
            model = task.family.build({None: task.data}, formula, task.model_options)
            return model.fit(**task.fit_options, workers=1, progress=False), given_up
        except ConvergenceError as error:
            failure, fixed = (
                str(error),
                what_to_fix(model.problem, error.cause, error.culprits, error.last.params),
            )
            if not fixed:
                break
            # Those that stay take up the fixed one's share, and so no longer mean what they do elsewhere.
            given_up |= dict.fromkeys(error.culprits, failure.split(". ")[0] + ".")
            formula = formula_with_fixed(model.problem, fixed)
        except TiewaveError as error:
            return str(error), given_up
    return failure, given_up


@dataclass(frozen=True, repr=False)
class GroupFits(Plottable):
    """`fits` and `failures` are by group. `inestimable` gives, by (group, label), why that cell is empty."""

    fits: Mapping[Hashable, Fit]
    failures: Mapping[Hashable, str]
    inestimable: Mapping[tuple[Hashable, str], str]
    names: Mapping[str, str]  # readable, by the label of each effect
    formula: str
    seed: int

    def _cells(self, column: str) -> pd.DataFrame:
        rows = [self.estimates(group)[column] for group in self.fits]
        groups = pd.Index(list(self.fits), name="group", tupleize_cols=False)
        return pd.DataFrame(rows, index=groups, columns=list(self.names), dtype=float)

    @property
    def params(self) -> pd.DataFrame:
        """A row per group and a column per effect; NaN where it was not estimated."""
        return self._cells("estimate")

    @property
    def bse(self) -> pd.DataFrame:
        return self._cells("se")

    def estimates(self, group: Hashable) -> pd.DataFrame:
        """The group's `to_frame()`, without what it could not estimate."""
        frame = self.fits[choose("fitted group", group, list(self.fits))].to_frame()
        return frame[[(group, label) not in self.inestimable for label in frame.index]]

    @cached_property
    def meta(self) -> pd.DataFrame:
        """A row per effect: its mean over groups with `se`, `p` and a 95% interval; the `variance` between
        groups with the test `q`, `p_heterogeneity`; and Fisher's `p_positive` and `p_negative`."""
        params, bse = self.params, self.bse
        rows = [meta_analysis(params[label].to_numpy(), bse[label].to_numpy()) for label in self.names]
        return pd.DataFrame(rows, index=list(self.names), columns=list(COLUMNS)).rename_axis("effect")

    def tables(self) -> Sequence[Table]:
        rows = [
            [
                label,
                self.names[label],
                f"{row.groups:.0f}",
                number(row["mean"]),
                number(row.se),
                p_value(row.p),
                number(row.variance**0.5),
                *map(p_value, (row.p_heterogeneity, row.p_positive, row.p_negative)),
            ]
            for label, row in self.meta.iterrows()
        ]
        header = ["effect", "", "groups", "mean", "se", "p", "sd", "p (sd)", "p (any > 0)", "p (any < 0)"]
        notes = [
            "Random effects by restricted maximum likelihood, with Knapp and Hartung's t-test of the mean; "
            f"sd is between groups, and the last two p are Fisher's. Seed {self.seed}."
        ]
        notes += [f"Group {group} was not fitted: {why}" for group, why in self.failures.items()]
        notes += [f"Inestimable in group {group}: {why}" for (group, _), why in self.inestimable.items()]
        return [
            Table(header, rows, f"Meta-analysis of {len(self.fits)} groups", list(dict.fromkeys(notes)), 2)
        ]

    def drawings(self) -> dict[str, Drawing]:
        """A forest plot for each effect: the groups, and below them the mean."""
        groups = pd.concat(map(self.estimates, self.fits), keys=map(str, self.fits))
        mean = pd.concat({"MEAN": self.meta.rename(columns={"mean": "estimate"})})
        rows = pd.concat([groups, mean])[["estimate", "lower", "upper"]]
        forest = partial(charts.intervals, axis="Estimate, with 95% interval", reference=0)
        return {label: partial(forest, frame=rows.xs(label, level=1)) for label in self.names}

    def summary(self) -> Printout:
        return Printout(*self.tables())

    def to_dict(self) -> dict[str, Any]:
        """The meta-analysis, each group's fit and the failures, ready for JSON."""
        groups = {group: fit.to_dict() for group, fit in self.fits.items()}
        return dict(json_ready({"meta": self.meta, "groups": groups, "failures": self.failures}))

    def report(self, path: str | os.PathLike[str], *, title: str = "Meta-analysis of SAOMs") -> Path:
        """Write one self-contained web page, with the meta-analysis and each group's estimates."""
        from tiewave.api.reporting import write_groups_report

        return write_groups_report(self, path, title)

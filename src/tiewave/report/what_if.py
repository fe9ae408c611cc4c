"""The outcomes of what-if simulations."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tiewave.inference.estimate import Array
from tiewave.report import charts
from tiewave.report.figures import Drawing, Plottable
from tiewave.report.layout import Table, rounded
from tiewave.report.plain import json_ready

BASELINE = "as fitted"
_ENOUGH_DRAWS = 40  # the range of fewer holds under 95%


def expectation(values: Array) -> tuple[float, float, float]:
    """The mean of (parameter draws, simulations), and a 95% interval for the expected value.

    The rows' means spread with the parameters and by chance. They are shrunk until the second part is gone,
    except for what it leaves in the overall mean.
    """
    rows = pd.DataFrame(values)
    means = rows.mean(axis=1).dropna()
    chance = (rows.var(axis=1) / rows.count(axis=1)).mean()
    kept = (
        (max(means.var() - chance, 0) + chance / max(len(means), 1)) / means.var() if means.var() > 0 else 0.0
    )
    # These quantiles hold 95% on average; the usual ones of 100 draws hold 93%.
    ends = np.quantile(means, [0.025, 0.975], method="weibull") if len(means) else np.full(2, np.nan)
    lower, upper = means.mean() + kept**0.5 * (ends - means.mean())
    return means.mean(), lower, upper


class WhatIf(Plottable):
    """`table` has each outcome's expected value by scenario, and its difference from the fitted model, with
    95% intervals. `draws` has every simulation."""

    def __init__(
        self,
        results: Mapping[str, Array],
        outcomes: Sequence[str],
        wave: Hashable,
        seed: int,
        notes: Sequence[str],
    ) -> None:
        """Each of the results is (parameter draws, simulations, outcomes), on the same random numbers."""
        draws, nsim, _ = results[BASELINE].shape
        self.seed = seed
        self.title = f"What if: expected outcomes at {'the last wave' if wave is None else f'wave {wave}'}"
        self.notes = [
            f"Simulated from the observed data, {nsim} times for each of {draws} draws of the parameters "
            f"(seed {seed}). The 95% intervals show the parameters' uncertainty"
            + f", but are too narrow with under {_ENOUGH_DRAWS} draws" * (draws < _ENOUGH_DRAWS)
            + ". Other parameters are not fitted again.",
            *notes,
        ]
        index = pd.MultiIndex.from_product(
            [results, range(draws), range(nsim)], names=["scenario", "draw", "simulation"]
        )
        self.draws = pd.DataFrame(np.reshape([*results.values()], (len(index), -1)), index, outcomes)
        rows = [
            [*expectation(values[..., k]), *expectation((values - results[BASELINE])[..., k])]
            for k in range(len(outcomes))
            for values in results.values()
        ]
        columns = ["mean", "lower", "upper", "difference", "difference_lower", "difference_upper"]
        self.table = pd.DataFrame(
            rows, pd.MultiIndex.from_product([outcomes, results], names=["outcome", "scenario"]), columns
        )

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def tables(self) -> list[Table]:
        def cell(values: Array) -> str:
            return "{} [{}, {}]".format(*(rounded(value, 3) for value in values))

        rows = [
            [outcome, scenario, cell(values[:3]), ""]
            if scenario == BASELINE
            else ["", scenario, cell(values[:3]), cell(values[3:])]
            for (outcome, scenario), values in zip(self.table.index, self.table.to_numpy(), strict=True)
        ]
        rules = [k for k, row in enumerate(rows) if k and row[0]]
        return [
            Table(["Outcome", "Scenario", "Expected", "Difference"], rows, self.title, self.notes, 2, rules)
        ]

    def drawings(self) -> dict[str, Drawing]:
        frames = {outcome: self.table.loc[outcome] for outcome in self.table.index.unique(0)}
        axis = "Expected value, with 95% interval"
        return {
            k: partial(charts.intervals, frame=f, axis=axis, reference=f.loc[BASELINE, "mean"])
            for k, f in frames.items()
        }

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        return json_ready({"title": self.title, "table": self.table, "notes": self.notes})

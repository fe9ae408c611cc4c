"""Goodness of fit, as tables and violin plots."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tiewave.errors import ModelError, listing
from tiewave.inference.estimate import Array
from tiewave.inference.gof import Check, matching
from tiewave.report.figures import BLUE, PALE, RED, Drawing, Plottable, figure, label
from tiewave.report.layout import Table, p_value, rounded
from tiewave.report.plain import json_ready

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_WAVE_COLUMNS = 6


def _draw_check(axes: "Axes", check: Check, counts: Array) -> None:
    from matplotlib.ticker import MaxNLocator

    means, spreads = counts[1:].mean(axis=0), counts[1:].std(axis=0)
    is_scaled = check.unit in ("Triads", "Value") or means.max() > 4 * np.sort(means)[-2:].min()
    is_whole = not (counts % 1).any()
    scales = np.where(spreads > 0, spreads, 1) if is_scaled else np.ones(len(means))
    values, places = (counts - is_scaled * means) / scales, np.arange(len(means))
    for place in places[spreads > 0]:
        # Smooth over whole numbers, which would otherwise show as beads.
        smoothing = max(0.3, 0.6 * is_whole / spreads[place])
        parts: Any = axes.violinplot(
            values[1:, place], [place], widths=0.85, showextrema=False, bw_method=smoothing, points=40
        )
        parts["bodies"][0].set(facecolor=PALE, alpha=1)
    band = axes.vlines(places, *np.quantile(values[1:], [0.025, 0.975], axis=0), color=BLUE, linewidth=1.3)
    (observed,) = axes.plot(
        places,
        values[0],
        "o" if is_scaled or "," in check.axis else "o-",
        color=RED,
        markersize=4,
        linewidth=1,
    )
    names = [label(name, 14) for name in check.categories]
    is_crowded = len(names) * (max(map(len, names)) + 0.6) > 48
    axes.set_xticks(places, names, rotation=90 * is_crowded, fontsize=8.5 if len(names) <= 16 else 7.5)
    axes.set(
        xlabel=label(check.axis), ylabel=f"{check.unit}, in SDs from the mean" if is_scaled else check.unit
    )
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.12 * (high - low))
    axes.legend(
        [observed, band], ["observed", "95% of simulations"], loc="upper right", ncols=2, borderaxespad=0
    )


class GoodnessOfFit(Plottable):
    """`pvalues` and `distances` (squared Mahalanobis) are for all waves together, and `by_wave` has the
    p-values of each modelled wave, that is, of the period that ends there. `gof[name]` gives the details."""

    def __init__(
        self, checks: Mapping[str, Check], waves: pd.Index, nsim: int, seed: int, notes: Sequence[str]
    ) -> None:
        self.checks, self.waves, self.nsim, self.seed, self.notes = checks, waves, nsim, seed, notes

    def _by_statistic(self, values: Any, **keywords: Any) -> pd.DataFrame:
        return pd.DataFrame(list(values), pd.Index(list(self.checks), name="statistic"), **keywords)

    @property
    def pvalues(self) -> pd.Series:
        return self.to_frame()["p"]

    @property
    def distances(self) -> pd.Series:
        return self.to_frame()["distance"]

    @property
    def by_wave(self) -> pd.DataFrame:
        return self._by_statistic(
            (check.pvalues_by_wave for check in self.checks.values()), columns=self.waves
        )

    def to_frame(self) -> pd.DataFrame:
        return self._by_statistic((check.test for check in self.checks.values()), columns=["distance", "p"])

    def _counts(self, check: Check, wave: Any) -> Array:
        if wave is None:
            return check.counts.sum(axis=1)
        if wave not in list(self.waves):
            raise ModelError(f"Wave {wave!r} was not simulated. These were: {listing(self.waves)}.")
        return check.counts[:, list(self.waves).index(wave)]

    def _one(self, name: str) -> Check:
        if len(keys := matching(name, list(self.checks))) > 1:
            raise ModelError(f"Say which statistic: {listing(keys)}.")
        return self.checks[keys[0]]

    def simulated(self, name: str, wave: Any = None) -> pd.DataFrame:
        """A row per draw and a column per category."""
        check = self._one(name)
        return pd.DataFrame(self._counts(check, wave)[1:], columns=list(check.categories)).rename_axis("draw")

    def details(self, name: str, wave: Any = None) -> pd.DataFrame:
        """By category: the observed count, the draws' mean, SD and central 95%, and a two-sided p-value."""
        check = self._one(name)
        counts = self._counts(check, wave)
        lower, upper = np.quantile(counts[1:], [0.025, 0.975], axis=0)
        tail = np.minimum((counts <= counts[0]).mean(axis=0), (counts >= counts[0]).mean(axis=0))
        columns = {
            "observed": counts[0],
            "mean": counts[1:].mean(axis=0),
            "sd": counts[1:].std(axis=0, ddof=1),
        }
        columns |= {"lower": lower, "upper": upper, "p": np.minimum(2 * tail, 1)}
        return pd.DataFrame(columns, pd.Index(check.categories, name="category"))

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.details(name)

    def _wave_names(self) -> list[str]:
        groups = isinstance(self.waves, pd.MultiIndex)
        return [f"{wave[0]}, wave {wave[1]}" if groups else f"wave {wave}" for wave in self.waves]

    def tables(self) -> list[Table]:
        shown = 1 < len(self.waves) <= _MOST_WAVE_COLUMNS
        rows = [
            [
                key,
                rounded(check.test[0], 1),
                *map(p_value, [check.test[1], *(check.pvalues_by_wave if shown else ())]),
            ]
            for key, check in self.checks.items()
        ]
        header = ["Statistic", "Distance", "p", *(f"p, {name}" for name in self._wave_names() if shown)]
        poor = [key for key, check in self.checks.items() if check.test[1] < 0.05]
        notes = [
            "Monte Carlo tests of the squared Mahalanobis distance; a small p means that the model does not "
            "reproduce this feature of the data.",
            f"Poor fit at the 5% level: {'; '.join(poor)}."
            if poor
            else "No statistic fits poorly at the 5% level.",
            *["A blank p needs more simulations than the statistic has values."]
            * bool(self.pvalues.isna().any()),
            *self.notes,
        ]
        return [Table(header, rows, f"Goodness of fit: {self.nsim:,} simulations, seed {self.seed}", notes)]

    def drawings(self, name: str | None = None, wave: Any = None) -> dict[str, Drawing]:
        drawings: dict[str, Drawing] = {}
        for key in self.checks if name is None else matching(name, list(self.checks)):
            check = self.checks[key]
            counts = self._counts(check, wave)
            p = check.test[1] if wave is None else check.pvalues_by_wave[list(self.waves).index(wave)]
            verdict = "" if np.isnan(p) else f" (p = {p_value(p)})".replace("= <", "< ")
            drawings[key + verdict] = partial(_draw_check, check=check, counts=counts)
        return drawings

    def plot(self, name: str | None = None, wave: Any = None) -> "Figure":
        """Violins of the simulations with the observed values: of all statistics and waves, or of one."""
        return figure(self.drawings(name, wave))

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        statistics = {
            key: {"distance": check.test[0], "p": check.test[1], "categories": self.details(key)}
            | {"p_by_wave": dict(zip(self._wave_names(), check.pvalues_by_wave, strict=True))}
            for key, check in self.checks.items()
        }
        return json_ready(
            {"nsim": self.nsim, "seed": self.seed, "statistics": statistics, "notes": self.notes}
        )

"""The summary of a fit."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from tiewave.data.records import PanelData
from tiewave.errors import listing
from tiewave.inference.estimate import Estimate
from tiewave.report.layout import Table, number, p_value, rounded, stars

STARS = "* p < 0.05, ** p < 0.01, *** p < 0.001."
UNCONVERGED = (
    "NOT CONVERGED: these values are where estimation stopped, not estimates. Do not report them; "
    "go on with model.fit(start=this_fit)."
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _ever_present(data: PanelData) -> int:
    return sum(map(bool, data.present)) if data.present else len(data.actors)


def data_line(groups: Mapping[Any, PanelData], variables: Sequence[str]) -> str:
    """ "50 actors, 3 waves; friends: directed (inferred)"."""
    panels = list(groups.values())
    waves = sorted({len(data.waves) for data in panels})
    sizes = [counted(len(panels), "group")] * (len(panels) > 1) + [
        counted(sum(map(_ever_present, panels)), "actor"),
        f"{waves[0]} to " * (len(waves) > 1) + f"{waves[-1]:,} waves"
        if waves[-1] > 1
        else f"wave {panels[0].waves[0]}",
    ]
    kinds = [
        f"{name}: {network.kind}" + " (inferred from the data)" * network.inferred
        for name, network in panels[0].networks.items()
        if name in variables
    ]
    return "; ".join([", ".join(sizes), *kinds])


def periods_line(groups: Mapping[Any, PanelData]) -> str:
    """Whose rates are whose, as in "group A: 1 to 2, group B: 3"; empty for a single panel."""
    ends = np.cumsum([0, *(len(data.waves) - 1 for data in groups.values())])
    spans = (
        f"group {name}: " + f"{start + 1} to " * int(end > start + 1) + str(end)
        for name, (start, end) in zip(groups, pairwise(ends), strict=True)
    )
    return listing(spans) if len(groups) > 1 else ""


def convergence_line(estimate: Estimate) -> str:
    ratios = np.abs(np.asarray([] if estimate.t_ratios is None else estimate.t_ratios))
    parts = ["yes" if estimate.converged else "NO"]
    if estimate.convergence_ratio is not None:
        parts.append(f"overall ratio {estimate.convergence_ratio:.3f}")
    if np.isfinite(ratios).any():
        parts.append(f"largest |t-ratio| {np.nanmax(ratios):.3f}")
    return ", ".join(parts)


def variables_of(labels: Sequence[str]) -> list[str]:
    """For each label of a SAOM, "friends: "; for others "", though a category's name may hold a colon."""
    prefixes = {label.rpartition("rate ")[0] for label in labels if ": rate " in label}
    return [max(filter(label.startswith, prefixes), key=len, default="") for label in labels]


def variable_starts(labels: Sequence[str]) -> list[int]:
    """The rows where the parameters of another dependent variable begin."""
    variables = variables_of(labels)
    return [row for row in range(1, len(labels)) if variables[row] != variables[row - 1]]


def estimates_table(frame: pd.DataFrame, estimate: Estimate) -> Table:
    """`frame` is `Fit.to_frame()`. A column with nothing in it is left out."""
    error = [
        "fixed" if fixed and np.isfinite(value) else number(se)
        for fixed, value, se in zip(estimate.fixed, estimate.params, frame["se"], strict=True)
    ]
    columns = {
        "Effect": list(estimate.labels),
        "Meaning": list(estimate.names) if estimate.names != estimate.labels else [],
        "Estimate" if estimate.converged else "Last value": [number(x) or "none" for x in estimate.params],
        "SE": error,
        "z": [rounded(z) for z in frame["z"]],
        "p": [p_value(p) for p in frame["p"]],
        "": [stars(p) for p in frame["p"]],
        "2.5%": [number(x) for x in frame["lower"]] if estimate.replicates is not None else [],
        "97.5%": [number(x) for x in frame["upper"]] if estimate.replicates is not None else [],
        "t-ratio": [rounded(t) for t in frame["t_ratio"]],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    labels = np.array(estimate.labels, object)
    notes = [UNCONVERGED] * (not estimate.converged) + [STARS] * ("p" in columns)
    if (infinite := np.isinf(estimate.params)).any():
        notes.append(f"Infinite, with no standard error: {listing(labels[infinite])}.")
    if (absent := np.isnan(estimate.params)).any():
        notes.append(f"These data cannot estimate {listing(labels[absent])}.")
    return Table(
        list(columns),
        list(zip(*columns.values(), strict=True)),
        notes=[*notes, *estimate.notes],
        text_columns=1 + ("Meaning" in columns),
        rules=variable_starts(estimate.labels),
        also_left=[k for k, name in enumerate(columns) if not name],
    )

"""The table of several fits."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tiewave.report.layout import Table, number, stars
from tiewave.report.summary import STARS, variable_starts, variables_of


def _cells(row: Any, digits: int, intervals: bool) -> list[str]:
    if not np.isfinite(row.estimate):
        return [number(row.estimate) or "none", ""]
    ends = f"[{number(row.lower, digits)}, {number(row.upper, digits)}]"
    spread = "(fixed)" if row.fixed else ends if intervals else f"({number(row.se, digits)})"
    return [
        number(row.estimate, digits),
        f"{spread if row.fixed or np.isfinite(row.se) else ''} {stars(row.p)}".strip(),
    ]


def _ordered(labels: list[str]) -> list[str]:
    """By dependent variable, with its rates first; else as they first occur."""
    variables = variables_of(labels)
    places = {
        label: (variables.index(v), ": rate " not in label)
        for label, v in zip(labels, variables, strict=True)
    }
    return sorted(labels, key=places.__getitem__)


def comparison_table(
    frame: pd.DataFrame, facts: Mapping[str, Mapping[str, str]], title: str, digits: int, intervals: bool
) -> Table:
    """`frame` has a row per model and effect, and `facts` the closing rows of each model."""
    cells = {(row.model, row.effect): _cells(row, digits, intervals) for row in frame.itertuples()}
    labels = _ordered(list(frame["effect"].unique()))
    names = frame.drop_duplicates("effect").set_index("effect")["name"].to_dict()
    if variable_starts(labels):
        variables = zip(labels, variables_of(labels), strict=True)
        names = {label: variable * (names[label] != label) + names[label] for label, variable in variables}
    uses = Counter(names.values())
    rows = [
        [
            names[label] if uses[names[label]] == 1 else label,
            *(c for model in facts for c in cells.get((model, label), ["", ""])),
        ]
        for label in labels
    ]
    for heading in dict.fromkeys(key for each in facts.values() for key, text in each.items() if text):
        rows.append([heading, *(cell for each in facts.values() for cell in (each.get(heading, ""), ""))])
    note = "95% intervals in brackets." if intervals else "Standard errors in parentheses."
    return Table(
        ["Effect", *(cell for model in facts for cell in (model, ""))],
        rows,
        title,
        [note + f" {STARS}" * bool(frame["p"].notna().any())],
        rules=[*variable_starts(labels), len(labels)],
        also_left=range(2, 2 * len(facts) + 1, 2),
    )

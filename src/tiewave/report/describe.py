"""The description of a panel, in tables and in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from tiewave.data import descriptives
from tiewave.data.records import PanelData
from tiewave.errors import listing
from tiewave.report.layout import Printable, Table, number, rounded
from tiewave.report.plain import json_ready
from tiewave.report.summary import data_line

_FEW_TIE_CHANGES = 40
_FEW_BEHAVIOUR_STEPS = 20
_MUCH_MISSING = 0.2
_WIDEST = 6  # with more waves than this, they run down the page

# The heading and decimals of each measure.
_MEASURES = {
    "actors": ("Actors present", 0),
    "ties": ("Ties", 0),
    "density": ("Density", 3),
    "mean_degree": ("Mean degree", 2),
    "outdegree_sd": ("SD of outdegree", 2),
    "indegree_sd": ("SD of indegree", 2),
    "max_outdegree": ("Highest outdegree", 0),
    "max_indegree": ("Highest indegree", 0),
    "isolates": ("Isolates", 0),
    "reciprocity": ("Reciprocity", 3),
    "transitivity": ("Transitivity", 3),
    "missing": ("Share missing", 3),
    "kept": ("Ties kept", 0),
    "created": ("Ties created", 0),
    "lost": ("Ties lost", 0),
    "jaccard": ("Jaccard index", 3),
    "mean": ("Mean", 2),
    "sd": ("SD", 2),
    "min": ("Lowest", 0),
    "max": ("Highest", 0),
    "down": ("Actors going down", 0),
    "same": ("Actors unchanged", 0),
    "up": ("Actors going up", 0),
    "steps": ("Steps in all", 0),
}


def _table(title: str, times: Sequence[object], rows: Sequence[Sequence[str]]) -> Table:
    grid: Sequence[Sequence[str]] = [[title, *map(str, times)], *rows]
    if len(times) > _WIDEST:
        grid = list(zip(*grid, strict=True))
    return Table(grid[0], grid[1:])


def _measures(frame: pd.DataFrame, undirected: bool) -> list[list[str]]:
    rows = []
    for key, values in frame.dropna(axis=1, how="all").items():
        heading, digits = _MEASURES[str(key)]
        heading = heading.replace("outdegree", "degree") if undirected else heading
        rows.append([heading, *(number(value, digits) for value in values)])
    return rows


def _where(flags: pd.Series) -> Iterator[tuple[str, str]]:
    """Each variable for which some flag is set, with "period 1, 2" or "wave 3"."""
    for name, chosen in flags[flags].groupby(level=0, sort=False):
        yield str(name), f"{flags.index.names[1]} {listing(chosen.index.get_level_values(1))}"


class Description(Printable):
    """Data frames: `networks` and `behaviours` by wave, `changes` and `behaviour_changes` by period, and
    `moran`. `jaccard` is a column of `changes`. `warnings` says what may make a model hard to fit."""

    def __init__(self, data: PanelData) -> None:
        self._data = data
        self.networks, self.changes = descriptives.network_waves(data), descriptives.network_periods(data)
        self.behaviours = descriptives.behaviour_waves(data)
        self.behaviour_changes = descriptives.behaviour_periods(data)
        self.moran = descriptives.autocorrelation(data)
        self.warnings = [
            f"{name}, {where}: {words}" for flags, words in self._concerns() for name, where in _where(flags)
        ]

    @property
    def jaccard(self) -> pd.Series:
        return self.changes.reindex(columns=["jaccard"])["jaccard"]

    def _concerns(self) -> Iterator[tuple[pd.Series, str]]:
        for frame in (frame for frame in (self.networks, self.behaviours) if len(frame)):
            yield (
                frame["missing"] > _MUCH_MISSING,
                f"over {_MUCH_MISSING:.0%} of the values are missing, so estimates may be imprecise "
                "or biased.",
            )
        if len(self.networks):
            yield (
                self.networks["mean_degree"] < 1,
                "the data are thin, with under one tie per actor; only a simple model can be fitted.",
            )
        if len(changes := self.changes):
            jaccard, count = changes["jaccard"], changes["created"] + changes["lost"]
            # Pure growth or decline lowers the index too, but does no harm.
            turns_over = changes[["created", "lost"]].min(axis=1) > changes["kept"] / 2
            yield (
                (jaccard < 0.2) & turns_over,
                "ties change too fast (Jaccard index under 0.2). The waves may lie too far apart for a SAOM, "
                "whose rates may then have no finite estimate; an ERGM per wave does not need stable ties.",
            )
            yield (
                (jaccard >= 0.2) & (jaccard < 0.3) & turns_over,
                "ties change fast (Jaccard index under 0.3), so a SAOM's estimates will be less precise.",
            )
            yield count == 0, "no tie changes, so this says nothing about the network's dynamics."
            yield (
                (count > 0) & (count.groupby(level=0).transform("sum") < _FEW_TIE_CHANGES),
                f"the data are thin, with under {_FEW_TIE_CHANGES} tie changes in all; fit few effects, "
                "or pool several groups.",
            )
        if len(changes := self.behaviour_changes):
            yield (
                changes["steps"].groupby(level=0).transform("sum") < _FEW_BEHAVIOUR_STEPS,
                f"under {_FEW_BEHAVIOUR_STEPS} steps of change in all, which is too thin to model it as a "
                "behaviour; it can still be a covariate.",
            )

    def tables(self) -> list[Table]:
        data = self._data
        waves = [f"Wave {wave}" for wave in data.waves]
        periods = [f"Period {period}" for period in range(1, len(waves))]
        tables = [Table((), (), data_line({None: data}, list(data.networks)), data.notes)]
        for frames in (self.networks, self.changes), (self.behaviours, self.behaviour_changes):
            for name in frames[0].index.unique(0):
                undirected = name in data.networks and not data.networks[name].directed
                tables += [
                    _table(name, times, _measures(frame.loc[name], undirected))
                    for frame, times in zip(frames, (waves, periods), strict=True)
                    if times
                ]
        if len(moran := self.moran.dropna(how="all")):
            rows = [
                [f"{attribute} on {network}", *(rounded(value, 3) for value in values)]
                for (network, attribute), values in moran.iterrows()
            ]
            tables.append(_table("Moran's I", waves, rows))
        calm = "Nothing here suggests that the data are too thin or change too fast."
        return [*tables, Table((), (), notes=self.warnings or [calm])]

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        names = "networks", "changes", "behaviours", "behaviour_changes", "warnings"
        moran = self.moran.stack().rename("moran").to_frame() if len(self.moran) else []
        return json_ready(
            {name: getattr(self, name) for name in names} | {"moran": moran, "notes": self._data.notes}
        )


def describe_groups(groups: Mapping[Any, PanelData]) -> list[Table]:
    """A row for each network of each group, with its range over the waves."""

    def span(values: pd.Series, digits: int) -> str:
        return " to ".join(dict.fromkeys(rounded(value, digits) for value in (values.min(), values.max())))

    rows, notes = [], []
    for group, data in groups.items():
        described = Description(data)
        notes += [f"Group {group}: {note}" for note in (*data.notes, *described.warnings)]
        for name in data.networks:
            waves = described.networks.loc[name]
            measures = [span(waves[key], _MEASURES[key][1]) for key in ("actors", "mean_degree", "missing")]
            rows.append([str(group), name, *measures, span(described.jaccard.loc[name], 3)])
    header = "Group", "Network", "Actors", "Mean degree", "Share missing", "Jaccard index"
    return [Table(header, rows, notes=notes, text_columns=2)]

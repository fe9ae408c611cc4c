"""The data that every model takes."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from tiewave.api.arguments import checked_keywords, choose
from tiewave.data import export
from tiewave.data.build import build_panel
from tiewave.data.coding import Coding, TieRule
from tiewave.data.networks import Relation
from tiewave.data.notices import noting
from tiewave.data.records import PanelData
from tiewave.data.select import places_of, split, with_actors, with_waves
from tiewave.errors import listing
from tiewave.io import writing


class Network:
    """A relation's waves, with what would otherwise be inferred or refused.

    waves: a list of waves, a dict of them by label, or one wave. A wave is an array, a sparse matrix, a
        labelled data frame, or a networkx or igraph graph.
    directed, two_mode: by default, symmetric waves are undirected and rectangular ones two-mode.
    ties: which values are ties, as in `[1, 2]`, `">= 3"` or a function. Zero never is one.
    missing: the values that mean missing, besides NaN.
    structural: whether 10 and 11 are structural zero and one, where `ties` leaves that in doubt.
    symmetrize: make it undirected, with a tie where `"either"` reports one, or where `"both"` do.
    no_answer: whose outgoing ties are missing. A list of actors, a dict of such lists by wave, the name of a
        0/1 attribute, True for all who name nobody, or False for none.
    unknown: `"drop"` leaves out, with a warning, the ties of anyone who is not on the roster.
    """

    @checked_keywords
    def __init__(
        self,
        waves: Any,
        directed: bool | None = None,
        two_mode: bool | None = None,
        *,
        ties: TieRule | None = None,
        missing: float | Collection[float] = (),
        structural: bool | None = None,
        symmetrize: str | None = None,
        no_answer: Any = None,
        unknown: str = "error",
    ) -> None:
        coding = Coding(ties, missing, structural)
        self.relation = Relation(waves, directed, two_mode, coding, symmetrize, no_answer, unknown)


def _relations(networks: Any) -> dict[str, Relation]:
    if not isinstance(networks, Mapping):
        networks = {} if networks is None else {"network": networks}
    return {
        name: network.relation if isinstance(network, Network) else Relation(network)
        for name, network in networks.items()
    }


class Panel:
    """Networks, attributes and dyadic covariates of one set of actors, at one or more waves.

    networks: by name, a `Network` or whatever that takes as waves.
    attributes: by name, a value per actor, or a row per actor with a value per wave or per period; or one
        data frame with a column for each. Node attributes of graphs are added.
    dyads: by name, one matrix, or a list with one per wave or per period.
    present: per actor, a list of (join, leave) times on the scale 1..waves; or a Boolean table of actors by
        waves, or the name of an attribute that is one.
    alter_attributes: attributes of the second mode of a two-mode network.
    waves: labels for the waves; 1, 2, 3, ... by default.
    actors, alters: their labels, in the order of any input that has none.

    Whatever carries labels is matched by label.
    """

    data: PanelData

    @checked_keywords
    def __init__(
        self,
        networks: Any = None,
        attributes: Any = None,
        dyads: Mapping[str, Any] | None = None,
        *,
        present: Any = None,
        alter_attributes: Any = None,
        waves: Iterable[Hashable] | None = None,
        actors: Iterable[Hashable] | None = None,
        alters: Iterable[Hashable] | None = None,
    ) -> None:
        self.data = build_panel(
            _relations(networks),
            attributes,
            dyads,
            present=present,
            alter_attributes=alter_attributes,
            waves=waves,
            actors=actors,
            alters=alters,
        )

    @classmethod
    def from_data(cls, data: PanelData) -> Self:
        """Wrap a record that is already valid."""
        panel = cls.__new__(cls)
        panel.data = data
        return panel

    @classmethod
    def groups(
        cls, by: str, networks: Any = None, attributes: Any = None, dyads: Any = None, **options: Any
    ) -> dict[Hashable, Self]:
        """`Panel(...).split(by)`, without ever storing missing ties between the groups."""
        with noting():
            return cls.from_data(
                checked_keywords(build_panel)(_relations(networks), attributes, dyads, by=by, **options)
            ).split(by)

    def split(self, by: str) -> dict[Hashable, Self]:
        """A panel for each value of an attribute. Ties between groups are left out, with a warning."""
        return {label: self.from_data(part) for label, part in split(self.data, by).items()}

    def select(self, actors: Iterable[Any] | None = None, *, waves: Iterable[Any] | None = None) -> Self:
        """Some of the actors (by label, or a Boolean for each) and some of the waves."""
        data = self.data
        if actors is not None:
            data = with_actors(data, places_of(actors, data.actors, "actor"))
        if waves is not None:
            data = with_waves(data, places_of(waves, data.waves, "wave"))
        return self.from_data(data)

    @property
    def actors(self) -> tuple[Hashable, ...]:
        return self.data.actors

    @property
    def alters(self) -> tuple[Hashable, ...]:
        return self.data.alters

    @property
    def waves(self) -> tuple[Hashable, ...]:
        return self.data.waves

    def equals(self, other: "Panel") -> bool:
        """Whether the two hold the same data, in the same order."""
        return export.same_data(self.data, other.data)

    def ties(self, network: str | None = None) -> pd.DataFrame:
        """A row per tie: wave, sender, receiver and value (1; NaN if missing; 10 or 11 if structural)."""
        return export.tie_frame(self.data, self._network(network))

    def matrix(self, network: str | None = None, wave: Hashable = None) -> pd.DataFrame:
        """One wave as a labelled matrix, with NaN for missing."""
        return export.matrix_frame(self.data, self._network(network), self._wave(wave))

    def to_frame(self) -> pd.DataFrame:
        """The attributes, a row per actor. A changing one has the columns smoke_1, smoke_2, ..."""
        return export.attribute_frame(self.data.attributes, self.actors)

    def to_networkx(self, network: str | None = None, wave: Hashable = None) -> Any:
        """One wave as a graph, with that wave's attributes on its nodes."""
        return export.to_graph(self.data, self._network(network), self._wave(wave))

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Everything as CSV files: actors.csv, and a tie list for each network and dyadic covariate."""
        return writing.write_panel(self.data, Path(folder))

    def write_network(
        self, path: str | PathLike[str], network: str | None = None, wave: Hashable = None
    ) -> None:
        """One wave as Pajek (.net), UCINET (.dl), Siena (.dat) or .graphml; or any waves as .csv or .tsv."""
        name = self._network(network)
        if Path(path).suffix.casefold() in (".csv", ".tsv"):
            writing.write_csv(
                writing.tie_list(self.data, name, None if wave is None else [self._wave(wave)]), path
            )
        else:
            writing.write_wave(self.data, name, self._wave(wave), Path(path))

    def _network(self, name: str | None) -> str:
        return str(choose("network", name, list(self.data.networks)))

    def _wave(self, label: Hashable) -> int:
        return int(
            places_of([choose("wave", None, self.waves) if label is None else label], self.waves, "wave")[0]
        )

    def describe(self) -> Any:
        """Density, degrees, closure, missing data and change, wave by wave."""
        from tiewave.report.describe import Description

        return Description(self.data)

    def plot(self, network: str | None = None, color: str | None = None) -> Any:
        """The waves of a network on one layout, coloured by an attribute."""
        from tiewave.report.panel_plot import plot_panel

        return plot_panel(self.data, network=network, color=color)

    def __repr__(self) -> str:
        data = self.data
        kinds = [f"{name} ({net.kind}{', inferred' * net.inferred})" for name, net in data.networks.items()]
        parts = {
            "waves": data.waves,
            "networks": kinds,
            "attributes": data.attributes,
            "dyads": data.dyads,
            "alter attributes": data.alter_attributes,
        }
        size = f"{len(data.actors)} actors" + (f" and {len(data.alters)} alters" if data.alters else "")
        lines = [f"  {title}: {listing(items, 12)}" for title, items in parts.items() if items]
        return "\n".join([f"Panel of {size}", *lines, *(f"  note: {note}" for note in data.notes)])

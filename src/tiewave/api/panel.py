"""The data that every model takes."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, Self

from tiewave.data.build import build_panel
from tiewave.data.coding import Coding, TieRule
from tiewave.data.networks import Relation
from tiewave.data.records import PanelData
from tiewave.errors import listing


class Network:
    """A relation's waves, with what would otherwise be inferred or refused.

    waves: a list of waves, a dict of them by label, or one wave. A wave is an array, a sparse matrix, a
        labelled data frame, or a networkx or igraph graph.
    directed, two_mode: by default, symmetric waves are undirected and rectangular ones two-mode.
    ties: which values are ties, as in `[1, 2]`, `">= 3"` or a function. Zero never is one.
    missing: the values that mean missing, besides NaN.
    structural: whether 10 and 11 are structural zero and one, where `ties` leaves that in doubt.
    symmetrize: make it undirected, with a tie where `"either"` reports one, or where `"both"` do.
    """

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
    ) -> None:
        self.relation = Relation(waves, directed, two_mode, Coding(ties, missing, structural), symmetrize)


class Panel:
    """Networks, attributes and dyadic covariates of one set of actors, at one or more waves.

    networks: by name, a `Network` or whatever that takes as waves.
    attributes: by name, a value per actor, or a row per actor with a value per wave or per period; or one data
        frame with a column for each. Node attributes of graphs are added.
    dyads: by name, one matrix, or a list with one per wave or per period.
    present: per actor, a list of (join, leave) times on the scale 1..waves; or a Boolean table, actors by waves.
    alter_attributes: attributes of the second mode of a two-mode network.
    waves: labels for the waves; 1, 2, 3, ... by default.
    actors, alters: their labels, in the order of any input that has none.

    Whatever carries labels is matched by label.
    """

    data: PanelData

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
        if not isinstance(networks, Mapping):
            networks = {} if networks is None else {"network": networks}
        relations = {
            name: network.relation if isinstance(network, Network) else Relation(network)
            for name, network in networks.items()
        }
        self.data = build_panel(
            relations,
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

    @property
    def actors(self) -> tuple[Hashable, ...]:
        return self.data.actors

    @property
    def alters(self) -> tuple[Hashable, ...]:
        return self.data.alters

    @property
    def waves(self) -> tuple[Hashable, ...]:
        return self.data.waves

    def describe(self) -> Any:
        """Density, degrees, closure, missing data and change, wave by wave."""
        from tiewave.report.describe import describe_panel

        return describe_panel(self.data)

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

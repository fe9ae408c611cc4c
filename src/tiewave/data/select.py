"""Parts of a panel: some of its actors, some of its waves, or its groups."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.labels import Labels, Roster, checked, natural_order, plain
from tiewave.data.notices import notice, noting
from tiewave.data.presence import Spans
from tiewave.data.records import PanelData
from tiewave.errors import DataError, listing, unknown

Places = NDArray[np.intp]


def places_of(chosen: Iterable[Any], labels: Labels, noun: str) -> Places:
    """Positions of the chosen labels; a Boolean for each label will do too."""
    if isinstance(chosen, pd.Series) and chosen.dtype == bool:
        chosen = chosen.index[chosen]
    items = list(chosen) if isinstance(chosen, Iterable) and not isinstance(chosen, str) else [chosen]
    if len(items) == len(labels) and all(isinstance(item, bool | np.bool_) for item in items):
        places = np.flatnonzero(items)
    else:
        places = Roster(labels).find(checked(items, f"The choice of {noun}s"))
    if (places < 0).any():
        raise DataError(unknown(noun, items[int(np.argmax(places < 0))], labels))
    if not len(places):
        raise DataError(f"No {noun} was chosen.")
    return places


def with_actors(data: PanelData, actors: Places, alters: Places | None = None) -> PanelData:
    one_mode = not all(network.two_mode for network in data.networks.values())
    if data.dyads and one_mode and len(data.actors) == len(data.alters):
        raise DataError(
            f"With as many alters as actors, it is unclear which the columns of {listing(data.dyads)} are. "
            "Take the part of the data that you want before making the panel."
        )
    alters = np.arange(len(data.alters)) if alters is None else alters

    def part(matrix: sparse.csr_array, to_alters: bool) -> sparse.csr_array:
        return matrix[actors][:, alters if to_alters else actors].sorted_indices()

    return replace(
        data,
        actors=tuple(data.actors[place] for place in actors),
        alters=tuple(data.alters[place] for place in alters),
        networks={
            name: replace(network, waves=tuple(part(wave, network.two_mode) for wave in network.waves))
            for name, network in data.networks.items()
        },
        attributes={name: values[actors] for name, values in data.attributes.items()},
        alter_attributes={name: values[alters] for name, values in data.alter_attributes.items()},
        dyads={
            name: tuple(part(matrix, matrix.shape[1] == len(data.alters)) for matrix in matrices)
            for name, matrices in data.dyads.items()
        },
        present=_unless_always(data.present and [data.present[place] for place in actors], len(data.waves)),
    )


def _unless_always(present: Any, waves: int) -> tuple[Spans, ...] | None:
    return tuple(present) if present and any(spans != ((1, waves),) for spans in present) else None


def with_waves(data: PanelData, waves: Places) -> PanelData:
    if (np.diff(waves) < 0).any():
        raise DataError(f"Choose the waves in their order: {listing(data.waves)}.")

    def kept(length: int) -> list[int]:
        """A covariate given per period keeps the periods that start at a chosen wave."""
        if length == len(data.waves):
            return list(waves)
        return [0] if length == 1 else list(waves[:-1]) or [min(waves[0], length - 1)]

    def moved(spans: Spans) -> Spans:
        old, new = waves + 1, np.arange(1, len(waves) + 1)
        inside = [span for span in spans if span[0] <= old[-1] and span[1] >= old[0]]
        return tuple((float(np.interp(a, old, new)), float(np.interp(b, old, new))) for a, b in inside)

    return replace(
        data,
        waves=tuple(data.waves[wave] for wave in waves),
        networks={
            name: replace(network, waves=tuple(network.waves[wave] for wave in waves))
            for name, network in data.networks.items()
        },
        attributes={name: values[:, kept(values.shape[1])] for name, values in data.attributes.items()},
        alter_attributes={
            name: values[:, kept(values.shape[1])] for name, values in data.alter_attributes.items()
        },
        dyads={name: tuple(series[k] for k in kept(len(series))) for name, series in data.dyads.items()},
        present=_unless_always(data.present and list(map(moved, data.present)), len(waves)),
    )


def memberships(attributes: Mapping[str, NDArray[Any]], by: str, labels: Labels) -> tuple[Places, Labels]:
    """Each actor's group as a number, and the groups' labels."""
    if by not in attributes:
        raise DataError(unknown("attribute", by, attributes))
    values = attributes[by]
    if values.shape[1] > 1 or pd.isna(values).any():
        frame = pd.DataFrame(values)
        if len(unsettled := np.flatnonzero(frame.nunique(axis=1) != 1)):
            names = listing(labels[place] for place in unsettled)
            raise DataError(f"Each actor needs one group, but {by!r} is missing or changes for {names}.")
        values = values[np.arange(len(values)), frame.notna().to_numpy().argmax(axis=1)]
    found = tuple(sorted(map(plain, pd.unique(values.ravel())), key=natural_order))
    return Roster(found).find(values.ravel()), found


def split(data: PanelData, by: str) -> dict[Hashable, PanelData]:
    """A panel per value of an attribute. The alters are split too if they have that attribute."""
    groups, labels = memberships(data.attributes, by, data.actors)
    alter_groups = None
    if by in data.alter_attributes:
        own, own_labels = memberships(data.alter_attributes, by, data.alters)
        alter_groups = Roster(labels).find(own_labels)[own]
    with noting() as notes:
        for name, network in data.networks.items():
            targets = alter_groups if network.two_mode else groups
            if targets is not None:
                ends = (network.ties(wave).nonzero() for wave in range(len(data.waves)))
                count = sum(int((groups[i] != targets[j]).sum()) for i, j in ends)
                if count := count // (1 if network.directed else 2):
                    notice(f"Network {name!r}: left out {count} ties between different groups of {by!r}.")
        data = replace(data, notes=tuple(dict.fromkeys((*data.notes, *notes))))
    return {
        label: with_actors(
            data,
            np.flatnonzero(groups == number),
            None if alter_groups is None else np.flatnonzero(alter_groups == number),
        )
        for number, label in enumerate(labels)
    }

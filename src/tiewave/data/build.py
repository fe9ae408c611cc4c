"""Putting a panel together: one list of actors, one list of waves, and everything matched to them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tiewave.data.covariates import Attribute, as_attributes, attribute_data, carried, dyad_data
from tiewave.data.frames import as_pandas
from tiewave.data.labels import Labels, Roster, checked, is_shuffled_count, key, keys, union
from tiewave.data.matrices import Matrix, as_matrix, as_series, check_wave_count
from tiewave.data.networks import Relation, listed, network_data, settled
from tiewave.data.notices import notice, noting
from tiewave.data.presence import as_table, from_table, presence
from tiewave.data.records import PanelData
from tiewave.errors import DataError, listing

Axis = tuple[Labels | None, int]  # labels, if any, and length


def build_panel(
    relations: Mapping[str, Relation],
    attributes: Any = None,
    dyads: Any = None,
    *,
    present: Any = None,
    alter_attributes: Any = None,
    waves: Iterable[Any] | None = None,
    actors: Iterable[Any] | None = None,
    alters: Iterable[Any] | None = None,
) -> PanelData:
    with noting() as notes:
        relations = {name: settled(relation, f"Network {name!r}") for name, relation in relations.items()}
        of_actors = as_attributes(attributes, "attribute")
        of_alters = as_attributes(alter_attributes, "alter attribute")
        if not isinstance(dyads, Mapping | None):
            raise DataError('Give the dyadic covariates by name, as in dyads={"distance": matrix}.')
        _check_names(relations, of_actors, dyads or {}, of_alters)
        if not relations and not of_actors:
            raise DataError("A panel needs at least one network or attribute.")
        labels = _wave_labels(waves, relations, of_actors)
        relations = {name: _in_order(relation, labels, name) for name, relation in relations.items()}
        of_pairs = {name: _dyad_matrices(source, labels, name) for name, source in (dyads or {}).items()}
        first, second = _rosters(relations, of_actors, of_alters, of_pairs, actors, alters)
        networks = {
            name: network_data(relation, first, second, labels, f"Network {name!r}")
            for name, relation in relations.items()
        }
        spans = _presence(present, relations, first, labels)
        there = as_table(spans, len(first), len(labels))
        taken = {*relations, *of_pairs}
        on_rows = [[(w.rows, w.row_attributes) for w in r.waves] for r in relations.values()]
        on_columns = [[(w.columns, w.column_attributes) for w in r.waves] for r in relations.values()]
        return PanelData(
            actors=first.labels,
            waves=labels,
            networks=networks,
            attributes=_attributes(of_actors, on_rows, taken, first, labels),
            dyads={
                name: dyad_data(matrices, first, second, labels, there, f"The dyadic covariate {name!r}")
                for name, matrices in of_pairs.items()
            },
            alters=second.labels,
            alter_attributes=_attributes(of_alters, on_columns, taken, second, labels),
            present=spans,
            notes=tuple(notes),
        )


def _check_names(*groups: Mapping[Any, Any]) -> None:
    """The last group is the alters' attributes, which may share a name with the actors'."""
    for group in groups:
        if wrong := [repr(name) for name in group if not isinstance(name, str) or not name.strip()]:
            raise DataError(f"A variable's name must be text, not {listing(wrong)}.")
    networks, attributes, dyads, alter_attributes = map(set, groups)
    if clashes := networks & dyads | (networks | dyads) & (attributes | alter_attributes):
        raise DataError(f"Two variables are called {listing(sorted(clashes))}. Give each its own name.")


def _wave_labels(
    given: Any, relations: Mapping[str, Relation], attributes: Mapping[str, Attribute]
) -> Labels:
    counts = {name: len(relation.waves) for name, relation in relations.items()}
    if len(set(counts.values())) > 1:
        raise DataError(
            f"The networks differ in their number of waves: {listing(f'{k} has {v}' for k, v in counts.items())}. "
            "A network that was observed once can be a covariate, in dyads=."
        )
    count = max(counts.values() or [attribute.values.shape[1] for attribute in attributes.values()])
    check_wave_count(count, "The panel")
    if given is None:
        own = (relation.labels for relation in relations.values() if relation.labels)
        return next(own, tuple(range(1, count + 1)))
    labels = _stated(given, "waves")
    if relations and len(labels) != count:
        raise DataError(f"waves= has {len(labels)} labels, but the networks have {count} waves.")
    return labels


def _stated(given: Any, option: str) -> Labels:
    given = as_pandas(given)
    if isinstance(given, str | pd.DataFrame) or not isinstance(given, Iterable):
        raise DataError(f"{option}= must be a list of labels.")
    return checked(given, f"{option}=")


def _by_wave(items: Sequence[Any], own: Labels | None, waves: Labels, where: str) -> list[Any]:
    """The items in the panel's order of waves, if they have labels. One per period is named by its start."""
    if own is None:
        return list(items)
    if len(own) < len(waves) - 1 or keys(own) != keys(waves[: len(own)]):
        raise DataError(f"{where} has the waves {listing(own)}, but the panel has {listing(waves)}.")
    return [items[place] for place in Roster(own).find(waves[: len(own)])]


def _in_order(relation: Relation, waves: Labels, name: str) -> Relation:
    ordered = _by_wave(relation.waves, relation.labels, waves, f"Network {name!r}")
    return replace(relation, waves=[replace(wave, two_mode=relation.two_mode) for wave in ordered])


def _dyad_matrices(source: Any, waves: Labels, name: str) -> list[Matrix]:
    where = f"The dyadic covariate {name!r}"
    items, own = as_series(source, where)
    return [as_matrix(item, where) for item in _by_wave(items, own, waves, where)]


def _rosters(
    relations: Mapping[str, Relation],
    of_actors: Mapping[str, Attribute],
    of_alters: Mapping[str, Attribute],
    of_pairs: Mapping[str, list[Matrix]],
    actors: Any,
    alters: Any,
) -> tuple[Roster, Roster]:
    waves = [wave for relation in relations.values() for wave in relation.waves]
    first: list[Axis] = [(wave.rows, wave.values.shape[0]) for wave in waves]
    first += [(wave.columns, wave.values.shape[1]) for wave in waves if wave.columns and not wave.two_mode]
    second: list[Axis] = [(wave.columns, wave.values.shape[1]) for wave in waves if wave.two_mode]
    if of_alters and not second:
        raise DataError("alter_attributes describe the second mode, but no network is two-mode.")
    covariates: list[Axis] = [(a.rows, len(a.values)) for a in of_actors.values()]
    covariates += [(m.rows, m.values.shape[0]) for matrices in of_pairs.values() for m in matrices]
    roster = _roster(actors, first, covariates, "actor")
    if not len(roster):
        raise DataError("The panel has no actors.")
    if not second:
        return roster, Roster((), "alter")
    return roster, _roster(alters, second, [(a.rows, len(a.values)) for a in of_alters.values()], "alter")


def _roster(given: Any, networks: list[Axis], covariates: list[Axis], noun: str) -> Roster:
    if given is not None:
        return Roster(_stated(given, f"{noun}s"), noun, stated=True)
    in_networks = [labels for labels, _ in networks if labels is not None]
    in_covariates = list(dict.fromkeys(labels for labels, _ in covariates if labels is not None))
    if not in_networks and not in_covariates:
        return Roster(tuple(range((networks or covariates)[0][1])), noun)
    labels = checked(union(in_networks or in_covariates[:1]), "The panel")
    if any(own is None for own, _ in networks + covariates):
        # Input without labels follows the order of the rest, so the rest must leave no doubt about it.
        rivals = [] if in_networks else in_covariates[1:]
        order = list(map(key, labels))
        if is_shuffled_count(labels) or any(
            list(map(key, other)) != order and keys(other) == set(order) for other in rivals
        ):
            raise DataError(
                f"Some of the data have no {noun} labels, and the labels of the rest ({listing(labels, 5)}) leave "
                f"their order in doubt. Label everything, or give the order of the unlabelled rows in {noun}s=."
            )
    if networks and not in_networks and len(labels) != networks[0][1]:
        raise DataError(f"The networks have {networks[0][1]} {noun}s, but the covariates have {len(labels)}.")
    return Roster(labels, noun)


def _presence(given: Any, relations: Mapping[str, Relation], actors: Roster, waves: Labels) -> Any:
    if given is not None:
        return presence(given, actors, waves)
    if not relations:
        return None
    known = [[listed(wave, actors) for wave in relation.waves] for relation in relations.values()]
    table = np.any(known, axis=0).T
    for wave, there in zip(waves, table.T, strict=True):
        if not there.all():
            notice(
                f"Wave {wave} does not list {actors.names(np.flatnonzero(~there))}, who count as absent then. "
                "If they are isolates, add them to that wave; if they only gave no answer, set present=."
            )
    return from_table(table)


def _attributes(
    given: Mapping[str, Attribute], graphs: list[Any], taken: set[str], roster: Roster, waves: Labels
) -> dict[str, Any]:
    """Those given by name, then those that the graphs carry."""
    result = {
        name: attribute_data(attribute, roster, waves, f"The attribute {name!r}")
        for name, attribute in given.items()
    }
    for tables in graphs:
        for name, attribute in carried(tables).items():
            if name not in result and name not in taken:
                result[name] = attribute_data(attribute, roster, waves, name, needed=False)
    return result

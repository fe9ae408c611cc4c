"""Putting a panel together: one list of actors, one list of waves, and everything matched to them."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.covariates import (
    Attribute,
    AttributeTable,
    as_attribute,
    as_attributes,
    attribute_data,
    carried,
    dyad_data,
    gathered,
)
from tiewave.data.frames import as_pandas
from tiewave.data.labels import Labels, Roster, key, keys
from tiewave.data.matrices import Matrix, as_matrix, as_series, check_wave_count
from tiewave.data.networks import Relation, listed, network_data, settled
from tiewave.data.notices import notice, noting
from tiewave.data.placing import Placer
from tiewave.data.presence import as_table, from_table, presence
from tiewave.data.records import PanelData
from tiewave.data.rosters import rosters, stated
from tiewave.data.select import memberships, places_of
from tiewave.errors import DataError, listing, unknown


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
    by: str | None = None,
) -> PanelData:
    """`by` names the attribute by which the result is going to be split."""
    with noting() as notes:
        relations = {name: settled(relation, f"Network {name!r}") for name, relation in relations.items()}
        of_actors = as_attributes(attributes, "attribute")
        of_alters = as_attributes(alter_attributes, "alter attribute")
        if not isinstance(dyads, Mapping | None):
            raise DataError('Give the dyadic covariates by name, as in dyads={"distance": matrix}.')
        if not relations and not of_actors:
            raise DataError("A panel needs at least one network or attribute.")
        labels = _wave_labels(waves, relations, of_actors)
        if isinstance(as_pandas(attributes), pd.DataFrame | AttributeTable):
            of_actors = gathered(of_actors, labels)
        if isinstance(as_pandas(alter_attributes), pd.DataFrame | AttributeTable):
            of_alters = gathered(of_alters, labels)
        _check_names(relations, of_actors, dyads or {}, of_alters)
        relations = {name: _in_order(relation, labels, name) for name, relation in relations.items()}
        of_pairs = {name: _dyad_matrices(source, labels, name) for name, source in (dyads or {}).items()}
        first, second = rosters(relations, of_actors, of_alters, of_pairs, actors, alters)

        if any(wave.rows for relation in relations.values() for wave in relation.waves):
            _check_hidden_ids(attributes, of_actors, first)
            _check_hidden_ids(alter_attributes, of_alters, second)
        taken = {*relations, *of_pairs}
        on_rows = [[(w.rows, w.row_attributes) for w in r.waves] for r in relations.values()]
        on_columns = [[(w.columns, w.column_attributes) for w in r.waves] for r in relations.values()]
        columns = _attributes(of_actors, on_rows, taken, first, labels)
        groups = None if by is None else memberships(columns, by, first.labels)[0]
        away = _away(getattr(attributes, "listed", None), first, labels)
        networks = {}
        for name, relation in relations.items():
            targets = second if relation.two_mode else first
            placer = Placer(first, targets, relation.coding, relation.unknown == "drop", groups)
            no_answer = _no_answer(relation.no_answer, columns, first, labels)
            networks[name] = network_data(relation, placer, labels, no_answer, away, f"Network {name!r}")
        spans = _presence(_named(present, columns), relations, first, labels)
        from_reading = [note for relation in relations.values() for note in relation.notes]
        there = as_table(spans, len(first), len(labels))
        return PanelData(
            actors=first.labels,
            waves=labels,
            networks=networks,
            attributes=columns,
            dyads={
                name: dyad_data(matrices, first, second, labels, there, f"The dyadic covariate {name!r}")
                for name, matrices in of_pairs.items()
            },
            alters=second.labels,
            alter_attributes=_attributes(of_alters, on_columns, taken, second, labels),
            present=spans,
            notes=tuple(dict.fromkeys([*from_reading, *notes])),
        )


def _check_names(*groups: Mapping[Any, Any]) -> None:
    """The last group is the alters' attributes, which may share a name with the actors'."""
    for group in groups:
        if wrong := [repr(name) for name in group if not isinstance(name, str) or not name.strip()]:
            raise DataError(f"A variable's name must be text, not {listing(wrong)}.")
    networks, attributes, dyads, alter_attributes = map(set, groups)
    if clashes := networks & dyads | (networks | dyads) & (attributes | alter_attributes):
        raise DataError(f"Two variables are called {listing(sorted(clashes))}. Give each its own name.")


def _check_hidden_ids(source: Any, attributes: Mapping[str, Attribute], roster: Roster) -> None:
    """A table whose column of ids went unrecognised must not be matched by position."""
    if not isinstance(as_pandas(source), pd.DataFrame | AttributeTable):
        return
    for name, attribute in attributes.items():
        if attribute.rows is not None or attribute.values.shape != (len(roster), 1):
            continue
        places = roster.find(attribute.values[:, 0])
        are_ids = len(set(places) - {-1}) > max(2, 0.8 * len(roster))
        if are_ids and (places != np.arange(len(roster))).any():
            raise DataError(
                f"The column {name!r} holds the {roster.noun}s' ids, in another order than the networks'. "
                "Name it in id= of tw.read_attributes, or make it the frame's index."
            )


def _wave_labels(
    given: Any, relations: Mapping[str, Relation], attributes: Mapping[str, Attribute]
) -> Labels:
    counts = {name: len(relation.waves) for name, relation in relations.items()}
    if len(set(counts.values())) > 1:
        found = listing(f"{name} has {count}" for name, count in counts.items())
        raise DataError(
            f"The networks differ in their number of waves: {found}. A network that was observed once can be "
            "a covariate, in dyads=."
        )
    count = max(counts.values() or [attribute.values.shape[1] for attribute in attributes.values()])
    check_wave_count(count, "The panel")
    if given is None:
        own = [relation.labels for relation in relations.values() if relation.labels]
        own += [a.columns for a in attributes.values() if a.by_wave and a.columns and len(a.columns) == count]
        return own[0] if own else tuple(range(1, count + 1))
    labels = stated(given, "waves")
    if relations and len(labels) != count:
        raise DataError(f"waves= has {len(labels)} labels, but the networks have {count} waves.")
    return labels


def _by_wave(items: Sequence[Any], own: Labels | None, waves: Labels, where: str) -> list[Any]:
    """The items in the panel's order of waves, by label or by number. A period goes by its first wave."""
    if own is None:
        return list(items)
    if keys(own) == keys(range(1, len(own) + 1)) and not keys(own) & keys(waves):
        own = tuple(waves[int(key(number)) - 1] for number in own) if len(own) <= len(waves) else own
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


def _named(given: Any, attributes: Mapping[str, Any]) -> Any:
    """The attribute that an option names, or else the option itself."""
    if not isinstance(given, str):
        return given
    if given not in attributes:
        raise DataError(unknown("attribute", given, attributes))
    return Attribute(attributes[given])


def _away(listed: Any, actors: Roster, waves: Labels) -> NDArray[np.bool_]:
    """By wave, who has no row in a table of attributes that has rows per wave."""
    if listed is None or listed.shape[1] != len(waves):
        return np.zeros((len(waves), len(actors)), bool)
    return attribute_data(as_attribute(listed, "listed"), actors, waves, "The table of attributes").T == 0


def _no_answer(given: Any, attributes: Mapping[str, Any], actors: Roster, waves: Labels) -> list[Any]:
    """By wave: None, True, False, or a flag per actor."""
    given = _named(given, attributes)
    if given is None or isinstance(given, bool):
        return [given] * len(waves)
    if isinstance(given, Attribute):
        if given.values.shape[1] not in (1, len(waves)) or not np.isin(given.values, (0, 1)).all():
            raise DataError("An attribute named in no_answer= must be 0 or 1 for every actor and wave.")
        return list(np.broadcast_to(given.values == 1, (len(actors), len(waves))).T)
    flags = np.zeros((len(waves), len(actors)), bool)
    for wave, who in (given if isinstance(given, Mapping) else dict.fromkeys(waves, given)).items():
        if not isinstance(who, Sized) or len(who):
            flags[places_of([wave], waves, "wave"), places_of(who, actors.labels, "actor")] = True
    return list(flags)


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
                f"Wave {wave} does not list {actors.names(np.flatnonzero(~there))}, who count as absent "
                "then. If they are isolates, add them to that wave; if they only gave no answer, set "
                "present=."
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

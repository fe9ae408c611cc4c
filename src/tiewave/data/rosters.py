"""Who the panel's actors and alters are, and in which order."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from tiewave.data.covariates import Attribute
from tiewave.data.frames import as_pandas
from tiewave.data.labels import (
    Labels,
    Roster,
    checked,
    folded,
    is_shuffled_count,
    key,
    keys,
    loose,
    natural_order,
    union,
)
from tiewave.data.matrices import Matrix
from tiewave.data.networks import Relation
from tiewave.data.notices import notice
from tiewave.errors import DataError, listing

Axis = tuple[Labels | None, int]  # labels, if any, and length
_CODE = re.compile(r"-[0-9]*|\?|none|nobody|no one", re.IGNORECASE)
_HIGH_CODE = re.compile(r"9{1,8}[789]|8{2,9}|7{2,9}")


def stated(given: Any, option: str) -> Labels:
    given = as_pandas(given)
    if isinstance(given, str | pd.DataFrame) or not isinstance(given, Iterable):
        raise DataError(f"{option}= must be a list of labels.")
    return checked(given, f"{option}=")


def rosters(
    relations: Mapping[str, Relation],
    of_actors: Mapping[str, Attribute],
    of_alters: Mapping[str, Attribute],
    of_pairs: Mapping[str, list[Matrix]],
    actors: Any,
    alters: Any,
) -> tuple[Roster, Roster]:
    waves = [wave for relation in relations.values() for wave in relation.waves]
    first = [(wave, wave.rows, 0) for wave in waves]
    first += [(wave, wave.columns, 1) for wave in waves if wave.columns and not wave.two_mode]
    first += [(wave, wave.silent, 0) for wave in waves if wave.silent]
    second = [(wave, wave.columns, 1) for wave in waves if wave.two_mode]
    if of_alters and not second:
        raise DataError("alter_attributes describe the second mode, but no network is two-mode.")
    covariates: list[Axis] = [(a.rows, len(a.values)) for a in of_actors.values()]
    covariates += [
        (matrix.rows, matrix.values.shape[0])
        for matrices in of_pairs.values()
        for matrix in matrices
        if not matrix.is_list
    ]
    if actors is None:
        actors = _agreed([relation.actors for relation in relations.values()], "actors")
    if alters is None:
        alters = _agreed([relation.alters for relation in relations.values()], "alters")
    roster = _roster(actors, first, covariates, "actor")
    if not len(roster):
        raise DataError("The panel has no actors.")
    if not second:
        return roster, Roster((), "alter")
    return roster, _roster(alters, second, [(a.rows, len(a.values)) for a in of_alters.values()], "alter")


def _agreed(given: list[Labels | None], option: str) -> Labels | None:
    """The roster that came with the networks."""
    found = [labels for labels in given if labels]
    for labels in found[1:]:
        if differing := keys(labels) ^ keys(found[0]):
            raise DataError(
                f"The networks' rosters differ in {listing(sorted(differing))}. "
                f"Give the panel one in {option}=."
            )
    return found[0] if found else None


def _roster(
    given: Any, sides: list[tuple[Matrix, Labels | None, int]], covariates: list[Axis], noun: str
) -> Roster:
    """The user's list, or else the labels of whole networks, of covariates, or of lists of ties."""
    if given is not None:
        return Roster(stated(given, f"{noun}s"), noun, stated=True)
    whole = [(labels, wave.values.shape[axis]) for wave, labels, axis in sides if not wave.is_list]
    in_networks = [labels for labels, _ in whole if labels is not None]
    in_covariates = list(dict.fromkeys(labels for labels, _ in covariates if labels is not None))
    unlabelled = [count for labels, count in whole + covariates if labels is None]
    if in_networks or in_covariates:
        labels = checked(union(in_networks or in_covariates[:1]), "The panel")
    elif len(whole) < len(sides):
        return Roster(_from_lists(sides, unlabelled, noun), noun)
    else:
        start = max((wave.first for wave, _, _ in sides), default=0)
        return Roster(tuple(range(start, start + unlabelled[0])), noun)
    if unlabelled:
        # Input without labels follows the order of the rest, so the rest must leave no doubt about it.
        order = list(map(key, labels))
        rivals = [] if in_networks else [other for other in in_covariates[1:] if keys(other) == set(order)]
        if is_shuffled_count(labels) or any(list(map(key, other)) != order for other in rivals):
            raise DataError(
                f"Some of the data have no {noun} labels, and the labels of the rest ({listing(labels, 5)}) "
                "leave their order in doubt. Label everything, or give the order of the unlabelled rows in "
                f"{noun}s=."
            )
    return Roster(labels, noun)


def _from_lists(sides: list[tuple[Matrix, Labels | None, int]], unlabelled: list[int], noun: str) -> Labels:
    named = union(labels for _, labels, _ in sides if labels)
    if unlabelled:
        counted = tuple(range(1, unlabelled[0] + 1))
        if not keys(named) <= keys(counted):
            raise DataError(
                f"Some of the data have no {noun} labels, and a list of ties gives no order for them. Label "
                f"everything, or give the order of the unlabelled rows in {noun}s=."
            )
        if len(named) < len(counted) or not all(wave.first for wave, labels, _ in sides if labels is None):
            notice(f"The rows without labels are taken to be the {noun}s 1 to {len(counted)}.")
        return counted
    labels = checked(sorted(named, key=natural_order), "The panel")
    _check_ids(labels, [wave for wave, _, _ in sides], noun)
    if any(wave.kind in ("edges", "ties") for wave, _, _ in sides):
        notice(f"There is no roster, so an {noun} without any tie is not in the panel. Give one in {noun}s=.")
    if twins := _twins(labels, folded):
        raise DataError(
            f"These ids are probably the same {noun}: {twins}. Spell them alike; or, if they differ, "
            f"list all {noun}s in {noun}s=."
        )
    if twins := _twins(labels, loose):
        notice(f"These are taken as different {noun}s: {twins}.")
    return labels


def _check_ids(labels: Labels, waves: list[Matrix], noun: str) -> None:
    """Without a roster, a code for nobody, or several ids in one cell, would become an actor."""
    known = keys(labels)
    senders = keys(union((wave.rows or ()) + wave.silent for wave in waves if not wave.two_mode))
    for text in sorted(known - senders):
        parts = {part.strip() for part in re.split("[,;|/]", text)}
        if len(parts) > 1 and parts <= known:
            raise DataError(f"{text!r} stands for several {noun}s. Give each id a column or row of its own.")
        # 99 is an id like any other if the ids run up to it.
        is_code = _HIGH_CODE.fullmatch(text) and known.isdisjoint(str(int(text) - k) for k in range(1, 10))
        if is_code or _CODE.fullmatch(text):
            raise DataError(
                f"{text!r} is named, but looks like a code. If it stands for no answer, list it in missing=. "
                f'Else give the roster in {noun}s=; unknown="drop" then leaves out whoever is not on it.'
            )


def _twins(labels: Labels, simplified: Callable[[Any], str]) -> str:
    seen: dict[str, Any] = {}
    pairs = ((seen.setdefault(simplified(label), label), label) for label in labels)
    return listing(f"{first!r} and {second!r}" for first, second in pairs if first != second)

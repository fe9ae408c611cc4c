"""Labels of actors and waves, and matching by them: 7, 7.0 and "7" are one label, and "007" is another."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.errors import DataError, listing
from tiewave.limits import MAX_ACTORS

Labels = tuple[Hashable, ...]

_WHOLE_DECIMAL = re.compile(r"(-?(?:0|[1-9]\d*))[.,]0{1,2}")


def plain(label: Any) -> Hashable:
    """A label as a built-in value."""
    if isinstance(label, np.generic):
        label = label.item() if label.dtype.kind != "M" else pd.Timestamp(label)
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return label.strip() if isinstance(label, str) else label


def key(label: Any) -> str:
    """The text by which labels are compared."""
    text = str(plain(label))
    whole = _WHOLE_DECIMAL.fullmatch(text)
    return whole[1] if whole else unicodedata.normalize("NFC", text)


def is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else pd.isna(value) is True


def checked(labels: Iterable[Any], where: str) -> Labels:
    """The labels as built-in values, none blank and none repeated."""
    result = tuple(map(plain, labels))
    check_count(len(result), where)
    if blanks := [place for place, label in enumerate(result, 1) if is_blank(label)]:
        raise DataError(f"{where} has no label in position {listing(blanks)}. Give each one a label.")
    if repeated := [label for label, count in Counter(map(key, result)).items() if count > 1]:
        raise DataError(f"{where} repeats the label {listing(repeated)}. Each label must occur once.")
    return result


def check_count(count: int, where: str) -> None:
    if count > MAX_ACTORS:
        raise DataError(f"{where} has {count:,} actors; the limit is {MAX_ACTORS:,}.")


def keys(labels: Iterable[Any]) -> set[str]:
    return set(map(key, labels))


def union(label_lists: Iterable[Labels]) -> Labels:
    """Every label once, in order of first appearance."""
    seen: dict[str, Hashable] = {}
    for labels in dict.fromkeys(label_lists):
        for label in labels:
            seen.setdefault(key(label), label)
    return tuple(seen.values())


def natural_order(label: Any) -> list[Any]:
    """A sort key that puts wave2 before wave10."""
    parts = re.split(r"([0-9]{1,30})", key(label).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def is_shuffled_count(labels: Labels) -> bool:
    """Whether the labels are 0, 1, 2, ... or 1, 2, 3, ... out of order, so that they could mean positions."""
    texts = [key(label) for label in labels]
    counts = ([str(number) for number in range(start, start + len(texts))] for start in (0, 1))
    return any(texts != count and set(texts) == set(count) for count in counts)


class Roster:
    """The actors, or the alters, in the order of the panel."""

    def __init__(self, labels: Labels, noun: str = "actor", *, stated: bool = False) -> None:
        self.labels = labels
        self.noun = noun
        self.stated = stated  # by the user, so covariates may cover others too
        self._places = {key(label): place for place, label in enumerate(labels)}

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, labels: Iterable[Any]) -> NDArray[np.intp]:
        """The position of each label; -1 if it is not on the roster."""
        return np.array([self._places.get(key(label), -1) for label in labels], np.intp)

    def names(self, places: Iterable[Any]) -> str:
        return listing(self.labels[place] for place in places)

    def near_misses(self, strangers: Sequence[Any]) -> str:
        """A sentence on a label that differs from one of ours only in letter case or leading zeros."""
        loose = {text.casefold().lstrip("0"): text for text in self._places}
        for stranger in strangers:
            if twin := loose.get(key(stranger).casefold().lstrip("0")):
                return f" Labels must agree exactly: {key(stranger)!r} is not {twin!r}."
        return ""

    def place(
        self, labels: Labels | None, count: int, where: str, *, needed: NDArray[np.bool_] | bool = True
    ) -> NDArray[np.intp]:
        """Positions for `count` rows of input, which must cover all who are `needed`; -1 leaves a row out."""
        noun = self.noun
        if labels is None:
            if count != len(self):
                raise DataError(
                    f"{where} covers {count} {noun}s, but the panel has {len(self)}. "
                    f"Give one row per {noun}, or label the rows."
                )
            # pandas numbers rows from 0 by default; `build` refuses a shuffled count beside unlabelled input.
            return np.arange(count)
        places = self.find(labels)
        strangers = [label for label, place in zip(labels, places, strict=True) if place < 0]
        lacking = np.flatnonzero(~np.isin(np.arange(len(self)), places) & needed)
        if len(lacking):
            raise DataError(
                f"{where} lacks the {noun} {self.names(lacking)}. "
                f"Add each, with NaN for what is unknown.{self.near_misses(strangers)}"
            )
        if strangers and not self.stated:
            raise DataError(
                f"{where} has the {noun} {listing(strangers)}, who is in no network. To keep them, or to "
                f"leave them out, list the panel's {noun}s in {noun}s=.{self.near_misses(strangers)}"
            )
        return places

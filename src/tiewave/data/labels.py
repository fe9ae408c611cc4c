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
# R writes 100000 as 1e+05. A spreadsheet does so only from 12 digits on, and then it has dropped some.
_EXPONENT = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+(?:0[0-9]|10)")
_NOT_WAVES = r"(^|_)(sheet|tabelle|feuil|blad|hoja|class|classroom|school|group|team|village)_?\d+$"


def plain(label: Any) -> Hashable:
    """A label as a built-in value."""
    if isinstance(label, np.generic):
        label = label.item() if label.dtype.kind != "M" else pd.Timestamp(label)
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return label.strip() if isinstance(label, str) else label


def key(label: Any) -> str:
    """The text by which labels are compared."""
    if type(label) is int:
        return str(label)
    text = unicodedata.normalize("NFKC", str(plain(label)))
    whole = _WHOLE_DECIMAL.fullmatch(text)
    if _EXPONENT.fullmatch(text) and (value := float(text.replace(",", "."))).is_integer():
        return str(int(value))
    return whole[1] if whole else text


def folded(label: Any) -> str:
    """The same for texts that differ only in letter case, spacing or a final full stop."""
    return " ".join(key(label).casefold().split()).rstrip(".")


def tidy(name: object) -> str:
    """A column's name as a formula can use it: "Friend Tie " is friend_tie."""
    return re.sub(r"\W+", "_", key(name).casefold()).strip("_")


def loose(label: Any) -> str:
    return folded(label).lstrip("0")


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


def numbered(name: Any) -> tuple[str, int] | None:
    """The stem and number of a name such as smoke2, smoke_w2, w2_smoke or 2."""
    text = key(name)
    if first := re.fullmatch(r"(?:wave|w|t)_?([0-9]{1,8})[_. ](.+)", text, re.IGNORECASE):
        return first[2], int(first[1])
    last = re.fullmatch(r"(.*?)(?:[_. ](?:wave|time|w|t))?[_. ]?(?<![0-9])([0-9]{1,8})", text, re.IGNORECASE)
    return (last[1], int(last[2])) if last else None


def series_numbers(names: Iterable[Any]) -> list[int] | None:
    """The numbers of names that differ in nothing else."""
    parts = [numbered(name) for name in names]
    found = [part for part in parts if part]
    is_series = len({stem for stem, _ in found}) == 1 and len(set(found)) == len(parts)
    return [number for _, number in found] if is_series else None


def wave_numbers(names: Iterable[Any]) -> list[int] | None:
    """As `series_numbers`, unless the names number something other than time."""
    names = list(names)
    is_other = all(re.search(_NOT_WAVES, tidy(name)) for name in names)
    return None if is_other else series_numbers(names)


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

    def flags(self, places: NDArray[Any]) -> NDArray[np.bool_]:
        """Who is among these positions, of which -1 is nobody."""
        chosen = np.zeros(len(self) + 1, bool)
        chosen[places] = True
        return chosen[:-1]

    def names(self, places: Iterable[Any]) -> str:
        return listing(self.labels[place] for place in places)

    def near_misses(self, strangers: Sequence[Any]) -> str:
        """A sentence on a label that differs from one of ours only in letter case or leading zeros."""
        ours = {loose(text): text for text in self._places}
        for stranger in strangers:
            if twin := ours.get(loose(stranger)):
                return f" Labels must agree exactly: {key(stranger)!r} is not {twin!r}."
            if (parts := numbered(stranger)) and parts[0] and str(parts[1]) in self._places:
                return f" When reading a file, id_prefix={parts[0]!r} takes that off the labels."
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
            return np.arange(count)
        places = self.find(labels)
        strangers = [label for label, place in zip(labels, places, strict=True) if place < 0]
        lacking = np.flatnonzero(~self.flags(places) & needed)
        if len(lacking):
            hint = Roster(labels).near_misses([self.labels[place] for place in lacking])
            raise DataError(
                f"{where} lacks the {noun} {self.names(lacking)}.{hint} Add each, with NaN for what is "
                "unknown."
            )
        if strangers and not self.stated:
            raise DataError(
                f"{where} has the {noun} {listing(strangers)}, who is in no network. To keep them, or to "
                f"leave them out, list the panel's {noun}s in {noun}s=.{self.near_misses(strangers)}"
            )
        return places

"""What the user can say about a file."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tiewave.data.labels import Labels, key, plain
from tiewave.errors import DataError, listing

Column = str | int


@dataclass(frozen=True)
class Options:
    """The keywords of the readers; see `read_network` and `read_attributes`."""

    # How the file is written
    header: bool | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | Sequence[str] | None = None
    objects: str | Sequence[str] | None = None
    # Which column is what
    layout: str | None = None
    id: Column | None = None
    sender: Column | None = None
    receiver: Column | None = None
    value: Column | bool | None = None
    wave: Column | bool | None = None
    group: Column | None = None
    nominations: Any = None
    only: Mapping[Column, Any] = field(default_factory=dict)
    # What the cells mean
    missing: Any = ()
    rename: Mapping[Any, Hashable] | Callable[[Any], Hashable] | None = None
    id_prefix: str = ""
    waves: Sequence[Hashable] | None = None
    directed: bool | None = None
    two_mode: bool | None = None

    @property
    def named_columns(self) -> list[Any]:
        return [self.id, self.sender, self.receiver, self.value, self.wave, self.group, *self.only]

    def require_unused(self, origin: str, *names: str) -> None:
        """An option that chooses rows or columns must not pass unheeded where there are none."""
        if used := [f"{name}=" for name in names if getattr(self, name)]:
            raise DataError(
                f"{origin} is no table with named columns, so {listing(used)} cannot apply to it."
            )

    def labels(self, raw: Iterable[Any]) -> Labels:
        """Ids as the panel will know them. Whole numbers become ints; 007 stays text."""
        labels: Iterable[Any] = (typed_label(key(label).removeprefix(self.id_prefix)) for label in raw)
        if isinstance(self.rename, Mapping):
            new = {key(old): plain(label) for old, label in self.rename.items()}
            return tuple(new.get(key(label), label) for label in labels)
        return tuple(map(self.rename, labels) if self.rename else labels)


def typed_label(text: str) -> Hashable:
    is_whole = (
        text.isascii() and text.removeprefix("-").isdigit() and len(text) < 19 and str(int(text)) == text
    )
    return int(text) if is_whole else text


def several(given: Any) -> list[Any]:
    """An option that takes one thing or a list of them."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]

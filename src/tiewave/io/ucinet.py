"""UCINET's DL files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tiewave.data.labels import Labels, check_count, checked
from tiewave.data.matrices import Matrix, check_wave_count, entries
from tiewave.errors import DataError, unknown
from tiewave.io.options import typed_label
from tiewave.io.pajek import Cells, tie_value

Line = tuple[int, list[str]]

_TOKEN = re.compile(r'"([^"]*)"|([^\s,"]+)')
_SECTION = re.compile(r"\b((?:(?:row|col|column|matrix|level)\s+)?labels|data)\s*:", re.IGNORECASE)
_EMBEDDED = re.compile(r"\b(?:(row|col|column)\s+)?labels\s*[=:]?\s*embedded\s*:?", re.IGNORECASE)
_SHORT = {"fm": "fullmatrix", "lh": "lowerhalf", "uh": "upperhalf", "el1": "edgelist1", "el2": "edgelist2"}
_SHORT |= {"nl1": "nodelist1", "nl2": "nodelist2"}


def _tokens(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _TOKEN.findall(text)]


@dataclass
class _Axis:
    origin: str
    size: int
    embedded: bool
    labels: list[str]
    places: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_count(self.size, self.origin)
        if self.labels and len(self.labels) != self.size:
            raise DataError(f"{self.origin} has {len(self.labels)} labels for {self.size} rows or columns.")
        self.places = {label: place for place, label in enumerate(self.labels)}

    def place(self, word: str, line: int) -> int:
        if not self.embedded:
            if word.isdecimal() and len(word) < 10 and 1 <= int(word) <= self.size:
                return int(word) - 1
            raise DataError(
                f"{self.origin}, line {line} has {word[:40]!r} where a number up to {self.size} belongs."
            )
        if word not in self.places:
            if len(self.labels) == self.size:
                raise DataError(
                    f"{self.origin}, line {line}: {word[:40]!r} is one more than its {self.size} labels."
                )
            self.places[word] = len(self.labels)
            self.labels.append(word)
        return self.places[word]

    def final(self) -> Labels:
        """Embedded labels do not name the isolates, which get their number."""
        unnamed = range(len(self.labels) + 1, self.size + 1)
        rest = [f"unnamed {place}" if self.labels else place for place in unnamed]
        return checked([*map(typed_label, self.labels), *rest], self.origin)


def read_ucinet(text: str, origin: str) -> dict[str, Matrix]:
    start = re.search(r"\bdata\s*:", text, re.IGNORECASE)
    if start is None:
        raise DataError(f"{origin} has no DATA: line, so it is not a DL file.")
    head = text[: start.start()]
    embedded = {(axis or "both").casefold()[:3] for axis in _EMBEDDED.findall(head)}
    parts = _SECTION.split(_EMBEDDED.sub(" ", head))
    sections = {
        name.casefold()[:3]: _tokens(body) for name, body in zip(parts[1::2], parts[2::2], strict=True)
    }
    settings = dict(re.findall(r"\b(n|nr|nc|nm|format|diagonal)\b\s*=?\s*(\w{1,18})", parts[0].casefold()))
    try:
        height, width = (int(settings.get(name) or settings["n"]) for name in ("nr", "nc"))
        count = int(settings.get("nm", 1))
    except (KeyError, ValueError):
        raise DataError(f"{origin} must give its size in the first lines: N=, or NR= and NC=.") from None
    check_wave_count(count, origin)
    form = _SHORT.get(settings.get("format", "fm"), settings.get("format", ""))
    if form not in _SHORT.values():
        raise DataError(f"{origin}: {unknown('format', form, _SHORT.values())}")
    rows, columns = (
        _Axis(origin, size, bool(embedded & {name, "bot"}), list(sections.get(name, sections.get("lab", []))))
        for name, size in (("row", height), ("col", width))
    )
    if form.endswith("1") or (
        not form.endswith("2") and "n" in settings and rows.embedded == columns.embedded
    ):
        if rows.labels and columns.labels and rows.labels != columns.labels:
            raise DataError(f"{origin} is one-mode, but its row and column labels differ.")
        rows = columns = rows if rows.labels else columns
    first = text.count("\n", 0, start.end()) + 1
    lines = ((line, _tokens(content)) for line, content in enumerate(text[start.end() :].split("\n"), first))
    filled = (line for line in lines if line[1])
    if "list" in form:
        relations = _lists(filled, rows, columns, form.startswith("node"))
    else:
        relations = _matrices(filled, rows, columns, form, settings.get("diagonal") != "absent", count)
    names = sections.get("mat") or sections.get("lev") or [f"matrix{k + 1}" for k in range(count)]
    if not len(relations) == len(set(names)) == count:
        raise DataError(
            f"{origin} promises {count} matrices, but has {len(relations)}, and {len(set(names))} names."
        )
    row_labels, column_labels = rows.final(), columns.final()
    if "n" in settings and bool(rows.labels) != bool(columns.labels):
        row_labels = column_labels = row_labels if rows.labels else column_labels
    two_mode = True if form.endswith("2") or height != width else None
    result = {}
    for name, cells in zip(names, relations, strict=True):
        ends, values = cells.arrays()
        matrix = entries(ends[:, 0], ends[:, 1], values, (height, width))
        result[name] = Matrix(matrix, row_labels, column_labels, two_mode=two_mode)
    return result


def _lists(lines: Iterator[Line], rows: _Axis, columns: _Axis, by_node: bool) -> list[Cells]:
    relations = [Cells(rows.origin)]
    for line, words in lines:
        if words == ["!"]:
            relations.append(Cells(rows.origin))
            continue
        if not by_node and len(words) > 3:
            raise DataError(f"{rows.origin}, line {line} has more than two actors and a value.")
        sender = rows.place(words[0], line)
        value = tie_value(words[2], rows.origin, line) if len(words) == 3 and not by_node else 1.0
        for word in words[1:] if by_node else words[1:2]:
            relations[-1].add(sender, columns.place(word, line), value, line)
    return relations[:-1] if len(relations) > 1 and not relations[-1].values and words == ["!"] else relations


def _matrices(
    lines: Iterator[Line], rows: _Axis, columns: _Axis, form: str, diagonal: bool, count: int
) -> list[Cells]:
    origin = rows.origin
    stream = ((word, line) for line, words in lines for word in words if word != "!")

    def take() -> tuple[str, int]:
        token = next(stream, None)
        if token is None:
            raise DataError(f"{origin} ends before its matrix of {rows.size} by {columns.size} is complete.")
        return token

    relations = []
    for _ in range(count):
        cells = Cells(origin)
        heads = [columns.place(*take()) if columns.embedded else place for place in range(columns.size)]
        for row in range(rows.size):
            sender = rows.place(*take()) if rows.embedded else row
            start, stop = {"lowerhalf": (0, row + 1), "upperhalf": (row, None)}.get(form, (0, None))
            for place in range(columns.size)[start:stop]:
                if place == row and not diagonal:
                    continue
                word, line = take()
                if word != "0":
                    cells.add(sender, heads[place], value := tie_value(word, origin, line), line)
                    if form != "fullmatrix" and place != row:
                        cells.add(heads[place], sender, value, line)
        relations.append(cells)
    if surplus := next(stream, None):
        raise DataError(f"{origin}, line {surplus[1]} has more values than its size allows.")
    return relations

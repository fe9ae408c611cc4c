"""Pajek's .net and .paj files."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from tiewave.data.graphs import edge_matrix
from tiewave.data.labels import check_count, checked
from tiewave.data.matrices import Matrix
from tiewave.data.notices import notice
from tiewave.errors import DataError
from tiewave.io.numbers import number
from tiewave.io.options import typed_label

_TOKEN = re.compile(r'"([^"]*)"|([^\s"]+)')
_TIE_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")


@dataclass
class Cells:
    """The entries of one relation, with the line that gave each."""

    origin: str
    values: dict[tuple[int, int], float] = field(default_factory=dict)
    repeats: list[int] = field(default_factory=list)
    directed: bool | None = False

    def add(self, sender: int, receiver: int, value: float, line: int) -> None:
        earlier = self.values.get((sender, receiver))
        if earlier is not None:
            if earlier != value and not np.isnan([earlier, value]).all():
                raise DataError(
                    f"{self.origin}, line {line} repeats a tie with another value. Keep one of them."
                )
            self.repeats.append(line)
        self.values[sender, receiver] = value

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        if self.repeats:
            lines = sorted(set(self.repeats))
            notice(
                f"{self.origin}: {len(lines)} lines repeat a tie, which counts once; first line {lines[0]}."
            )
        return np.array(list(self.values), np.intp).reshape(-1, 2), np.array(list(self.values.values()))


def tie_value(word: str, origin: str, line: int) -> float:
    value = number(word, "," if "," in word else ".")
    if value is None:
        raise DataError(f"{origin}, line {line} has {word[:40]!r} where a number belongs.")
    return np.nan if value >= 1e37 else value  # UCINET's code for missing is 1E38


@dataclass
class _Network:
    origin: str
    size: int
    actors: int | None  # how many vertices form the first mode, if there are two
    labels: dict[int, str] = field(default_factory=dict)
    relations: dict[str, Cells] = field(default_factory=dict)
    matrix_rows: list[int] = field(default_factory=list)  # how many each *Matrix had

    def vertex(self, word: str, line: int) -> int:
        if not (word.isdecimal() and len(word) < 10 and 1 <= int(word) <= self.size):
            raise DataError(
                f"{self.origin}, line {line} has {word[:40]!r} where a vertex from 1 to {self.size} belongs."
            )
        return int(word) - 1

    def matrix(self, cells: Cells) -> Matrix:
        names = (typed_label(self.labels.get(vertex, str(vertex + 1))) for vertex in range(self.size))
        second_mode = None if self.actors is None else list(np.arange(self.size) >= self.actors)
        labels = tuple(names)
        matrix = edge_matrix(labels, self.size, *cells.arrays(), True, {}, second_mode, self.origin)
        for axis in (matrix.rows, matrix.columns):
            checked(axis or (), self.origin)
        # *Arcs is also how symmetric data are commonly saved, so only *Edges settles the matter.
        return replace(matrix, directed=False if cells.directed is False and cells.values else None)


def read_pajek(text: str, origin: str) -> dict[str, Matrix]:
    networks: dict[str, _Network] = {}
    network = None
    title = section = relation = ""
    for line, content in enumerate(text.split("\n"), 1):
        content = content.strip()
        if not content or content.startswith("%"):
            continue
        words = (
            [quoted or bare for quoted, bare in _TOKEN.findall(content)]
            if '"' in content
            else content.split()
        )
        if content.startswith("*"):
            section = words[0][1:].casefold()
            if section == "network":
                title, network = " ".join(words[1:]), None
            elif section in ("partition", "vector", "permutation", "cluster", "hierarchy"):
                title, network = "*", None
            elif section == "vertices" and title != "*":
                network = _new_network(words, origin, line)
                name = title if title and title not in networks else f"network{len(networks) + 1}"
                networks[name] = network
            elif section in _TIE_SECTIONS and network is not None:
                is_named = len(words) > 1 and (words[1].startswith(":") or '"' in content)
                relation = words[-1].lstrip(":") if is_named else ""
                if section == "matrix" and network.matrix_rows and relation in network.relations:
                    raise DataError(
                        f'{origin}, line {line} has a second *Matrix. Name each: *Matrix :2 "name".'
                    )
                network.relations.setdefault(relation, Cells(origin))
                network.matrix_rows += [0] * (section == "matrix")
            elif title != "*":
                raise DataError(f"{origin}, line {line}: {words[0]} is unknown, or comes before *Vertices.")
        elif network is not None:
            if re.search(r"\[[\d*,\s-]+\]", re.sub('"[^"]*"', "", content)):
                raise DataError(f"{origin}, line {line} has time intervals. Save a network per wave instead.")
            if section != "vertices":
                own = words.pop(0)[:-1] if words[0].endswith(":") else relation
                _add_ties(network, network.relations.setdefault(own, Cells(origin)), section, words, line)
            elif (vertex := network.vertex(words[0], line)) in network.labels:
                raise DataError(f"{origin}, line {line} repeats the vertex {words[0]}.")
            else:
                network.labels[vertex] = words[1].strip() if len(words) > 1 else words[0]
    if not networks:
        raise DataError(f"{origin} has no *Vertices line, so it is not a Pajek network.")
    result = {}
    for name, network in networks.items():
        needed = network.actors or network.size
        if (found := min(network.matrix_rows, default=needed)) < needed:
            raise DataError(f"{origin} has a *Matrix with only {found} of its {needed} rows.")
        filled = {own: cells for own, cells in network.relations.items() if cells.values or own}
        for own, cells in (filled or {"": Cells(origin)}).items():
            result[f"{name} {own}".strip() if len(networks) > 1 else own or name] = network.matrix(cells)
    return result


def _new_network(words: list[str], origin: str, line: int) -> _Network:
    sizes = [int(word) for word in words[1:3] if word.isdecimal() and len(word) < 19]
    if not sizes or (len(sizes) == 2 and sizes[1] >= sizes[0]):
        raise DataError(
            f"{origin}, line {line}: *Vertices needs their number, and then that of any first mode."
        )
    check_count(sizes[0], origin)
    return _Network(origin, sizes[0], sizes[1] if len(sizes) == 2 and sizes[1] else None)


def _add_ties(network: _Network, cells: Cells, section: str, words: list[str], line: int) -> None:
    origin = network.origin
    if section == "matrix":
        offset, row = network.actors or 0, network.matrix_rows[-1]
        network.matrix_rows[-1] += 1
        if len(words) != network.size - offset or row >= (network.actors or network.size):
            raise DataError(f"{origin}, line {line} does not fit a matrix of {network.size} vertices.")
        ties = [
            (row, offset + k, tie_value(word, origin, line)) for k, word in enumerate(words) if word != "0"
        ]
    elif section.endswith("list"):
        ties = [(network.vertex(words[0], line), network.vertex(word, line), 1.0) for word in words[1:]]
    elif len(words) < 2:
        raise DataError(f"{origin}, line {line} has one vertex, but a tie needs two.")
    else:
        has_value = len(words) > 2 and not (len(words) > 3 and words[2].isalpha() and words[2].islower())
        value = tie_value(words[2], origin, line) if has_value else 1.0
        ties = [(network.vertex(words[0], line), network.vertex(words[1], line), value)]
    is_edge = section.startswith("edges")
    if not is_edge:
        cells.directed = None
    for sender, receiver, value in ties:
        if network.actors is not None:
            cells.add(min(sender, receiver), max(sender, receiver), value, line)
            continue
        cells.add(sender, receiver, value, line)
        if is_edge and sender != receiver:
            cells.add(receiver, sender, value, line)

"""From listed ties to a matrix: what tie lists and nomination tables share."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.labels import Labels
from tiewave.data.matrices import Matrix, entries
from tiewave.data.notices import notice
from tiewave.errors import DataError, listing
from tiewave.io.options import Options
from tiewave.io.table import Table

Waves = dict[Hashable, Matrix]


def without_repeats(
    table: Table,
    rows: NDArray[Any],
    pairs: NDArray[Any],
    values: NDArray[Any],
    others: list[int],
    *names: Labels,
) -> NDArray[Any]:
    cells = pairs[rows, 0].astype(np.int64) * len(names[1]) + pairs[rows, 1]
    _, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
    if len(first) == len(rows):
        return rows
    original = rows[first[inverse]]
    differs = (values[rows] != values[original]) & ~(np.isnan(values[rows]) & np.isnan(values[original]))
    advice = "another value. Keep one of the rows"
    for column in others:
        apart = table.grid.cells[rows, column] != table.grid.cells[original, column]
        if apart.any() and table.names and table.names[column]:
            differs = apart
            advice = f"another {table.title(column)}. Name that column in wave=, group= or only="
            break

    def tie(row: int) -> str:
        return f"{names[0][pairs[row, 0]]} to {names[1][pairs[row, 1]]}"

    if differs.any():
        row, earlier = rows[differs][0], original[differs][0]
        raise DataError(
            f"{table.at(row)} repeats the tie {tie(row)} of line {table.grid.lines[earlier]} with {advice}."
        )
    repeats = rows[original != rows]
    notice(
        f"{table.origin}: {len(repeats)} repeated ties count once each, such as "
        f"{listing(f'{tie(row)} (line {table.grid.lines[row]})' for row in repeats[:3])}."
    )
    return rows[first]


def listed_matrix(
    labels: Labels,
    alters: Labels,
    respondents: NDArray[Any],
    silent: NDArray[Any],
    pairs: NDArray[Any],
    values: NDArray[Any],
    kind: Any,
    table: Table,
    options: Options,
) -> Matrix:
    """A matrix with a row for each who answered, and a column for each who was named."""
    if options.directed is False and not options.two_mode:
        pairs, values = _mirrored(pairs, values, labels, table.origin)
        respondents = np.r_[respondents, pairs[:, 0]]
    silent = np.setdiff1d(silent, pairs[:, 0])
    rows, columns = np.setdiff1d(respondents, silent), np.unique(pairs[:, 1])
    cells = entries(
        np.searchsorted(rows, pairs[:, 0]),
        np.searchsorted(columns, pairs[:, 1]),
        values,
        (len(rows), len(columns)),
    )
    return Matrix(
        cells,
        tuple(labels[row] for row in rows.tolist()),
        tuple(alters[column] for column in columns.tolist()),
        directed=options.directed,
        two_mode=bool(options.two_mode),
        kind=kind,
        silent=tuple(labels[row] for row in silent.tolist()),
        origin=table.origin,
    )


def _mirrored(pairs: NDArray[Any], values: NDArray[Any], labels: Labels, origin: str) -> tuple[Any, Any]:
    """An undirected tie may be listed from either end, or from both."""
    both = pd.DataFrame(np.r_[pairs, pairs[:, ::-1]]).assign(value=np.r_[values, values]).drop_duplicates()
    if (clash := both.duplicated([0, 1])).any():
        first, second = both.loc[clash, [0, 1]].to_numpy()[0]
        raise DataError(
            f"{origin} is undirected, but has two values for {labels[first]} and {labels[second]}. Keep one, "
            'or use symmetrize="either" or "both" in place of directed=False.'
        )
    return both[[0, 1]].to_numpy(), both["value"].to_numpy()

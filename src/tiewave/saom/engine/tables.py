"""Columns that never change during a period: worked out once for every pair, and then only copied."""

from tiewave.kernels.compiling import kernel
from tiewave.kernels.lanes import WIDTH, load, store, where_positive
from tiewave.kernels.memory import Reals, Record
from tiewave.saom.effects.view import Candidates
from tiewave.saom.engine.choice import fill_columns, gather_local
from tiewave.saom.engine.records import Choice


class PairValues(Record):
    """Takes the place of an effect's view: a row of `width` numbers for each ego."""

    values: Reals
    width: int


@kernel
def tabulate(choice: Choice, table: PairValues) -> None:
    """Fill the table with the one column of a dense choice."""
    for i in range(choice.graph.egos):
        gather_local(choice, i)
        fill_columns(choice, i, 0, choice.candidates.size)
        for k in range(0, choice.candidates.size, WIDTH):
            store(table.values + (i * table.width + k), load(choice.columns[0].values + k))


def copied_column(
    table: PairValues, candidates: Candidates, i: int, first: int, last: int, column: Reals
) -> None:
    row = table.values + i * table.width
    while first < last:
        store(column + first, where_positive(load(candidates.multiplicity + first), load(row + first)))
        first += WIDTH

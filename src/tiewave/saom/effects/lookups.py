"""Reading a dyadic covariate at one pair, for effects that do not walk its rows."""

from tiewave.kernels.compiling import inline
from tiewave.saom.effects.view import Dyadic


@inline
def dyad_value(dyad: Dyadic, i: int, j: int) -> float:
    """For compiled effects: the covariate of the pair (i, j), not centred."""
    row = dyad.out[i]
    low, high = 0, len(row)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if row[middle] < j else (low, middle)
    return dyad.values[dyad.starts[i] + low] if low < len(row) and row[low] == j else 0.0

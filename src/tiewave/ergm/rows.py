"""The change statistics of all observed pairs, as the distinct rows of a logistic regression."""

import numpy as np

from tiewave.ergm.sampler import Chain, proposal_chance, propose
from tiewave.ergm.state import HELD, MISSING, Network, find_change, has, status, toggle
from tiewave.kernels.compiling import kernel, subroutine
from tiewave.kernels.memory import Ints, Reals, Record

SLOTS = 1 << 14


class Sheet(Record):
    """Room for `capacity` rows, each with its number of pairs and of ties. If `merging`, `slots` finds a row
    that was seen lately; if not, `pairs` names each row's pair. `at` is where the listing goes on."""

    rows: Reals
    counts: Reals
    ties: Reals
    pairs: Ints
    slots: Ints
    filled: int
    capacity: int
    merging: bool
    at: int


@subroutine
def _enter(sheet: Sheet, network: Network, i: int, j: int, count: float) -> None:
    present, width, change = has(network.outgoing, i, j), network.width, network.change
    if present:
        toggle(network, i, j, False, False)
    find_change(network, i, j, False)
    if present:
        toggle(network, i, j, True, False)
    row = -1
    if sheet.merging:
        code = np.uint64(0)
        for k in range(width):
            code = (code ^ (code >> np.uint64(29))) + np.float64(change[k]).view(np.uint64)
            code *= np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(code >> np.uint64(50))
        for _ in range(4):
            slot = (slot + 1) & (SLOTS - 1)
            row = sheet.slots[slot]
            if row < 0:
                break
            differs = False
            for k in range(width):
                differs |= sheet.rows[row * width + k] != change[k]
            if not differs:
                break
            row = -1
        sheet.slots[slot] = sheet.filled if row < 0 else row
    if row < 0:
        row = sheet.filled
        sheet.filled += 1
        sheet.counts[row] = sheet.ties[row] = 0.0
        sheet.pairs[2 * row], sheet.pairs[2 * row + 1] = i, j
        for k in range(width):
            sheet.rows[row * width + k] = change[k]
    sheet.counts[row] += count
    sheet.ties[row] += present


@kernel
def list_all(sheet: Sheet, network: Network, skipped: int, most: int) -> bool:
    """Enter up to `most` more pairs, except those with a `skipped` status. True once all are in."""
    size = network.size
    i, j = sheet.at // size, sheet.at % size
    while i < network.egos:
        j = max(j, network.first_alter, i + 1 if network.undirected else 0)
        while j < size:
            if most == 0 or sheet.filled == sheet.capacity:
                sheet.at = i * size + j
                return False
            if i != j and not status(network, i, j) & skipped:
                _enter(sheet, network, i, j, 1.0)
            j, most = j + 1, most - 1
        i, j = i + 1, 0
    return True


@kernel
def list_sample(sheet: Sheet, chain: Chain, proposals: int, most: int) -> bool:
    """Like `list_all`, but only ties and listed pairs are all entered. So many `proposals` of the sampler
    stand for the other pairs, each weighted by its inverse chance."""
    network, anchors = chain.network, chain.ends[0].size
    while sheet.at < anchors + proposals:
        if most == 0 or sheet.filled == sheet.capacity:
            return False
        if sheet.at < anchors:
            i, j, count = chain.ends[0][sheet.at], chain.ends[1][sheet.at], 1.0
        else:
            i, j = propose(chain)
            count = 1.0 / (proposals * proposal_chance(chain, i, j, anchors)) if i >= 0 else 0.0
        if count > 0 and not status(network, i, j) & (HELD | MISSING):
            _enter(sheet, network, i, j, count)
        sheet.at, most = sheet.at + 1, most - 1
    return True

"""Compiled counts of structures in a batch of sparse networks.

The batch is one CSR matrix, with row `draw * n + i` listing i's neighbours in that draw. A cell holds OUT
if the tie goes from i, IN if it comes to i, and their sum if both.
"""

from typing import Any

import numpy as np

from tiewave.kernels.compiling import inline, kernel

OUT, IN = 1, 2


@kernel
def count_triads(starts: Any, others: Any, links: Any, marks: Any, counts: Any) -> None:
    """counts[draw, ab + 4 ac + 16 bc] counts the triads a, b, c that have a tie, by their three links."""
    n = len(marks)
    for draw in range(len(counts)):
        first, tally = draw * n, counts[draw]
        for a in range(n):
            begin, end = starts[first + a], starts[first + a + 1]
            sent = received = mutual = 0
            for k in range(begin, end):
                # Each pair of a's neighbours is taken to be open; closed ones are moved below.
                ab = marks[others[k]] = links[k]
                tally[ab + 4] += sent
                tally[ab + 8] += received
                tally[ab + 12] += mutual
                sent, received, mutual = sent + (ab == 1), received + (ab == 2), mutual + (ab == 3)
            for k in range(begin, end):
                b, ab = others[k], links[k]
                if b > a:
                    alone = n - (end - begin) - (starts[first + b + 1] - starts[first + b])
                    for m in range(starts[first + b], starts[first + b + 1]):
                        ac, bc = marks[others[m]], links[m]
                        alone += ac > 0
                        if ac > 0 and others[m] > b:
                            tally[ab + 4 * ac + 16 * bc] += 1
                            tally[ab + 4 * ac] -= 1
                            tally[ab + 16 * bc] -= 1
                            tally[4 * ac + 16 * bc] -= 1
                    tally[ab] += alone
            for k in range(begin, end):
                marks[others[k]] = 0


@kernel
def count_partners(
    starts: Any, others: Any, links: Any, egos: int, paths: Any, reached: Any, by_tie: Any, by_pair: Any
) -> None:
    """How many ties i -> j, and how many pairs with any, have each number of two-paths i -> h -> j."""
    n = len(paths)
    for draw in range(len(by_tie)):
        first = draw * n
        for i in range(egos):
            found = 0
            for k in range(starts[first + i], starts[first + i + 1]):
                if links[k] & OUT:
                    for m in range(starts[first + others[k]], starts[first + others[k] + 1]):
                        j = others[m]
                        if links[m] & OUT and j != i:
                            reached[found] = j
                            found += paths[j] == 0
                            paths[j] += 1
            for k in range(starts[first + i], starts[first + i + 1]):
                by_tie[draw, paths[others[k]]] += links[k] & OUT
            for k in range(found):
                by_pair[draw, paths[reached[k]]] += 1
                paths[reached[k]] = 0


@inline
def _bits_set(word: int) -> int:
    word -= (word >> 1) & 0x5555555555555555
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56) & 0xFF


@kernel
def count_distances(starts: Any, others: Any, links: Any, sources: Any, work: Any, counts: Any) -> None:
    """counts[draw, d]: pairs at distance d from a source; the last column takes all further ones.

    A breadth-first search from 64 sources at once, with a bit for each.
    """
    seen, front, arriving, active, reached = work[0], work[1], work[2], work[3], work[4]
    n = len(seen) - 1
    for draw in range(len(counts)):
        first = draw * n
        for block in range(0, len(sources), 64):
            for i in range(n):
                seen[i] = 0
            size, distance = min(64, len(sources) - block), 0
            for k in range(size):
                active[k] = sources[block + k]
                seen[active[k]] = front[active[k]] = np.int64(1) << k
            while size:
                found, distance = 0, min(distance + 1, counts.shape[1] - 1)
                for a in range(size):
                    i = active[a]
                    for k in range(starts[first + i], starts[first + i + 1]):
                        j = others[k]
                        new = front[i] & ~seen[j] & -np.int64(links[k] & OUT)
                        reached[found] = j
                        found += (new != 0) & (arriving[j] == 0)
                        arriving[j] |= new
                pairs = 0
                for a in range(found):
                    j = active[a] = reached[a]
                    front[j], arriving[j] = arriving[j], 0
                    seen[j] |= front[j]
                    pairs += _bits_set(front[j])
                counts[draw, distance] += pairs
                size = found

"""Keeping alters sorted into classes as their degrees, behaviour and presence change."""

from tiewave.kernels.compiling import inline, subroutine
from tiewave.kernels.graph import append
from tiewave.saom.engine.records import Choice, Classes

_ABSENT = -1


@inline
def _key(choice: Choice, j: int) -> int:
    key = choice.classes.fixed_keys[j]
    for trait in choice.classes.traits:
        key = key * trait.radix + (trait.rows[j].size if trait.is_degree else trait.levels[j])
    return key if choice.available[j] > 0 else _ABSENT


@subroutine
def _enter(classes: Classes, j: int, key: int) -> None:
    found, empty = 0, classes.size
    while found < classes.size and classes.keys[found] != key:
        if found > 0 and classes.members[found].size == 0:
            empty = found
        found += 1
    if found == classes.size:
        found = empty
        classes.keys[found] = key
        classes.size = max(classes.size, found + 1)
    classes.of[j], classes.position[j] = found, classes.members[found].size
    append(classes.members[found], j)


@subroutine
def classify_all(choice: Choice) -> None:
    """Start afresh, so that the order of classes owes nothing to earlier simulations."""
    classes = choice.classes
    for k in range(classes.size):
        classes.members[k].size = 0
    classes.size, classes.keys[0] = 1, _ABSENT
    for j in range(choice.graph.alters):
        _enter(classes, j, _key(choice, j))


@subroutine
def reclassify(choice: Choice, j: int) -> None:
    classes = choice.classes
    key = _key(choice, j)
    if key != classes.keys[classes.of[j]]:
        members = classes.members[classes.of[j]]
        members.size -= 1
        last = members[members.size]
        members[classes.position[j]], classes.position[last] = last, classes.position[j]
        _enter(classes, j, key)

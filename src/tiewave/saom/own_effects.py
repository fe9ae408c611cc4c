"""A user's own effect: checked for what would crash a kernel, compiled, and registered."""

import dis
import re
from collections.abc import Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any

from numba import typeof, types
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from tiewave.errors import ModelError, listing, unknown
from tiewave.kernels.compiling import inline
from tiewave.kernels.memory import numba_type
from tiewave.saom.effects.definition import ANY_KIND, REGISTRY, Effect, Path
from tiewave.saom.effects.view import MOST_COUNTS, Tie, View
from tiewave.saom.specification import RESERVED

_PARAMETERS = {"network": ("s", "t"), "behaviour": ("s", "i", "z"), "rate": ("s", "i")}
_TYPES = {
    "s": numba_type(View),
    "t": typeof(Tie(0, 0, 0, (0.0, 0.0, 0.0, 0.0))),
    "i": types.int64,
    "z": types.float64,
}
_STEPS = ("x.out", "x.in", "w.out", "w.in")
_CHOICES = {
    "arguments": ("attribute", "dyad", "network"),
    "kinds": ANY_KIND,
    "other_kinds": ANY_KIND,
    "uses": ("ego", "alter", "others"),
    "reads": ("v", *_STEPS),
}


def _fields_read(function: Any, seen: set[Any]) -> set[str]:
    """The names after a dot in a function, and in the compiled helpers that it calls."""
    function = getattr(function, "py_func", function)
    if function in seen:
        return set()
    seen.add(function)
    names = {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_ATTR"}
    called = [function.__globals__.get(name) for name in function.__code__.co_names]
    for helper in called + [cell.cell_contents for cell in function.__closure__ or ()]:
        names |= _fields_read(helper, seen) if hasattr(helper, "py_func") else set()
    return names


def _steps(effect: Effect) -> list[str]:
    return [step for path in effect.counts if isinstance(path, Path) for step in path.steps]


def _check_declarations(effect: Effect) -> None:
    for field, valid in _CHOICES.items():
        given = getattr(effect, field) or ()
        for item in given:
            if item not in valid:
                raise ModelError(f"{field}: {unknown('value', item, valid)}")
        if len(set(given)) < len(given):
            raise ModelError(f"{field} can have each value once, unlike {listing(given)}.")
    if len(effect.counts) > MOST_COUNTS or not all(isinstance(path, Path) for path in effect.counts):
        raise ModelError(f'counts is a list of up to {MOST_COUNTS} paths, such as tw.Path("x.out", "x.in").')
    for step in _steps(effect):
        if step not in _STEPS:
            raise ModelError(f"the steps of a path are {listing(_STEPS)}, unlike {step!r}.")
    if effect.p is not None and (not isinstance(effect.p, int) or abs(effect.p) > effect.p_range[1]):
        raise ModelError(f"p must be a whole number of at most {effect.p_range[1]:,}.")
    if effect.reach not in (None, 0, 1):
        raise ModelError("reach is 0, 1 or None.")
    if not isinstance(effect.scale, int | float):
        raise ModelError("scale must be a number.")
    try:
        effect.title.format(*effect.arguments, p="")
    except (AttributeError, LookupError, ValueError):
        raise ModelError("title is text, with {0} and {1} for the arguments and {p} in braces.") from None


def _check_reading(effect: Effect, read: set[str]) -> None:
    """A field of the view that nothing fills is a null pointer."""
    is_network = effect.role == "network"
    read = read | {side[0] for side in (*(effect.reads or ()), *_steps(effect))}
    sources = {
        "attribute": ("v", "v_alter"),
        "dyad": ("dyad", "dyad_in"),
        "network": ("w",) if is_network else ("x", "start", "missing"),
    }
    for kind, fields in sources.items():
        for field in read.intersection(fields) if kind not in effect.arguments else ():
            raise ModelError(f'it reads {field}, so its arguments must include "{kind}".')
    for field in read & {"z" if is_network else "w", "constants", "tallies"}:
        raise ModelError(f"it reads s.{field}, which a {effect.role} effect of your own does not have.")


def _compile(function: Any, parameters: Sequence[str]) -> None:
    """Compile it on its own, as its result and any exception would get lost inside a kernel."""
    name, compiled = function.__name__, inline(function)
    signature = tuple(_TYPES[parameter] for parameter in parameters)
    try:
        compiled.compile(signature)
    except (NumbaError, UnsupportedBytecodeError) as error:
        reason = re.sub(r"\x1b\[[\d;]*m|Failed in nopython mode pipeline.*\n", "", str(error))
        place = "".join(re.findall(r'File "[^\n]*", line \d+', reason)[:1])
        reason = re.split(r'\n\s*(?:There are \d+ candidate|File "|During:)', reason)[0]
        raise ModelError(
            f"{name} does not compile: {' '.join(reason.split())} {place}\nIt may use loops, math, "
            "tw.has_tie and helpers decorated with numba.njit, but cannot build lists or arrays."
        ) from None
    if not isinstance(
        compiled.nopython_signatures[0].return_type, types.Integer | types.Float | types.Boolean
    ):
        raise ModelError(f"{name} must return a number, whichever branch it takes.")
    if "picklebuf" in compiled.inspect_llvm(signature):  # numba's name for an exception's payload
        raise ModelError(
            f"{name} can raise an exception, which a simulation cannot pass on. Remove any raise or assert, "
            "and index t.counts with a plain number."
        )


def _checked(effect: Effect) -> Effect:
    if not re.fullmatch(r"[A-Za-z_][\w.]*", effect.name):
        raise ModelError('that cannot stand in a formula. Give another, as in name="myEffect".')
    if effect.name in RESERVED or any(other.family for other in REGISTRY.get(effect.name, ())):
        raise ModelError("that name is taken by tiewave itself. Choose another.")
    _check_declarations(effect)
    given = [(effect.function, effect.role), (effect.weight, "network"), (effect.total, "rate")]
    parts = [(getattr(part, "py_func", part), _PARAMETERS[role]) for part, role in given if part is not None]
    read: set[str] = set()
    for function, parameters in parts:
        if not isinstance(function, FunctionType) or function.__code__.co_argcount != len(parameters):
            name = getattr(function, "__name__", function)
            raise ModelError(f"{name} must be a function of ({', '.join(parameters)}).")
        read |= _fields_read(function, set())
    _check_reading(effect, read)
    for part in parts:
        _compile(*part)
    # In a two-mode network these make sure that the attribute exists for the mode that is read.
    sides = {"others"} if "v" in read else set()
    sides |= {"alter"} if "v_alter" in read or "v" in (effect.reads or ()) else set()
    of_behaviour = effect.role == "rate" and "z" in read
    return replace(
        effect,
        uses=tuple(sorted({*effect.uses, *sides})) if "attribute" in effect.arguments else (),
        of_behaviour=of_behaviour,
        reach=1 if of_behaviour and effect.reach == 0 else effect.reach,  # else it would count as constant
    )


def register(effect: Effect) -> None:
    """Add the effect, in place of an earlier one of the user's with its name."""
    try:
        REGISTRY[effect.name] = [_checked(effect)]
    except ModelError as error:
        raise ModelError(f"In the effect {effect.name}: {error}") from None

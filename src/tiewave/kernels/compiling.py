"""How kernels are compiled and cached.

`@inline` is a helper for other kernels, `@kernel` an entry point for Python, and `address_of` a function
that kernels reach through `call`, so that a new formula never recompiles an engine.
"""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from platformdirs import user_cache_dir

from tiewave.kernels.memory import numba_type

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from tiewave\.([\w.]+) import", re.MULTILINE)
# No reordering of sums and no assumptions about NaN: results must not depend on the optimiser's mood.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}, "_nrt": False}
_LOCK = threading.RLock()


@cache
def _text(module: str) -> str:
    path = _PACKAGE.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text(encoding="utf-8")


@cache
def _source_hash(*modules: str) -> str:
    """A hash of these modules and all that they import from the package."""
    seen, waiting = set(), [module.removeprefix("tiewave.") for module in modules]
    while waiting:
        if (module := waiting.pop()) not in seen:
            seen.add(module)
            waiting += _IMPORT.findall(_text(module))
    return hashlib.sha256("".join(map(_text, sorted(seen))).encode()).hexdigest()[:20]


@contextmanager
def _cache_folder(*functions: Any) -> Iterator[bool]:
    """Point numba at a folder of these functions' own; yields whether they can be cached.

    numba watches only a function's own file, and would serve stale code after a helper changed.
    """
    modules = sorted({str(function.__module__) for function in functions})
    if not all(module.startswith("tiewave.") for module in modules):
        yield False
        return
    folder = Path(
        os.environ.get("TIEWAVE_CACHE") or user_cache_dir("tiewave"), "kernels", _source_hash(*modules)
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        yield False
        return
    config = numba.config
    with _LOCK:
        before, config.CACHE_DIR = config.CACHE_DIR, str(folder)
        try:
            yield os.access(folder, os.W_OK)
        finally:
            config.CACHE_DIR = before


def _jit(function: F, **options: Any) -> F:
    return cast(F, numba.njit(no_cfunc_wrapper=True, **_OPTIONS, **options)(function))


def inline(function: F) -> F:
    """A small helper, copied into the kernels that call it. Python must not call it."""
    return _jit(function, forceinline=True, no_cpython_wrapper=True)


def subroutine(function: F) -> F:
    """A larger helper that several kernels call. Python must not call it."""
    compiled: Any = _jit(function, no_cpython_wrapper=True)
    # numba would compile it anew for each constant that it is called with.
    template = compiled.get_call_template
    compiled.get_call_template = lambda given, named: template(tuple(map(types.unliteral, given)), named)
    return compiled


def kernel(function: F) -> F:
    """An entry point that Python calls: cached on disk, and running without the interpreter lock."""
    with _cache_folder(function) as cacheable:
        return _jit(function, nogil=True, cache=cacheable)


@cache
def _compiled(function: Any, parts: tuple[tuple[str, Any], ...]) -> Any:
    hints = dict(function.__annotations__)
    result = numba_type(hints.pop("return"))
    plain = [getattr(part, "py_func", part) for _, part in parts]
    scope = function.__globals__ | {name: inline(part) for (name, _), part in zip(parts, plain, strict=True)}
    copy = FunctionType(function.__code__, scope, function.__name__)
    places = [f"{part.__module__}.{part.__qualname__}.{part.__code__.co_firstlineno}" for part in plain]
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(str(places).encode()).hexdigest()[:16]}"
    # Two closures of one factory have the same place in the source, so the cache could not tell them apart.
    closed = any(part.__closure__ for part in plain)
    with _cache_folder(function, *plain) as cacheable:
        signature = result(*map(numba_type, hints.values()))
        return numba.cfunc(signature, forceinline=True, cache=cacheable and not closed, **_OPTIONS)(copy)


def address_of(function: Callable[..., Any], **parts: Callable[..., Any]) -> int:
    """Compile a plain function, typed by its annotations, for `call` or `call_real`.

    `parts` replace global names in it: that is how one loop is written once and compiled for each effect.
    """
    with _LOCK:
        return int(_compiled(function, tuple(parts.items())).address)


def _caller(result: Any, machine_result: Any) -> Callable[..., Any]:
    @intrinsic
    def call_address(_: Any, address: Any, *arguments: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            passed = [builder.extract_value(values[1], k) for k in range(len(arguments))]
            pointer = ir.FunctionType(machine_result, [value.type for value in passed]).as_pointer()
            answer = builder.call(builder.inttoptr(values[0], pointer), passed)
            return context.get_dummy_value() if result is types.none else answer

        return result(types.int64, types.StarArgTuple.from_types(arguments)), build

    return cast(Callable[..., Any], call_address)


call: Callable[..., None] = _caller(types.none, ir.VoidType())
call_real: Callable[..., float] = _caller(types.float64, ir.DoubleType())

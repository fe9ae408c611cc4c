"""Helpers that are compiled once, whatever constants they are called with."""

from typing import Any

from numba import types

from tiewave.kernels.compiling import F, subroutine


def routine(function: F) -> F:
    """A `subroutine` that numba does not compile anew for each literal argument."""
    compiled: Any = subroutine(function)
    template = compiled.get_call_template
    compiled.get_call_template = lambda given, named: template(tuple(map(types.unliteral, given)), named)
    return compiled

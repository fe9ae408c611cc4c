"""From the values in the user's matrices to the codes for tie, missing and structural."""

import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewave.data.records import MISSING, STRUCTURAL_ONE, STRUCTURAL_ZERO, TIE
from tiewave.errors import DataError, listing

TieRule = float | str | Collection[float] | Callable[[Any], Any]

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_STRUCTURAL = (STRUCTURAL_ZERO, STRUCTURAL_ONE)


def _numbers(values: Any, option: str) -> NDArray[np.float64]:
    try:
        numbers = np.array([values] if np.isscalar(values) else list(values), float)
    except (TypeError, ValueError):
        example = '[1, 2] or ">= 2"' if option == "ties" else "[9, 99]"
        raise DataError(f"{option}={values!r} is not understood. Write, for example, {example}.") from None
    if (numbers == 0).any():
        raise DataError(f"{option}= cannot include 0, which always means no tie. Recode the values first.")
    return numbers


@dataclass(frozen=True)
class Coding:
    ties: TieRule | None = None
    missing: float | Collection[float] = ()
    structural: bool | None = None

    def is_missing(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.isnan(values) | np.isin(values, _numbers(self.missing, "missing"))

    def is_tie(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        rule = self.ties
        if callable(rule):
            return np.array([bool(rule(value)) for value in values], bool)
        if isinstance(rule, str) and (parts := re.fullmatch(r"\s*([<>]=?)\s*(-?\d*\.?\d+)\s*", rule)):
            return _COMPARISONS[parts[1]](values, float(parts[2]))
        return np.isin(values, _numbers(1 if rule is None else rule, "ties"))

    def codes(self, values: NDArray[np.float64], where: str) -> NDArray[np.int8]:
        """The code for each of the distinct non-zero values of a network."""
        missing = self.is_missing(values)
        seen = values[~missing]
        codes = np.where(self.is_tie(seen), TIE, 0)
        if self._has_structural(seen, codes, where):
            codes = np.where(np.isin(seen, _STRUCTURAL), seen, codes)
        if self.ties is None and not codes.all():
            raise DataError(
                f"{where} holds the values {_listed(seen[codes == 0])}, but a tie is 0 or 1 (NaN is missing; "
                "10 and 11 are structural). Say which values are ties, as in "
                'ties=">= 1" or ties=[1, 2], and which mean missing, as in missing=[9]. These are options of '
                "tw.Network, of tw.read_network and of a study file's networks."
            )
        if len(seen) and not codes.any():
            raise DataError(f"{where} has no value that ties= picks: it holds {_listed(seen)}.")
        result = np.full(len(values), MISSING, np.int8)
        result[~missing] = codes
        return result

    def _has_structural(self, seen: NDArray[np.float64], codes: NDArray[Any], where: str) -> bool:
        if self.structural is not None or self.ties is None:
            return self.structural is not False
        special = np.isin(seen, _STRUCTURAL)
        if not special.any() or np.isin([8, 12], seen).any() or np.isin([7, 9], seen).all():
            return False  # counts or ratings that run through 10
        is_rule = isinstance(self.ties, str) or callable(self.ties)
        if is_rule and codes[special].any():
            raise DataError(
                f"{where} holds {_listed(seen)}. Are 10 and 11 structural zero and one, or values like the "
                "others? Say so with structural=True or structural=False."
            )
        return not codes[special].any()


def _listed(values: NDArray[np.float64]) -> str:
    return listing(f"{value:g}" for value in values)

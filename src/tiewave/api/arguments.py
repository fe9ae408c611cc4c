"""Users' arguments, checked on entry: parameter values by label, and keywords."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.errors import ModelError, listing, unknown
from tiewave.inference.estimate import Array, Estimate

P = ParamSpec("P")
T = TypeVar("T")


def checked_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """Decorator: a misspelt keyword is a ModelError that gives the nearest valid names."""
    parameters = inspect.signature(function).parameters.values()
    valid = [p.name for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if any(p.kind == p.VAR_KEYWORD for p in parameters):
        return function

    @functools.wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        for keyword in keywords:
            if keyword not in valid:
                raise ModelError(unknown("keyword", keyword, (name for name in valid if name != "self")))
        return function(*arguments, **keywords)

    return checked


def choose(kind: str, name: Any, valid: Sequence[Any]) -> Any:
    """The name if it is valid; without a name, the only one there is."""
    if name is None and len(valid) == 1:
        return valid[0]
    if name is None and valid:
        raise ModelError(f"Say which {kind}: {listing(valid)}.")
    if name not in valid:
        raise ModelError(unknown(kind, name, valid) if valid else f"This model has no {kind}.")
    return name


def is_basic_rate(labels: Iterable[str]) -> NDArray[np.bool_]:
    return np.array([": rate " in label for label in labels], bool)


def position(labels: Sequence[str], label: object) -> int:
    if label not in labels:
        raise ModelError(unknown("parameter", label, labels))
    return labels.index(label)


def by_label(labels: Sequence[str], given: Any, keyword: str = "params") -> Array:
    """A dict or Series by label, or a sequence in order, as an array; NaN where nothing is given."""
    values = np.full(len(labels), np.nan)
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        if given.index.has_duplicates:
            raise ModelError(f"{keyword} has {listing(given.index[given.index.duplicated()])} twice.")
        given = given.to_dict()
    try:
        if isinstance(given, Mapping):
            values[[position(labels, label) for label in given]] = [float(x) for x in given.values()]
            return values
        values = np.array(given, float, ndmin=1)
    except (TypeError, ValueError):
        raise ModelError(f"{keyword} must be numbers: a dict by label, or a list in order.") from None
    if values.shape != (len(labels),):
        raise ModelError(
            f"{keyword} has {values.size} values, but the model has {len(labels)} parameters: "
            f"{listing(labels, 30)}."
        )
    return values


def params_array(labels: Sequence[str], params: Any, defaults: Mapping[str, float] | None = None) -> Array:
    """A value for every parameter; only those in `defaults`, such as fixed ones, may be left out."""
    values = by_label(labels, params)
    values = np.where(np.isnan(values), by_label(labels, defaults or {}), values)
    if lacking := [label for label, value in zip(labels, values, strict=True) if np.isnan(value)]:
        raise ModelError(f"params has no value for {listing(lacking, 30)}.")
    return values


def start_array(labels: Sequence[str], start: Any) -> Array:
    """Starting values, NaN where there is none. An earlier fit may have other effects than this model."""
    earlier = getattr(start, "estimate", start)
    if isinstance(earlier, Estimate):
        start = pd.Series(earlier.params, list(earlier.labels), name="estimate")
    if isinstance(start, pd.Series) and start.name == "estimate":  # as a fit's `params` are
        start = {label: x for label, x in start.items() if label in labels}
    values = by_label(labels, {} if start is None else start, "start")
    return np.where(np.isfinite(values), values, np.nan)

"""Keeping a fit in a file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tiewave.api.ergm import ERGM, TERGM
from tiewave.api.fit import Fit
from tiewave.api.model import Model
from tiewave.api.saom import SAOM
from tiewave.errors import DataError, TiewaveError
from tiewave.io.saved import SavedFit, read_fit, write_fit

_FAMILIES: dict[str, type[Model]] = {"SAOM": SAOM, "ERGM": ERGM, "TERGM": TERGM}


def save(fit: Fit, path: str | os.PathLike[str], study: Mapping[str, Any] | None = None) -> Path:
    """What was computed on first use is kept too. `study` is what a study file asked of fit()."""
    model, computed = fit.model, vars(fit)
    estimate = replace(fit.estimate, covariance=computed.get("_covariance", fit.estimate.covariance))
    family = next(name for name, kind in _FAMILIES.items() if isinstance(model, kind))
    described = family, model.formula, model.options, model.groups, model.statistics().to_numpy()
    return write_fit(path, SavedFit(fit.version, *described, estimate, computed.get("_likelihood"), study))


def load(path: str | os.PathLike[str]) -> Fit:
    """The fit that `fit.save(path)` wrote, with its model and data."""
    return rebuilt(read_fit(path), path)


def rebuilt(saved: SavedFit, path: str | os.PathLike[str]) -> Fit:
    if saved.family not in _FAMILIES:
        raise DataError(f"{path} holds a kind of model that this tiewave does not have. Upgrade tiewave.")
    advice = (
        f"It was fitted by tiewave {saved.version}; effects of your own must be defined as they were then."
    )
    try:
        model = _FAMILIES[saved.family].build(saved.groups, saved.formula, saved.options)
    except TiewaveError as error:
        raise DataError(f"The model in {path} cannot be built again: {error} {advice}") from None
    if model.labels != saved.estimate.labels or not np.allclose(
        model.statistics(), saved.statistics, equal_nan=True
    ):
        raise DataError(f"The formula in {path} no longer gives the statistics that were fitted. {advice}")
    fit = Fit(model, saved.estimate, version=saved.version)
    if saved.likelihood:
        vars(fit)["_likelihood"] = saved.likelihood
    return fit

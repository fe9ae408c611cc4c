"""Several fits side by side, for a manuscript."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tiewave.api.arguments import checked_keywords, choose
from tiewave.api.fit import Fit
from tiewave.api.groups import GroupFits
from tiewave.errors import ModelError
from tiewave.inference.workers import whole_number
from tiewave.io.writing import replacing, write_csv
from tiewave.report import layout
from tiewave.report.comparison import comparison_table
from tiewave.report.plain import json_ready


class FitTable(layout.Printable):
    """`to_text`, `to_markdown`, `to_html`, `to_latex` and `to_frame` return it; `save` writes it."""

    def __init__(self, frame: pd.DataFrame, shown: layout.Table) -> None:
        self._frame, self._shown = frame, shown

    def tables(self) -> list[layout.Table]:
        return [self._shown]

    def to_frame(self) -> pd.DataFrame:
        """Tidy and unrounded: a row per model and parameter."""
        return self._frame.copy()

    def to_dict(self) -> list[dict[str, Any]]:
        """The rows of `to_frame`, ready for JSON."""
        return json_ready(self._frame)

    def _word(self) -> bytes:
        from tiewave.report.word import word_document

        return word_document(self._shown)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it in the format of the file's ending: .txt, .md, .html, .tex, .docx, or the tidy .csv."""
        contents = {
            ".txt": lambda: f"{self.to_text()}\n".encode(),
            ".md": lambda: f"{self.to_markdown()}\n".encode(),
            ".html": lambda: f'<!doctype html>\n<meta charset="utf-8">\n{self.to_html()}\n'.encode(),
            ".tex": lambda: f"{self.to_latex()}\n".encode(),
            ".docx": self._word,
        }
        ending = choose("file ending", Path(path).suffix.lower(), [*contents, ".csv"])
        if ending == ".csv":
            write_csv(self._frame, path)
        else:
            with replacing(path) as draft:
                draft.write_bytes(contents[ending]())
        return Path(path)


def _named(fits: Sequence[Any], names: Sequence[str] | None) -> dict[str, Fit]:
    if len(fits) == 1 and isinstance(fits[0], Mapping | list | tuple):
        given = fits[0]
        fits, names = (
            (list(given.values()), names or list(given)) if isinstance(given, Mapping) else (given, names)
        )
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise ModelError("table() takes one or more results of fit(), or a dict of them by name.")
    names = [f"Model {k + 1}" for k in range(len(fits))] if names is None else list(map(str, names))
    if len(set(names)) != len(fits) or len(names) != len(fits):
        raise ModelError(f"names must give {len(fits)} different names, one for each fit.")
    return dict(zip(names, fits, strict=True))


def _facts(fit: Fit, likelihood: bool) -> dict[str, str]:
    facts = {
        "Overall convergence ratio": layout.rounded(fit.convergence_ratio),
        "Observations": f"{fit.nobs:,}" if fit.nobs else "",
    }
    if likelihood and fit.options.get("method") == "mle":
        facts |= {"Log-likelihood": f"{fit.llf:.1f}", "AIC": f"{fit.aic:.1f}", "BIC": f"{fit.bic:.1f}"}
    return facts


@checked_keywords
def table(
    *fits: Fit | GroupFits | Mapping[str, Fit] | Sequence[Fit],
    names: Sequence[str] | None = None,
    title: str = "",
    digits: int = 3,
    intervals: bool = False,
    stars: bool = True,
    readable: bool = True,
    likelihood: bool = True,
) -> FitTable:
    """Estimates with their standard errors, or 95% `intervals`: a column per fit, and a row per effect.

    The result of `fit_groups()` gives a column per group, blank where an effect is inestimable.

    readable: name the rows in words, not by label. likelihood: add it, AIC and BIC for ERGMs and TERGMs.
    """
    by_group = fits[0] if len(fits) == 1 and isinstance(fits[0], GroupFits) else None
    named = _named([by_group.fits] if by_group else fits, names)
    for name, fit in named.items():
        if not fit.converged:
            raise ModelError(
                f"{name} has not converged, so it has no estimates to report. Go on with .resume()."
            )
    frames = (
        map(by_group.estimates, by_group.fits) if by_group else (fit.to_frame() for fit in named.values())
    )
    frame = pd.concat(dict(zip(named, frames, strict=True)), names=["model"]).reset_index()
    facts = {name: _facts(fit, likelihood) for name, fit in named.items()}
    shown = frame.assign(p=frame["p"] if stars else np.nan, name=frame["name" if readable else "effect"])
    return FitTable(
        frame, comparison_table(shown, facts, title, whole_number("digits", digits, 0), intervals)
    )

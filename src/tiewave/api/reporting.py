"""What goes into a fit's report."""

import os
import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tiewave.api import interpreting
from tiewave.api.checking import trace_drawings
from tiewave.api.table import table
from tiewave.data.records import PanelData
from tiewave.errors import ModelError, listing
from tiewave.formula import parse
from tiewave.io.writing import write_atomically
from tiewave.report import summary
from tiewave.report.describe import Description, describe_groups
from tiewave.report.figures import Plottable
from tiewave.report.findings import frame_table
from tiewave.report.gof import GoodnessOfFit
from tiewave.report.layout import Printable
from tiewave.report.page import Part, Section, page
from tiewave.report.panel_plot import wave_drawings
from tiewave.saom.interpretation import selection_attributes
from tiewave.version import __version__

if TYPE_CHECKING:
    from tiewave.api.fit import Fit
    from tiewave.api.groups import GroupFits

_FAMILIES = {
    "SAOM": ("Stochastic actor-oriented model", "a stochastic actor-oriented model"),
    "ERGM": ("Exponential random graph model", "an exponential random graph model"),
    "TERGM": ("Temporal exponential random graph model", "a temporal exponential random graph model"),
}
_MOST_WAVES_DRAWN = 6
_MOST_TRACES = 12
_GROUPS_PER_TABLE = 4


def _parts(result: Printable) -> list[Part]:
    return [[*result.tables(), result.drawings() if isinstance(result, Plottable) else {}]]


def _used(fit: "Fit", data: PanelData) -> PanelData:
    """The variables that the formula names: a report is passed on, and should give away nothing else."""
    named, waiting = set(fit.model.dependent), [line.right for line in parse(fit.model.formula)]
    while waiting:
        node = waiting.pop()
        named.add(node.value)
        waiting += [*node.arguments, *dict(node.keywords).values()]
    networks = {name: network for name, network in data.networks.items() if name in named}
    return replace(
        data, networks=networks, attributes={k: x for k, x in data.attributes.items() if k in named}
    )


def _data(fit: "Fit") -> list[Part]:
    groups = {name: _used(fit, data) for name, data in fit.model._modelled_data().items()}
    if len(groups) > 1:
        return [summary.data_line(groups, fit.model.dependent) + ".", *describe_groups(groups)]
    (data,) = groups.values()
    color = next(
        iter([name for name in fit.model.dependent if name in data.attributes] + list(data.attributes)), None
    )
    drawn = [name for name in fit.model.dependent if name in data.networks]
    heading, *tables, remarks = Description(data).tables()
    return [
        heading,
        tables,
        remarks,
        *(wave_drawings(data, name, color, _MOST_WAVES_DRAWN) for name in drawn),
    ]


def _convergence(fit: "Fit") -> list[Part]:
    frame = fit.to_frame()[fit._estimated]
    columns = {
        "t-ratio": frame["t_ratio"],
        "Monte Carlo error": frame["mcse"],
        "in SEs": frame["mcse"] / frame["se"],
    }
    table = frame.assign(**columns)[list(columns)].dropna(axis=1, how="all").round(3)
    words = [f"Converged: {summary.convergence_line(fit.estimate)}."]
    if not frame["mcse"].any() and "t-ratio" not in table:
        return [" ".join([*words, "The estimates involve no simulation, so they have no Monte Carlo error."])]
    if "t-ratio" in table:
        words.append(
            "A t-ratio is the distance between a statistic's simulated mean and its target, in "
            "standard deviations. "
            "Each should be under 0.1 in size, and the overall ratio under 0.25."
        )
    words.append("The Monte Carlo error is about how far another seed would move an estimate.")
    return [" ".join(words), frame_table(table + 0.0), dict(list(trace_drawings(fit).items())[:_MOST_TRACES])]


def _interpretations(fit: "Fit") -> Iterator[Callable[[], Plottable]]:
    if problem := fit.model.problem:
        for name in problem.variables:
            if problem.is_network(name):
                yield from (
                    partial(fit.selection_table, key, name) for key in selection_attributes(problem, name)
                )
            else:
                yield from (
                    partial(fit.influence_table, name, key)
                    for key in interpreting.influence_networks(problem, name)
                )
                yield partial(fit.shape, name)
        yield fit.relative_importance
    else:
        yield fit.odds_ratios
        yield fit.marginal_effects


def _interpretation(fit: "Fit") -> list[Part]:
    parts: list[Part] = []
    for interpret in _interpretations(fit):
        try:
            parts += _parts(interpret())
        except ModelError as error:
            parts.append(f"Not shown: {error}")
    return parts


def _methods(fit: "Fit", family: str, gof: GoodnessOfFit | None) -> str:
    """A paragraph to start a paper's methods section from."""
    model, estimate = fit.model, fit.estimate
    options = {
        name: value for name, value in (dict(model.options) | dict(fit.options)).items() if value is not None
    }
    libraries = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "Numba"))
    data = summary.data_line(model._modelled_data(), model.dependent)
    sentences = [
        f"We modelled {listing(model.dependent)} ({data}) with {family}, estimated by {estimate.method}, "
        f"in tiewave {fit.version} with seed {fit.seed}.",
        *estimate.notes,
    ]
    if fit.convergence_ratio is not None:
        sentences.append(f"The overall convergence ratio was {fit.convergence_ratio:.2f}.")
    if (largest := (fit.mcse / fit.bse)[fit._estimated].max()) > 0:
        sentences.append(
            f"No estimate's Monte Carlo error exceeded {np.ceil(100 * largest) / 100:.2f} standard errors."
        )
    if gof:
        sentences.append(
            f"Goodness of fit was assessed by Monte Carlo Mahalanobis distance tests on {gof.nsim:,} "
            "simulations "
            f"(seed {gof.seed})."
        )
    if options:
        sentences.append(
            f"The options were {', '.join(f'{name}={value!r}' for name, value in options.items())}."
        )
    sentences.append(
        f"This report was made by tiewave {__version__} on Python {platform.python_version()}, with "
        f"{libraries}."
    )
    return " ".join(sentences)


def write_report(
    fit: "Fit", path: str | os.PathLike[str], title: str | None, gof: Any, extras: Sequence[Printable]
) -> Path:
    if not all(isinstance(extra, Printable) for extra in extras) or not isinstance(gof, GoodnessOfFit | bool):
        raise ModelError(
            "gof is True, False or the result of fit.gof(), and extras a list of results such as tests."
        )
    heading, family = next(
        _FAMILIES[kind.__name__] for kind in type(fit.model).__mro__ if kind.__name__ in _FAMILIES
    )
    checked = fit.gof() if gof is True else gof or None
    frame, periods = fit.to_frame(), summary.periods_line(fit.model.groups)
    estimates = summary.estimates_table(frame.assign(t_ratio=np.nan), fit.estimate)
    sections = [
        Section("Data", _data(fit)),
        Section("Estimates", [estimates, periods and f"Periods of {periods}.", fit._likelihood_line()]),
        Section("Convergence", _convergence(fit)),
        Section("Goodness of fit", _parts(checked) if checked else []),
        Section("Interpretation", _interpretation(fit)),
        Section("Further results", [part for extra in extras for part in _parts(extra)]),
        Section("Methods", [_methods(fit, family, checked)]),
    ]
    subtitle = (
        f"Estimated by {fit.estimate.method}." if title is None else f"{heading}, by {fit.estimate.method}."
    )
    text = page(
        title or f"{heading} of {listing(fit.model.dependent)}",
        subtitle,
        fit.model.formula,
        [s for s in sections if s.parts],
    )
    return write_atomically(path, text.encode())


def write_groups_report(groups: "GroupFits", path: str | os.PathLike[str], title: str) -> Path:
    names = list(groups.fits)
    by_group = [
        table(replace(groups, fits={name: groups.fits[name] for name in names[first:][:_GROUPS_PER_TABLE]}))
        for first in range(0, len(names), _GROUPS_PER_TABLE)
    ]
    sections = [
        Section("Meta-analysis", _parts(groups)),
        Section("Estimates by group", [shown for each in by_group for shown in each.tables()]),
    ]
    subtitle = f"Each group was fitted on its own, with tiewave {__version__}."
    return write_atomically(path, page(title, subtitle, groups.formula, sections).encode())

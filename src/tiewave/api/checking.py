"""Checking a fit against the data: goodness of fit, held-out prediction, and the chains."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from tiewave.api.arguments import choose
from tiewave.api.fitting import progress_bar
from tiewave.api.model import Model
from tiewave.api.simulation import with_draw
from tiewave.data.records import PanelData
from tiewave.data.select import with_waves
from tiewave.errors import ModelError, listing
from tiewave.inference.comparable import Comparable, overlaid
from tiewave.inference.draws import WaveDraws
from tiewave.inference.estimate import Array
from tiewave.inference.gof import Collector
from tiewave.inference.prediction import Ranking, tie_counts
from tiewave.inference.workers import Workers, whole_number
from tiewave.limits import MAX_LISTED_PAIRS
from tiewave.report import charts
from tiewave.report.figures import Drawing
from tiewave.report.gof import GoodnessOfFit
from tiewave.report.prediction import Prediction

if TYPE_CHECKING:
    from tiewave.api.fit import Fit

FEWEST_DRAWS = 20


def drawn_waves(
    model: Model, params: Array, nsim: int, seed: int, workers: Workers, progress: bool | None, **options: Any
) -> Iterator[WaveDraws]:
    """Batch after batch, each wave of it in turn."""
    done = 0
    with workers, progress_bar(progress) as show:
        for batch in model._draw(params, nsim, seed, workers, keep=True, **options):
            yield from batch.waves
            done += len(batch.statistics)
            show(f"simulated {done:,} of {nsim:,}")


def wave_index(model: Model, places: Sequence[tuple[int, int]]) -> pd.Index:
    """The labels of these (group, wave) positions."""
    groups = list(model.groups.items())
    labels = [(groups[group][0], groups[group][1].waves[wave]) for group, wave in places]
    if len(groups) > 1:
        return pd.MultiIndex.from_tuples(labels, names=["group", "wave"])
    return pd.Index([wave for _, wave in labels], name="wave", tupleize_cols=False)


def _collector(model: Model, statistics: Any = None, levels: Any = None) -> Collector:
    return Collector(list(model.groups.values()), model.dependent, model._lags(), statistics, levels)


def _result(model: Model, collector: Collector, nsim: int, seed: int) -> GoodnessOfFit:
    return GoodnessOfFit(
        collector.checks(), wave_index(model, list(collector.waves)), nsim, seed, collector.notes()
    )


def goodness_of_fit(
    fit: "Fit", statistics: Any, levels: Any, nsim: int, seed: int, workers: Workers, progress: bool | None
) -> GoodnessOfFit:
    model, nsim = fit.model, whole_number("nsim", nsim, FEWEST_DRAWS)
    collector, options = _collector(model, statistics, levels), model._fitted_options(fit.estimate)
    for draws in drawn_waves(model, fit.estimate.params, nsim, seed, workers, progress, **options):
        collector.add(draws)
    return _result(model, collector, nsim, seed)


def _blinded(data: PanelData, variables: Sequence[str], held_out: int) -> PanelData:
    """From this wave on, the variables stay as they were before it. A model of such data can take nothing
    from what it predicts: no centre, range, imputed value or start of a chain."""
    before = Comparable(data, held_out - 1, (), variables).observed()
    return with_draw(data, [replace(before, wave=wave) for wave in range(held_out, len(data.waves))], 0)


def _carried_forward(trained: "Fit", model: Model) -> Array:
    """The trained values for the model with one wave more; its last rates are those of the period before."""
    values = trained.params.to_dict()
    rates: dict[str, list[str]] = {}
    for label in model.labels:
        if ": rate " in label:
            rates.setdefault(label.rpartition(" ")[0], []).append(label)
    for labels in rates.values():
        known = iter(trained.params[[label for label in labels if label in trained.params]].tolist())
        in_order = []
        for data in model.groups.values():
            in_order += [next(known) for _ in data.waves[2:]]
            in_order.append(in_order[-1])
        values |= dict(zip(labels, in_order, strict=True))
    if lacking := [label for label in model.labels if np.isnan(values.get(label, np.nan))]:
        raise ModelError(
            f"The earlier waves cannot estimate {listing(lacking)}, so no prediction is possible."
        )
    return np.array([values[label] for label in model.labels])


def predict_held_out(
    fit: "Fit", wave: Hashable, nsim: int, seed: int, workers: Workers, progress: bool | None
) -> Prediction:
    model, nsim, lags = fit.model, whole_number("nsim", nsim, FEWEST_DRAWS), fit.model._lags()
    counts = {
        name: len(data.waves) if wave is None else data.waves.index(choose("wave", wave, data.waves)) + 1
        for name, data in model.groups.items()
    }
    if not model._is_temporal:
        raise ModelError("An ERGM describes one wave, so none can be held out. Use a TERGM or a SAOM.")
    if min(counts.values()) < (needed := max(lags, default=0) + 2):
        raise ModelError(
            f"This model needs {needed - 1} waves to learn from before the one that is held out."
        )

    def cut(groups: Mapping[Any, PanelData], fewer: int) -> dict[Any, PanelData]:
        return {name: with_waves(data, np.arange(counts[name] - fewer)) for name, data in groups.items()}

    groups = {name: _blinded(data, model.dependent, counts[name] - 1) for name, data in model.groups.items()}
    try:
        blind = model.build(groups, model.formula, model.options)
        forecast, earlier = blind._for_prediction(cut(groups, 0)), blind._on(cut(groups, 1))
    except ModelError as error:
        raise ModelError(f"This model cannot be fitted without the wave that is held out. {error}") from None
    running = {"workers": workers.count, "executor": workers.executor, "progress": progress}
    trained = earlier.fit(**fit.estimate.options, seed=seed, **running)
    collector, lasts = _collector(model), [count - 1 for count in counts.values()]
    scores: dict[tuple[str, int], Any] = {}
    params = _carried_forward(trained, forecast)
    for draws in drawn_waves(forecast, params, nsim, seed + 1, workers, progress):
        if draws.wave == lasts[draws.group]:
            collector.add(draws)
            comparable = collector.waves[draws.group, draws.wave]
            sums = {
                name: tie_counts(comparable.free_ties(name, ties)) for name, ties in draws.networks.items()
            }
            for name, total in (sums | {name: z.sum(axis=0) for name, z in draws.behaviours.items()}).items():
                scores[name, draws.group] = total + scores.get((name, draws.group), 0)
    waves = [(group, comparable) for (group, _), comparable in collector.waves.items()]
    rankings, errors = {}, {}
    for name in model.dependent:
        if name in waves[0][1].masks:
            by_group = [
                (scores[name, g], w.free_wave(name, w.wave - 1), w.free_wave(name, w.wave)) for g, w in waves
            ]
            drawn, before, ties = (sparse.block_diag(parts, "csr") for parts in zip(*by_group, strict=True))
            pairs = sum(comparable.free_pairs(name) for _, comparable in waves)
            rankings[name] = {
                "model": Ranking.of(drawn, ties, pairs),
                "no change": Ranking.of(before, ties, pairs),
            }
        else:
            columns = [
                np.c_[scores[name, g] / nsim, w.data.attributes[name][:, [w.wave - 1, w.wave]]][w.known[name]]
                for g, w in waves
            ]
            means, before, seen = np.concatenate(columns).T
            errors[name] = {"model": means - seen, "no change": before - seen}
    return Prediction(trained.params, _result(model, collector, nsim, seed + 1), rankings, errors)


def _pair_table(model: Model, name: str, group: int, wave: int, shares: sparse.csr_array) -> pd.DataFrame:
    label, data = list(model.groups.items())[group]
    network, present = data.networks[name], model._drawn_actors(group, wave)
    listed = np.outer(present, np.ones(shares.shape[1], bool) if network.two_mode else present)
    if not network.two_mode:
        listed = np.triu(listed, 1) | (np.tril(listed, -1) & network.directed)
    egos, alters = listed.nonzero()
    columns: dict[str, Any] = {"group": [label] * len(egos)} if len(model.groups) > 1 else {}
    columns |= {
        "network": name,
        "wave": [data.waves[wave]] * len(egos),
        "sender": pd.Series(data.actors).to_numpy()[egos],
        "receiver": pd.Series(data.alters if network.two_mode else data.actors).to_numpy()[alters],
        "tie": np.where(network.missing(wave).toarray(), np.nan, network.ties(wave).toarray())[listed],
        "probability": overlaid(shares, network.structural(wave), network.ties(wave)).toarray()[listed],
    }
    return pd.DataFrame(columns)


def tie_probabilities(fit: "Fit", nsim: int | None, seed: int, workers: Workers) -> pd.DataFrame:
    """For every modelled pair in each modelled wave, its conditional probability or its share of draws."""
    model, exact = fit.model, fit.model._tie_probabilities(fit.estimate.params)
    if nsim is None and exact is not None:
        return exact
    nsim = whole_number("nsim", 1000 if nsim is None else nsim, FEWEST_DRAWS)
    networks = [
        data.networks[k] for data in model.groups.values() for k in model.dependent if k in data.networks
    ]
    if not networks:
        raise ModelError("This model has no dependent network.")
    pairs = sum(np.prod(wave.shape) for network in networks for wave in network.waves[1:])
    if exact is None and pairs > MAX_LISTED_PAIRS:
        raise ModelError(f"There are {pairs:,} pairs to list, and the limit is {MAX_LISTED_PAIRS:,}.")
    counts: dict[tuple[str, int, int], Any] = {}
    for draws in drawn_waves(model, fit.estimate.params, nsim, seed, workers, None):
        for name, ties in draws.networks.items():
            place = name, draws.group, draws.wave
            counts[place] = tie_counts(ties) + counts.get(place, 0)
    tables = (_pair_table(model, *place, count / nsim) for place, count in counts.items())
    table = pd.concat(tables, ignore_index=True)
    # A pair that the model holds at its observed value would seem to be predicted perfectly.
    return table if exact is None else table.merge(exact[["wave", "sender", "receiver"]])


def trace_drawings(fit: "Fit") -> dict[str, Drawing]:
    """A chain's statistics are stored as deviations from their targets; none if the fit ran no chain."""
    extras = fit.estimate.extras
    if "trace" not in extras:
        return {}
    chains = np.moveaxis(extras["trace"], 2, 0)
    labels = fit.estimate.labels if len(chains) == len(fit.estimate.labels) else fit.model.statistics().index
    drawings: dict[str, Drawing] = {}
    for k, (label, values) in enumerate(zip(labels, chains, strict=True)):
        measures = [("ESS {:,.0f}", extras.get("ess")), ("R-hat {:.3f}", extras.get("rhat"))]
        shown = [text.format(each[k]) for text, each in measures if each is not None and np.isfinite(each[k])]
        if np.ptp(values):
            title = f"{label} ({', '.join(shown)})" if shown else label
            drawings[title] = partial(
                charts.trace, chains=values, observed=0.0, axis="Simulated minus observed"
            )
    return drawings

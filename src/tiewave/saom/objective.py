"""Building the record of one variable's objective function from its effects."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tiewave.kernels.compiling import address_of
from tiewave.kernels.graph import new_rows
from tiewave.kernels.lanes import WIDTH, aligned_zeros, padded
from tiewave.saom.effects import columns
from tiewave.saom.effects.basic import density
from tiewave.saom.effects.definition import Effect, Path
from tiewave.saom.effects.slopes import slope_column
from tiewave.saom.effects.turnover import also_changed
from tiewave.saom.effects.view import MOST_COUNTS, Candidates, Tally, View
from tiewave.saom.engine.records import (
    CREATION,
    ENDOWMENT,
    EVALUATION,
    Choice,
    Classes,
    Column,
    RateTerm,
    Term,
    Trait,
    Walk,
)
from tiewave.saom.specification import Factor, Parameter
from tiewave.saom.views import Store

Numbered = Sequence[tuple[int, Parameter]]  # parameters with their places among the period's own

_GATES = {"evaluation": EVALUATION, "creation": CREATION, "endowment": ENDOWMENT}
# With fewer alters per class than this, listing every alter is quicker than keeping classes.
_ALTERS_PER_CLASS = 5
_FEWEST_FOR_CLASSES = 48


def _loop(effect: Effect) -> Callable[..., Any]:
    """The loop that is compiled around the effect's function."""
    if effect.role == "behaviour":
        return slope_column if effect.proportional else columns.behaviour_column
    return columns.network_column if effect.role == "network" else columns.actor_value


def _rows(view: View, step: str) -> Any:
    graph = view.x if step.startswith("x.") else view.w
    return graph.out if step.endswith(".out") else graph.incoming


class ObjectiveBuilder:
    """Shares walks and columns between the terms that need the same ones."""

    def __init__(self, store: Store, variable: str, stage: str, dense: bool = False) -> None:
        self.store, self.variable, self.stage, self.dense = store, variable, stage, dense
        self.network = store.group.networks.get(variable)
        self.alters = self.network.shape[1] if self.network else 2
        self.room = padded(self.alters)
        self.candidates = Candidates(
            items=np.arange(self.room) * (np.arange(self.room) < self.alters),
            size=self.alters if dense or not self.network else 0,
            slot=np.arange(self.alters) if dense else np.full(self.alters, -1),
            exists=aligned_zeros(self.room),
            multiplicity=aligned_zeros(self.room),
        )
        if not self.network:
            self.candidates.exists[columns.DOWN] = 1
        self.walks: dict[Any, Walk] = {}
        self.columns: dict[Any, Column] = {}
        self._no_tally = self._new_tally()

    def _new_tally(self, **rows: Any) -> Tally:
        values = aligned_zeros(self.room)
        return Tally(values=values, candidates=self.candidates, reached=new_rows(1), memo=np.zeros(4), **rows)

    def _tally(self, count: Path | Callable[..., None], factor: Factor, view: View) -> Tally:
        if isinstance(count, Path):
            rows = {name: _rows(view, step) for name, step in vars(count).items() if step}
            key: Any = tuple(map(id, rows.values()))
            function = address_of(columns.two_steps if count.second else columns.one_step)
        else:
            rows, key, function = {}, (count, factor), address_of(columns.walk, definition=count)
        if key not in self.walks:
            self.walks[key] = Walk(function=function, state=view, tally=self._new_tally(**rows))
        return self.walks[key].tally

    def _column(self, factor: Factor, parameter: Parameter, totalled: bool) -> Column:
        effect = factor.effect
        function = effect.function
        if totalled:
            function = density  # the column is not read, so the cheapest will do
        elif self.stage != "live":
            turnover = parameter.kind != "evaluation" and len(parameter.factors) == 1
            function = (effect.turnover_weight if turnover else None) or effect.weight or function
        if (factor, function) not in self.columns:
            view = self.store.view(factor, self.variable, self.stage)
            counts = effect.counts + (effect.change_counts if function is effect.function else ())
            tallies = [self._tally(count, factor, view) for count in counts]
            view.tallies = tallies + [self._no_tally] * (MOST_COUNTS - len(tallies))  # type: ignore[assignment]
            address = address_of(_loop(effect), definition=function)
            self.columns[factor, function] = Column(
                function=address, state=view, values=aligned_zeros(self.room)
            )
        return self.columns[factor, function]

    def _totalled(self, parameter: Parameter) -> Factor | None:
        """The factor whose `total` gives the target: it stands alone, or beside numbers per ego."""
        main = [factor for factor in parameter.factors if not factor.effect.per_ego]
        alone = self.stage != "live" and parameter.kind == "evaluation" and len(main) == 1
        return main[0] if alone and main[0].effect.total else None

    def _measure(self, term: Term, factors: Sequence[Factor], totalled: bool) -> None:
        scale = -1.0 if self.stage == "start" else 1.0
        known = {"ego": np.ones(len(self.store.group.data.actors)), "alter": np.ones(self.alters)}
        for factor, column in zip(factors, term.factors, strict=True):
            effect = factor.effect
            scale *= effect.scale(self.store.setting(factor)) if callable(effect.scale) else effect.scale
            for side in known.keys() & effect.uses if self.network and factor.attribute else ():
                known[side] *= (column.state.v if side == "ego" else column.state.v_alter).known
            if totalled and effect.per_ego:
                known["ego"] *= effect.per_ego(column.state)
            elif totalled and effect.total:
                term.total = address_of(columns.actor_value, definition=effect.total)
        term.scale, term.ego_known, term.alter_known = scale, known["ego"], known["alter"]

    def _also_changed(self, term: Term) -> list[Term]:
        """A second term of the same statistic, if ties outside the amount of change count for it."""
        period, store = self.store.data.networks[self.variable], self.store
        imputed, forced = (
            ("imputed", "forced_losses") if term.gate == ENDOWMENT else ("empty", "forced_gains")
        )
        if not len(getattr(period, forced)) + len(getattr(period, imputed, ())):
            return []
        x, w, start = (store.graph(self.variable, version) for version in ("live", forced, imputed))
        view = View(x=x, w=w, start=start, tallies=[self._no_tally] * MOST_COUNTS)
        address = address_of(columns.network_column, definition=also_changed)
        column = self.columns[also_changed, term.index] = Column(
            function=address, state=view, values=aligned_zeros(self.room)
        )
        same = {name: getattr(term, name) for name in ("index", "scale", "ego_known", "alter_known")}
        return [Term(factors=[*term.factors, column], gate=EVALUATION, **same)]

    def build(self, parameters: Numbered) -> Choice:
        terms, products = [], []
        for index, parameter in parameters:
            totalled = self._totalled(parameter)
            ordered = sorted(parameter.factors, key=lambda factor: factor is not totalled)
            factors = [self._column(factor, parameter, totalled is not None) for factor in ordered]
            term = Term(
                index=index, factors=factors, gate=_GATES[parameter.kind], score=aligned_zeros(2 * WIDTH)
            )
            term.values = factors[0].values
            if self.stage != "live":
                self._measure(term, ordered, totalled is not None)
                terms += self._also_changed(term) if self.network and term.gate != EVALUATION else []
            elif len(factors) > 1 or term.gate != EVALUATION:
                term.values = aligned_zeros(self.room)
                products.append(term)
            terms.append(term)
        choice = Choice(
            candidates=self.candidates,
            walks=list(self.walks.values()),
            columns=list(self.columns.values()),
            terms=terms,
            products=products,
            is_network=self.network is not None,
            dense=self.dense,
            weights=aligned_zeros(self.room),
            shares=aligned_zeros(self.room),
        )
        if self.network:
            version = {"live": "live", "end": "measured", "start": "start"}[self.stage]
            choice.graph, choice.one_mode = (
                self.store.graph(self.variable, version),
                self.network.kind != "two-mode",
            )
        return choice


def rate_terms(store: Store, variable: str, stage: str, parameters: Numbered) -> list[RateTerm]:
    def column(factor: Factor) -> Column:
        function = address_of(_loop(factor.effect), definition=factor.effect.function)
        return Column(function=function, state=store.view(factor, variable, stage))

    actors = len(store.group.data.actors)
    return [
        RateTerm(
            index=index, factors=[column(factor) for factor in parameter.factors], values=np.zeros(actors)
        )
        for index, parameter in parameters
    ]


def plan_classes(
    store: Store, variable: str, factors: Sequence[Factor], levels: dict[str, Any], capped: bool, force: bool
) -> Classes | None:
    """Classes of alters that these effects cannot tell apart. None where the dense method is needed, or,
    unless `force` is set, quicker."""
    group, network = store.group, store.group.networks[variable]
    alters = network.shape[1]
    if any(factor.effect.reads is None for factor in factors):
        return None
    read = {(factor, item) for factor in factors for item in factor.effect.reads or ()}
    degrees = {
        (str(factor.x if item[0] == "x" else factor.w), item[2:]) for factor, item in read if item != "v"
    }
    degrees |= {(variable, "out")} if capped and network.kind == "undirected" else set()
    fixed, now, traits = [np.zeros(alters)], [], []
    for name in sorted({str(factor.attribute) for factor, item in read if item == "v"}):
        if name in levels and network.kind != "two-mode":
            traits.append(Trait(levels=levels[name], radix=int(group.attributes[name].range) + 1))
            now.append(levels[name])
        else:
            fixed.append(store.attribute(name, "live", network.kind == "two-mode").items)  # type: ignore[union-attr]
    for name, side in sorted(degrees):
        graph = store.graph(name, "live")
        rows = graph.out if side == "out" else graph.incoming
        traits.append(Trait(is_degree=True, rows=rows, radix=max(graph.egos, graph.alters) + 1))
        now.append(np.asarray(rows)[:, 1])
    fixed_keys = np.unique(fixed, axis=1, return_inverse=True)[1].ravel()
    if np.prod([float(trait.radix) for trait in traits]) * (fixed_keys.max() + 1) >= 2.0**62:
        return None
    filled = (
        sum(len(store.dyads(factor, "live")[0].values) for factor in factors if factor.dyad)
        / network.shape[0]
    )
    listed = np.unique([fixed_keys, *now], axis=1).shape[1] + filled
    if not force and (alters < _FEWEST_FOR_CLASSES or listed * _ALTERS_PER_CLASS > alters):
        return None
    room = alters + 2
    return Classes(
        members=new_rows(room),
        keys=np.zeros(room),
        used=np.zeros(room),
        of=np.zeros(alters),
        position=np.zeros(alters),
        fixed_keys=fixed_keys,
        traits=traits,
    )

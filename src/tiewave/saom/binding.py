"""Building the compiled record of one period. A record serves one thread at a time."""

from dataclasses import dataclass

import numpy as np

from tiewave.inference.estimate import Array
from tiewave.kernels.compiling import address_of
from tiewave.kernels.lanes import padded
from tiewave.kernels.streams import Stream
from tiewave.saom.engine.measure import measure_period
from tiewave.saom.engine.records import CONFIRMED, Attended, Choice, Gauge, Period, Rates, Thinning, Variable
from tiewave.saom.engine.state import join_or_leave, reset
from tiewave.saom.engine.steps import actor_step, consent, pair_step
from tiewave.saom.engine.thinning import thinned_step
from tiewave.saom.objective import Numbered, ObjectiveBuilder, plan_classes, rate_terms
from tiewave.saom.periods import PeriodData, among
from tiewave.saom.problem import AGREEMENTS, Problem
from tiewave.saom.settled import add_tables, build_thinning, thinned_terms
from tiewave.saom.views import Store

UNLIMITED = 1 << 62


@dataclass(frozen=True)
class Mode:
    """`dense`: True weighs every alter, False uses classes wherever that is exact, None picks the quicker.
    `unrestricted` allows every change. `thinning` permits rejection sampling, which is exact for simulation,
    but leaves the weights of distant alters as mere bounds."""

    dense: bool | None = None
    unrestricted: bool = False
    thinning: bool = False


def _ones_padded(count: int) -> Array:
    return (np.arange(padded(count)) < count).astype(float)


class _Binder:
    def __init__(self, problem: Problem, data: PeriodData, mode: Mode) -> None:
        self.problem, self.data, self.mode, self.store = problem, data, mode, Store(data)
        self.actors = len(data.group.data.actors)
        # Padded, as it doubles as the dense method's list of available alters.
        self.present = _ones_padded(self.actors)
        self.thinnings: dict[str, Thinning] = {}
        self.levels = {name: b.start.copy() for name, b in data.behaviours.items()}

    def numbered(self, variable: str, *kinds: str) -> Numbered:
        effects = enumerate(self.problem.effects, len(self.problem.variables))
        return [(index, p) for index, p in effects if p.variable == variable and p.kind in kinds]

    def network_choice(self, name: str, parameters: Numbered) -> Choice:
        mode, store = self.mode, self.store
        cap = None if mode.unrestricted else self.problem.max_degree.get(name)
        pairwise = self.problem.is_pairwise(name) and not mode.unrestricted
        classes, thinned = None, []
        if not mode.dense and not pairwise:
            forced = mode.dense is False
            thinned = thinned_terms(store, name, parameters, forced) if mode.thinning else []
            factors = [
                f for index, parameter in parameters if index not in thinned for f in parameter.factors
            ]
            classes = plan_classes(store, name, factors, self.levels, bool(cap), forced)
        builder = ObjectiveBuilder(store, name, "live", dense=classes is None and not pairwise)
        if builder.dense:
            add_tables(builder, parameters)
        choice = builder.build(parameters)
        if classes is not None:
            choice.has_classes, choice.classes = True, classes
            if thinned:
                self.thinnings[name] = build_thinning(
                    store, name, choice, [p for p in parameters if p[0] in thinned]
                )
        choice.frozen = store.graph(name, "empty" if mode.unrestricted else "frozen").out
        choice.most_ties = cap or UNLIMITED
        choice.available = self.present if choice.one_mode else _ones_padded(builder.alters)
        return choice

    def choice(self, name: str) -> Choice:
        parameters, free = self.numbered(name, "evaluation", "creation", "endowment"), self.mode.unrestricted
        if name in self.data.behaviours:
            choice = ObjectiveBuilder(self.store, name, "live").build(parameters)
            choice.levels, choice.highest = self.levels[name], int(self.data.group.attributes[name].range)
        else:
            choice = self.network_choice(name, parameters)
        choice.may_add, choice.may_drop = (True, True) if free else self.directions(name)
        return choice

    def directions(self, name: str) -> tuple[bool, bool]:
        """Whether the variable may go up, and down. A period without change is held still by its rate of
        zero alone, so at any other rate it moves as the other periods do."""
        if (own := self.data[name]).distance:
            return own.gains > 0, own.losses > 0
        changes = [period[name] for period in self.problem.periods]
        up, down = any(change.gains for change in changes), any(change.losses for change in changes)
        return up or not down, down or not up

    def attended(self, name: str) -> Attended:
        graph, start = (self.store.graph(name, version) for version in ("live", "start"))
        return Attended(graph=graph, start=start, one_mode=self.data.group.networks[name].kind != "two-mode")

    def rates(self, name: str, choice: Choice) -> Rates:
        parameters = self.numbered(name, "rate")
        able = np.ones(self.actors)
        if choice.is_network:
            able[np.asarray(choice.frozen)[:, 1] == choice.graph.alters - choice.one_mode] = 0
        dependent = set(self.problem.variables)
        changing = [
            f
            for _, p in parameters
            for f in p.factors
            if {f.x, f.attribute} & dependent or f.effect.reach != 0
        ]
        leaves = 1 << (self.actors - 1).bit_length()
        return Rates(
            terms=rate_terms(self.store, name, "live", parameters),
            tree=np.zeros(2 * leaves),
            leaves=leaves,
            actors=self.actors,
            able=able,
            present=self.present,
            equal=not parameters and able.all() and not self.data.has_absences,
            pairwise=self.problem.is_pairwise(name),
            changing=bool(changing),
            everywhere=any(factor.effect.reach not in (0, 1) for factor in changing),
            spread=[
                self.store.graph(x, "live")
                for x in sorted({f.x for f in changing if f.x and f.effect.reach == 1})
            ],
        )

    def variable(self, name: str) -> Variable:
        choice = self.choice(name)
        variable = Variable(choice=choice, rates=self.rates(name, choice), most_new_ties=UNLIMITED)
        if name in self.thinnings:
            variable.thinning, variable.step = self.thinnings[name], address_of(thinned_step)
        else:
            variable.step = address_of(pair_step if variable.rates.pairwise else actor_step)
        if choice.is_network:
            variable.agreement = AGREEMENTS.index(self.problem.agreement.get(name, AGREEMENTS[0]))
            variable.consent = address_of(consent) if variable.agreement == CONFIRMED else 0
            variable.start, variable.uncounted = (
                self.store.graph(name, "start"),
                self.store.graph(name, "missing"),
            )
        else:
            period = self.data.behaviours[name]
            variable.start_levels, variable.counted = period.start, period.counted
            variable.behaviour = self.store.attribute(name, "live")  # type: ignore[assignment]
            variable.lowest = self.data.group.attributes[name].lowest
        return variable

    def gauge(self, name: str, variable: Variable) -> Gauge:
        store, is_network = self.store, variable.choice.is_network
        at_end = self.numbered(name, "evaluation", "creation", *(() if is_network else ("endowment",)))
        at_start = self.numbered(name, "endowment", *(() if is_network else ("creation",)))
        gauge = Gauge(
            variable=variable,
            at_end=ObjectiveBuilder(store, name, "end").build(at_end),
            at_start=ObjectiveBuilder(store, name, "start").build(at_start),
            rate_terms=rate_terms(store, name, "rate", self.numbered(name, "rate")),
        )
        if is_network:
            period = self.data.networks[name]
            gauge.baseline, gauge.overridden = store.graph(name, "baseline"), store.graph(name, "overridden")
            gauge.observed = store.graph(name, "end")
            if len(period.overridden):
                gauge.masked, gauge.imposed = (
                    True,
                    store.new_graph(name, among(period.end, period.overridden)),
                )
        else:
            gauge.end = store.attribute(name, "measured")  # type: ignore[assignment]
            gauge.observed_levels = self.data.behaviours[name].end
            gauge.imposed_levels = np.where(self.data.present_at_end, -1, gauge.observed_levels)
        return gauge


def bind(problem: Problem, data: PeriodData, mode: Mode = Mode()) -> Period:
    binder = _Binder(problem, data, mode)
    variables = [binder.variable(name) for name in problem.variables]
    events = () if mode.unrestricted else data.events
    return Period(
        variables=variables,
        attended=[binder.attended(name) for name in data.networks if data.has_absences],
        gauges=[
            binder.gauge(name, variable) for name, variable in zip(problem.variables, variables, strict=True)
        ],
        stream=Stream(),
        parameters=problem.positions.shape[1],
        present=binder.present,
        present_at_start=data.present_at_start | mode.unrestricted,
        actors=binder.actors,
        event_times=[*(time for time, _ in events), np.inf],
        event_actors=[actor for _, actor in events],
        follows=any(
            v.rates.changing or (v.choice.has_classes and len(v.choice.classes.traits) > 0) for v in variables
        ),
        condition=-1,
        reset=address_of(reset.py_func),  # type: ignore[attr-defined]
        join_or_leave=address_of(join_or_leave) if events else 0,
        measure=address_of(measure_period),
    )

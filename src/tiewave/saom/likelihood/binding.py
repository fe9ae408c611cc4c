"""Building the compiled record of a period's path sampler, around that of its simulator."""

import numpy as np

from tiewave.kernels.compiling import address_of
from tiewave.kernels.graph import Graph, new_graph, new_rows
from tiewave.saom.engine.choice import weigh
from tiewave.saom.engine.records import Period
from tiewave.saom.engine.state import follow
from tiewave.saom.likelihood.detour import cross_presence, weigh_detour
from tiewave.saom.likelihood.endpoints import ends_of
from tiewave.saom.likelihood.reach import Dependence, dependence
from tiewave.saom.likelihood.records import OWN_HEADS, Chain, Link, Reach, Step, Track
from tiewave.saom.likelihood.scoring import settle
from tiewave.saom.likelihood.sweep import sweep
from tiewave.saom.periods import PeriodData
from tiewave.saom.problem import Problem
from tiewave.saom.variables import matrix_of


def bind_chain(problem: Problem, data: PeriodData, period: Period, wary: bool) -> Chain:
    """The chain gets its `period`, its state and its room when it is run."""
    variables = dict(zip(problem.variables, period.variables, strict=True))

    def graph(name: str) -> Graph:
        if name in variables:
            return variables[name].choice.graph
        return new_graph(matrix_of(data.networks[name].start, data.group.networks[name].shape))

    def reach(changed: str, affected: str) -> Reach:
        found = Dependence(True, True) if wary else dependence(problem, changed, affected)
        links = [
            Link(graph=graph(name), sends=sends, at_alter=end) for name, sends, end in sorted(found.links)
        ]
        marks = np.zeros(max(period.actors, *ends_of(data, changed).shape))
        return Reach(everywhere=found.everywhere, own=found.own, links=links, marks=marks)

    rates_change = any(variable.rates.changing for variable in period.variables)
    traits = [trait for v in period.variables if v.choice.has_classes for trait in v.choice.classes.traits]
    tracks = []
    for number, (name, variable) in enumerate(variables.items()):
        ends, choice = ends_of(data, name), variable.choice
        tracks.append(
            Track(
                variable=variable,
                reaches=[reach(name, affected) for affected in variables],
                followed=rates_change or any(trait.is_degree == choice.is_network for trait in traits),
                undirected=name in problem.agreement,
                open_ended=new_graph(matrix_of(ends.open_ended, ends.shape)),
                priors=ends.priors,
                indices=[number, *(term.index for term in [*variable.rates.terms, *choice.terms])],
                counted_until=np.zeros(period.actors),
            )
        )
    return Chain(
        tracks=tracks,
        rates_change=rates_change,
        weigh=address_of(weigh.py_func),  # type: ignore[attr-defined]
        follow=address_of(follow.py_func) if period.follows else 0,  # type: ignore[attr-defined]
        cross_presence=address_of(cross_presence) if data.events else 0,
        weigh_detour=address_of(weigh_detour),
        settle=address_of(settle),
        sweep=address_of(sweep),
        first=OWN_HEADS + len(tracks) * period.actors,
        flip=Step(),
        closing=Step(),
        cleared=new_rows(1),
        gradient=np.zeros(period.parameters),
    )

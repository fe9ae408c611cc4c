"""The observed statistics, taken by the same code as the simulated ones."""

from tiewave.kernels.compiling import call, kernel
from tiewave.kernels.graph import copy_graph
from tiewave.kernels.memory import Reals, Record
from tiewave.saom.engine.records import Period


class Observation(Record):
    statistics: Reals


@kernel
def measure_observed(period: Period, observation: Observation) -> None:
    for gauge in period.gauges:
        choice = gauge.variable.choice
        if choice.is_network:
            copy_graph(choice.graph, gauge.observed)
        else:
            for i in range(period.actors):
                choice.levels[i] = gauge.observed_levels[i]
    call(period.measure, period, observation.statistics)

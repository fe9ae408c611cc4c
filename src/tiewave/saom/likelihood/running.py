"""The entry points of the path sampler."""

from tiewave.kernels.compiling import call, kernel
from tiewave.kernels.memory import Many, Reals, Record
from tiewave.kernels.streams import restart
from tiewave.saom.engine.state import set_parameters
from tiewave.saom.likelihood.records import FINISHED, LINKED, LINKING, Chain
from tiewave.saom.likelihood.timeline import go_to_start, value_of


class Run(Record):
    theta: Reals
    key: int
    index: int
    sweeps: int
    scores: Reals  # (1 + sweeps, parameters): of the path that was given, and of each new one
    information: Reals  # summed over the new paths


@kernel
def run_sweeps(chain: Chain, run: Run) -> None:
    """Afterwards the period's variables are as at the end of the last path."""
    period = chain.period
    set_parameters(period, run.theta)
    restart(period.stream, run.key, run.index)
    chain.status, chain.information = FINISHED, run.information
    for count in range(run.sweeps + 1):
        if count > 0:
            call(chain.sweep, chain)
        chain.score = run.scores + count * period.parameters
        call(chain.settle, chain)
        if chain.status != FINISHED:
            return
        for k in range(period.parameters**2 if count == 0 else 0):
            run.information[k] = 0.0


class Series(Record):
    """The chains of one group's periods, in order."""

    chains: Many[Chain]


@kernel
def sweep_together(series: Series) -> None:
    """One sweep of chains that have been run, in which a missing value is the same in both its periods."""
    chains = series.chains
    for chain in chains:
        go_to_start(chain)
    for number in range(len(chains)):
        chain, later = chains[number], chains[min(number + 1, len(chains) - 1)]
        call(chain.sweep, chain)
        for k in range(later.unknowns if chain.later else 0):
            cell = later.unknown[k]
            if cell.link == LINKING and value_of(chain, cell) == value_of(later, cell):
                cell.link = LINKED
        for k in range(chain.period.parameters):
            chain.score[k] = 0.0
        call(chain.settle, chain)

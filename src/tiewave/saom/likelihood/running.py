"""The entry point of the path sampler."""

from tiewave.kernels.compiling import call, kernel
from tiewave.kernels.memory import Reals, Record
from tiewave.kernels.streams import restart
from tiewave.saom.engine.state import set_parameters
from tiewave.saom.likelihood.records import FINISHED, Chain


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

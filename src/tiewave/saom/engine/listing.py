"""Looking at a state without simulating: its change statistics and choice probabilities."""

from tiewave.kernels.compiling import kernel
from tiewave.kernels.memory import Reals, Record
from tiewave.saom.engine.choice import slot_of, weigh
from tiewave.saom.engine.records import Period
from tiewave.saom.engine.state import reset, set_parameters


class Listing(Record):
    theta: Reals
    values: Reals
    probabilities: Reals


@kernel
def list_options(period: Period, number: int, options: int, listing: Listing) -> None:
    """At the period's start, for each actor and each alter (or DOWN and UP): the probability of that change,
    and its change statistics, as (terms, actors, options). Both are 0 where it is not allowed."""
    set_parameters(period, listing.theta)
    reset(period)
    choice = period.variables[number].choice
    candidates = choice.candidates
    for i in range(period.actors):
        weigh(choice, i)
        for option in range(options):
            slot = slot_of(choice, option) if choice.is_network else option
            if slot >= 0 and candidates.multiplicity[slot] > 0:
                cell = i * options + option
                listing.probabilities[cell] = (
                    choice.weights[slot] / candidates.multiplicity[slot] / choice.total
                )
                for k in range(len(choice.terms)):
                    change = (1.0 - 2.0 * candidates.exists[slot]) * choice.terms[k].values[slot]
                    listing.values[k * period.actors * options + cell] = change

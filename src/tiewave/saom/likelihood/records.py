"""One period's path and its sampler, as the kernels see them. `likelihood/binding.py` fills these records."""

from tiewave.kernels.graph import Graph, Row
from tiewave.kernels.memory import Flags, Ints, Longs, Many, Reals, Record, Table
from tiewave.saom.engine.records import Period, Variable

PRESENCE = -1  # in place of a variable's number: the actor joins (change 1) or leaves (change -1)
# Fixed places among the linked steps. From OWN_HEADS on there is one for each variable and actor.
END, HEAD, OWN_HEADS = 0, 1, 2
# How a run ended.
FINISHED, STOPPED, OUT_OF_ROOM, MISJUDGED, IMPOSSIBLE = 0, 1, 2, 3, 4
# Whether an unknown start is held equal to the end of the period before, or will be once the two agree.
UNLINKED, LINKING, LINKED = 0, 1, 2


class Step(Record):
    """A change to one cell: the tie from `actor` to `alter`, or the behaviour of `actor`, its own `alter`."""

    time: float
    variable: int
    actor: int
    alter: int
    change: int  # 1 or -1; 0 for an opportunity that was not taken
    intensity: float  # the actor's rate times the probability of this choice
    trial: float  # the intensity if the move under way is accepted
    next: int
    next_own: int  # the next step of this variable and actor
    link: int  # for a cell of the start: UNLINKED, LINKING or LINKED
    prior: int  # for such a cell: where its weights begin among its track's `priors`


class Link(Record):
    """An actor is reached if it sends a tie to (or else receives one from) one end of the changed cell."""

    graph: Graph
    sends: bool
    at_alter: bool


class Reach(Record):
    """The actors whose rate or options in one variable may depend on a cell of another, or the same."""

    everywhere: bool
    own: bool  # the cell's actor and alter
    links: Many[Link]
    marks: Longs  # by actor: equal to the chain's `mark` if reached by the cell in question


class Track(Record):
    """A dependent variable, with what the sampler adds to it."""

    variable: Variable
    reaches: Many[Reach]  # by the variable whose steps are reached
    followed: bool  # some classes or rates depend on it
    undirected: bool
    open_ended: Graph  # the cells whose value at the end is not known
    priors: Reals  # for each cell that is not known at the start, the weight of each value
    indices: Ints  # among the period's parameters: the basic rate, the rate effects, the other effects
    counted_until: Reals  # by actor: the time up to which its waiting is in the score


class Chain(Record):
    period: Period
    tracks: Many[Track]
    rates_change: bool
    cancelled: Flags
    status: int
    # Addresses of the functions of these names, which compile quicker on their own, and only if needed.
    weigh: int
    follow: int
    cross_presence: int
    weigh_detour: int
    settle: int
    sweep: int
    carry_over: int
    later: int  # the address of the next period's chain, if the two are sampled together; else 0

    # The Markov chain's state: the changes in order of time, and how the start differs from the imputed one.
    path: Table[Step]
    length: int
    unknown: Table[Step]
    unknowns: int

    # During a sweep: the steps still ahead, as linked lists, with the opportunities that were not taken.
    steps: Table[Step]
    first: int
    used: int
    room: int
    now: float
    next_event: int  # of joining or leaving

    # The move under way.
    flip: Step  # the change that is made at `now`, or not
    factor: float  # by which the flip multiplies the probability that its actor changes nothing
    back: float  # the intensity of undoing the flip at once
    closing: Step  # the step that ends the detour
    mark: int
    passed: Ints
    touched: Ints
    touches: int
    before: int  # the last step within the detour
    cleared: Table[Row]  # one row: (network, actor, alter) of the ties that leavers took during the detour

    gradient: Reals
    score: Reals  # of the latest path; basic rates are on the log scale
    information: Reals  # minus the Hessian, summed over paths: a triangle of (parameters, parameters)
    extent: Reals  # by parameter: the largest squared change statistic seen

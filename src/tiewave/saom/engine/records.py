"""One period of one group, as the kernels see it. `saom/binding.py` fills these records."""

from tiewave.kernels.graph import Graph, Row
from tiewave.kernels.memory import Flags, Ints, Longs, Many, Reals, Record, Table
from tiewave.kernels.streams import Stream
from tiewave.saom.effects.view import Attribute, Candidates, Tally, View

EVALUATION, CREATION, ENDOWMENT = 0, 1, 2
# How a tie comes about. From PAIR_EITHER on, pairs meet instead of actors choosing.
UNILATERAL, CONFIRMED, PAIR_EITHER, PAIR_BOTH, PAIR_JOINT = 0, 1, 2, 3, 4
# How a simulation ended.
DONE, TOO_MANY_STEPS, TOO_MANY_TIES, NOT_A_NUMBER, CANCELLED = 0, 1, 2, 3, 4
NO_CHANGE = -1


class Walk(Record):
    function: int
    state: View
    tally: Tally


class Column(Record):
    """One effect's value for each candidate."""

    function: int
    state: View
    values: Reals


class Term(Record):
    """One parameter: the product of its factors, counted for new ties only, lost ties only, or both."""

    values: Reals  # a lone factor's own column, or room for the product
    coefficient: float
    score: Reals  # a block of partial sums
    index: int  # among the period's parameters
    factors: Many[Column]
    gate: int
    change: float  # scratch, while a pair weighs a tie
    # For statistics only:
    scale: float
    total: int  # the address of an actor statistic that replaces the sum over ties, or 0
    ego_known: Reals
    alter_known: Reals


class Trait(Record):
    """Something about an alter that changes during a period: a degree or a behaviour."""

    is_degree: bool
    rows: Table[Row]
    levels: Ints
    radix: int


class Classes(Record):
    """Alters grouped by all that the effects read of them. Class 0 holds those who are absent."""

    size: int
    members: Table[Row]
    keys: Longs
    used: Ints  # by class: how many members are local candidates just now
    of: Ints  # by alter
    position: Ints  # by alter, among its class's members
    fixed_keys: Longs  # by alter: the part of the key that never changes
    traits: Many[Trait]


class Choice(Record):
    """One variable's objective function, with room to weigh one actor's options."""

    candidates: Candidates
    walks: Many[Walk]
    columns: Many[Column]
    terms: Many[Term]
    products: Many[Term]  # the terms that are not simply one column
    is_network: bool
    graph: Graph
    one_mode: bool
    dense: bool  # every alter has a slot of its own, for good
    has_classes: bool
    classes: Classes
    available: Reals  # by alter: 1 if present
    frozen: Table[Row]  # by ego: alters whose tie is structural
    may_add: bool
    may_drop: bool
    most_ties: int
    levels: Ints  # a behaviour, counted from its lowest value
    highest: int
    weights: Reals  # by slot: multiplicity * exp(objective)
    shares: Reals  # scratch, by slot
    stay: float  # the weight of no change
    total: float


class Thinning(Record):
    """The terms of a choice that its classes ignore: see `thinning.py`."""

    terms: Many[Term]
    everyone: Choice  # the same terms alone, with a slot for every alter
    ceilings: Reals  # by ego; NaN until needed


class RateTerm(Record):
    factors: Many[Column]
    coefficient: float
    index: int
    values: Reals  # by actor
    weighted: float  # sum over actors of relative rate * value
    score: float


class Rates(Record):
    """Actors' rates, relative to the period's basic rate, as the leaves of a binary tree of sums."""

    basic: float
    total: float  # of opportunities per unit of time
    score: float  # for the log of the basic rate
    terms: Many[RateTerm]
    tree: Reals
    leaves: int
    actors: int
    able: Reals  # by actor: 0 if all its ties are structural
    present: Reals
    equal: bool  # all actors have the same rate throughout
    pairwise: bool
    changing: bool  # rates follow the state
    everywhere: bool  # a change can affect any actor's rate
    spread: Many[Graph]  # a change at an actor affects the rates of those who have a tie to it in these


class Variable(Record):
    """A dependent network or behaviour."""

    choice: Choice
    thinning: Thinning
    rates: Rates
    agreement: int
    step: int  # the address of its kind of micro-step
    consent: int  # that of `consent`, if a new tie needs it
    start: Graph
    start_levels: Ints
    behaviour: Attribute
    lowest: float
    uncounted: Graph  # pairs missing at either end, which add nothing to `distance`
    counted: Reals  # by actor: 1 if the behaviour is observed at both ends
    distance: int  # from the start; kept up only for the variable that conditions
    surprise: float  # see `_add_surprise`
    new_ties: int
    most_new_ties: int


class Gauge(Record):
    """Takes one variable's statistics: the variable itself at the period's end, all others at its start."""

    variable: Variable
    at_end: Choice
    at_start: Choice  # for endowment, and a behaviour's creation
    rate_terms: Many[RateTerm]
    baseline: Graph  # the start, where changes count; elsewhere equal to the end
    masked: bool  # the end differs from the simulated network, as follows:
    overridden: Graph  # pairs whose simulated value is not used ...
    imposed: Graph  # ... and the ties among them
    observed: Graph
    end: Attribute
    observed_levels: Ints
    imposed_levels: Ints  # by actor: the value that replaces the simulated one, or -1


class Attended(Record):
    """A network, dependent or not, whose ties are there only while their actors are."""

    graph: Graph
    start: Graph
    one_mode: bool


class Period(Record):
    variables: Many[Variable]
    attended: Many[Attended]  # none if everyone is present throughout
    gauges: Many[Gauge]
    stream: Stream
    parameters: int  # a basic rate per variable, then the effects
    present: Reals
    present_at_start: Reals
    actors: int
    event_times: Reals  # of joining or leaving, and then infinity
    event_actors: Ints
    follows: bool  # some classes or rates depend on the state
    condition: int  # the variable that ends the period by reaching `target`, or -1
    target: int
    most_steps: int
    time: float
    steps: int
    scoring: bool
    stretches: int  # scores are kept apart for stretches of time ...
    stretch_ends: Reals  # ... that end here
    cancelled: Flags
    log_room: int
    log: Reals  # time, variable, actor, option and change of each of the first `log_room` micro-steps
    # Addresses of `reset`, `join_or_leave` and `measure_period`, which compile quicker on their own.
    reset: int
    join_or_leave: int
    measure: int

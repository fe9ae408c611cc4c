"""Sizes past which input is refused at once, rather than run out of time or memory."""

MAX_ACTORS = 100_000
MAX_WAVES = 1_000
MAX_FILE_BYTES = 1 << 30
MAX_FORMULA_LENGTH = 20_000
MAX_FORMULA_DEPTH = 20
MAX_MISSING_TIES = 50_000_000  # per wave, for actors who are absent or gave no answer
MAX_ERGM_STATISTICS = 2_000
MAX_CROSSED_LEVELS = 300  # of an attribute in nodemix or absdiffcat
MAX_CYCLE_LENGTH = 8
MAX_SIMULATED_TIES = 2_000_000  # in one ERGM draw, or ten times the observed number if that is more
MAX_LISTED_PAIRS = 20_000_000  # rows of a table of tie probabilities
MAX_LISTED_VALUES = 100_000_000  # pairs of actors times numbers for each, where a result lists every pair
MAX_TABLE_CELLS = 200_000_000
MAX_PATH_STEPS = 50_000  # micro-steps of one period, for maximum likelihood

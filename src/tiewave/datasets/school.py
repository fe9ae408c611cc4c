"""A simulated school, with selection and influence: no real pupil is in it."""

from collections.abc import Mapping
from importlib.resources import files
from math import log
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from tiewave.api.panel import Panel

SCHOOL_FORMULA = """friends ~ recip + transTrip + sameX(sex) + simX(smoke)
smoke ~ quad + avSim(friends)"""
_PUPILS = 100


def school_params(pupils: int = _PUPILS, waves: int = 3) -> dict[str, float]:
    """True values for SCHOOL_FORMULA that give a few friends each, whatever the size of the school."""
    dilution = 0.5 * log(pupils / _PUPILS)
    # Closure feeds on itself until all are friends. So more waves observe the same span of time more often.
    rate = 12 / max(2, waves - 1)
    return {
        **{f"friends: rate {period}": rate for period in range(1, waves)},
        "friends: density": round(-2.7 - dilution, 2),
        "friends: recip": round(2.1 + dilution, 2),
        "friends: transTrip": round(0.3 + min(0.25 * dilution, 0.1 * dilution), 2),
        "friends: sameX(sex)": 0.7,
        "friends: simX(smoke)": 0.8,
        **{f"smoke: rate {period}": 1.5 for period in range(1, waves)},
        "smoke: linear": -0.4,
        "smoke: quad": 0.6,
        "smoke: avSim(friends)": 3.0,
    }


SCHOOL_PARAMS = school_params()


def school() -> "Panel":
    """100 pupils at 3 waves: `friends`, `sex` (0, 1), `age` and `smoke` (1 to 3). It is
    `simulated_school(seed=1)`, stored so that it is the same on every machine."""
    import numpy as np
    import pandas as pd

    from tiewave.api.panel import Panel

    ties, pupils = (
        pd.read_csv(str(files(__package__) / f"school_{name}.csv")) for name in ("ties", "pupils")
    )
    friends = np.zeros((ties.wave.max(), len(pupils), len(pupils)))
    friends[ties.wave - 1, ties.sender - 1, ties.receiver - 1] = 1
    attributes = {"sex": pupils.sex, "age": pupils.age, "smoke": pupils.filter(like="smoke")}
    return Panel(
        {"friends": list(friends)}, {key: x.to_numpy() for key, x in attributes.items()}, actors=pupils.id
    )


def simulated_school(
    pupils: int = _PUPILS,
    waves: int = 3,
    *,
    formula: str = SCHOOL_FORMULA,
    params: Mapping[str, float] | None = None,
    seed: int | None = None,
) -> "Panel":
    """A school of any size, with the variables of `school()`; by default from `school_params`."""
    import numpy as np
    from scipy import sparse

    from tiewave.api.many_fits import part_seed
    from tiewave.api.panel import Network, Panel
    from tiewave.api.power import simulate_panel
    from tiewave.api.saom import SAOM
    from tiewave.inference.workers import choose_seed, whole_number

    pupils, waves, seed = (
        whole_number("pupils", pupils, 8),
        whole_number("waves", waves, 2),
        choose_seed(seed),
    )
    random = np.random.default_rng(seed)
    fixed = {"sex": random.permutation(pupils) % 2, "age": np.round(random.normal(13, 0.5, pupils), 1)}

    def random_ties() -> sparse.csr_array:
        senders = np.repeat(np.arange(pupils), 3)
        receivers = (senders + random.integers(1, pupils, len(senders))) % pupils
        return sparse.csr_array((np.ones(len(senders), bool), (senders, receivers)), (pupils, pupils))

    def with_start(ties: sparse.csr_array, smoke: np.ndarray, later: list[np.ndarray] | None = None) -> Panel:
        """Later waves only tell the model the range, the centring, and that change goes both ways."""
        friends = Network([ties, *(random_ties() for _ in range(1, waves))], directed=True)
        later = [np.roll(np.r_[1, 3, z[2:]], k) for k, z in enumerate(later or [smoke] * (waves - 1), 1)]
        return Panel(
            {"friends": friends}, fixed | {"smoke": np.c_[smoke, *later]}, actors=range(1, pupils + 1)
        )

    def drawn(design: Panel, number: int) -> Panel:
        truth = params or school_params(pupils, waves)
        return cast(Panel, simulate_panel(SAOM(design, formula), truth, seed=part_seed(seed, number)))

    ties, smoke = random_ties(), random.permutation(np.resize([1, 2, 3, 1, 1], pupils))
    for number in range(2):  # let ties and smoking settle into the model's own patterns
        settled = drawn(with_start(ties, smoke), number).data
        ties, smoke = settled.networks["friends"].ties(waves - 1), settled.attributes["smoke"][:, -1]
    # The true values hold for smoking centred as in the design, so redraw until the panel's mean is the same.
    later = None
    for number in range(2, 12):
        design = with_start(ties, smoke, later)
        panel = drawn(design, number)
        smoking = panel.data.attributes["smoke"]
        if abs(smoking.mean() - design.data.attributes["smoke"].mean()) < 0.02 + 1 / pupils:
            break
        later = list(smoking.T[1:])
    return panel

"""Which effects of continuous covariates are simulated by thinning (see `engine/thinning.py`)."""

import numpy as np

from tiewave.saom.engine.records import Choice, Thinning
from tiewave.saom.objective import Numbered, ObjectiveBuilder
from tiewave.saom.specification import Factor
from tiewave.saom.views import Store

# Thinning makes the scores noisier, so it pays only where weighing all alters, or all values, is slow.
_FEWEST_ALTERS = 1000
_MOST_VALUES_IN_CLASSES = 12


def thinned_terms(store: Store, variable: str, parameters: Numbered, forced: bool) -> list[int]:
    """The places of the terms that read a many-valued covariate of the alter, and nothing that can change."""
    network = store.group.networks[variable]
    if network.shape[1] < _FEWEST_ALTERS and not forced:
        return []

    def is_settled(factor: Factor) -> bool:
        return factor.effect.by_pair and factor.attribute not in store.data.behaviours

    def is_continuous(factor: Factor) -> bool:
        if "v" not in (factor.effect.reads or ()):
            return False
        values = store.attribute(str(factor.attribute), "live", network.kind == "two-mode")
        return forced or (values is not None and len(np.unique(values.items)) > _MOST_VALUES_IN_CLASSES)

    return [
        k for k, p in parameters if all(map(is_settled, p.factors)) and any(map(is_continuous, p.factors))
    ]


def build_thinning(store: Store, variable: str, choice: Choice, parameters: Numbered) -> Thinning:
    everyone = ObjectiveBuilder(store, variable, "live", dense=True).build(parameters)
    everyone.candidates.multiplicity[:] = 1
    terms = [term for term in choice.terms if term.index in dict(parameters)]
    return Thinning(terms=terms, everyone=everyone, ceilings=np.full(choice.graph.egos, np.nan))

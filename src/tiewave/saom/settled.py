"""Short cuts for effects whose value for a pair is settled for the whole period.

On small networks they are tabulated (`engine/tables.py`). On large ones, those of continuous covariates are
simulated by thinning (`engine/thinning.py`).
"""

from dataclasses import replace

import numpy as np

from tiewave.kernels.compiling import address_of
from tiewave.kernels.lanes import aligned_zeros
from tiewave.saom.engine.records import Choice, Column, Thinning
from tiewave.saom.engine.tables import PairValues, copied_column, tabulate
from tiewave.saom.objective import Numbered, ObjectiveBuilder
from tiewave.saom.specification import Factor
from tiewave.saom.views import Store

# Thinning makes the scores noisier, so it pays only where weighing all alters, or all values, is slow.
_FEWEST_ALTERS = 1000
_MOST_VALUES_IN_CLASSES = 12
_MOST_PAIRS_TABULATED = 1 << 17  # a megabyte per effect


def _is_settled(store: Store, factor: Factor) -> bool:
    return factor.effect.by_pair and factor.attribute not in store.data.behaviours


def _for_everyone(store: Store, variable: str, parameters: Numbered) -> Choice:
    everyone = ObjectiveBuilder(store, variable, "live", dense=True).build(parameters)
    everyone.candidates.multiplicity[:] = 1
    return everyone


def add_tables(builder: ObjectiveBuilder, parameters: Numbered) -> None:
    """Give a dense choice's builder the columns of the settled effects that differ between alters."""
    egos = len(builder.store.group.data.actors)
    if egos * builder.alters > _MOST_PAIRS_TABULATED:
        return
    for factor, parameter in {f: p for _, p in parameters for f in p.factors}.items():
        if _is_settled(builder.store, factor) and (factor.dyad or factor.effect.reads):
            alone = replace(parameter, factors=(factor,))
            table = PairValues(values=aligned_zeros(egos * builder.room), width=builder.room)
            tabulate(_for_everyone(builder.store, builder.variable, [(0, alone)]), table)
            builder.columns[factor, factor.effect.function] = Column(
                function=address_of(copied_column), state=table, values=aligned_zeros(builder.room)
            )


def thinned_terms(store: Store, variable: str, parameters: Numbered, forced: bool) -> list[int]:
    """The places of the terms that read a many-valued covariate of the alter, and nothing that can change."""
    network = store.group.networks[variable]
    if network.shape[1] < _FEWEST_ALTERS and not forced:
        return []

    def needs_no_walk(factor: Factor) -> bool:
        return _is_settled(store, factor) and not factor.effect.counts

    def is_continuous(factor: Factor) -> bool:
        if "v" not in (factor.effect.reads or ()):
            return False
        values = store.attribute(str(factor.attribute), "live", network.kind == "two-mode")
        return forced or (values is not None and len(np.unique(values.items)) > _MOST_VALUES_IN_CLASSES)

    return [
        k for k, p in parameters if all(map(needs_no_walk, p.factors)) and any(map(is_continuous, p.factors))
    ]


def build_thinning(store: Store, variable: str, choice: Choice, parameters: Numbered) -> Thinning:
    everyone = _for_everyone(store, variable, parameters)
    terms = [term for term in choice.terms if term.index in dict(parameters)]
    return Thinning(terms=terms, everyone=everyone, ceilings=np.full(choice.graph.egos, np.nan))

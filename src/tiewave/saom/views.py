"""Which state an effect sees: the one being simulated, or the masked ones that statistics are taken on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from tiewave.kernels.graph import Graph, new_graph, new_rows
from tiewave.saom.effects.definition import Setting
from tiewave.saom.effects.view import Attribute, Dyadic, View
from tiewave.saom.periods import PeriodData, joined, without
from tiewave.saom.specification import Factor
from tiewave.saom.variables import ActorVariable, Pairs, matrix_of


def _dyadic(matrix: sparse.csr_array, mean: float) -> Dyadic:
    matrix = sparse.csr_array(matrix).sorted_indices()
    rows = new_rows(matrix.shape[0], matrix.indptr, matrix.indices)
    return Dyadic(out=rows, starts=matrix.indptr, values=matrix.data, mean=mean)


class Store:
    """The graphs and attributes of one period, each built once, when first asked for."""

    def __init__(self, data: PeriodData) -> None:
        self.data, self.group = data, data.group
        self._built: dict[tuple[Any, ...], Any] = {}

    def _once(self, key: tuple[Any, ...], build: Callable[[], Any]) -> Any:
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]

    def new_graph(self, name: str, pairs: Pairs) -> Graph:
        network = self.group.networks[name]
        return new_graph(matrix_of(pairs, network.shape), undirected=network.kind == "undirected")

    def graph(self, name: str, version: str) -> Graph:
        """`version` is a field of NetworkPeriod, or "live", "measured", "predictor" or "empty"."""
        period = self.data.networks[name]
        if version == "measured" and not len(period.overridden):
            version = "live"
        special = {
            "live": lambda: period.start,
            "measured": lambda: period.end,
            "predictor": lambda: without(period.start, period.missing),
            "end": lambda: joined(period.end, period.imputed_kept),  # masked when it is measured
            "empty": lambda: period.start[:0],
        }
        pairs = special[version]() if version in special else getattr(period, version)
        if version in ("live", "measured"):
            return self._once(("graph", name, version), lambda: self.new_graph(name, pairs))
        # Graphs that never change are shared if they are equal, as most are when nothing is missing.
        return self._once(("graph", name, "fixed", pairs.tobytes()), lambda: self.new_graph(name, pairs))

    def attribute(self, name: str, version: str, second_mode: bool = False) -> Attribute | None:
        """Imputed: "live", "start". Masked at the start: "predictor"; both ends: "measured", "baseline"."""
        variable: ActorVariable | None = (
            self.group.alter_attributes if second_mode else self.group.attributes
        ).get(name)
        if variable is None:
            return None
        column = variable.column(self.data.wave)
        known = np.ones(len(variable.values), bool)
        if version == "predictor":
            known = variable.known[:, column]
        elif version in ("measured", "baseline"):
            known = self.data.behaviours[name].counted
        return self._once(
            ("attribute", name, version, second_mode),
            lambda: Attribute(
                items=(variable.values[:, column] - variable.mean) * known,
                size=len(known),
                known=known,
                offset=variable.mean * variable.is_behaviour,
                range=variable.range or 1.0,
                similarity=variable.similarity,
            ),
        )

    def dyads(self, factor: Factor, stage: str) -> tuple[Dyadic, Dyadic]:
        """The factor's dyadic covariate and its transpose."""
        variable, form = self.group.dyads[str(factor.dyad)], factor.effect.uncentred
        unknown = 0.0 if form and stage != "live" else variable.mean

        def build() -> tuple[Dyadic, Dyadic]:
            matrix = variable.matrices[min(self.data.wave, len(variable.matrices) - 1)].copy()
            matrix.data = np.nan_to_num(matrix.data, nan=unknown)
            matrix = form(matrix) if form else matrix
            return _dyadic(matrix, variable.mean), _dyadic(matrix.T, variable.mean)

        return self._once(("dyad", factor.dyad, form, unknown), build)

    def setting(self, factor: Factor) -> Setting:
        return Setting(factor.p, self.data.number, *map(self.group.centring, (factor.x, factor.w)))

    def view(self, factor: Factor, variable: str, stage: str) -> View:
        """`stage` is "live" in a simulation. For statistics it is "end" or "start" of `variable`, all others
        being at the start, or "rate" for the rate effects' values at the start."""
        own_network = variable in self.group.networks

        def graph(name: str | None) -> Graph | None:
            if name is None or stage == "live":
                return name and self.graph(name, "live")  # type: ignore[return-value]
            if stage == "rate":
                by_degree = not own_network and not factor.effect.of_behaviour
                return self.graph(name, "seen_at_start" if by_degree else "predictor")
            if name == variable:
                return self.graph(name, "measured" if stage == "end" else "seen_at_start")
            return self.graph(name, "predictor")

        view = View(x=graph(factor.x), w=graph(factor.w), p=factor.p)
        if factor.x:
            view.start = self.graph(factor.x, "start")
            view.missing = self.graph(factor.x, "empty" if stage == "live" else "missing")
        if not own_network:
            version = {"live": "live", "rate": "predictor", "end": "measured", "start": "baseline"}[stage]
            view.z = self.attribute(variable, version)  # type: ignore[assignment]
        if factor.attribute:
            version = {"live": "live", "rate": "start"}.get(stage, "predictor")
            two_mode = factor.x is not None and self.group.networks[factor.x].kind == "two-mode"
            view.v = self.attribute(factor.attribute, version)  # type: ignore[assignment]
            view.v_alter = self.attribute(factor.attribute, version, two_mode)  # type: ignore[assignment]
        if factor.dyad:
            view.dyad, view.dyad_in = self.dyads(factor, stage)
        if constants := factor.effect.constants:
            view.constants = self._once(
                ("constants", factor), lambda: np.array(constants(self.setting(factor)), float)
            )
        return view

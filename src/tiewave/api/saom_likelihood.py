"""What a SAOM can do through the paths that lead from one wave to the next."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from tiewave.api.arguments import checked_keywords, params_array
from tiewave.api.panel import Panel
from tiewave.inference.estimate import Estimate
from tiewave.inference.workers import Workers, choose_seed, whole_number
from tiewave.saom.problem import Problem
from tiewave.saom.simulation import check_params

if TYPE_CHECKING:
    from tiewave.saom.likelihood.imputation import Draw


class LikelihoodMethods:
    """A part of `SAOM`. The sampler is imported on first use, since most fits do without it."""

    problem: Problem

    @checked_keywords
    def impute(
        self, params: Any, nsim: int = 20, *, seed: int | None = None, workers: int | None = None
    ) -> list[Any]:
        """Draws of the data with the dependent variables' missing values filled in, given `params`.

        Each draw is a Panel, or with several groups a dict of them. An absent actor's values stay missing.
        """
        from tiewave.saom.likelihood.imputation import completed

        by_group = self._draw_paths(params, nsim, seed, workers)
        draws = [
            {
                group.name: Panel.from_data(completed(group, draw))
                for group, draw in zip(self.problem.groups, each, strict=True)
            }
            for each in zip(*by_group, strict=True)
        ]
        return [panels.get(None, panels) for panels in draws]

    @checked_keywords
    def paths(
        self, params: Any, nsim: int = 20, *, seed: int | None = None, workers: int | None = None
    ) -> pd.DataFrame:
        """Draws of the changes that led from each wave to the next, given the data and `params`: a row per
        change, with its draw, period, time (0 to 1), variable, actor, alter and change (1 or -1).

        With the same arguments, these are the paths behind `impute`.
        """
        from tiewave.saom.likelihood.imputation import path_table

        return path_table(self.problem, self._draw_paths(params, nsim, seed, workers))

    def _draw_paths(
        self, params: Any, nsim: int, seed: int | None, workers: int | None
    ) -> list[list["Draw"]]:
        from tiewave.saom.likelihood.imputation import draw_paths

        problem = self.problem
        fixed = {p.label: p.fixed for p in problem.parameters if p.fixed is not None}
        values = params_array(problem.labels, params, fixed)
        check_params(problem, values)
        with Workers(workers) as pool:
            return draw_paths(problem, values, whole_number("nsim", nsim, 1), choose_seed(seed), pool)

    def _likelihood_ratio(
        self, estimate: Estimate, other: Any, other_estimate: Estimate, seed: int
    ) -> tuple[float, float]:
        from tiewave.saom.likelihood.ratio import likelihood_ratio

        with Workers() as pool:
            return likelihood_ratio(self.problem, estimate, other.problem, other_estimate, seed, pool)

"""The prediction of a held-out wave."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tiewave.errors import ModelError
from tiewave.inference.estimate import Array
from tiewave.inference.prediction import Ranking
from tiewave.report import charts
from tiewave.report.figures import Drawing, Plottable
from tiewave.report.findings import frame_table
from tiewave.report.gof import GoodnessOfFit
from tiewave.report.layout import Table
from tiewave.report.plain import json_ready


class Prediction(Plottable):
    """`params` were fitted without the held-out wave, and `gof` compares their simulations with it. `table`
    scores the model beside the guess that nothing changes; `rankings[network]["model"]` has the curves."""

    def __init__(
        self,
        params: pd.Series,
        gof: GoodnessOfFit,
        rankings: Mapping[str, Mapping[str, Ranking]],
        errors: Mapping[str, Mapping[str, Array]],
    ) -> None:
        self.params, self.gof, self.rankings = params, gof, rankings
        rows = {}
        for name, both in rankings.items():
            rows[name, "area under ROC"] = {guess: ranking.roc_auc for guess, ranking in both.items()}
            rows[name, "average precision"] = {
                guess: ranking.average_precision for guess, ranking in both.items()
            }
        for name, misses in errors.items():
            rows[name, "root mean squared error"] = {
                guess: np.mean(miss**2) ** 0.5 for guess, miss in misses.items()
            }
        self.table = pd.DataFrame(
            list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["variable", "measure"])
        )

    @property
    def roc_auc(self) -> float:
        """Of the first dependent network."""
        return self._first.roc_auc

    @property
    def average_precision(self) -> float:
        return self._first.average_precision

    @property
    def _first(self) -> Ranking:
        if not self.rankings:
            raise ModelError("This model has no dependent network; `table` has the behaviours' errors.")
        return next(iter(self.rankings.values()))["model"]

    def tables(self) -> list[Table]:
        waves = self.gof.waves
        title = (
            f"Prediction of {f'wave {waves[0]}' if len(waves) == 1 else 'the held-out waves'} from those "
            "before"
        )
        note = f"The model was fitted again without that wave, and simulated {self.gof.nsim:,} times."
        return [frame_table(self.table, title, [note, *self.gof.notes])]

    def drawings(self) -> dict[str, Drawing]:
        return {
            f"{name}: {title}": partial(charts.ranking_curves, rankings=both, roc=title == "ROC")
            for name, both in self.rankings.items()
            for title in ("ROC", "precision and recall")
        } or self.gof.drawings()

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        return json_ready({"table": self.table, "gof": self.gof.to_dict()})

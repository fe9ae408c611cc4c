"""The probability of each tie given the rest of the network, and the terms' effects on it."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tiewave.ergm.chains import Runner
from tiewave.ergm.design import Design, all_pairs, sheets
from tiewave.ergm.specification import Specification
from tiewave.ergm.state import HELD
from tiewave.errors import ModelError
from tiewave.inference.estimate import Array
from tiewave.limits import MAX_LISTED_PAIRS


def tie_probabilities(specification: Specification, params: Array) -> pd.DataFrame:
    """A row for each modelled pair; `tie` is NaN where it is missing."""
    if (pairs := sum(block.frame.dyads for block in specification.blocks)) > MAX_LISTED_PAIRS:
        raise ModelError(f"The table would have {pairs:,} rows; the limit is {MAX_LISTED_PAIRS:,}.")
    data, weights, tables = specification.recipe.data, specification.weights(params), []
    with Runner(specification).engines() as engines:
        for engine in engines:
            block, frame = engine.block, engine.block.frame
            senders = pd.Index(data.actors, tupleize_cols=False)
            receivers = pd.Index(data.alters, tupleize_cols=False) if frame.alters else senders
            cell = np.array([frame.size, 1], np.int64)
            engine.load(params, block.ties)
            for sheet in sheets(engine, all_pairs(engine, HELD), merging=False):
                nodes, ties = sheet.pairs[: sheet.filled], sheet.ties[: sheet.filled]
                positions = frame.positions(nodes)
                columns = {
                    "wave": [data.waves[frame.wave]] * len(nodes),
                    "sender": senders[positions[:, 0]],
                    "receiver": receivers[positions[:, 1]],
                    "tie": np.where(np.isin(nodes @ cell, block.missing @ cell), np.nan, ties),
                    "probability": expit(sheet.rows[: sheet.filled] @ weights),
                }
                tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def marginal_effects(specification: Specification, params: Array) -> Array:
    """The mean over observed pairs of d probability / d change statistic; NaN where there is none."""
    weights, variance, pairs = specification.weights(params), 0.0, 0.0
    for chunk in Design(Runner(specification), params):
        chance = expit(chunk.rows @ weights)
        variance, pairs = variance + chunk.counts @ (chance * (1 - chance)), pairs + chunk.counts.sum()
    effects = np.where(specification.decays | np.isinf(params), np.nan, weights * variance / pairs)
    return effects[: specification.count]

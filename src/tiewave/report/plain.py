"""Results as values that `json.dumps` accepts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def json_ready(value: Any) -> Any:
    """A frame becomes a list of its rows, NaN becomes None, and an infinity "inf" or "-inf"."""
    if isinstance(value, pd.DataFrame):
        value = value.reset_index(drop=value.index.names == [None]).to_dict("records")
    if isinstance(value, Mapping | pd.Series):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return None if np.isnan(value) else str(value)
    return value if isinstance(value, str | int | float | None) else str(value)

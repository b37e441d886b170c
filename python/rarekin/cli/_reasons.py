"""The columns that `predict --reasons` adds."""

from typing import Any

import numpy as np
import pyarrow as pa

from rarekin.model._predictor import Predictor


def reason_columns(predictor: Predictor, X: Any, n: int) -> dict[str, pa.Array]:
    """The name, value and contribution of each row's top `n` columns."""
    why = predictor.contributions(X)
    names, pushes, rows = pa.array(why.feature_names), why._pushes(), np.arange(len(why.values))
    columns = {}
    for rank, positions in enumerate(why.top(min(n, len(names))).T, 1):
        values = [None] * len(rows) if why.data is None else why.data[rows, positions]
        columns[f"reason_{rank}"] = names.take(positions)
        columns[f"reason_{rank}_value"] = pa.array(map(_as_text, values), pa.string())
        columns[f"reason_{rank}_contribution"] = pa.array(pushes[rows, positions])
    return columns


def _as_text(value: Any) -> str | None:
    """One column of the output holds values of every kind."""
    if value is None or value != value:
        return None
    return np.format_float_positional(value, trim="-") if isinstance(value, float) else str(value)

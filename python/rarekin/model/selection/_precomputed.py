"""Members' outputs that the user supplies, with `pool="precomputed"`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.model.selection._queries import ForeignOutputs, foreign_outputs, positions


def member_names(predictions: Any) -> list[str] | None:
    """The keys of a dictionary of predictions, or the columns of a DataFrame of them."""
    names = (
        predictions if isinstance(predictions, Mapping) else getattr(predictions, "columns", None)
    )
    return None if names is None else list(map(str, names))


def read_predictions(predictions: Any, n_rows: int, names: list[str] | None = None) -> NDArray[Any]:
    """Check precomputed labels (rows × members) or probabilities (rows × members × classes).

    Named members are put in the order of `names`.
    """
    if predictions is None:
        raise ValueError("With pool='precomputed', pass the members' outputs as predictions=.")
    given = member_names(predictions)
    if names and given and sorted(names) != sorted(given):
        raise ValueError(f"predictions has the members {given}, but the model has {names}.")
    if isinstance(predictions, Mapping):
        predictions = np.stack([np.asarray(own) for own in predictions.values()], axis=1)
    predictions = np.asarray(predictions)
    if predictions.ndim not in (2, 3) or len(predictions) != n_rows:
        raise ValueError(
            f"predictions must hold labels of shape ({n_rows}, members) or probabilities of shape "
            f"({n_rows}, members, classes), not {predictions.shape}."
        )
    if names and given and names != given:
        return predictions[:, [given.index(name) for name in names]]
    return predictions


def precomputed_outputs(predictions: NDArray[Any], classes: NDArray[Any]) -> ForeignOutputs:
    if predictions.ndim == 2:
        return foreign_outputs(positions(predictions, classes), np.empty(0))
    if (
        predictions.shape[2] != len(classes)
        or not np.allclose(predictions.sum(axis=2), 1, atol=1e-3)
        or predictions.min() < 0
    ):
        raise ValueError(
            f"Each member's probabilities need a column for each of {classes.tolist()}, "
            "and must sum to 1."
        )
    return foreign_outputs(predictions.argmax(axis=2), predictions)

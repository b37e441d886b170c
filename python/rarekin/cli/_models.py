"""Classifiers by name."""

import re
import warnings
from difflib import get_close_matches
from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.utils.validation import has_fit_parameter

import rarekin
from rarekin.cli._arguments import DEFAULT_MODEL

BAG_MODELS = ("BFRMIC", "IFRMIC", "BFMIC", "IFMIC")


def make_model(name: str, seed: int, *, bags: bool) -> Any:
    """The classifier called `name`, in any letter case and with or without hyphens."""
    classes = {known.lower(): known for known in rarekin.__all__ if known[0].isupper()}
    key = re.sub(r"[-_ ]", "", name).lower()
    kind: Any = getattr(rarekin, classes[key]) if key in classes else object
    if not issubclass(kind, ClassifierMixin):
        near = get_close_matches(key, classes.keys() - {key})
        examples = ", ".join(classes[k] for k in near) or f"{DEFAULT_MODEL}, KNORABI or BFRMIC"
        raise ValueError(f"there is no model {name!r}. Try {examples}.")
    name = kind.__name__
    if name in BAG_MODELS and not bags:
        raise ValueError(f"{name} classifies bags. Name the column of bag ids with --bag.")
    if bags and name not in (DEFAULT_MODEL, *BAG_MODELS):
        choices = ", ".join((DEFAULT_MODEL, *BAG_MODELS))
        raise ValueError(f"{name} classifies rows. For bags, choose among {choices}.")
    model = kind()
    return model.set_params(random_state=seed) if "random_state" in model.get_params() else model


def warn_of_unused_weights(model: Any, column: str | None) -> None:
    if column is not None and not has_fit_parameter(model, "sample_weight"):
        name = type(model).__name__
        message = f"{name} cannot train with weights, so {column!r} counts only in its scores."
        warnings.warn(message, stacklevel=1)

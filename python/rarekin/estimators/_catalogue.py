"""Every public estimator, by name."""

from rarekin.estimators import fuzzy, selection
from rarekin.estimators._base import ModelEstimator
from rarekin.estimators._recommended import RarekinClassifier

ESTIMATORS: dict[str, type[ModelEstimator]] = {
    "RarekinClassifier": RarekinClassifier,
    **{name: getattr(family, name) for family in (fuzzy, selection) for name in family.__all__},
}

"""Finding the reader for a member."""

from typing import Any

from sklearn.ensemble import GradientBoostingClassifier

from rarekin.training.selection.boosters._booster import NO_GAP, Booster
from rarekin.training.selection.boosters._lightgbm import read_lightgbm
from rarekin.training.selection.boosters._scikit_learn import read_gradient_boosting
from rarekin.training.selection.boosters._xgboost import read_xgboost

# Exact types only, since a subclass may predict differently.
_READERS = {
    ("lightgbm.sklearn", "LGBMClassifier"): read_lightgbm,
    ("xgboost.sklearn", "XGBClassifier"): read_xgboost,
    ("xgboost.sklearn", "XGBRFClassifier"): read_xgboost,
    (GradientBoostingClassifier.__module__, "GradientBoostingClassifier"): read_gradient_boosting,
}


def is_booster(estimator: Any) -> bool:
    return _type_name(estimator) in _READERS


def read_booster(estimator: Any, categorical: dict[int, list[Any]]) -> Booster | None:
    """Return None for anything unusual, which then runs in Python.

    `categorical` has the categories of each of its features that is a categorical column in `X`.
    """
    booster = _READERS[_type_name(estimator)](estimator, categorical)
    if booster is None or booster.category_names.keys() != categorical.keys():
        return None
    # A value that counts as missing would hide whichever category has it as its code.
    return None if categorical and booster.number_gap != NO_GAP else booster


def _type_name(estimator: Any) -> tuple[str, str]:
    return type(estimator).__module__, type(estimator).__qualname__

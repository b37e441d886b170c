"""From what a user wants of the alerts to the threshold that gives it."""

from collections.abc import Mapping
from enum import StrEnum
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rarekin.model._schema import Floats, state

# Among fewer alerts, a high precision is mostly luck.
_LEAST_ALERTS = 10


class Aim(StrEnum):
    BALANCED = "balanced"
    ACCURACY = "accuracy"
    RECALL = "recall"
    PRECISION = "precision"
    ALERT_RATE = "alert_rate"
    COSTS = "costs"
    THRESHOLD = "threshold"


_FOR_ANY_CLASSES = Aim.BALANCED, Aim.ACCURACY


class OperatingPoint(NamedTuple):
    aim: Aim
    level: float = 0.0
    """For costs, the real chance at which an alert starts to pay."""

    @classmethod
    def read(cls, given: Any) -> "OperatingPoint":
        if isinstance(given, str) and given in _FOR_ANY_CLASSES:
            return cls(Aim(given))
        names = [aim.value for aim in Aim if aim not in _FOR_ANY_CLASSES]
        if not (isinstance(given, Mapping) and len(given) == 1 and next(iter(given)) in names):
            raise ValueError(
                "operating_point must be 'balanced', 'accuracy' or a dictionary with one of the "
                f"keys {names}, such as {{'recall': 0.8}}, not {given!r}."
            )
        ((name, level),) = given.items()
        if name == Aim.COSTS:
            costs = list(level) if isinstance(level, list | tuple | np.ndarray) else []
            if len(costs) != 2 or not all(
                isinstance(c, Real) and 0 < float(c) < np.inf for c in costs
            ):
                raise ValueError(
                    f"costs must be two numbers above 0, (false alarm, miss), not {level!r}."
                )
            return cls(Aim.COSTS, float(costs[0] / sum(costs)))
        may_be_whole = name in (Aim.RECALL, Aim.PRECISION)
        if not (
            isinstance(level, Real) and (0 < float(level) < 1 or (may_be_whole and level == 1))
        ):
            raise ValueError(f"{name} must be a share between 0 and 1, not {level!r}.")
        return cls(Aim(name), float(level))

    def check_classes(self, n_classes: int) -> None:
        if n_classes != 2 and self.aim not in _FOR_ANY_CLASSES:
            raise ValueError(
                f"An operating point by {self.aim} needs two classes, but there are {n_classes}."
            )


@state
class Curve:
    """What falling thresholds give on training rows, scored by members that did not see them."""

    log_odds: Floats
    recalls: Floats
    alert_rates: Floats
    prevalence: float
    n_rows: int

    def __post_init__(self) -> None:
        shapes = {own.shape for own in (self.log_odds, self.recalls, self.alert_rates)}
        if shapes != {(self.log_odds.size,)} or not self.log_odds.size:
            raise ValueError("each threshold needs a recall and an alert rate")

    def threshold_for(self, point: OperatingPoint) -> float:
        """The real log odds above which a row is an alert."""
        if point.aim is Aim.RECALL:
            return float(self.log_odds[np.argmax(self.recalls >= point.level)])
        if point.aim is Aim.ALERT_RATE:
            is_met = self.alert_rates <= point.level
            best = f"the lowest is {self.alert_rates[0]:.3g}"
        else:
            precisions = self.recalls * self.prevalence / np.maximum(self.alert_rates, 1e-300)
            is_sure = self.alert_rates >= min(_LEAST_ALERTS / self.n_rows, self.prevalence)
            precisions = np.where(is_sure, precisions.clip(max=1), 0)
            is_met = precisions >= point.level - 1e-9
            at = np.flatnonzero(precisions >= precisions.max() - 1e-9)[-1]
            # Rounding down gives a figure that can be asked for.
            most = np.floor(precisions[at] * 1000) / 1000
            best = f"the best is {most:.3f}, at a recall of {self.recalls[at]:.3f}"
        if not is_met.any():
            raise ValueError(
                f"No threshold reaches {point.aim} {point.level:g} on held-out rows; {best}."
            )
        return float(self.log_odds[is_met][-1])

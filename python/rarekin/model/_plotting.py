"""What every plot shares. Matplotlib is imported only when one is drawn."""

from typing import Any

from rarekin.model._extras import import_extra

BLUE, GREY, ORANGE = "#4c8fc4", "#d9d9d9", "#eda35a"
LITERAL = {"parse_math": False, "usetex": False}
"""The properties of users' text, in which a dollar sign must not start a formula."""


def subplots(width: float, height: float, columns: int = 1) -> tuple[Any, Any]:
    pyplot = import_extra("matplotlib.pyplot", "plot")
    return pyplot.subplots(1, columns, figsize=(width, height), layout="constrained")

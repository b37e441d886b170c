"""The charts of an evaluation. Each draws on the axes that it is given."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import PrecisionRecallDisplay, precision_recall_curve

from rarekin.evaluation._drift import LARGE, NOTABLE, Drift
from rarekin.evaluation._performance import Performance
from rarekin.model._plotting import BLUE, GREY, LITERAL, ORANGE

_BARS, _NAME_LENGTH, _CURVE_POINTS = 15, 32, 1000
Chart = Callable[[Any], None]


def list_charts(
    performance: Performance | None, importances: Mapping[str, float], drift: list[Drift]
) -> dict[str, Chart]:
    """The charts that there is something to draw for, by title."""
    charts: dict[str, Chart] = {}
    if performance:
        charts["Precision and recall"] = partial(_precision_recall, performance)
        charts["Gains"] = partial(_gains, performance)
        charts["Calibration"] = partial(_calibration, performance)
    if importances:
        charts["Importance"] = partial(_importance, importances)
    if drift:
        charts["Drift"] = partial(_drift, drift)
    return charts


def _precision_recall(performance: Performance, ax: Any) -> None:
    precision, recall, _ = precision_recall_curve(performance.is_rare, performance.scores)
    # Only the corners of the curve are kept, or a large test set would make a huge picture.
    corners = np.unique(recall[::-1], return_index=True)[1]
    kept = len(recall) - 1 - corners[:: len(corners) // _CURVE_POINTS + 1][::-1]
    PrecisionRecallDisplay(precision[kept], recall[kept]).plot(ax)
    ax.lines[0].set(color=BLUE, label="every threshold")
    ax.axhline(performance.is_rare.mean(), color="0.5", ls=":", label="guessing")
    point = [performance.measures[name].value for name in ("recall", "precision")]
    ax.plot(*point, "o", color=ORANGE, markeredgecolor="black", label="operating point")
    ax.set(aspect="auto", xlabel="Recall", ylabel="Precision")
    ax.legend(frameon=False)


def _gains(performance: Performance, ax: Any) -> None:
    n_rows, n_rare = len(performance.scores), performance.is_rare.sum()
    shares = np.linspace(0, 1, _CURVE_POINTS) ** 2
    ax.plot(shares, performance.found_among(shares * n_rows) / n_rare, color=BLUE, label="model")
    ax.plot([0, 1], [0, 1], color="0.5", ls=":", label="guessing")
    point = [performance.measures[name].value for name in ("alert_rate", "recall")]
    ax.plot(*point, "o", color=ORANGE, markeredgecolor="black", label="operating point")
    ax.set(xlabel="Share of the rows, highest score first", ylabel="Share of the rare rows found")
    ax.legend(frameon=False, loc="lower right")


def _calibration(performance: Performance, ax: Any) -> None:
    """Each bin holds equally much predicted chance, so that the few risky rows get several."""
    order = np.argsort(performance.scores, kind="stable")
    chances, is_rare = performance.scores[order], performance.is_rare[order]
    n_bins = int(np.clip(is_rare.sum() // 20, 2, 12))
    ends = np.searchsorted(chances.cumsum(), np.linspace(0, chances.sum(), n_bins + 1)[1:-1])
    bins = np.searchsorted(np.unique(chances[ends.clip(max=len(chances) - 1)]), chances)
    bins = np.unique(bins, return_inverse=True)[1]
    sizes = np.bincount(bins)
    observed, predicted = (np.bincount(bins, own) / sizes for own in (is_rare, chances))
    CalibrationDisplay(observed, predicted, chances).plot(ax=ax, name="model", color=BLUE)
    top = 1.08 * max(observed.max(), predicted.max())
    ax.lines[0].set(color="0.5", label="calibrated")
    ax.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted chance", ylabel="Observed share")
    ax.legend(frameon=False, loc="upper left")


def _importance(importances: Mapping[str, float], ax: Any) -> None:
    _bars(ax, list(importances.items()), [BLUE] * len(importances))
    ax.set_xlabel("Share of the model's importance")


def _drift(drift: list[Drift], ax: Any) -> None:
    colors = [ORANGE if own.psi >= NOTABLE else GREY for own in drift]
    _bars(ax, [(own.column, own.psi) for own in drift], colors)
    for level in NOTABLE, LARGE:
        ax.axvline(level, color="0.5", ls=":")
    if drift[0].psi < NOTABLE:
        text = "No column has\nnotable drift"
        ax.text((NOTABLE + LARGE) / 2, 0.5, text, ha="center", transform=ax.get_xaxis_transform())
    # One column, such as a date, can have an index that would hide all the others.
    ax.set_xlim(0, np.clip(1.05 * drift[0].psi, 1.2 * LARGE, 1))
    ax.set_xlabel("Population stability index" + ", cut off at 1" * (drift[0].psi > 1))


def _bars(ax: Any, values: list[tuple[str, float]], colors: list[str]) -> None:
    names, lengths = zip(*values[:_BARS], strict=True)
    ax.barh(range(len(names)), lengths, color=colors[:_BARS])
    ax.set_yticks(range(len(names)), list(map(_label, names)), **LITERAL)
    ax.set_ylim(max(len(names), 6) - 0.4, -0.6)


def _label(name: str) -> str:
    short = name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 1] + "…"
    # A control character would make an SVG picture invalid.
    return "".join(character if character.isprintable() else " " for character in short)

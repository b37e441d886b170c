"""The tables of an evaluation, which its printed form and its page share."""

from math import isnan
from typing import NamedTuple

import numpy as np

from rarekin.evaluation._drift import LARGE, NOTABLE, Drift
from rarekin.evaluation._performance import Performance

_MOST_CLASSES = 10
_FEW_RARE = 30


class Table(NamedTuple):
    title: str
    rows: list[list[str]]
    """The first is the header."""
    note: str = ""


def performance_tables(performance: Performance, cases: str) -> list[Table]:
    """`cases` is what was classified: "rows" or "bags"."""
    tables = [_measures(performance, cases), _confusion(performance)]
    if budgets := performance.budgets():
        rows = [["Share alerted", "Alerts", "Precision", "Recall"]]
        rows += [
            [f"{100 * rate:g}%", f"{alerts:,}", _number(precision), _number(recall)]
            for rate, alerts, precision, recall in budgets
        ]
        note = f"If only the {cases} that score highest for {_rare(performance)} raise an alert."
        tables.append(Table("Alert budgets", rows, note))
    return tables


def _measures(performance: Performance, cases: str) -> Table:
    titles = {
        "roc_auc": "ROC AUC",
        "average_precision": "Average precision",
        "balanced_accuracy": "Balanced accuracy",
        "recall": "Recall",
        "precision": "Precision",
        "alert_rate": "Alert rate",
    }
    rows = [["", "Value", "95% interval"]]
    for name, (value, low, high) in performance.measures.items():
        # Resamples that all agree, as on a single rare row, are no sign of certainty.
        interval = f"{_number(low)} to {_number(high)}" if low < high else "-"
        rows.append([titles[name], _number(value), interval])
    n_rare, share = performance.is_rare.sum(), 100 * performance.is_rare.mean()
    note = (
        f"The last three are for {_rare(performance)} ({n_rare:,} of the {cases}, {share:.3g}%), "
        "at the model's operating point."
    )
    if len(performance.classes) > 2:
        note += " The first three are means over the classes."
    if n_rare < _FEW_RARE:
        note += f" With so few such {cases}, the intervals are too narrow."
    return Table("Measures", rows, note)


def _confusion(performance: Performance) -> Table:
    labels, counts = list(map(str, performance.classes)), performance.confusion
    if len(labels) > _MOST_CLASSES:
        is_rare = np.arange(len(labels)) == performance.rare
        sides = np.array([~is_rare, is_rare], dtype=np.int64)
        labels, counts = ["any other", labels[performance.rare]], sides @ counts @ sides.T
    rows = [["True \\ predicted", *labels]]
    rows += [[label, *map("{:,}".format, own)] for label, own in zip(labels, counts, strict=True)]
    note = ""
    if len(performance.classes) == 2 and (
        alerts := performance.confusion[:, performance.rare].sum()
    ):
        lowest = np.sort(performance.scores)[-alerts]
        note = (
            f"The lowest probability of {_rare(performance)} that raised an alert is {lowest:.3g}."
        )
    return Table("Confusion at the operating point", rows, note)


def drift_table(drift: list[Drift] | None, shown: list[Drift]) -> Table:
    title = "Drift since training"
    if drift is None:
        return Table(title, [], "It is not known, since this model keeps no training values.")
    rows = [["Column", "Index", "Drift", "Most changed values", "In training", "Now"]]
    for own in shown:
        # Rounding up could show an index at a limit that it has not reached.
        index = int(100 * own.psi) / 100
        size = "large" if own.psi >= LARGE else "notable" if own.psi >= NOTABLE else "slight"
        shares = f"{own.share_in_training:.1%}", f"{own.share_now:.1%}"
        change = [size, own.bin, *shares] if index else ["none", "", "", ""]
        rows.append([own.column, f"{index:.2f}", *change])
    note = (
        f"Columns with notable drift: {sum(own.psi >= NOTABLE for own in drift):,} of "
        f"{len(drift):,}. The population stability index, less what chance explains, is notable "
        f"from {NOTABLE} and large from {LARGE}."
    )
    return Table(title, rows if shown else [], note)


def _rare(performance: Performance) -> str:
    return f"class {performance.classes[performance.rare]}"


def _number(value: float) -> str:
    if isnan(value):
        return "-"
    return f"{value:.3f}" if value >= 0.01 or not value else f"{value:.2g}"

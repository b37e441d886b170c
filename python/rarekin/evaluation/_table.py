"""A comparison as plain text."""

from collections.abc import Sequence
from math import isnan
from textwrap import shorten
from typing import Any, Protocol

from rarekin.evaluation._metrics import METRICS, QUALITY, TIMES, recall_column
from rarekin.evaluation._statistics import Duel, Friedman

_SHORT = QUALITY | {"balanced_accuracy": "bal. acc.", "average_precision": "avg. prec."}
_MOST_RECALL_COLUMNS = 6
_MOST_FAILURES = 10


class Results(Protocol):
    """What the report reads of a `Comparison`."""

    models: list[str]
    datasets: list[str]
    classes: dict[str, list[Any]]
    failures: list[Any]
    pooled: list[str]

    def ranks(self, metric: str) -> dict[str, float]: ...
    def records(self, by: str) -> list[dict[str, Any]]: ...
    def duels(self, model: str, metric: str) -> dict[str, Duel]: ...
    def friedman(self, control: str, metric: str) -> Friedman: ...


def format_report(result: Results, metric: str) -> str:
    ranks = result.ranks(metric)
    blocks = [_scores(result, list(ranks))]
    if len(result.datasets) > 1 and len(result.models) > 1:
        blocks.append(_tests(result, metric, ranks))
    if result.pooled:
        everywhere = len(result.pooled) == len(result.datasets)
        where = "" if everywhere else " on " + ", ".join(map(str, result.pooled))
        blocks.append(f"The folds' predictions were pooled before scoring{where}.")
    if result.failures:
        blocks.append(_failures(result))
    return "\n\n".join(blocks)


def align(rows: Sequence[Sequence[str]]) -> str:
    """Lay out cells in columns, the first flush left and the others flush right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    )


def _number(value: float, style: str) -> str:
    return "-" if isnan(value) else format(value, style)


def _scores(result: Results, order: list[str]) -> str:
    headers, single = dict(_SHORT), len(result.datasets) == 1
    labels = result.classes[result.datasets[0]]
    if single and len(labels) <= _MOST_RECALL_COLUMNS:
        del headers["rare_recall"]
        headers |= {recall_column(label): f"recall {label}" for label in labels}
    records = {row["model"]: row for row in result.records("dataset" if single else "model")}
    failed = {failure.model for failure in result.failures}
    rows = [["", *headers.values(), "fit ms", "predict ms"]]
    for model in order:
        quality = [_number(records[model][column], ".4f") for column in headers]
        times = [_number(1000 * records[model][column], ",.1f") for column in TIMES]
        rows.append([model + " *" * (model in failed), *quality, *times])
    title = "Mean scores" if single else f"Means over {len(result.datasets)} data sets"
    return f"{title}\n{align(rows)}"


def _tests(result: Results, metric: str, ranks: dict[str, float]) -> str:
    best, *others = ranks
    duels = result.duels(best, metric)
    title = f"Ranks by {METRICS[metric]}, and two-sided tests of {best} against each model"
    rows = [["", "mean rank", "win/tie/loss", "Wilcoxon p", "sign p"]]
    rows.append([best, f"{ranks[best]:.2f}", "", "", ""])
    for model in others:
        wins, ties, losses, *p_values = duels[model]
        cells = [_number(p, ".3g") for p in p_values]
        rows.append([model, f"{ranks[model]:.2f}", f"{wins}/{ties}/{losses}", *cells])
    if len(ranks) < 3:
        return f"{title}\n{align(rows)}"
    friedman = result.friedman(best, metric)
    holm = ["Holm p", "", *(f"{friedman.holm_p[model]:.3g}" for model in others)]
    rows = [[*row, cell] for row, cell in zip(rows, holm, strict=True)]
    overall = f"Friedman's test: statistic {friedman.statistic:.2f}, p = {friedman.p:.3g}"
    return f"{title}\n{align(rows)}\n{overall}"


def _failures(result: Results) -> str:
    lines = ["* Where a model failed it ranks last, and its means leave that data set out."]
    lines += [shorten(str(failure), 300) for failure in result.failures[:_MOST_FAILURES]]
    if len(result.failures) > _MOST_FAILURES:
        lines.append(f"... and {len(result.failures) - _MOST_FAILURES} more in `failures`.")
    return "\n".join(lines)

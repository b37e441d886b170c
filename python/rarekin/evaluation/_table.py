"""A comparison as plain text."""

from collections.abc import Sequence
from math import isnan, nan
from textwrap import shorten
from typing import Any, Protocol

from rarekin.evaluation._metrics import QUALITY, TIMES, recall_column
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
    scorers: list[str]

    def ranks(self, metric: str) -> dict[str, float]: ...
    def records(self, by: str) -> list[dict[str, Any]]: ...
    def duels(self, model: str, metric: str) -> dict[str, Duel]: ...
    def friedman(self, control: str, metric: str) -> Friedman: ...
    def _marked(self, model: str) -> str: ...


def format_report(result: Results, metric: str, title: str) -> str:
    ranks = result.ranks(metric)
    blocks = [_scores(result, list(ranks))]
    if len(result.datasets) > 1 and len(result.models) > 1:
        blocks.append(_tests(result, metric, title, ranks))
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
    headers |= {name: name for name in result.scorers if name not in headers}
    records = {row["model"]: row for row in result.records("dataset" if single else "model")}
    rows = [["", *headers.values(), "fit ms", "predict ms"]]
    for model in order:
        quality = [_number(records[model][column], ".4f") for column in headers]
        times = [_number(1000 * records[model][column], ",.1f") for column in TIMES]
        rows.append([result._marked(model), *quality, *times])
    title = "Mean scores" if single else f"Means over {len(result.datasets)} data sets"
    return f"{title}\n{align(rows)}"


def _tests(result: Results, metric: str, metric_title: str, ranks: dict[str, float]) -> str:
    best, *others = ranks
    duels = result.duels(best, metric)
    title = f"Ranks by {metric_title}, and two-sided tests of {best} against each model"
    rows = [["", "mean rank", "win/tie/loss", "Wilcoxon p", "sign p"]]
    rows.append([result._marked(best), _number(ranks[best], ".2f"), "", "", ""])
    for model in others:
        wins, ties, losses, *p_values = duels[model]
        cells = [_number(p, ".3g") for p in p_values]
        rank = _number(ranks[model], ".2f")
        rows.append([result._marked(model), rank, f"{wins}/{ties}/{losses}", *cells])
    try:
        friedman = result.friedman(best, metric)
    except ValueError:  # There are too few models, or too few data sets that all finished.
        return f"{title}\n{align(rows)}"
    holm = ["Holm p", "", *(_number(friedman.holm_p.get(model, nan), ".3g") for model in others)]
    rows = [[*row, cell] for row, cell in zip(rows, holm, strict=True)]
    overall = f"Friedman's test: statistic {friedman.statistic:.2f}, p = {friedman.p:.3g}"
    return f"{title}\n{align(rows)}\n{overall}"


def _failures(result: Results) -> str:
    lines = ["* A failed model's means and duels leave that data set out, and so do all ranks."]
    lines += [shorten(str(failure), 300) for failure in result.failures[:_MOST_FAILURES]]
    if len(result.failures) > _MOST_FAILURES:
        lines.append(f"... and {len(result.failures) - _MOST_FAILURES} more in `failures`.")
    return "\n".join(lines)

"""The outcome of `evaluate`."""

import os
from textwrap import fill
from typing import Any

from rarekin.evaluation._charts import Chart, list_charts
from rarekin.evaluation._drift import NOTABLE, DriftMeter
from rarekin.evaluation._page import render_page
from rarekin.evaluation._performance import Performance
from rarekin.evaluation._sections import Table, drift_table, performance_tables
from rarekin.evaluation._table import align
from rarekin.model._extras import import_extra
from rarekin.model._model import Model
from rarekin.model.file._atomic import atomic_path

_COLUMNS_PRINTED = 10


class Evaluation:
    """Measures, charts and drift from :func:`rarekin.evaluate`. It prints as a report.

    Without labels, `measures` and `budgets` are empty, and `confusion` and `rare_class` are None.

    Attributes
    ----------
    classes : list
        The model's labels.
    rare_class : label or None
        The class of which recall, precision and alerts speak.
    measures : dict of str to Estimate
        ``"roc_auc"``, ``"average_precision"``, ``"balanced_accuracy"``, ``"recall"``,
        ``"precision"`` and ``"alert_rate"``, each with its 95% interval.
    confusion : ndarray of shape (n_classes, n_classes) or None
        Counts by true class (rows) and predicted class, at the model's operating point.
    budgets : list of Budget
        Precision and recall if only the highest-scoring rows raise an alert.
    importances : dict of str to float
        Each column's importance, largest first. It is empty if the model has none.
    drift : list of Drift or None
        Every column, the most changed first. None if the model keeps no training values.
    """

    def __init__(
        self, name: str, model: Model, meter: DriftMeter, performance: Performance | None
    ) -> None:
        self.classes = model.classes.labels.tolist()
        self.rare_class = self.classes[performance.rare] if performance else None
        self.measures = performance.measures if performance else {}
        self.confusion = performance.confusion if performance else None
        self.budgets = performance.budgets() if performance else []
        names = model.columns.shown_names
        shares = zip(names, map(float, getattr(model, "importances", ())), strict=False)
        self.importances = dict(sorted(shares, key=lambda pair: -pair[1]))
        self.drift = meter.drift()
        self._performance, self._cases = performance, "bags" if model.takes_bags else "rows"
        self._title = f"{name} on {meter.n_cases:,} {self._cases}"

    def plot(self) -> Any:
        """Draw the report's charts, and return the matplotlib Figure."""
        if not (charts := self._charts()):
            raise ValueError("There is nothing to plot: no labels, and the drift is not known.")
        n_columns, n_rows = min(2, len(charts)), (len(charts) + 1) // 2
        pyplot = import_extra("matplotlib.pyplot", "plot")
        figure = pyplot.figure(figsize=(5.4 * n_columns, 3.6 * n_rows), layout="constrained")
        for place, (title, draw) in enumerate(charts.items(), 1):
            draw(figure.add_subplot(n_rows, n_columns, place, title=title))
        return figure

    def to_html(self, path: str | os.PathLike[str] | None = None, *, title: str = "") -> str:
        """Return the report as one self-contained page, and write it to `path` if one is given."""
        appendix = drift_table(self.drift, self.drift or [])
        page = render_page(title or self._title, self._tables(), self._charts(), [appendix])
        if path is not None:
            with atomic_path(path) as temporary:
                temporary.write_text(page, "utf-8", "backslashreplace")
        return page

    def __repr__(self) -> str:
        notable = [own for own in self.drift or () if own.psi >= NOTABLE]
        tables = [*self._tables(), drift_table(self.drift, notable[:_COLUMNS_PRINTED])]
        return "\n\n".join([self._title, *map(_as_text, tables)])

    def _tables(self) -> list[Table]:
        return performance_tables(self._performance, self._cases) if self._performance else []

    def _charts(self) -> dict[str, Chart]:
        importances = self.importances if self._performance else {}
        return list_charts(self._performance, importances, self.drift or [])


def _as_text(table: Table) -> str:
    parts = [table.title, align(table.rows) if table.rows else "", fill(table.note, 100)]
    return "\n".join(filter(None, parts))

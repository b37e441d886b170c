"""How far each column has moved since training, by the population stability index."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.stats import chi2

from rarekin.evaluation._bins import Bins, bins_of
from rarekin.model._model import Model
from rarekin.model._schema import Floats
from rarekin.model.bags import encode_bags
from rarekin.model.committee._model import CommitteeModel
from rarekin.model.fuzzy._model import FuzzyModel
from rarekin.model.fuzzy._settings import PlainRelation
from rarekin.model.selection._model import SelectionModel

NOTABLE, LARGE = 0.1, 0.25
"""The usual limits for the index."""
_FALSE_ALARMS, _USUAL_MISFIT = 0.01, 0.02


class Drift(NamedTuple):
    """A column's population stability index, and the bin whose share changed most."""

    column: str
    psi: float
    bin: str
    share_in_training: float
    share_now: float


class _Training(NamedTuple):
    """What a model keeps of its training rows, encoded by its own columns."""

    parts: list[Floats]
    """All of them as one part, or a part for each class if the classes' shares are unknown."""
    n_bags: int | None = None


def _training_of(model: Model) -> _Training | None:
    if isinstance(model, CommitteeModel) and model.samples is not None:
        return _Training([model.samples], len(model.exhibits[0].rows) if model.takes_bags else None)
    if isinstance(model, FuzzyModel):
        data = model.classifier.data
        if model.classifier.settings.relation is not PlainRelation.PRECOMPUTED:
            n_bags = len(data.labels) if model.takes_bags else None
            return _Training([data.bags["instances"]], n_bags)
    if isinstance(model, SelectionModel) and (own := model.selector.selection_set):
        rows, counts = own.queries["rows"], np.bincount(own.labels)
        # The default pools select with equally many rows of each large class.
        if np.count_nonzero(counts == counts.max()) > 1:
            return _Training([rows[own.labels == label] for label in np.flatnonzero(counts)])
        return _Training([rows])
    return None


class DriftMeter:
    """Counts new rows or bags, a batch at a time, in bins made from the training rows."""

    def __init__(self, model: Model) -> None:
        self._model, self._training = model, _training_of(model)
        self._bins: list[Bins] = []
        if self._training:
            rows, columns = np.concatenate(self._training.parts), model.columns
            self._bins = [bins_of(columns, at, rows) for at in range(columns.n_columns)]
        self._counts = [np.zeros(len(bins.names)) for bins in self._bins]
        self.n_cases = 0

    def add(self, X: Any) -> None:
        columns = self._model.columns
        if self._model.takes_bags:
            bags = encode_bags(columns, X)
            self._count(bags.instances, len(bags))
            return
        for _, rows in columns.chunks(X):
            self._count(rows, len(rows))

    def _count(self, rows: Floats, n_cases: int) -> None:
        self.n_cases += n_cases
        for bins, counts in zip(self._bins, self._counts, strict=True):
            counts += bins.count(rows)

    def drift(self) -> list[Drift] | None:
        """Every column, the most changed first, or None if the model keeps no training values."""
        if self._training is None:
            return None
        parts, n_bags = self._training
        before = [np.array([bins.count(own) / len(own) for own in parts]) for bins in self._bins]
        now = [counts / counts.sum() for counts in self._counts]
        mix = _mix_of_classes(before, now)
        # The instances of a bag resemble each other, so each bag counts as one observation.
        n_before = min(1 / np.sum(mix**2 / [len(own) for own in parts]), n_bags or np.inf)

        found, names = [], self._model.columns.shown_names
        for name, bins, by_part, new in zip(names, self._bins, before, now, strict=True):
            old = bins.expect(mix @ by_part)
            index, at = _stability_index(old, n_before, new, self.n_cases)
            found.append(Drift(name, index, bins.names[at], float(old[at]), float(new[at])))
        return sorted(found, key=lambda own: -own.psi)


def _mix_of_classes(before: list[Floats], now: list[Floats]) -> Floats:
    """The shares of the classes with which the training rows resemble the new ones best.

    A column that no mix explains has drifted. It gets little say, or others would seem to drift.
    """
    misfits = [nnls(old.T, new)[1] + _USUAL_MISFIT for old, new in zip(before, now, strict=True)]
    weights = 1 / np.repeat(misfits, list(map(len, now)))
    mix = nnls((np.hstack(before) * weights).T, np.hstack(now) * weights)[0] + 1e-12
    return mix / mix.sum()


def _stability_index(old: Floats, n_old: float, new: Floats, n_new: float) -> tuple[float, int]:
    """The index less what chance could give such samples, and the bin that adds most to it."""
    used = np.flatnonzero(old + new)
    pooled = (n_old * old + n_new * new)[used] / (n_old + n_new)
    # Half a row for each bin, spread like both samples together, keeps the logarithms finite.
    extra = len(used) / 2
    old, new = (
        (n * own[used] + extra * pooled) / (n + extra) for own, n in [(old, n_old), (new, n_new)]
    )
    terms = (new - old) * np.log(new / old)
    # Without drift, the index is about a chi-squared variable times this sum of reciprocals.
    chance = chi2.isf(_FALSE_ALARMS, max(len(used) - 1, 1)) * (1 / n_old + 1 / n_new)
    return max(0.0, float(terms.sum() - chance)), int(used[terms.argmax()])

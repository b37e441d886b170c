"""Fit the recipes by which the core turns a table's columns into bounded features."""

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._schema import to_tree
from rarekin.model.columns import Matrix
from rarekin.model.committee._state import FeatureState
from rarekin.training.committee._task import Floats, Task

MAX_INDICATORS = 12
_INDICATOR = 1.5  # about what the two values of a numeric yes/no column are apart
_BOUND = 6.0
_FOLDS = 5
_PRIOR_ROWS = 5.0


def fit_features(
    table: Matrix, n_categories: list[int | None], task: Task
) -> tuple[FeatureState, NDArray[np.float32]]:
    """Return the recipes, and the features of `table`, which holds the task's rows.

    A number is centred and scaled robustly, and a missing one gets an indicator. A category gets
    an indicator if it is frequent. A column with many also gets each one's evidence for the class.
    """
    scaled: list[tuple[int, float, float]] = []
    lookups: list[tuple[int, Floats]] = []
    held_out: dict[int, Floats] = {}
    for column in range(table.shape[1]):
        values = table[:, column].copy()
        missing = np.isnan(values)
        present = values[~missing]
        if 0 < len(present) < len(values):
            lookups.append((column, np.array([_INDICATOR, 0.0])))
        known = n_categories[column]
        if known is None:
            if scale := _robust_scale(present):
                scaled.append((column, *scale))
            continue
        entries = np.where(missing, 0, values + 1).astype(np.intp)
        counts = np.bincount(entries, minlength=known + 1)
        seen = np.flatnonzero(counts[1:]) + 1
        # Codes are in order of frequency. One indicator tells two categories apart.
        for entry in seen[: MAX_INDICATORS if len(seen) > 2 else len(seen) - 1]:
            indicator = (np.arange(entry + 2) == entry).astype(float)
            # A gap or an unseen category is neutral. Zero would make it the rarer of two.
            indicator[0] = counts[entry] / len(present)
            lookups.append((column, _INDICATOR * indicator))
        if len(seen) > MAX_INDICATORS:
            evidence, held_out[len(lookups)] = _cross_fit_evidence(entries, len(counts), task)
            lookups.append((column, evidence))
    if not scaled and not lookups:
        lookups.append((0, np.zeros(1)))

    state = FeatureState(
        scaled_columns=np.array([recipe[0] for recipe in scaled], np.int64),
        centres=np.array([recipe[1] for recipe in scaled]),
        factors=np.array([recipe[2] for recipe in scaled]),
        lookup_columns=np.array([column for column, _ in lookups], np.int64),
        table_offsets=np.cumsum([0, *(len(entries) for _, entries in lookups)], dtype=np.int64),
        tables=np.concatenate([np.empty(0), *(entries for _, entries in lookups)]),
        bound=_BOUND,
    )
    features = _core.derive_features(to_tree(state), table)
    for lookup, values in held_out.items():
        features[:, len(scaled) + lookup] = values
    return state, features


def source_columns(state: FeatureState) -> NDArray[np.int64]:
    """The table's column behind each feature."""
    return np.concatenate([state.scaled_columns, state.lookup_columns])


def _robust_scale(values: Floats) -> tuple[float, float] | None:
    """A centre and factor that act like standardising, but ignore outliers. None if constant."""
    if not len(values):
        return None
    centre = np.partition(values, len(values) // 2)[len(values) // 2]
    # Values at the centre are left out, or a column of mostly zeros would have no spread.
    deviations = np.abs(values[values != centre] - centre)
    if not len(deviations):
        return None
    rank = int(0.68 * len(deviations))
    spread = np.partition(deviations, rank)[rank] * max(len(deviations) / len(values), 0.25) ** 0.5
    return float(centre), 1 / max(float(spread), 1e-300)


def _cross_fit_evidence(
    entries: NDArray[np.intp], n_entries: int, task: Task
) -> tuple[Floats, Floats]:
    """Each category's smoothed log odds, and for each row the same from other folds' rows.

    A row's own label would otherwise leak into its feature.
    """
    folds = task.folds(_FOLDS)
    cells = (folds * n_entries + entries) * 2 + task.inside
    mass = np.bincount(cells, task.balanced_weights, _FOLDS * n_entries * 2).reshape(_FOLDS, -1, 2)

    def evidence(mass: Floats) -> Floats:
        return np.diff(np.log(mass + _PRIOR_ROWS / 2))[..., 0]

    total = mass.sum(axis=0)
    return evidence(total), evidence(total - mass)[folds, entries]

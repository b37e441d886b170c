"""What `pool=None` trains, and the rows that it selects with.

Every row is offered to the members, and the selection set is a class-balanced sample of those
same rows. On an unbalanced one, any rule favours the members that lean to the majority, which
undoes the balance of the pool.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rarekin.training.pools._balanced import BalancedPool
from rarekin.training.pools._sampling import BalancedSampler
from rarekin.training.selection._data import LabelledRows
from rarekin.training.selection._prepared import PreparedPool
from rarekin.training.selection._training import train

# Some rules keep a probability for each selection row, member and class.
_MOST_PROBABILITIES = 2**25


def train_default_pool(
    members: str,
    data: LabelledRows,
    held_out: NDArray[np.intp] | None,
    rng: np.random.Generator,
    threads: int,
) -> PreparedPool:
    """With `held_out`, as a nested protocol asks, only those rows select and they do not train."""
    data, rows = replace(data, table=data.features), np.arange(len(data.labels))
    training, candidates = (
        (rows, rows) if held_out is None else (np.delete(rows, held_out), held_out)
    )
    features = data.features if held_out is None else data.features[training]
    pool = train(BalancedPool(members), features, data.classes[data.labels[training]], rng, threads)
    selection = _balanced(candidates, data, rng)
    trained_on = selection if held_out is None else _balanced(training, data, rng)
    return replace(PreparedPool.of_pool(pool, data, selection), training_rows=trained_on)


def thinned_for_probabilities(prepared: PreparedPool) -> PreparedPool:
    """With many classes, keep fewer rows of each, so that their probabilities stay in bounds."""
    shape = prepared.compiled
    most = max(1, _MOST_PROBABILITIES // (shape.n_members * shape.n_classes**2))
    labels = prepared.selection_labels().astype(np.intp)
    if np.bincount(labels).max() <= most:
        return prepared
    return prepared.keeping(np.sort(BalancedSampler(labels, most).draw(np.random.default_rng(0))))


def _balanced(
    rows: NDArray[np.intp], data: LabelledRows, rng: np.random.Generator
) -> NDArray[np.intp]:
    return rows[np.sort(BalancedSampler(data.labels[rows]).draw(rng))]

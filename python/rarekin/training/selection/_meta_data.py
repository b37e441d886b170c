"""META-DES's meta-data: the members described on rows whose labels are known."""

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._schema import to_tree
from rarekin.model.selection._queries import subset
from rarekin.model.selection._state import SelectorState
from rarekin.training.selection._meta_learning import Pairs
from rarekin.training.selection._prepared import PreparedPool

# Rows are sampled down to this many pairs of a row and a member: ample for a few dozen features.
_MAX_PAIRS = 200_000
# A small set may have three contested rows, and a model of those selects worse than no selection.
MIN_ROWS = 30


class MetaData:
    """Describes rows by the meta-features of a selector whose selection set is `selection`."""

    def __init__(
        self,
        selector: SelectorState,
        selection: PreparedPool,
        rng: np.random.Generator,
        threads: int,
    ) -> None:
        self._native = _core.Selector(to_tree(selector), threads, leave_one_out=True)
        self._selection, self._rng, self._threads = selection, rng, threads

    def describe(self, source: PreparedPool, consensus: float | None = None) -> Pairs:
        """Describe the rows of `source` or, with `consensus`, the contested ones among them.

        A row of the selection set is left out of its own region.
        """
        votes = source.outputs(self._threads)[0]
        rows = np.arange(len(votes))
        if consensus is not None:
            rows = _contested(votes, len(source.classes), consensus)
        rows = np.sort(self._rng.permutation(rows)[: max(2, _MAX_PAIRS // votes.shape[1])])
        queries = subset(source.member_input(probabilities=True), rows)
        if source is self._selection:
            queries["own_rows"] = rows.astype(np.int64)
        levels = self._native.meta_features(queries, self._threads)
        return Pairs(levels, votes[rows] == source.selection_labels()[rows, None])


def _contested(votes: NDArray[np.uint16], n_classes: int, consensus: float) -> NDArray[np.intp]:
    counts = [(votes == label).sum(axis=1) for label in range(n_classes)]
    agreement = np.max(counts, axis=0) / votes.shape[1]
    enough = np.sort(agreement)[:MIN_ROWS][-1]
    return np.flatnonzero((agreement < consensus) | (agreement <= enough))

"""Drawing about as many rows of every class."""

import numpy as np
from numpy.typing import NDArray

# A class with fewer rows may be a slip in the labels, and must not shrink every other class.
MIN_CLASS_SIZE = 5


class BalancedSampler:
    """Draws `quota` rows of each class, or all of a class that has fewer.

    The quota is the rarest class's size. With five classes or more it is the lower quartile of
    the sizes, since members that saw a handful of rows of each would learn little.
    """

    def __init__(self, labels: NDArray[np.intp], most_per_class: int | None = None) -> None:
        counts = np.bincount(labels)
        by_class = np.split(np.argsort(labels, kind="stable"), np.cumsum(counts)[:-1])
        # Classes go in order of appearance, so that their names cannot change the samples.
        self._by_class = sorted((rows for rows in by_class if len(rows)), key=lambda rows: rows[0])
        sizes = np.sort(counts[counts > 0])
        counted = sizes[sizes >= min(MIN_CLASS_SIZE, sizes[-2:][0])]
        self.quota = min(int(counted[(len(counted) - 1) // 4]), most_per_class or len(labels))
        self.share = np.minimum(sizes, self.quota).sum() / len(labels)
        """Of all rows, the share that one sample holds."""

    def draw(self, rng: np.random.Generator, replace: bool = False) -> NDArray[np.intp]:
        return np.concatenate(
            [rng.choice(rows, min(len(rows), self.quota), replace) for rows in self._by_class]
        )

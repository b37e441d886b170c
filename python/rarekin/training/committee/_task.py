"""One class against the rest: the rows to train on, and how much each counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Further rows of a side add time and memory, but little accuracy.
_MOST_RARE = 100_000
_RARE_ROWS, _COMMON_ROWS = (500, 10_000, _MOST_RARE), (20_000, 100_000, 300_000)


@dataclass(frozen=True)
class Task:
    """Training rows in random order, so that the first rows of a side are a sample of it.

    Scores are log odds as if both sides were equally frequent. Members are trained half way
    between that and the true frequencies, which ranked rows better than either end.
    """

    rows: Indices
    inside: NDArray[np.bool_]

    @classmethod
    def draw(cls, inside: NDArray[np.bool_], rng: np.random.Generator) -> "Task":
        n_rare = min(inside.sum(), (~inside).sum())
        n_common = int(np.interp(n_rare, _RARE_ROWS, _COMMON_ROWS))
        order = rng.permutation(len(inside))
        return cls(order, inside[order]).head(_MOST_RARE, n_common)

    def first(self, n_rare: int, n_common: int) -> Indices:
        """The positions of the first rows of the rarer and of the commoner side, in order."""
        outside, inside = self.sides
        rare, common = sorted([inside, outside], key=len)
        return np.sort(np.concatenate([rare[:n_rare], common[:n_common]]))

    def head(self, n_rare: int, n_common: int) -> "Task":
        return self.take(self.first(n_rare, n_common))

    def take(self, positions: Indices) -> "Task":
        return Task(self.rows[positions], self.inside[positions])

    def folds(self, n_folds: int) -> Indices:
        """A fold for each row, with both sides spread evenly."""
        folds = np.empty(len(self.rows), np.intp)
        for side in self.sides:
            folds[side] = np.arange(len(side)) % n_folds
        return folds

    @cached_property
    def sides(self) -> tuple[Indices, Indices]:
        """The positions of the rows outside the class, and of those inside it."""
        return np.flatnonzero(~self.inside), np.flatnonzero(self.inside)

    @cached_property
    def n_rare(self) -> int:
        return min(map(len, self.sides))

    @cached_property
    def balanced_weights(self) -> Floats:
        """Weights that give each side a total of `n_rare`."""
        return self.n_rare / np.where(self.inside, len(self.sides[1]), len(self.sides[0]))

    @cached_property
    def weights(self) -> Floats:
        """The weights for training."""
        return np.sqrt(self.balanced_weights)

    @cached_property
    def offset(self) -> float:
        """What turns a score into log odds under `weights`."""
        return float(np.log(len(self.sides[1]) / len(self.sides[0])) / 2)

"""The rows that a committee learns from, with their weights and folds."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rarekin.model._schema import Floats
from rarekin.training._folds import Indices, join_units, make_folds, sample_by_class, sum_by
from rarekin.training._twins import find_twins
from rarekin.training._workers import Workers

N_FOLDS = 4
# Categories' evidence is cross-fitted on parts of the folds, so that it rests on nearly all rows.
N_PARTS = 5 * N_FOLDS


class Role(Enum):
    NUMBER = auto()
    CATEGORY = auto()
    TIME = auto()
    """A date's place in time, in seconds."""
    CALENDAR = auto()
    """A date's weekday, month, hour or day. It joins no pair, which would name single days."""


class Column(NamedTuple):
    role: Role = Role.NUMBER
    direction: int = 0
    """1 if the score must never fall as the value rises, and −1 if it must never rise."""


@dataclass(frozen=True)
class TrainingData:
    table: Floats
    columns: list[Column]
    labels: Indices
    """Of two classes, 1 is the rarer."""
    weights: Floats
    """They add up to the number of distinct rows."""
    parts: Indices
    has_groups: bool
    twin_counts: Indices
    """For each row, the number of its twins, itself included."""

    @classmethod
    def split(
        cls,
        table: Floats,
        columns: list[Column],
        labels: Indices,
        weights: Floats,
        groups: Indices | None,
        workers: Workers,
    ) -> Self:
        """Deal the rows into folds that part neither groups nor twins."""
        is_code = np.array([column.role is Role.CATEGORY for column in columns])
        twins = find_twins(table, is_code, labels, workers)
        units = join_units(groups, twins)
        if units is not None and np.all(units == units[0]):
            # Twins have chained the groups into one, which would leave nothing to hold out.
            units = groups
        counts = np.ones(len(labels), np.intp) if twins is None else np.bincount(twins)[twins]
        weights = weights * ((1 / counts).sum() / weights.sum())
        parts = make_folds(labels, N_PARTS, np.random.default_rng(0), units)
        return cls(table, columns, labels, weights, parts, groups is not None, counts)

    @cached_property
    def folds(self) -> Indices:
        return self.parts % N_FOLDS

    @cached_property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    @cached_property
    def masses(self) -> Floats:
        """Each class's total weight."""
        return sum_by(self.labels, self.weights)

    @cached_property
    def n_rare(self) -> int:
        """The rows outside the commonest class."""
        return int(len(self.labels) - np.bincount(self.labels).max())

    @cached_property
    def prior(self) -> Floats:
        """The scores of a row of which nothing is known: one for two classes, or else one each."""
        logs = np.log(self.masses / self.masses.sum())
        return np.diff(logs) if len(logs) == 2 else logs

    @cached_property
    def time_orders(self) -> list[Indices]:
        """The rows in order of each date."""
        dates = [at for at, column in enumerate(self.columns) if column.role is Role.TIME]
        return [np.argsort(self.table[:, at], kind="stable") for at in dates]

    @property
    def n_outputs(self) -> int:
        return len(self.prior)

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
        """Up to about `size` rows, shared between the classes, and weights that stand for all."""
        counts = np.sort(np.bincount(self.labels))
        left = size - (np.cumsum(counts) - counts)
        most = max(int((left / np.arange(len(counts), 0, -1)).max()), 2)
        return sample_by_class(self.labels, self.weights, most, rng)

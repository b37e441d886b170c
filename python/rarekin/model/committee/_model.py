"""A fitted RarekinClassifier."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from rarekin.model._model import Model, joined
from rarekin.model._schema import Floats, Integers, state
from rarekin.model.bags import is_bags
from rarekin.model.columns import Matrix
from rarekin.model.committee._bags import BagTable
from rarekin.model.committee._operating_point import Aim, OperatingPoint
from rarekin.model.committee._state import ModelState
from rarekin.model.committee._summary import Exhibits, Summary
from rarekin.model.committee._verdicts import Judge
from rarekin.model.explanations._committee import CommitteeExplanation, Verdict
from rarekin.model.explanations._contributions import Contributions

T = TypeVar("T")
# No chance is told apart from 0 or 1 beyond these log odds.
_MOST_LOG_ODDS = 700
_TOO_OLD = "This model's file has format version 1, which lacks {}. Train the model again."


@state
class CommitteeModel(Model):
    tag = "committee"
    committees: ModelState
    decision_weights: Floats
    """The operating point: `predict` takes the largest probability times its class's weight."""
    exhibits: list[Exhibits]
    bag_table: BagTable | None
    summary: Summary | None
    samples: Floats | None
    """Values of each encoded column in training, sorted separately. For bags, of the instances."""

    def __post_init__(self) -> None:
        own, width = self.committees, self.columns.n_features
        if len(own.log_weights) != len(self.classes) or len(own.committees) != len(self.exhibits):
            raise ValueError("the committees do not match the classes")
        if self.decision_weights.shape != (len(self.classes),) or not all(
            self.decision_weights > 0
        ):
            raise ValueError("each class needs a decision weight above 0")
        if own.n_columns != (self.bag_table.count_columns(width) if self.bag_table else width):
            raise ValueError("the committees do not match the columns")
        if self.summary and (
            self.summary.column_shares.shape != (own.n_columns,)
            or self.summary.class_shares.shape != (len(self.classes),)
        ):
            raise ValueError("the summary does not match the columns or the classes")
        if self.samples is not None and self.samples.shape[1:] != (width,):
            raise ValueError("the samples do not match the columns")

    @property
    def takes_bags(self) -> bool:
        return self.bag_table is not None

    def compile(self, threads: int) -> None:
        self.committees.compile(threads)
        if self.bag_table:
            self.bag_table.compile(threads)

    def predict_proba(self, X: Any, threads: int) -> Floats:
        predict = self.committees.native.predict_proba
        return joined(self._ask(X, threads, lambda table: predict(table, threads)))

    def decide(self, probabilities: Floats) -> NDArray[Any]:
        weights = 1 if self.cutoff else self.decision_weights
        return super().decide(probabilities * weights)

    @property
    def threshold(self) -> float:
        if len(self.classes) != 2 or self.cutoff:
            return super().threshold
        return float(self.decision_weights[1 - self.committees.target] / sum(self.decision_weights))

    def at(self, point: OperatingPoint) -> Self:
        """The same model at another operating point."""
        point.check_classes(len(self.classes))
        factors, target = np.exp(self.committees.log_weights), self.committees.target
        if point.aim is Aim.THRESHOLD:
            weights = np.array([point.level, 1 - point.level])[[1 - target, target]]
        elif self.summary is None:
            raise ValueError(_TOO_OLD.format("the held-out scores for another operating point"))
        elif point.aim is Aim.BALANCED:
            weights = 1 / self.summary.class_shares / factors
        else:
            weights = 1 / factors
            if point.aim is Aim.COSTS:
                weights[target] *= np.clip(1 / max(point.level, 1e-300) - 1, 1e-300, None)
            elif point.aim is not Aim.ACCURACY and self.summary.curve:
                log_odds = self.summary.curve.threshold_for(point)
                weights[target] *= np.exp(-np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))
        return replace(self, decision_weights=weights, cutoff=None)

    def contributions(self, X: Any, threads: int) -> Contributions:
        n_columns = self.columns.n_columns
        if self.summary is None:
            raise ValueError(_TOO_OLD.format("the counts of rows that contributions need"))

        def answer(table: Matrix) -> tuple[NDArray[Any], ...]:
            rows = table[:, :n_columns].copy()
            return rows, *self._share_out(table, self._owners, n_columns, threads)

        parts = self._ask(X, threads, answer)
        rows, values, bases, probabilities = map(joined, zip(*parts, strict=True))
        # The names are a copy, since the user may change them.
        names, shown = self.columns.shown_names.copy(), None if self.bag_table else rows
        return Contributions(values, bases, names, self.decide(probabilities), shown, self.columns)

    def _share_out(
        self, table: Matrix, owners: Integers, n_owners: int, threads: int
    ) -> tuple[Floats, Floats, Floats]:
        """Each owner's contribution to each row, what is left over, and the probabilities."""
        assert self.summary
        values, bases, probabilities = self.committees.native.contributions(
            table, owners, n_owners, self.summary.feature_means, threads
        )
        shape = len(table), len(self.classes)
        if len(self.classes) == 2:
            return values[:, :, 0], bases, probabilities.reshape(shape)
        return values, bases.reshape(shape), probabilities.reshape(shape)

    @property
    def importances(self) -> Floats:
        if self.summary is None:
            raise AttributeError(_TOO_OLD.format("the columns' importances"))
        gains = np.bincount(
            self._owners + 1, self.summary.column_shares, self.columns.n_columns + 1
        )[1:]
        return gains / (gains.sum() or 1)

    def instance_scores(self, X: Any, threads: int) -> list[Floats]:
        if self.bag_table is None:
            return super().instance_scores(X, threads)
        if (witnesses := self.bag_table.witnesses) is None:
            raise ValueError(_TOO_OLD.format("the evidence of single instances"))
        return self._by_instance(X, lambda bags: witnesses.margins(bags.instances, threads))

    def explain(self, X: Any, threads: int) -> CommitteeExplanation:
        if bag_table := self.bag_table:
            ((bags, table),) = self._all_bags(
                X, lambda own: (copy.deepcopy(own), bag_table.transform(own, threads))
            )
        else:
            bags, table = None, joined(self._ask(X, threads, np.copy))
        probabilities = self.committees.native.predict_proba(table, threads)
        labels, predicted = self.classes.labels, self.decide(probabilities)
        names, owners = self.columns.feature_names, self._owners
        if self.bag_table:
            # A summary, such as a maximum, says more about a bag than the column that it is of.
            names = self.bag_table.column_names(names, labels.tolist())
            owners = np.arange(len(names), dtype=np.int64)
        judge = Judge(self.committees, self.exhibits, labels.tolist(), names, self._decode)

        def verdict(row: int) -> Verdict:
            own, pushes, margins = table[row : row + 1], None, None
            if self.summary:
                pushes = self._share_out(own, owners, owners.max() + 1, 1)[0][0]
            if bags and self.bag_table and self.bag_table.witnesses:
                margins = self.bag_table.witnesses.margins(bags[row], 1)
            threshold = self.threshold if len(labels) == 2 and not self.cutoff else None
            return judge.verdict(
                own, probabilities[row], predicted[row], threshold, pushes, margins
            )

        return CommitteeExplanation.of(labels, labels.take(predicted), probabilities, verdict)

    def _decode(self, column: int, value: float) -> Any:
        if self.bag_table:
            return value if value == value else None
        return self.columns.decode(column, value)

    @cached_property
    def _owners(self) -> Integers:
        """The user's column behind each column of the committee, or −1 if there is none."""
        sources = self.columns.sources
        return self.bag_table.owners(sources) if self.bag_table else sources

    def _ask(self, X: Any, threads: int, question: Callable[[Matrix], T]) -> list[T]:
        if bag_table := self.bag_table:
            return self._all_bags(X, lambda bags: question(bag_table.transform(bags, threads)))
        if is_bags(X):
            raise ValueError("The model was fitted on a table, but X holds bags; pass a 2-D table.")
        return self._each_chunk(X, lambda _, table: question(table))

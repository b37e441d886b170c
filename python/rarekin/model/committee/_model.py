"""A fitted RarekinClassifier."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rarekin.model._model import Model, joined
from rarekin.model._schema import Floats, Integers, state
from rarekin.model.bags import is_bags
from rarekin.model.columns import Matrix
from rarekin.model.committee._bags import BagTable
from rarekin.model.committee._state import ModelState
from rarekin.model.explanations._committee import (
    CommitteeExplanation,
    Neighbor,
    Opinion,
    Verdict,
)

T = TypeVar("T")
_LOCAL_MEMBER = "fuzzy rough"
_NEIGHBOURS_SHOWN = 5


@state
class Exhibits:
    """What an explanation shows of one committee's region."""

    rows: Integers
    """Each point's place in the training data."""
    labels: Integers
    top_columns: Integers
    top_shares: Floats
    top_values: Floats


@state
class CommitteeModel(Model):
    tag = "committee"
    committees: ModelState
    decision_weights: Floats
    """The operating point: `predict` takes the largest probability times its class's weight."""
    exhibits: list[Exhibits]
    bag_table: BagTable | None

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
        return super().decide(probabilities * self.decision_weights)

    def explain(self, X: Any, threads: int) -> CommitteeExplanation:
        table = joined(self._ask(X, threads, np.copy))
        probabilities = self.committees.native.predict_proba(table, threads)
        predicted = self.decide(probabilities)
        # Where each class has a committee, that of the predicted class explains the row.
        explainers = predicted.clip(max=len(self.exhibits) - 1)
        findings, places = {}, np.empty(len(table), np.intp)
        for committee in np.unique(explainers).tolist():
            rows = np.flatnonzero(explainers == committee)
            places[rows] = np.arange(len(rows))
            found = self.committees.native.explain(committee, table[rows], threads)
            findings[committee] = [flat.reshape(len(rows), -1) for flat in found]

        def verdict(row: int) -> Verdict:
            found = (array[places[row]] for array in findings[explainers[row]])
            return self._verdict(explainers[row], table[row], probabilities[row], *found)

        labels = self.classes.labels
        return CommitteeExplanation.of(labels, labels.take(predicted), probabilities, verdict)

    def _ask(self, X: Any, threads: int, question: Callable[[Matrix], T]) -> list[T]:
        if bag_table := self.bag_table:
            return self._all_bags(X, lambda bags: question(bag_table.transform(bags, threads)))
        if is_bags(X):
            raise ValueError("The model was fitted on a table, but X holds bags; pass a 2-D table.")
        return self._each_chunk(X, lambda _, table: question(table))

    def _verdict(
        self, committee: int, row: Floats, probabilities: Floats, *found: NDArray[Any]
    ) -> Verdict:
        scores, weights, near, distances = found
        exhibits, predicted = self.exhibits[committee], self.decide(probabilities[None])[0]
        judged = self.committees.target if len(self.classes) == 2 else predicted
        labels, columns = self.classes.labels.tolist(), exhibits.top_columns.tolist()
        all_names = self.columns.feature_names
        if self.bag_table:
            all_names = self.bag_table.column_names(all_names, labels)
        names = [all_names[column] for column in columns]

        def decode(values: Floats) -> dict[str, Any]:
            return dict(zip(names, map(self._decode, columns, values.tolist()), strict=True))

        near, distances = near[near >= 0], distances[near >= 0]
        is_judged = exhibits.labels[near] == judged
        is_shown = (
            np.where(is_judged, is_judged.cumsum(), (~is_judged).cumsum()) <= _NEIGHBOURS_SHOWN
        )
        neighbors = [
            Neighbor(
                int(exhibits.rows[own]),
                labels[exhibits.labels[own]],
                distance,
                decode(exhibits.top_values[own]),
            )
            for own, distance in zip(near[is_shown], distances[is_shown].tolist(), strict=True)
        ]
        return Verdict(
            prediction=labels[predicted],
            probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
            judged=labels[judged],
            opinions=self._opinions(committee, judged, scores, weights),
            columns=dict(zip(names, exhibits.top_shares.tolist(), strict=True)),
            values=decode(row[columns]),
            neighbors=neighbors,
        )

    def _opinions(
        self, committee: int, judged: int, scores: Floats, weights: Floats
    ) -> list[Opinion]:
        """What `predict_proba` would give the judged class if each member had all the weight."""
        own, log_weights = self.committees.committees[committee], self.committees.log_weights
        was_searched = not np.isnan(scores[-1])
        line = (own.local.stack if own.local and was_searched else own.stack).line
        scores = line.slope * scores.reshape(len(weights), -1) + line.intercepts
        if scores.shape[1] == 1:
            others = np.log(np.mean(np.exp(-np.delete(log_weights, judged))))
            log_odds = scores[:, 0] + log_weights[judged] + others
        else:
            scores += log_weights
            with np.errstate(invalid="ignore"):
                log_odds = scores[:, judged] - np.logaddexp.reduce(np.delete(scores, judged, 1), 1)
        names = [member.name for member in own.members] + [_LOCAL_MEMBER]
        return list(
            map(Opinion, names, ((1 + np.tanh(log_odds / 2)) / 2).tolist(), weights.tolist())
        )

    def _decode(self, column: int, value: float) -> Any:
        if self.bag_table:
            return value if value == value else None
        return self.columns.decode(column, value)

"""Putting what a committee found for one row in the user's terms."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rarekin.model._schema import Floats
from rarekin.model.committee._state import ModelState
from rarekin.model.committee._summary import Exhibits
from rarekin.model.explanations._committee import Contribution, Neighbor, Opinion, Verdict
from rarekin.model.explanations._instances import standing_out

_LOCAL_MEMBER = "fuzzy rough"
_NEIGHBOURS_SHOWN = _REASONS_SHOWN = 5


class Judge(NamedTuple):
    committees: ModelState
    exhibits: list[Exhibits]
    labels: list[Any]
    names: list[str]
    decode: Callable[[int, float], Any]

    def verdict(
        self,
        rows: Floats,
        probabilities: Floats,
        predicted: int,
        threshold: float | None,
        pushes: Floats | None,
        margins: Floats | None,
    ) -> Verdict:
        """`rows` holds one row. `pushes` are its contributions, and `margins` its instances'."""
        # Where each class has a committee, that of the predicted class explains the row.
        committee = min(predicted, len(self.exhibits) - 1)
        scores, weights, near, distances = self.committees.native.explain(committee, rows, 1)
        judged = self.committees.target if len(self.labels) == 2 else predicted
        exhibits, (row,) = self.exhibits[committee], rows
        columns = exhibits.top_columns.tolist()
        names = [self.names[column] for column in columns]

        def decode(values: Floats) -> dict[str, Any]:
            return dict(zip(names, map(self.decode, columns, values.tolist()), strict=True))

        near, distances = near[near >= 0], distances[near >= 0]
        is_judged = exhibits.labels[near] == judged
        is_shown = (
            np.where(is_judged, is_judged.cumsum(), (~is_judged).cumsum()) <= _NEIGHBOURS_SHOWN
        )
        neighbors = [
            Neighbor(
                int(exhibits.rows[own]),
                self.labels[exhibits.labels[own]],
                distance,
                decode(exhibits.top_values[own]),
                exhibits.ids[own] if exhibits.ids else int(exhibits.rows[own]),
            )
            for own, distance in zip(near[is_shown], distances[is_shown].tolist(), strict=True)
        ]
        return Verdict(
            prediction=self.labels[predicted],
            probabilities=dict(zip(self.labels, probabilities.tolist(), strict=True)),
            judged=self.labels[judged],
            threshold=threshold,
            reasons=[] if pushes is None else self._reasons(row, pushes, judged),
            instances=[] if margins is None else standing_out(margins, judged),
            opinions=self._opinions(committee, judged, scores, weights),
            columns=dict(zip(names, exhibits.top_shares.tolist(), strict=True)),
            values=decode(row[columns]),
            neighbors=neighbors,
        )

    def _reasons(self, row: Floats, pushes: Floats, judged: int) -> list[Contribution]:
        pushes = pushes if pushes.ndim == 1 else pushes[:, judged]
        strongest = np.argsort(-np.abs(pushes), kind="stable")[:_REASONS_SHOWN].tolist()
        return [
            Contribution(self.names[at], self.decode(at, float(row[at])), float(pushes[at]))
            for at in strongest
            if pushes[at]
        ]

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

"""Why RarekinClassifier answered as it did."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rarekin import _core
from rarekin._table import Matrix
from rarekin.estimators._base import State
from rarekin.model.explanations._plot import plot_verdict
from rarekin.training.committee._committee import MEMBERS

_SHOWN = 5


class Opinion(NamedTuple):
    """A member's probability of the judged class, as if it were as common as the rest.

    The fuzzy rough member is not asked about a row that the others agree is common: it has NaN.
    """

    member: str
    probability: float
    weight: float


class Neighbor(NamedTuple):
    """A training row or bag, by its place in the data given to `fit`."""

    position: int
    label: Any
    distance: float
    values: dict[str, Any]


@dataclass(frozen=True, repr=False)
class Verdict:
    """The reasons for one prediction.

    Attributes
    ----------
    prediction : label
    probabilities : dict of label to float
    judged : label
        The class that the opinions are about: the rarer of two, or else the predicted one.
    opinions : list of Opinion
        Each member's view, and its weight for this row.
    columns : dict of str to float
        The columns that count most in the distance, with their shares of the importance.
        They are the same for every row of a judged class.
    values : dict of str to value
        The row's own values in those columns. None is missing, or an unseen category.
    neighbors : list of Neighbor
        The nearest rows of the judged class and equally many of the rest, nearest first.
    """

    prediction: Any
    probabilities: dict[Any, float]
    judged: Any
    opinions: list[Opinion]
    columns: dict[str, float]
    values: dict[str, Any]
    neighbors: list[Neighbor]

    def plot(self) -> Any:
        """Draw the neighbourhood and the members' weights, and return the Matplotlib figure."""
        return plot_verdict(self)

    def __repr__(self) -> str:
        shares = ", ".join(f"{label}: {share:.2f}" for label, share in self.probabilities.items())
        table = [["", "class", "distance", *self.columns], ["query", "", "", *self.values.values()]]
        table += [
            [f"#{near.position}", near.label, f"{near.distance:.3f}", *near.values.values()]
            for near in self.neighbors
        ]
        cells = [
            [f"{cell:.4g}" if type(cell) is float else str(cell) for cell in row] for row in table
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join(
            [
                f"Predicted {self.prediction} ({shares})",
                f"  Members on {self.judged}:",
                *(
                    f"    {name:<19}{share:.2f}  weight {weight:.2f}"
                    if share == share
                    else f"    {name:<19}not asked: the others agree"
                    for name, share, weight in self.opinions
                ),
                "  Nearest training examples:",
                *("    " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells),
            ]
        )


@dataclass(frozen=True, repr=False, eq=False)
class CommitteeExplanation(Sequence[Verdict]):
    """A sequence with a `Verdict` for each row. Print it, or one of its items, for a summary."""

    _state: State
    _labels: list[Any]
    _names: list[str]
    # Verdicts are built on demand from the arrays of each batch: (batch, row in it) for each row.
    _batches: list[tuple[int, tuple[NDArray[Any], ...]]]
    _places: NDArray[np.intp]

    @classmethod
    def gather(
        cls,
        native: _core.Committees,
        state: State,
        classes: NDArray[Any],
        names: list[str],
        tables: Iterable[Matrix],
        threads: int,
    ) -> Self:
        """Ask the committee that speaks for each row's prediction."""
        batches: list[tuple[int, tuple[NDArray[Any], ...]]] = []
        all_places = []
        for table in tables:
            probabilities = native.predict_proba(table, threads)
            speakers = probabilities.argmax(axis=1).clip(max=len(state["committees"]) - 1)
            places = np.empty((len(table), 2), np.intp)
            for speaker in np.unique(speakers).tolist():
                rows = np.flatnonzero(speakers == speaker)
                places[rows, 0], places[rows, 1] = len(batches), np.arange(len(rows))
                found = (
                    flat.reshape(len(rows), -1)
                    for flat in native.explain(speaker, table[rows], threads)
                )
                values = table[np.ix_(rows, state["committees"][speaker]["top_columns"])]
                batches.append((speaker, (probabilities[rows], values, *found)))
            all_places.append(places)
        return cls(state, classes.tolist(), names, batches, np.concatenate(all_places))

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return replace(self, _places=self._places[row])
        batch, place = self._places[row].tolist()
        speaker, arrays = self._batches[batch]
        probabilities, values, scores, weights, near, distances = (array[place] for array in arrays)
        committee, labels = self._state["committees"][speaker], self._labels
        columns = committee["top_columns"].tolist()
        names = [self._names[column] for column in columns]

        def decode(values: Matrix) -> dict[str, Any]:
            return dict(zip(names, map(self._decode, columns, values.tolist()), strict=True))

        neighbors = [
            Neighbor(
                int(committee["selection_rows"][own]),
                labels[committee["selection_labels"][own]],
                distance,
                decode(committee["top_values"][own]),
            )
            for distance, own in sorted(zip(distances.tolist(), near.tolist(), strict=True))
        ]
        return Verdict(
            prediction=labels[probabilities.argmax()],
            probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
            judged=labels[self._state["judged"][speaker]],
            opinions=list(map(Opinion, MEMBERS, expit(scores).tolist(), weights.tolist())),
            columns=dict(zip(names, committee["top_shares"].tolist(), strict=True)),
            values=decode(values),
            neighbors=neighbors,
        )

    def __repr__(self) -> str:
        shown = list(map(repr, self[:_SHOWN]))
        if len(self) > _SHOWN:
            shown.append(f"... and {len(self) - _SHOWN:,} more; index to see them")
        return "\n\n".join(shown)

    def _decode(self, column: int, value: float) -> Any:
        if value != value:
            return None
        known = self._state["categories"] and self._state["categories"][column]
        return known[int(value)] if known else value

"""Why a selector answered as it did."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.estimators._base import State
from rarekin.training._labels import most_probable

_ROWS_SHOWN = 5
_LINES_SHOWN = 10


@dataclass(frozen=True, repr=False, eq=False)
class SelectionExplanation:
    """The stages of a selector's answer, with a row for each query.

    Index it to keep some rows, and print it for a summary. Unless the neighbours decided,
    ``probabilities`` equals the sum over members of ``weights`` times their one-hot ``votes``
    (hard voting) or their ``member_probabilities`` (soft voting).

    Attributes
    ----------
    classes : array of shape (classes,)
    members : array of shape (members,)
        Positions in the pool: all of them, unless the method kept only some at fit.
    predictions : array of shape (rows,)
    probabilities : array of shape (rows, classes)
    neighbors : array of shape (rows, neighbours)
        The region, nearest first, as row numbers in the data given to `fit`.
    distances : array of shape (rows, neighbours)
    neighbor_labels : array of shape (rows, neighbours)
    kept : bool array of shape (rows, neighbours)
        The neighbours left after the method reduced the region.
    competence : array of shape (rows, members)
        NaN for a member that FIRE pruning removed.
    weights : array of shape (rows, members)
        Each member's share of the vote.
    votes : array of shape (rows, members)
    member_probabilities : array of shape (rows, members, classes), or None
        Present if the selector uses them.
    by_neighbors : bool array of shape (rows,)
        Where the hardness shortcut let the neighbours decide. All weights are 0 there.
    """

    classes: NDArray[Any]
    members: NDArray[np.int64]
    predictions: NDArray[Any]
    probabilities: NDArray[np.float64]
    neighbors: NDArray[np.int64]
    distances: NDArray[np.float64]
    neighbor_labels: NDArray[Any]
    kept: NDArray[np.bool_]
    competence: NDArray[np.float64]
    weights: NDArray[np.float64]
    votes: NDArray[Any]
    member_probabilities: NDArray[np.float64] | None
    by_neighbors: NDArray[np.bool_]

    @classmethod
    def assemble(
        cls, parts: list[dict[str, NDArray[Any]]], state: State, classes: NDArray[Any]
    ) -> "SelectionExplanation":
        """Join the core's flat arrays, and put them in the user's terms."""
        n_rows = sum(len(part["by_neighbors"]) for part in parts)
        found = {
            name: (np.concatenate([part[name] for part in parts]) if parts[1:] else values).reshape(
                n_rows, -1
            )
            for name, values in parts[0].items()
        }
        weights, competence, given = (
            found["weights"],
            found["competence"],
            found["member_probabilities"],
        )
        totals = weights.sum(axis=1, keepdims=True)
        weights /= np.where(totals > 0, totals, 1)
        competence[np.isneginf(competence)] = np.nan
        return cls(
            classes=classes,
            members=state.get("members", np.arange(weights.shape[1])),
            predictions=most_probable(classes, found["probabilities"]),
            probabilities=found["probabilities"],
            neighbors=state["selection_rows"][found["neighbors"]],
            distances=found["distances"],
            neighbor_labels=classes[state["labels"][found["neighbors"]]],
            kept=found["kept"],
            competence=competence,
            weights=weights,
            votes=classes.take(found["votes"]),
            member_probabilities=given.reshape(n_rows, len(classes), -1).swapaxes(1, 2)
            if given.size
            else None,
            by_neighbors=found["by_neighbors"][:, 0],
        )

    def __len__(self) -> int:
        return len(self.predictions)

    def __getitem__(self, rows: Any) -> "SelectionExplanation":
        rows = np.atleast_1d(np.arange(len(self))[rows])
        arrays = {own.name: getattr(self, own.name) for own in fields(self)[2:]}
        return replace(
            self, **{name: values[rows] for name, values in arrays.items() if values is not None}
        )

    def __repr__(self) -> str:
        shown = ["\n".join(self._describe(row)) for row in range(min(len(self), _ROWS_SHOWN))]
        if len(self) > _ROWS_SHOWN:
            shown.append(f"... and {len(self) - _ROWS_SHOWN:,} more rows; index to see them")
        return "\n\n".join(shown)

    def _describe(self, row: int) -> list[str]:
        shares = zip(self.classes, self.probabilities[row], strict=True)
        lines = [
            f"Predicted {self.predictions[row]} ("
            + ", ".join(f"{label}: {share:.2f}" for label, share in shares)
            + ")"
        ]
        if size := self.neighbors.shape[1]:
            lines.append(f"  {self.kept[row].sum()} of {size} neighbours kept:")
            lines += [
                f"    row {self.neighbors[row, place]:<7} "
                f"distance {self.distances[row, place]:<8.3g} {self.neighbor_labels[row, place]}"
                + ("" if self.kept[row, place] else "  (dropped)")
                for place in range(min(size, _LINES_SHOWN))
            ]
            lines += ["    ..."] * (size > _LINES_SHOWN)
        if self.by_neighbors[row]:
            return [*lines, "  The neighbours largely agree, so their labels decide."]
        weights = self.weights[row]
        selected = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        lines.append(f"  {len(selected)} of {len(weights)} members selected:")
        for label in self.classes:
            if len(voters := selected[self.votes[row, selected] == label]):
                named = ", ".join(map(str, self.members[voters[:_LINES_SHOWN]])) + ", ..." * (
                    len(voters) > _LINES_SHOWN
                )
                lines.append(
                    f"    {len(voters)} for {label}, weight {weights[voters].sum():.2f} "
                    f"(members {named})"
                )
        return lines

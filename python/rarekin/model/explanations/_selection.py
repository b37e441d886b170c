"""Why a selector answered as it did."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarekin.model.explanations._base import Explanation
from rarekin.model.explanations._printing import Section, describe

_LINES_SHOWN = 10


@dataclass(frozen=True, repr=False, eq=False)
class SelectionExplanation(Explanation["SelectionExplanation"]):
    """The stages of a selector's answer, with a row for each query.

    Each item is the `SelectionExplanation` of one row. Unless the neighbours decided,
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

    members: NDArray[np.int64]
    neighbors: NDArray[np.int64]
    distances: NDArray[np.float64]
    neighbor_labels: NDArray[Any]
    kept: NDArray[np.bool_]
    competence: NDArray[np.float64]
    weights: NDArray[np.float64]
    votes: NDArray[Any]
    member_probabilities: NDArray[np.float64] | None
    by_neighbors: NDArray[np.bool_]

    _shared = ("classes", "members")

    @classmethod
    def assemble(
        cls,
        stages: dict[str, NDArray[Any]],
        classes: NDArray[Any],
        members: NDArray[np.int64],
        selection_rows: NDArray[np.int64],
        selection_labels: NDArray[np.int64],
    ) -> Self:
        """Put the core's flat arrays in the user's terms."""
        n_rows = len(stages["by_neighbors"])
        found = {name: values.reshape(n_rows, -1) for name, values in stages.items()}
        weights, competence = found["weights"], found["competence"]
        totals = weights.sum(axis=1, keepdims=True)
        weights /= np.where(totals > 0, totals, 1)
        competence[np.isneginf(competence)] = np.nan
        given = found["member_probabilities"].reshape(n_rows, len(classes), -1).swapaxes(1, 2)
        return cls(
            classes=classes,
            members=members,
            predictions=classes.take(stages["predicted"]),
            probabilities=found["probabilities"],
            neighbors=selection_rows[found["neighbors"]],
            distances=found["distances"],
            neighbor_labels=classes[selection_labels[found["neighbors"]]],
            kept=found["kept"],
            competence=competence,
            weights=weights,
            votes=classes.take(found["votes"]),
            member_probabilities=given if given.size else None,
            by_neighbors=stages["by_neighbors"],
        )

    def _describe(self, row: int) -> str:
        shares = dict(zip(self.classes.tolist(), self.probabilities[row].tolist(), strict=True))
        return describe(self.predictions[row], shares, self._sections(row))

    def _sections(self, row: int) -> Iterator[Section]:
        if size := self.neighbors.shape[1]:
            notes = np.where(self.kept[row], "", "dropped")
            columns = self.neighbors[row], self.neighbor_labels[row], self.distances[row], notes
            lines = list(zip(*(column[:_LINES_SHOWN].tolist() for column in columns), strict=True))
            lines += [("...", "", "", "")] * (size > _LINES_SHOWN)
            title = f"{self.kept[row].sum()} of {size} neighbours kept"
            yield Section(title, ["row", "class", "distance", ""], lines)
        if self.by_neighbors[row]:
            yield Section("The neighbours largely agree, so their labels decide")
            return
        weights, lines = self.weights[row], []
        selected = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        for label in self.classes:
            if len(voters := selected[self.votes[row, selected] == label]):
                named = [*map(str, self.members[voters[:_LINES_SHOWN]])]
                named += ["..."] * (len(voters) > _LINES_SHOWN)
                lines.append((label, len(voters), f"{weights[voters].sum():.2f}", ", ".join(named)))
        title = f"{len(selected)} of {len(weights)} members selected"
        yield Section(title, ["vote", "count", "weight", "members"], lines)

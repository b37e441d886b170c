"""Why a fuzzy classifier answered as it did."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rarekin.model.explanations._base import LazyExplanation, RowExplanation
from rarekin.model.explanations._instances import Instance, instance_sections
from rarekin.model.explanations._printing import Section


class Match(NamedTuple):
    """An instance of the query and its nearest in a training bag, by position in their bags."""

    query_instance: int
    training_instance: int
    similarity: float


class Witness(NamedTuple):
    """A training row or bag that carries OWA weight.

    Attributes
    ----------
    position : int
        Its place in the data given to `fit`.
    id : int or str
        A bag's id; otherwise `position`.
    label : label
    weight : float
        Its share of the weight. Over all training rows or bags, the shares sum to 1.
    similarity : float
        Its similarity to the query. For instance-based methods, the weighted mean over instances.
    matches : list of Match
        For a bag, the three instances of the query that match it best.
    """

    position: int
    id: int | str
    label: Any
    weight: float
    similarity: float
    matches: list[Match]


class Evidence(NamedTuple):
    """What speaks for a class: its `predict_proba`, and its witnesses, the heaviest first."""

    label: Any
    probability: float
    witnesses: list[Witness]


@dataclass(frozen=True, repr=False)
class Reason(RowExplanation):
    """The contest that decided one prediction.

    Attributes
    ----------
    prediction : label
    probabilities : dict of label to float
    predicted, runner_up : Evidence
    kind : {"row", "bag"}
        What the witnesses are.
    judged : label
        The rarer of two classes, or else the predicted one.
    instances : list of Instance
        For a bag, its three instances that are most like the judged class.
    """

    predicted: Evidence
    runner_up: Evidence
    kind: str
    judged: Any
    instances: list[Instance]

    def _sections(self) -> Iterator[Section]:
        yield from instance_sections(self.instances, self.judged)
        for side in (self.predicted, self.runner_up):
            share = sum(witness.weight for witness in side.witnesses)
            lines = [
                [
                    *(own.id, own.label, f"{own.weight:.3f}", f"{own.similarity:.3f}"),
                    ", ".join(f"{query}~{training}" for query, training, _ in own.matches),
                ]
                for own in side.witnesses
            ]
            matches = "instances" if any(own.matches for own in side.witnesses) else ""
            header = [self.kind, "class", "weight", "similarity", matches]
            yield Section(f"For {side.label}, with {share:.0%} of the weight", header, lines)


class TrainingSet(NamedTuple):
    """What names the witnesses."""

    labels: NDArray[np.int64]
    ids: list[int | str] | None
    of_bags: bool


class FuzzyExplanation(LazyExplanation[Reason]):
    """An `Explanation` whose items are each a `Reason`."""

    @classmethod
    def assemble(
        cls,
        classes: NDArray[Any],
        probabilities: NDArray[np.float64],
        predicted: NDArray[Any],
        contest_of: Callable[[int], list[Any]],
        training: TrainingSet,
        instances_of: Callable[[int], tuple[int, list[Instance]]],
    ) -> Self:
        """Put the core's tuples in the user's terms."""
        names = classes.tolist()

        def witness(place: int, weight: float, similarity: float, matches: list[Any]) -> Witness:
            name = place if training.ids is None else training.ids[place]
            matches = [Match(*match) for match in matches]
            return Witness(place, name, names[training.labels[place]], weight, similarity, matches)

        def reason(row: int) -> Reason:
            shares = probabilities[row].tolist()
            first, second = (
                Evidence(names[side], shares[side], [witness(*fields) for fields in witnesses])
                for side, witnesses in sorted(
                    contest_of(row), key=lambda own: own[0] != predicted[row]
                )
            )
            kind = "bag" if training.of_bags else "row"
            by_label, (judged, instances) = dict(zip(names, shares, strict=True)), instances_of(row)
            return Reason(first.label, by_label, first, second, kind, names[judged], instances)

        return cls.of(classes, classes.take(predicted), probabilities, reason)

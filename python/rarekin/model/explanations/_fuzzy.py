"""Why a fuzzy classifier answered as it did."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from rarekin.estimators._base import State

_SHOWN = 5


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


class Reason(NamedTuple):
    """The contest that decided one prediction."""

    predicted: Evidence
    runner_up: Evidence
    kind: str

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        first, second = self.predicted, self.runner_up
        yield (
            f"Predicted {first.label} ({first.probability:.2f}) "
            f"over {second.label} ({second.probability:.2f})"
        )
        for side in (first, second):
            share = sum(witness.weight for witness in side.witnesses)
            yield f"  For {side.label}, with {share:.0%} of the weight:"
            for witness in side.witnesses:
                pairs = ", ".join(f"{own}~{other}" for own, other, _ in witness.matches)
                yield (
                    f"    {self.kind} {witness.id!s:<7} weight {witness.weight:<6.3f} "
                    f"similarity {witness.similarity:<6.3f} class {witness.label}"
                    + (f", instances {pairs}" if pairs else "")
                )


class FuzzyExplanation(list[Reason]):
    """A list with a `Reason` for each query. Print it, or one of its items, for a summary."""

    @classmethod
    def assemble(cls, found: list[Any], state: State, classes: NDArray[Any]) -> Self:
        """Put the core's tuples in the user's terms."""
        names, labels, ids = classes.tolist(), state["labels"], state.get("ids")
        kind = "bag" if "ids" in state else "row"

        def witness(place: int, weight: float, similarity: float, matches: list[Any]) -> Witness:
            name = place if ids is None else ids[place]
            name = name if isinstance(name, str) else int(name)
            matches = [Match(*match) for match in matches if kind == "bag"]
            return Witness(place, name, names[labels[place]], weight, similarity, matches)

        def reason(sides: list[Any]) -> Reason:
            first, second = (
                Evidence(names[side], share, [witness(*fields) for fields in witnesses])
                for side, share, witnesses in sides
            )
            return Reason(first, second, kind)

        return cls(map(reason, found))

    def __repr__(self) -> str:
        shown = list(map(repr, self[:_SHOWN]))
        if len(self) > _SHOWN:
            shown.append(f"... and {len(self) - _SHOWN:,} more; index to see them")
        return "\n\n".join(shown)

"""Why RarekinClassifier answered as it did."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from rarekin.model.explanations._base import LazyExplanation, RowExplanation
from rarekin.model.explanations._plot import plot_verdict
from rarekin.model.explanations._printing import Section


class Opinion(NamedTuple):
    """A member's probability of the judged class, on the scale of `predict_proba`.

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
class Verdict(RowExplanation):
    """The members' opinions and the neighbours behind one prediction.

    Attributes
    ----------
    prediction : label
    probabilities : dict of label to float
    judged : label
        The class that the opinions are about: the rarer of two, or else the predicted one.
    opinions : list of Opinion
        Each member's view, and its weight for this row.
    columns : dict of str to float
        The columns from which the trees gain most, with their shares of the gain. They are those
        of the whole model, not of this row.
    values : dict of str to value
        The row's own values in those columns. None is missing, or an unseen category.
    neighbors : list of Neighbor
        The nearest rows of the judged class and of the rest, nearest first.
    """

    judged: Any
    opinions: list[Opinion]
    columns: dict[str, float]
    values: dict[str, Any]
    neighbors: list[Neighbor]

    def plot(self) -> Any:
        """Draw the neighbourhood and the members' weights, and return the Matplotlib figure."""
        return plot_verdict(self)

    def _sections(self) -> Iterator[Section]:
        opinions = [
            [name, f"{chance:.2f}" if chance == chance else "not asked", f"{weight:.2f}"]
            for name, chance, weight in self.opinions
        ]
        yield Section(f"Members on {self.judged}", ["member", "probability", "weight"], opinions)
        neighbors = [
            [near.position, near.label, f"{near.distance:.3f}", *near.values.values()]
            for near in self.neighbors
        ]
        yield Section(
            "Nearest training examples",
            ["position", "class", "distance", *self.columns],
            [["query", "", "", *self.values.values()], *neighbors],
        )


class CommitteeExplanation(LazyExplanation[Verdict]):
    """An `Explanation` whose items are each a `Verdict`."""

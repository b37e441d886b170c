"""Why RarekinClassifier answered as it did."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from rarekin.model.explanations._base import LazyExplanation, RowExplanation
from rarekin.model.explanations._instances import Instance, instance_sections
from rarekin.model.explanations._plot import plot_verdict
from rarekin.model.explanations._printing import Section, show_probability


class Contribution(NamedTuple):
    """A column, the row's value in it, and what that adds to the judged class's log odds."""

    column: str
    value: Any
    log_odds: float


class Opinion(NamedTuple):
    """A member's probability of the judged class, on the scale of `predict_proba`.

    The fuzzy rough member is asked only in the range of scores where it helped in training.
    Elsewhere it has NaN.
    """

    member: str
    probability: float
    weight: float


class Neighbor(NamedTuple):
    """A training row or bag, by its place in the data given to `fit`, and its id or that place."""

    position: int
    label: Any
    distance: float
    values: dict[str, Any]
    id: int | str


@dataclass(frozen=True, repr=False)
class Verdict(RowExplanation):
    """The reasons, the neighbours and the members' opinions behind one prediction.

    Attributes
    ----------
    prediction : label
    probabilities : dict of label to float
    judged : label
        The class that the reasons and opinions are about: the rarer of two, or else the predicted.
    threshold : float or None
        With two classes, the probability above which the judged class is predicted.
    reasons : list of Contribution
        The five columns that move this row's score most, in either direction.
    instances : list of Instance
        For a bag, its three instances that are most like the judged class.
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
    threshold: float | None
    reasons: list[Contribution]
    instances: list[Instance]
    opinions: list[Opinion]
    columns: dict[str, float]
    values: dict[str, Any]
    neighbors: list[Neighbor]

    def plot(self) -> Any:
        """Draw the reasons, the neighbours and the members, and return the Matplotlib figure."""
        return plot_verdict(self)

    def _sections(self) -> Iterator[Section]:
        if self.threshold is not None:
            yield Section(f"{self.judged} is predicted above {self.threshold:.3g}")
        if self.reasons:
            reasons = [[name, value, f"{push:+.2f}"] for name, value, push in self.reasons]
            title = f"Reasons for (+) and against (-) {self.judged}"
            yield Section(title, ["column", "value", "log odds"], reasons)
        yield from instance_sections(self.instances, self.judged)
        neighbors = [
            [near.id, near.label, f"{near.distance:.3f}", *near.values.values()]
            for near in self.neighbors
        ]
        has_ids = any(near.id != near.position for near in self.neighbors)
        yield Section(
            "Nearest training examples",
            ["id" if has_ids else "position", "class", "distance", *self.columns],
            [["query", "", "", *self.values.values()], *neighbors],
        )
        opinions = [
            [name, show_probability(chance), f"{weight:.2f}"]
            for name, chance, weight in self.opinions
            if chance == chance
        ]
        yield Section(f"Members on {self.judged}", ["member", "probability", "weight"], opinions)


class CommitteeExplanation(LazyExplanation[Verdict]):
    """An `Explanation` whose items are each a `Verdict`."""

"""What a model knows of one column."""

from dataclasses import dataclass, field
from enum import StrEnum

Name = str | int
Category = str | int | float | bool


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    BOOLEAN = "boolean"
    DATE = "date"


class Zone(StrEnum):
    """The time zone that a column's times had in training."""

    NAIVE = "naive"
    UTC = "utc"
    LOCAL = "local"


@dataclass(frozen=True)
class Column:
    """A column that holds anything but plain numbers."""

    position: int
    kind: Kind
    categories: list[Category] = field(default_factory=list)
    """The categories that have a code, which is the position in this list."""
    shares: list[float] = field(default_factory=list)
    """What each category's indicator is for a gap or an unseen category."""
    rare_categories: list[Category] = field(default_factory=list)
    """Categories that training saw, but too rarely for them to get a code."""
    unseen_share: float = 0.0
    """The share of new rows that can be expected to have an unseen category."""
    is_duration: bool = False
    """Whether the numbers are the seconds of durations, or of times of day."""
    decimal: str | None = None
    day_first: bool | None = None
    zone: Zone = Zone.NAIVE
    lenient: bool = False
    """Whether text that cannot be read counts as unseen, rather than as an error."""

    def __post_init__(self) -> None:
        if len(self.shares) != len(self.categories) or not all(0 <= s <= 1 for s in self.shares):
            raise ValueError("each category needs a share between 0 and 1")
        if self.categories and self.kind != Kind.CATEGORY:
            raise ValueError(f"a column of the kind {self.kind} has no categories")
        if self.is_duration and self.kind != Kind.NUMBER:
            raise ValueError(f"a column of the kind {self.kind} holds no durations")

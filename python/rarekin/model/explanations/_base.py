"""What every explanation shares: the answers, indexing and printing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from rarekin.model.explanations._printing import Section, describe

Item = TypeVar("Item")
_ROWS_SHOWN = 5


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Sequence[Item]):
    """What `explain` returns: a sequence with an item for each row or bag.

    Print it, or one of its items, for a summary. A slice, a mask or a list keeps some rows.

    Attributes
    ----------
    classes : array of shape (classes,)
    predictions : array of shape (rows,)
    probabilities : array of shape (rows, classes)
    """

    classes: NDArray[Any]
    predictions: NDArray[Any]
    probabilities: NDArray[np.float64]

    _shared: ClassVar[tuple[str, ...]] = ("classes",)
    """The fields that do not have an entry for each row."""

    def __len__(self) -> int:
        return len(self.predictions)

    def __getitem__(self, rows: Any) -> Any:
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        own = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in self._shared}
        return replace(self, **{name: v[rows] for name, v in own.items() if v is not None})

    def __repr__(self) -> str:
        shown = [self._describe(row) for row in range(min(len(self), _ROWS_SHOWN))]
        if len(self) > _ROWS_SHOWN:
            shown.append(f"... and {len(self) - _ROWS_SHOWN:,} more; index to see them")
        return "\n\n".join(shown)

    def _describe(self, row: int) -> str:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class RowExplanation:
    """The reasons for one prediction.

    Attributes
    ----------
    prediction : label
    probabilities : dict of label to float
    """

    prediction: Any
    probabilities: dict[Any, float]

    def __repr__(self) -> str:
        return describe(self.prediction, self.probabilities, self._sections())

    def _sections(self) -> Iterable[Section]:
        raise NotImplementedError


@dataclass(frozen=True, repr=False, eq=False)
class LazyExplanation(Explanation[Item]):
    """Builds a row's item only when it is asked for, since most rows are never looked at."""

    _rows: NDArray[np.intp]
    _build: Callable[[int], Item]

    _shared = ("classes", "_build")

    @classmethod
    def of(
        cls,
        classes: NDArray[Any],
        predictions: NDArray[Any],
        probabilities: NDArray[np.float64],
        build: Callable[[int], Item],
    ) -> Self:
        return cls(classes, predictions, probabilities, np.arange(len(predictions)), build)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            return self._build(int(self._rows[rows]))
        return super().__getitem__(rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        # The builder is a closure over the model, so a pickle holds the items instead.
        items: list[Item] = list(self)
        return self.of, (self.classes, self.predictions, self.probabilities, items.__getitem__)

    def _describe(self, row: int) -> str:
        return repr(self[row])

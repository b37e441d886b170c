"""Warning of a batch in which a column tells the model next to nothing."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from rarekin.model.columns._column import Column, Name

Finding = tuple[int, int, int, bool]
"""A column, its number of unseen cells, the row of the first, and whether all cells are gaps."""

# A smaller batch may be odd by chance.
MIN_ROWS = 20
_USUAL_UNSEEN_SHARE = 0.2
_CHANCE = 1e-6


class Drift:
    """Counts of unseen categories and gaps, over the parts of one batch."""

    def __init__(self) -> None:
        self.n_rows = 0
        self._unseen: Counter[int] = Counter()
        self._gaps: Counter[int] = Counter()

    def add(self, n_rows: int, findings: Iterable[Finding]) -> None:
        self.n_rows += n_rows
        for column, n_unseen, _, is_empty in findings:
            self._unseen[column] += n_unseen
            self._gaps[column] += n_rows * is_empty

    def warn(
        self,
        described: Mapping[int, Column],
        gap_shares: NDArray[np.float64],
        name_of: Callable[[int], Name],
    ) -> None:
        """Give one warning for all columns that are unlike what training gave reason to expect."""
        n_rows, news = self.n_rows, []
        for column in sorted(self._unseen) if n_rows >= MIN_ROWS else ():
            n_unseen, name = self._unseen[column], name_of(column)
            if 2 * n_unseen > n_rows and described[column].unseen_share < _USUAL_UNSEEN_SHARE:
                news.append(
                    f"Column {name!r} has values that training did not see in "
                    f"{n_unseen:,} of {n_rows:,} rows."
                )
            elif self._gaps[column] == n_rows and gap_shares[column] ** n_rows < _CHANCE:
                news.append(f"Column {name!r} is empty in all {n_rows:,} rows, unlike in training.")
        if news:
            more = [f"{len(news) - 5:,} more columns are like that."] * (len(news) > 5)
            message = " ".join([*news[:5], *more, "The model takes such cells as gaps."])
            warnings.warn(message, stacklevel=4)

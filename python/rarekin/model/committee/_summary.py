"""What a committee remembers of its training. No probability depends on it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from rarekin.model._schema import Floats, Integers, state
from rarekin.model.committee._operating_point import Curve


@state
class Summary:
    class_shares: Floats
    """The frequencies for which the balanced operating point makes up."""
    curve: Curve | None
    """For two classes."""
    column_shares: Floats
    """Each encoded column's share of the trees' gain."""
    feature_means: Floats


@state
class Exhibits:
    """What an explanation shows of one committee's region."""

    rows: Integers
    """Each point's place in the training data."""
    labels: Integers
    top_columns: Integers
    top_shares: Floats
    top_values: Floats
    ids: list[int | str] | None

    def named(self, ids: Any) -> Self:
        """`ids` has one for each training row."""
        own = np.asarray(ids, dtype=object)[self.rows].tolist()
        return replace(
            self, ids=[int(n) if isinstance(n, int | np.integer) else str(n) for n in own]
        )

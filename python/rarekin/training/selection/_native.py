"""Sorting a pool's members into those that the core runs and those that Python calls."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe
from numpy.typing import NDArray
from scipy.sparse import issparse

from rarekin import _core
from rarekin.model._schema import Floats, to_tree
from rarekin.model.columns import Columns, take_rows
from rarekin.model.selection._pool import PoolState, RampState
from rarekin.model.selection._queries import positions
from rarekin.training.selection._compile import compile_pool, is_native
from rarekin.training.selection._data import LabelledRows, holds_numbers
from rarekin.training.selection._foreign import ForeignParts, transform
from rarekin.training.selection._layout import Placed
from rarekin.training.selection._members import Member, own_ramps
from rarekin.training.selection.boosters._booster import Booster
from rarekin.training.selection.boosters._categories import categorical_columns, share_codes
from rarekin.training.selection.boosters._reading import is_booster, read_booster

_CHECKED_ROWS = 256
# XGBoost adds in float32, so over thousands of trees its own rounding passes 1e-6.
_TOLERANCE = 1e-5


@dataclass
class MemberView:
    """What the members read: the user's table, or the output of a Pipeline's first steps."""

    sample: Any
    """Some rows of it."""
    names: list[Any] | None
    is_numeric: NDArray[np.bool_]
    """By column, or by ramp if there are any."""
    columns: Columns | None
    """None if the sample is not the user's table."""
    n_features: int
    ramps: RampState | None

    @classmethod
    def of(
        cls, steps: list[Any], ensemble: Any, data: LabelledRows, rows: NDArray[np.intp]
    ) -> Self:
        sample = take_rows(data.table, rows[:: -(-len(rows) // _CHECKED_ROWS)])
        columns = None if steps or data.table is data.features else data.columns
        width = data.features.shape[1]
        numeric = holds_numbers(columns) if columns else np.ones(width, dtype=bool)
        if steps:
            sample = transform(steps, sample)
            width = sample.shape[1]
            numeric = np.full(
                width, not issparse(sample) and np.asarray(sample).dtype.kind in "fiub"
            )
        names = list(sample.columns) if is_into_dataframe(sample) else None
        if ramps := own_ramps(ensemble, names, sample.shape[1]):
            if columns and not numeric[ramps.feature].all():
                raise TypeError("A BalancedPool takes numbers only. For other data, use pool=None.")
            numeric = np.ones(len(ramps.feature), dtype=bool)
        return cls(sample, names, numeric, columns, width, ramps)


@dataclass
class CompiledMembers:
    state: PoolState
    foreign: list[Member]
    member_columns: Columns | None
    """What encodes the native members' rows, if some of them read categories."""

    @classmethod
    def of(cls, members: list[Member], view: MemberView, classes: NDArray[Any]) -> Self:
        """A booster is compiled only if it then gives its library's answers on the sample.

        So a setting or a format that the readers do not know costs speed, and not correctness.
        """
        compiled, boosters = cls._attempt(members, view, classes, set())
        if boosters and (strays := compiled._strays(members, boosters, view, classes)):
            return cls._attempt(members, view, classes, strays)[0]
        return compiled

    @classmethod
    def _attempt(
        cls, members: list[Member], view: MemberView, classes: NDArray[Any], barred: set[int]
    ) -> tuple[Self, list[int]]:
        """Also return the positions of the compiled boosters."""
        categorical = categorical_columns(view.sample, view.columns) if view.columns else {}
        placed = [
            None if position in barred else _place(member, position, view, categorical, classes)
            for position, member in enumerate(members)
        ]
        native = [own for own in placed if own]
        foreign = [member for member, own in zip(members, placed, strict=True) if not own]
        boosters = [own for own in native if isinstance(own.estimator, Booster)]
        member_columns = share_codes(boosters, view.columns) if view.columns else None
        width = member_columns.n_features if member_columns else view.n_features
        state = compile_pool(native, len(members), len(classes), width, view.ramps)
        return cls(state, foreign, member_columns), [own.position for own in boosters]

    def _strays(
        self, members: list[Member], boosters: list[int], view: MemberView, classes: NDArray[Any]
    ) -> set[int]:
        library = ForeignParts([], [members[at] for at in boosters], classes, False)
        expected = library.outputs(view.sample, probabilities=True)["foreign_probabilities"]
        expected = expected.reshape(-1, len(boosters), len(classes))
        found = self._boosted_probabilities(view).transpose(0, 2, 1)
        errors = np.abs(found - expected).max(axis=(0, 2))
        return {at for at, error in zip(boosters, errors, strict=True) if not error <= _TOLERANCE}

    def _boosted_probabilities(self, view: MemberView) -> Floats:
        """By row, class and booster."""
        assert self.state.boosted
        scores = self.state.boosted.scores
        scores = replace(scores, members=np.arange(len(scores.members), dtype=np.int64))
        boosted = replace(self.state.boosted, scores=scores)
        alone = replace(
            self.state, n_members=len(scores.members), linear=None, trees=None, boosted=boosted
        )
        columns = self.member_columns or view.columns
        rows = columns.encode_quietly(view.sample) if columns else np.asarray(view.sample)
        queries = {"rows": np.require(rows, np.float64, ["C", "A"])}
        return _core.Pool(to_tree(alone)).outputs(queries, True, 1)[1]


def _place(
    member: Member,
    position: int,
    view: MemberView,
    categorical: dict[int, list[Any]],
    classes: NDArray[Any],
) -> Placed | None:
    """Return None for a member that must run in Python."""
    if member.labels is None:
        return None
    columns = np.arange(len(view.is_numeric)) if member.columns is None else member.columns
    others = np.flatnonzero(~view.is_numeric[columns]).tolist()
    estimator = member.estimator
    if is_booster(estimator) and all(columns[at] in categorical for at in others):
        estimator = read_booster(estimator, {at: categorical[columns[at]] for at in others})
        if estimator is None:
            return None
    elif others or not is_native(estimator):
        return None
    return Placed(estimator, position, columns, positions(member.labels, classes))

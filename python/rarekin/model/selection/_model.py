"""A fitted selector."""

from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._model import Model, joined
from rarekin.model._schema import NOT_SAVED, Floats, Integers, state
from rarekin.model.columns import Columns, Matrix
from rarekin.model.explanations._selection import SelectionExplanation
from rarekin.model.selection._given_regions import read_regions
from rarekin.model.selection._precomputed import precomputed_outputs, read_predictions
from rarekin.model.selection._queries import Queries, chunk_of
from rarekin.model.selection._state import SelectorState

T = TypeVar("T")


class PythonStage(Protocol):
    """A stage that the core cannot run, such as members of an unknown type or a user's rule."""

    @property
    def description(self) -> str: ...

    @property
    def values_per_row(self) -> int:
        """The memory that it needs for each query, in floats."""

    def supply(
        self, queries: Queries, X: Any, rows: slice, selector: _core.Selector, threads: int
    ) -> None:
        """Add its output to `queries`, which stand for these `rows` of the user's `X`."""


@state
class Precomputed:
    """A pool whose outputs the user supplies with every call."""

    member_names: list[str] | None


@state
class SelectionModel(Model):
    tag = "selection"
    selector: SelectorState
    selection_rows: Integers
    """The rows of the training data that make the selection set."""
    members: Integers
    """Each member's position in the user's pool, of which a static selector keeps a part."""
    precomputed: Precomputed | None
    member_columns: Columns | None
    """What encodes the members' rows, if they read categories by codes of their own."""
    meta_feature_mask: NDArray[np.bool_] | None = None
    python_stages: tuple[PythonStage, ...] = field(default=(), metadata=NOT_SAVED)
    """A model that has any can be pickled, but not saved."""

    def __post_init__(self) -> None:
        pool, own = self.selector.pool, self.selector.selection_set
        if pool.n_classes != len(self.classes) or self.members.shape != (pool.n_members,):
            raise ValueError("the pool does not match the classes or its members")
        if own and (
            own.labels.shape != self.selection_rows.shape
            or own.space.weight.shape != (self.columns.n_features,)
        ):
            raise ValueError("the selection set does not match its rows or the columns")

    def compile(self, threads: int) -> None:
        self.selector.compile(threads)

    def predict_proba(
        self, X: Any, threads: int, predictions: Any = None, neighbors: Any = None
    ) -> Floats:
        return joined(
            self._ask(self.selector.native.predict_proba, X, threads, predictions, neighbors)
        )

    def predict(
        self, X: Any, threads: int, predictions: Any = None, neighbors: Any = None
    ) -> NDArray[Any]:
        # Unquoted, the annotation would be built anew on every call, which takes a microsecond.
        def labels(queries: Queries, threads: int) -> "NDArray[Any]":
            probabilities = self.selector.native.predict_proba(queries, threads)
            return self.classes.labels.take(self.decide(probabilities))

        # Deciding chunk by chunk spares a table of rows × classes.
        return joined(self._ask(labels, X, threads, predictions, neighbors))

    def explain(
        self, X: Any, threads: int, predictions: Any = None, neighbors: Any = None
    ) -> SelectionExplanation:
        parts = self._ask(self.selector.native.explain, X, threads, predictions, neighbors)
        stages = {name: joined([part[name] for part in parts]) for name in parts[0]}
        stages["predicted"] = self.decide(stages["probabilities"].reshape(-1, len(self.classes)))
        own = self.selector.selection_set
        labels = own.labels if own else np.empty(0, np.int64)
        return SelectionExplanation.assemble(
            stages, self.classes.labels, self.members, self.selection_rows, labels
        )

    def _ask(
        self,
        question: Callable[[Queries, int], T],
        X: Any,
        threads: int,
        predictions: Any,
        neighbors: Any,
    ) -> list[T]:
        pool, given, regions = self.selector.pool, None, None
        values_per_row = pool.n_classes
        if self.precomputed:
            given = read_predictions(predictions, _count_rows(X), self.precomputed.member_names)
            values_per_row += given[:1].size
        elif predictions is not None:
            raise ValueError("predictions= is for pool='precomputed' only.")
        if neighbors is not None:
            regions = read_regions(neighbors, _count_rows(X), self.selector, self.selection_rows)
        for stage in self.python_stages:
            values_per_row += stage.values_per_row

        def answer(rows: slice, features: Matrix) -> T:
            queries: Queries = {"rows": features}
            if own := self.member_columns:
                # `encode` is quicker for a record, and one row never draws a warning.
                encode = own.encode if type(X) is dict else own.encode_quietly
                queries["member_rows"] = encode(chunk_of(X, rows))
            if given is not None:
                queries.update(precomputed_outputs(given[rows], self.classes.labels))
            if regions is not None:
                queries["regions"] = regions[0][rows], regions[1][rows]
            for stage in self.python_stages:
                stage.supply(queries, X, rows, self.selector.native, threads)
            return question(queries, threads)

        return self._each_chunk(X, answer, values_per_row)


def _count_rows(X: Any) -> int:
    return 1 if isinstance(X, Mapping) else len(X)

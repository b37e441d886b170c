"""What all selectors share: the pool, the fitted state and prediction."""

from collections.abc import Iterator
from dataclasses import field, replace
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import Tags, check_random_state, get_tags

from rarekin import _core
from rarekin._table import check_table, chunks, match_columns, take_rows
from rarekin.estimators._base import NativeClassifier, State
from rarekin.estimators._declare import (
    check_parameters,
    choice,
    declared,
    flag,
    jobs,
    number,
    parameter,
)
from rarekin.model._threads import count_threads
from rarekin.model.explanations._selection import SelectionExplanation
from rarekin.model.selection._precomputed import precomputed_outputs, read_predictions
from rarekin.training._labels import most_probable
from rarekin.training._pools import BalancedPool
from rarekin.training._seeding import MAX_SEED
from rarekin.training._space import fit_space
from rarekin.training.selection._foreign import Batch, ForeignParts
from rarekin.training.selection._members import check_is_pool
from rarekin.training.selection._prepared import LabelledRows, PreparedPool
from rarekin.training.selection._rows import for_members, with_indicators
from rarekin.training.selection._training import hold_out, holds_fitted, needs_training, train

_POOL_DOC = (
    "A bagging, forest, boosting or voting ensemble, a Pipeline that ends in one, or a list of "
    "classifiers. Unless `prefit`, it is a template that `fit` clones and trains. None is "
    "`rarekin.pools.BalancedPool()`. With 'precomputed', each call takes the members' outputs."
)


@declared
class Selector(NativeClassifier):
    """The base class of every selection method."""

    pool: Any = field(
        default=None,
        kw_only=False,
        metadata={"kind": "ensemble, list, 'precomputed' or None", "doc": _POOL_DOC, "check": None},
    )
    prefit: bool = flag(
        "Use a fitted pool as it is. All of `fit`'s data is then the selection set."
    )
    selection_size: float = number(
        0.33,
        "The share of each class that a template pool does not train on, kept to select with.",
        ends="neither",
    )
    voting: str = choice(
        "hard", ("hard", "soft"), "Combine the members' labels, or their probabilities."
    )
    n_jobs: int | None = jobs()
    random_state: Any = parameter(
        None,
        "int, RandomState or None",
        "Seeds the split, an unseeded template pool and any draws.",
    )

    _attribute_docs: ClassVar[tuple[str, ...]] = (
        "pool_ : ensemble or list\n    The fitted pool. A model read by `load` has none.",
        "selection_rows_ : ndarray\n    The rows of `X` that make the selection set.",
    )
    _needs_probabilities: ClassVar[bool] = False
    """Whether the rule itself reads the members' probabilities."""

    def fit(self, X: Any, y: ArrayLike, *, predictions: Any = None) -> Self:
        """Train the pool if it is a template, and record how its members do on the selection set.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, features)
        y : array of shape (rows,)
        predictions : array or dict, optional
            With ``pool="precomputed"``, the members' outputs on `X`: labels of shape
            (rows, members), probabilities of shape (rows, members, classes), or a dictionary with
            an array for each member.
        """
        self._forget()
        check_parameters(self)
        if self._takes_predictions(predictions):
            return self._fit_trained(
                X, y, PreparedPool.of_predictions(predictions, LabelledRows.read(X, y))
            )
        return self._fit_trained(X, y, self._train_pool(X, y))

    def predict_proba(
        self, X: Any, *, predictions: Any = None, neighbors: Any = None
    ) -> NDArray[np.float64]:
        """Return each class's share of the selected members' weighted vote.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, features)
        predictions : array or dict, optional
            The members' outputs on `X`, as in `fit`.
        neighbors : array or (distances, array), optional
            Replaces the search: for each row, its neighbours among the rows given to `fit`,
            nearest first. scikit-learn's `kneighbors` returns the second form.
        """
        return self._collect(X, predictions, neighbors, as_labels=False)

    def predict(self, X: Any, *, predictions: Any = None, neighbors: Any = None) -> NDArray[Any]:
        """Return the class with the largest `predict_proba`, the first among equals."""
        return self._collect(X, predictions, neighbors, as_labels=True)

    def explain(
        self, X: Any, *, predictions: Any = None, neighbors: Any = None
    ) -> SelectionExplanation:
        """Return each row's neighbours, and each member's competence, weight and vote."""
        X, threads = self._check(X), count_threads(self.n_jobs)
        parts = [
            self._native.explain(batch, threads)
            for _, batch in self._batches(X, predictions, neighbors)
        ]
        return SelectionExplanation.assemble(parts, self._state, self.classes_)

    @property
    def selection_rows_(self) -> NDArray[np.int64]:
        self._check_fitted()
        return self._state["selection_rows"]

    # The hooks that a method overrides.

    def _settings(self) -> State:
        """The core's settings, from the parameters: at least `rule`, `pick` and `mode`."""
        raise NotImplementedError

    def _learn(self, state: State, prepared: PreparedPool) -> None:
        """Add to `state` whatever the method learns from the data."""

    def _space(self) -> tuple[str, str | None]:
        return "euclidean", None

    def _given_regions(self, neighbors: Any, n_rows: int) -> Batch:
        raise ValueError(f"{self!r} has no region that neighbors= could replace.")

    def _complete(self, batch: Batch) -> Batch:
        """Add the output of any stage that runs in Python."""
        return batch

    def _uses_probabilities(self) -> bool:
        return self._needs_probabilities or self.voting == "soft"

    # Fitting in two halves, so that `compare` can train a pool once for many selectors.

    def _pool_key(self) -> str:
        return str(joblib.hash((self.pool, self.prefit, self.selection_size, self.random_state)))

    def _train_pool(self, X: Any, y: ArrayLike, selection: ArrayLike | None = None) -> PreparedPool:
        """Train the pool on all rows but `selection`, which by default is drawn at random."""
        check_parameters(self)
        # Members of the user's own pool may know what to do with any text.
        data, pool = LabelledRows.read(X, y, numeric_text=self.pool is not None), self.pool
        if pool is None:
            pool, data = BalancedPool(), replace(data, table=data.matrix)
        check_is_pool(pool)
        rows = np.arange(len(data.labels))
        if not needs_training(pool, self.prefit):
            return PreparedPool.of_pool(pool, data, rows)
        rng = np.random.default_rng(self._seed())
        held = (
            hold_out(data.labels, self.selection_size, rng)
            if selection is None
            else np.unique(selection)
        )
        rows = np.delete(rows, held)
        labels = data.classes[data.labels[rows]]
        pool = train(pool, take_rows(data.table, rows), labels, rng, count_threads(self.n_jobs))
        return PreparedPool.of_pool(pool, data, held)

    def _fit_trained(self, X: Any, y: ArrayLike, prepared: PreparedPool) -> Self:
        check_parameters(self)
        if self._uses_probabilities() and prepared.lacks_probabilities:
            reason = type(self).__name__ if self._needs_probabilities else "voting='soft'"
            raise ValueError(
                f"{reason} needs members with predict_proba, which "
                f"{prepared.lacks_probabilities} lacks. Use members that have it, such as "
                "bagged_perceptrons(probability=True)."
            )
        data = prepared.data
        match_columns(self, X if is_into_dataframe(X) else data.matrix, reset=True)
        self.classes_, self.pool_ = prepared.classes, prepared.pool
        self._foreign = prepared.foreign
        space = fit_space(data.matrix, *self._space())
        # Scaling an indicator would make a mismatch on a rare category count for more.
        space["weight"][self.n_features_in_ :] = 1
        state = {
            "categories": data.categories,
            "space": space,
            "pool": prepared.compiled,
            "member_names": prepared.member_names,
            "selection": prepared.selection_batch(self._uses_probabilities()),
            "selection_rows": prepared.selection_rows.astype(np.int64),
            "labels": prepared.labels()[prepared.selection_rows],
            "uses_probabilities": self._uses_probabilities(),
            "settings": {"soft": self.voting == "soft", **self._settings()},
        }
        self._learn(state, prepared)
        self._adopt(state)
        return self

    def _python_part(self) -> str | None:
        if foreign := self.__dict__.get("_foreign"):
            parts = [*foreign.steps, *(member.estimator for member in foreign.members)]
            return f"its pool's {type(parts[0]).__name__}"
        return None

    def _build_native(self, state: State) -> _core.Selector:
        if (
            state["pool"]["n_classes"] != len(self.classes_)
            or state["selection_rows"].shape != state["labels"].shape
        ):
            raise ValueError("The fitted state does not match its classes or its selection set.")
        return _core.Selector(_core.Pool(state["pool"]), state, count_threads(self.n_jobs))

    def _member_outputs(
        self, state: State, probabilities: bool = False
    ) -> tuple[NDArray[np.uint16], NDArray[np.float64]]:
        """The members' votes and probabilities on the selection set."""
        return _core.Pool(state["pool"]).outputs(
            state["selection"], probabilities, count_threads(self.n_jobs)
        )

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(MAX_SEED))

    def _takes_predictions(self, predictions: Any) -> bool:
        precomputed = isinstance(self.pool, str) and self.pool == "precomputed"
        if predictions is not None and not precomputed:
            raise ValueError("predictions= is for pool='precomputed' only.")
        return precomputed

    def _check(self, X: Any) -> Any:
        self._check_fitted()
        return check_table(self, X)

    def _batches(self, X: Any, predictions: Any, neighbors: Any) -> Iterator[tuple[slice, Batch]]:
        state, pool = self._state, self._state["pool"]
        foreign: ForeignParts | None = self.__dict__.get("_foreign")
        given = (
            read_predictions(predictions, len(X), state["member_names"])
            if self._takes_predictions(predictions)
            else None
        )
        regions = {} if neighbors is None else self._given_regions(neighbors, len(X))
        held = pool["n_features"] + state.get("values_per_row", 0)
        if foreign or given is not None:
            # A vote takes a quarter of a float's room.
            held += (
                pool["n_members"] * (1 + 4 * pool["n_classes"] * state["uses_probabilities"]) // 4
            )
        for rows, part, matrix in chunks(X, state["categories"], held + pool["n_classes"]):
            batch = {"rows": with_indicators(matrix, state["categories"])}
            if foreign:
                batch |= foreign.outputs(for_members(part, matrix), state["uses_probabilities"])
            if given is not None:
                batch |= precomputed_outputs(given[rows], self.classes_)
            for name, values in regions.items():
                batch[name] = values[rows]
            yield rows, self._complete(batch)

    def _collect(self, X: Any, predictions: Any, neighbors: Any, as_labels: bool) -> NDArray[Any]:
        X, threads = self._check(X), count_threads(self.n_jobs)
        output = np.empty(0)
        for rows, batch in self._batches(X, predictions, neighbors):
            part = self._native.predict_proba(batch, threads)
            if as_labels:
                part = most_probable(self.classes_, part)
            if len(part) == len(X):
                return part
            if rows.start == 0:
                output = np.empty((len(X), *part.shape[1:]), dtype=part.dtype)
            output[rows] = part
        return output

    def __sklearn_clone__(self) -> Self:
        # A fitted pool stays fitted: to be used if `prefit`, and to be refused by `fit` if not.
        if isinstance(self.pool, str | None) or not (self.prefit or holds_fitted(self.pool)):
            return super().__sklearn_clone__()
        without_pool = object.__new__(type(self))
        without_pool.__dict__.update(self.__dict__, pool=None)
        return clone(without_pool).set_params(pool=self.pool)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        parts = self.pool if isinstance(self.pool, list | tuple) else [self.pool]
        tagged = [part for part in parts if hasattr(part, "__sklearn_tags__")]
        tags.input_tags.allow_nan = all(get_tags(part).input_tags.allow_nan for part in tagged)
        return tags

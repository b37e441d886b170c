"""What all selectors share: the pool, and the methods that ask the fitted model."""

from dataclasses import field, replace
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import Tags, check_random_state, get_tags

from rarekin.estimators._base import ModelEstimator
from rarekin.estimators._declare import (
    check_parameters,
    choice,
    declared,
    flag,
    jobs,
    number,
    parameter,
)
from rarekin.model._space import Space
from rarekin.model.columns import take_rows
from rarekin.model.explanations._selection import SelectionExplanation
from rarekin.model.selection._choice import Choice, Voting
from rarekin.model.selection._model import SelectionModel
from rarekin.model.selection._rules import Rule
from rarekin.model.selection._state import RegionSettings
from rarekin.training._seeding import MAX_SEED
from rarekin.training.pools._balanced import TREES
from rarekin.training.selection._data import LabelledRows
from rarekin.training.selection._default_pool import thinned_for_probabilities, train_default_pool
from rarekin.training.selection._members import check_is_pool
from rarekin.training.selection._prepared import PreparedPool
from rarekin.training.selection._training import (
    hold_out,
    holds_fitted,
    needs_training,
    train,
    was_fitted_elsewhere,
)

_POOL_DOC = (
    "A bagging, forest, AdaBoost or voting ensemble, a Pipeline that ends in one, or a list of "
    "classifiers. Unless `prefit`, it is a template that `fit` clones and trains. None is the "
    "`rarekin.pools.BalancedPool` that suits the method, trained on all rows. With 'precomputed', "
    "each call takes the members' outputs."
)


@declared
class Selector(ModelEstimator):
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
    voting: str = choice("hard", Voting, "Combine the members' labels, or their probabilities.")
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
    _default_members: ClassVar[str] = TREES
    """The members of `pool=None`. A rule that leaves few to vote needs each to be good alone."""
    _min_members: ClassVar[int] = 2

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
        if isinstance(self.pool, str) and self.pool == "precomputed":
            prepared = PreparedPool.of_predictions(predictions, LabelledRows.read(X, y))
        elif predictions is not None:
            raise ValueError("predictions= is for pool='precomputed' only.")
        else:
            prepared = self._train_pool(X, y)
        return self._fit_trained(prepared)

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
        model = self._model_for(X)
        return model.predict_proba(X, self._threads(), predictions, neighbors)

    def predict(self, X: Any, *, predictions: Any = None, neighbors: Any = None) -> NDArray[Any]:
        """Return the class with the largest `predict_proba`, the first among equals."""
        return self._model_for(X).predict(X, self._threads(), predictions, neighbors)

    def explain(
        self, X: Any, *, predictions: Any = None, neighbors: Any = None
    ) -> SelectionExplanation:
        """Return each row's neighbours, and each member's competence, weight and vote."""
        return self._model_for(X).explain(X, self._threads(), predictions, neighbors)

    @property
    def selection_rows_(self) -> NDArray[np.int64]:
        return self._fitted().selection_rows

    def _train(self, prepared: PreparedPool) -> SelectionModel:
        """Make the method's model over a trained pool."""
        raise NotImplementedError

    def _assemble(
        self,
        prepared: PreparedPool,
        rule: Rule,
        choice: Choice,
        space: Space | None = None,
        region: RegionSettings | None = None,
    ) -> SelectionModel:
        voting, probabilities = Voting(self.voting), self._uses_probabilities()
        return prepared.assemble(rule, choice, voting, probabilities, space, region)

    def _uses_probabilities(self) -> bool:
        return self._needs_probabilities or self.voting == "soft"

    # Fitting in two halves, so that `compare` can train a pool once for many selectors.

    def _pool_key(self) -> tuple[str, str | None]:
        """What the user asked for and, if that is the default pool, its kind of members."""
        asked = joblib.hash((self.pool, self.prefit, self.selection_size, self.random_state))
        return str(asked), self._default_members if self.pool is None else None

    def _train_pool(self, X: Any, y: ArrayLike, selection: ArrayLike | None = None) -> PreparedPool:
        """Train the pool on all rows but `selection`, which by default is drawn at random."""
        check_parameters(self)
        pool, held = self.pool, None if selection is None else np.unique(selection)
        if pool is None:
            if self.prefit:
                raise ValueError("prefit=True needs a fitted pool, but pool is None.")
            data, rng = LabelledRows.read(X, y, lenient=False), np.random.default_rng(self._seed())
            return train_default_pool(self._default_members, data, held, rng, self._threads())
        # Members of the user's own pool may know what to do with any text.
        data = LabelledRows.read(X, y, keeps_float32=was_fitted_elsewhere(pool, self.prefit))
        check_is_pool(pool)
        rows = np.arange(len(data.labels))
        if not needs_training(pool, self.prefit):
            return PreparedPool.of_pool(pool, data, rows)
        rng = np.random.default_rng(self._seed())
        if held is None:
            held = hold_out(data.labels, self.selection_size, rng)
        rows = np.delete(rows, held)
        labels = data.classes[data.labels[rows]]
        pool = train(pool, take_rows(data.table, rows), labels, rng, self._threads())
        return replace(PreparedPool.of_pool(pool, data, held), training_rows=rows)

    def _fit_trained(self, prepared: PreparedPool) -> Self:
        check_parameters(self)
        if self._uses_probabilities() and prepared.lacks_probabilities:
            reason = type(self).__name__ if self._needs_probabilities else "voting='soft'"
            raise ValueError(
                f"{reason} needs members with predict_proba, which "
                f"{prepared.lacks_probabilities} lacks. Use members that have it, such as "
                "bagged_perceptrons(probability=True)."
            )
        if prepared.compiled.n_members < self._min_members:
            raise ValueError(
                "The pool has one member, so there is nothing to select. Add members, or use "
                "PoolVote(pool, voting='soft') for that member's own answers."
            )
        if self.pool is None and self._uses_probabilities():
            prepared = thinned_for_probabilities(prepared)
        self._forget()
        self._adopt(self._train(prepared))
        self.pool_ = prepared.pool
        return self

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(MAX_SEED))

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

"""The models of a comparison, grouped by the pool that they share."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pickle import PicklingError
from typing import Any

from sklearn.base import clone

from rarekin.estimators.selection._base import Selector
from rarekin.estimators.selection._static import PoolVote, plain_vote

BASELINE = "Plain pool"


@dataclass(frozen=True)
class Group:
    """Models that are trained together: selectors with one pool, or one other classifier."""

    models: dict[str, Any]
    trainer: PoolVote | None = None  # trains the pool, free of any one selector's parameters


def check_models(models: Any) -> dict[str, Any]:
    """Name every model, and check that it can be fitted and asked for labels."""
    if hasattr(models, "fit"):
        models = [models]
    if isinstance(models, list | tuple):
        models = _named_by_class(models)
    if not isinstance(models, Mapping):
        raise TypeError("models must be a classifier, a list of them or a dict of them.")
    if not models:
        raise ValueError("models is empty: give at least one classifier.")
    for name, model in models.items():
        if not isinstance(name, str):
            raise TypeError(f"The names of models must be strings, got {name!r}.")
        if isinstance(model, type):
            raise TypeError(f"Model {name!r} is a class. Give an instance of it.")
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise TypeError(f"Model {name!r} is not a classifier: it needs fit and predict.")
    return {name: _unfitted(model) for name, model in models.items()}


def _unfitted(model: Any) -> Any:
    try:
        return clone(model)
    except Exception:
        return model  # Each split clones it again, and reports the error as that model's failure.


def _named_by_class(models: Any) -> dict[str, Any]:
    kinds = [type(model).__name__ for model in models]
    totals, seen = Counter(kinds), Counter[str]()
    named = {}
    for kind, model in zip(kinds, models, strict=True):
        seen[kind] += 1
        named[kind if totals[kind] == 1 else f"{kind} {seen[kind]}"] = model
    return named


def group_models(models: dict[str, Any], baseline: bool) -> list[Group]:
    """Group the selectors by pool and, with `baseline`, add each pool's plain vote."""
    others, by_pool = [], defaultdict[tuple[str, str | None], dict[str, Any]](dict)
    for name, model in models.items():
        # Sharing a pool bypasses `fit`, so a subclass with its own is fitted like any classifier.
        if isinstance(model, Selector) and type(model).fit is Selector.fit:
            by_pool[_pool_key(name, model)][name] = model
        else:
            others.append(Group({name: model}))

    groups: list[Group] = []
    is_one_request = len({asked for asked, _ in by_pool}) == 1
    for selectors in by_pool.values():
        name, vote = next(iter(selectors)), plain_vote(list(selectors.values()))
        if baseline and not any(isinstance(own, PoolVote) for own in selectors.values()):
            label = BASELINE if is_one_request and not groups else f"{BASELINE} of {name}"
            if label in models:
                raise ValueError(f"{label!r} names the baseline. Rename that model.")
            selectors[label] = vote
        groups.append(Group(selectors, trainer=vote))
    return groups + others


def _pool_key(name: str, selector: Selector) -> tuple[str, str | None]:
    try:
        return selector._pool_key()
    except (PicklingError, TypeError):
        # A pool that holds a lambda, say, cannot be hashed, and so is not shared.
        return name, None

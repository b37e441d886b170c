"""XGBoost's JSON format."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import logit

from rarekin.model._schema import Floats
from rarekin.model.selection._pool import Link
from rarekin.training.selection.boosters._booster import (
    NO_GAP,
    Booster,
    Tree,
    largest_rounding_to_at_most,
)

_LINKS = {
    "binary:logistic": Link.LOGISTIC,
    "multi:softprob": Link.SOFTMAX,
    "multi:softmax": Link.SOFTMAX,
}


def read_xgboost(estimator: Any, categorical: dict[int, list[Any]]) -> Booster | None:
    if callable(estimator.objective):
        return None
    learner = json.loads(estimator.get_booster().save_raw("json"))["learner"]
    link, booster = _LINKS.get(learner["objective"]["name"]), learner["gradient_booster"]
    model, settings = booster.get("gbtree", booster)["model"], learner["learner_model_param"]
    if (
        link is None
        or "iteration_indptr" not in model
        or int(settings["num_target"]) > 1
        or any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in model["trees"])
        or (names := _category_names(model, categorical)) is None
    ):
        return None
    n_scores = max(int(settings["num_class"]), 1)
    base = np.array(json.loads(settings["base_score"]), np.float32).astype(np.float64)
    ends = model["iteration_indptr"][1:]
    n_trees = ends[getattr(estimator, "best_iteration", -1)] if ends else 0
    # DART scales each tree.
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1] * n_trees
    trees: list[list[Tree]] = [[] for _ in range(n_scores)]
    for at in range(n_trees):
        trees[model["tree_info"][at]].append(_tree(model["trees"][at], weights[at]))
    gap = NO_GAP
    if estimator.missing is not None and not np.isnan(missing := np.float32(estimator.missing)):
        first = np.nextafter(_largest_below(missing), np.inf)
        gap = float(first), float(largest_rounding_to_at_most(missing))
    return Booster(
        link,
        np.broadcast_to(logit(base) if link == Link.LOGISTIC else base, n_scores),
        trees,
        names,
        number_gap=gap,
        category_gap=gap,
    )


def _category_names(
    model: dict[str, Any], categorical: dict[int, list[Any]]
) -> dict[int, list[Any]] | None:
    """The categories of training. Without a record of them, the library takes the frame's codes."""
    names = dict(categorical)
    for feature, record in enumerate(model.get("cats", {}).get("enc", [])):
        if feature not in names:
            continue
        if "offsets" not in record:
            names[feature] = record["values"]
            continue
        text = bytes(value % 256 for value in record["values"])
        if text.isascii():
            names[feature] = [text[slice(*ends)].decode() for ends in pairwise(record["offsets"])]
        # The library cuts other text short, so it can only confirm the frame's own categories.
        elif not "".join(map(str, names[feature])).encode().startswith(text):
            return None
    return names if all(names.values()) else None


def _largest_below(thresholds: Any) -> Floats:
    """XGBoost sends a value left if, as a float32, it is below the threshold."""
    return largest_rounding_to_at_most(np.nextafter(thresholds, np.float32(-np.inf)))


def _tree(tree: dict[str, Any], weight: float) -> Tree:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    missing_goes_left = np.array(tree["default_left"], dtype=bool)
    # This holds the threshold of a split, and the value of a leaf.
    conditions = np.array(tree["split_conditions"], np.float32)
    # Pruning leaves nodes behind that nothing leads to.
    kept = np.zeros(len(left), dtype=bool)
    level = np.zeros(1, np.intp)
    while level.size:
        kept[level] = True
        splits = level[left[level] >= 0]
        level = np.concatenate([left[splits], right[splits]])
    place = np.append(np.cumsum(kept) - 1, -1)

    categories = {}
    runs = (tree[f"categories_{name}"] for name in ("nodes", "segments", "sizes"))
    for node, start, size in zip(*runs, strict=True):
        if kept[node] and left[node] >= 0:
            # The categories that XGBoost lists go right.
            left[node], right[node] = right[node], left[node]
            missing_goes_left[node] ^= True
            categories[int(place[node])] = np.array(tree["categories"][start : start + size], int)
    return Tree(
        place[left[kept]],
        place[right[kept]],
        np.array(tree["split_indices"])[kept],
        _largest_below(conditions[kept]),
        missing_goes_left[kept],
        weight * conditions[kept].astype(np.float64),
        categories,
    )

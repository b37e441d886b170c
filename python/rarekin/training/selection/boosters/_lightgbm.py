"""LightGBM's text format."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.model.selection._pool import Link
from rarekin.training.selection.boosters._booster import NO_GAP, Booster, Tree

# The bits of `decision_type`. Above them is what counts as missing: nothing, zero or NaN.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_IS_MISSING, _ZERO_IS_MISSING = 0, 1
# LightGBM takes anything up to this size as zero.
_ZERO = float(np.float32(1e-35))
_LINKS = {"binary": Link.LOGISTIC, "cross_entropy": Link.LOGISTIC, "multiclass": Link.SOFTMAX}


def read_lightgbm(estimator: Any, categorical: dict[int, list[Any]]) -> Booster | None:
    # The dump ends at the best iteration, as `predict` does.
    text = estimator.booster_.model_to_string().partition("\nend of trees")[0]
    header, *blocks = (_fields(block) for block in text.split("\nTree="))
    objective, *options = header.get("objective", "custom").split()
    # The library keeps the categories of each categorical column, but not which column it was.
    names = estimator.booster_.pandas_categorical or []
    if (
        objective not in _LINKS
        or estimator.get_params().get("pred_early_stop")
        or any(block.get("is_linear") == "1" for block in blocks)
        or len(categorical) not in (0, len(names))
    ):
        return None
    n_scores = int(header["num_tree_per_iteration"])
    factor = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    if "average_output" in header:
        factor *= n_scores / len(blocks)
    trees = [_tree(block, factor) for block in blocks]
    zero_is_missing = any((_missing_kind(block) == _ZERO_IS_MISSING).any() for block in blocks)
    return Booster(
        _LINKS[objective],
        np.zeros(n_scores),
        [trees[score::n_scores] for score in range(n_scores)],
        dict(zip(categorical, names, strict=False)),
        number_gap=(-_ZERO, _ZERO) if zero_is_missing else NO_GAP,
    )


def _fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.splitlines())


def _array(block: dict[str, str], name: str, dtype: Any = np.int64) -> NDArray[Any]:
    return np.array(block.get(name, "").split(), dtype)


def _missing_kind(block: dict[str, str]) -> NDArray[Any]:
    return _array(block, "decision_type") >> 2 & 3


def _tree(block: dict[str, str], factor: float) -> Tree:
    kinds, thresholds = _array(block, "decision_type"), _array(block, "threshold", float)
    values = factor * _array(block, "leaf_value", float)
    is_categorical = kinds & _CATEGORICAL > 0
    # Where nothing was missing in training, NaN is read as zero. It is never among categories.
    missing_goes_left = ~is_categorical & np.where(
        _missing_kind(block) == _NOTHING_IS_MISSING, thresholds >= 0, kinds & _DEFAULT_LEFT > 0
    )
    # A categorical split's threshold numbers its run of 32-bit words, with a bit for each code.
    bounds, words = _array(block, "cat_boundaries"), _array(block, "cat_threshold", "<u4")
    categories = {}
    for node in np.flatnonzero(is_categorical):
        start, stop = bounds[int(thresholds[node]) :][:2]
        bits = np.unpackbits(words[start:stop].view(np.uint8), bitorder="little")
        categories[int(node)] = np.flatnonzero(bits)

    def then_leaves(splits: NDArray[Any], filler: int = 0) -> NDArray[Any]:
        return np.concatenate([splits, np.full(len(values), filler)])

    def children(name: str) -> NDArray[Any]:
        # Leaf i is written as ~i.
        written = _array(block, name)
        return then_leaves(np.where(written < 0, len(kinds) + ~written, written), -1)

    return Tree(
        children("left_child"),
        children("right_child"),
        then_leaves(_array(block, "split_feature")),
        then_leaves(np.where(thresholds == -_ZERO, np.nextafter(-_ZERO, -1), thresholds)),
        then_leaves(missing_goes_left),
        np.concatenate([np.zeros(len(kinds)), values]),
        categories,
    )

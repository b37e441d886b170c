"""One committee of format version 1, which had five members in fixed places."""

from typing import Any

import numpy as np

Tree = dict[str, Any]

# The core had this constant, and version 1 did not save it.
_FEATURE_BOUND = 6.0
_TREE_MEMBERS = ("best-split trees", "random-split trees")
_MOST_EDGES, _MOST_LEAVES = 254, 32


def upgrade_committee(old: Tree) -> Tree:
    linear, region, weights = old["linear"], old["region"], old["base_weights"]
    inputs = np.arange(len(linear["coefficients"]), dtype=np.int64)
    scorers = {
        "linear": {"linear": _sums(inputs, linear["coefficients"][None], linear["intercept"])},
        **{
            name: {"trees": _trees(trees)}
            for name, trees in zip(_TREE_MEMBERS, old["boosted"], strict=True)
        },
        "kernel": {"kernel": old["kernel"]},
    }
    line = _line(*old["final_line"])
    return {
        "features": old["features"] | {"bound": _FEATURE_BOUND, "pairs": []},
        "members": [{"name": name, "scorer": scorer} for name, scorer in scorers.items()],
        "stack": {"weights": weights[:-1], "line": line},
        "axes": _sums(old["metric_features"], old["projection"], 0.0),
        "region": {
            "points": region["points"],
            "labels": (np.arange(len(region["points"])) >= region["n_outside"]).astype(np.uint16),
            "depth": len(region["owa_weights"]),
            "family": "invadd",
            "floor": region["floor"],
            "residuals": None,
        },
        "local": {
            "contested": old["contested"],
            "fuzzy_line": _line(*old["fuzzy_line"]),
            "competence": {"losses": region["losses"], "sharpness": old["sharpness"]},
            "stack": {"weights": weights, "line": line},
            "step_size": 0.0,
        },
    }


def _sums(inputs: Any, coefficients: Any, intercept: float) -> Tree:
    intercepts = np.full(len(coefficients), intercept, np.float64)
    return {"inputs": inputs, "coefficients": coefficients, "intercepts": intercepts}


def _line(slope: float, intercept: float) -> Tree:
    return {"slope": slope, "intercepts": np.array([intercept], np.float64)}


def _trees(old: Tree) -> Tree:
    """From scikit-learn's nodes, with thresholds, to lists of splits on bins."""
    offsets, left, right = (old[name].tolist() for name in ("node_offsets", "left", "right"))
    nodes, split_leaves, leaf_nodes, leaf_counts = [], [], [], []
    for root in offsets[:-1]:
        # The node at which each leaf stands so far. A left child takes its parent's leaf.
        leaves = [root]
        for leaf, _ in enumerate(leaves):
            while left[node := leaves[leaf]] >= 0:
                if len(leaves) == _MOST_LEAVES:
                    raise ValueError(f"a tree has more than {_MOST_LEAVES} leaves")
                nodes.append(node)
                split_leaves.append(leaf)
                leaves[leaf] = root + left[node]
                leaves.append(root + right[node])
        leaf_nodes += leaves
        leaf_counts.append(len(leaves))

    binning, splits = _bin(old["feature"][nodes], old["threshold"][nodes])
    forest = {
        "base": np.zeros(1, np.float32),
        "leaf_counts": np.array(leaf_counts, np.uint8),
        "split_leaves": np.array(split_leaves, np.uint8),
        "leaf_values": old["value"][leaf_nodes].astype(np.float32),
        # Version 1 did not count the rows in a leaf.
        "leaf_covers": np.ones(len(leaf_nodes), np.float32),
    }
    return binning | {"forest": forest | splits}


def _bin(features: Any, thresholds: Any) -> tuple[Tree, Tree]:
    """Make the thresholds edges. An input with too many of them is binned several times."""
    # The largest float32 that is at most the threshold splits float32 values the same way.
    rounded = thresholds.astype(np.float32)
    rounded = np.where(rounded > thresholds, np.nextafter(rounded, -np.inf), rounded)
    inputs: list[int] = []
    edges = []
    binned, highs = np.zeros(len(features), np.int32), np.zeros(len(features), np.uint8)
    for feature in np.unique(features).tolist():
        distinct, ranks = np.unique(rounded[features == feature], return_inverse=True)
        binned[features == feature] = len(inputs) + ranks // _MOST_EDGES
        highs[features == feature] = 1 + ranks % _MOST_EDGES
        for start in range(0, len(distinct), _MOST_EDGES):
            inputs.append(feature)
            edges.append(distinct[start : start + _MOST_EDGES])
    # A missing value was 0, and is now bin 0.
    lows = (rounded < 0).astype(np.uint8)
    binning = {
        "inputs": np.array(inputs, np.int64),
        "edge_counts": np.array([len(own) for own in edges], np.uint8),
        "edges": np.concatenate([np.empty(0, np.float32), *edges]),
    }
    return binning, {"split_features": binned, "split_lows": lows, "split_spans": highs - lows}

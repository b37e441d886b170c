"""Shapley values of a forest, by trying every coalition of features."""

from itertools import combinations
from math import comb

import numpy as np


def trees_of(forest):
    """Each tree as nested tuples: (feature, low, span, staying, moving), or a leaf's number."""
    first_split = first_leaf = 0
    for n_leaves in forest.leaf_counts.tolist():

        def node(leaf, after, first_split=first_split, first_leaf=first_leaf, n=n_leaves):
            for split in range(after, n - 1):
                if forest.split_leaves[at := first_split + split] == leaf:
                    test = forest.split_features[at], forest.split_lows[at], forest.split_spans[at]
                    return *map(int, test), node(leaf, split + 1), node(split + 1, split + 1)
            return first_leaf + leaf

        yield node(0, 0)
        first_split, first_leaf = first_split + n_leaves - 1, first_leaf + n_leaves


def cover(forest, node):
    if isinstance(node, int):
        return float(forest.leaf_covers[node])
    return cover(forest, node[3]) + cover(forest, node[4])


def expected(forest, node, bins, known):
    """The tree's outputs if only the `known` features are, and training rows fill in the rest."""
    if isinstance(node, int):
        return forest.leaf_values.reshape(len(forest.leaf_covers), -1)[node].astype(float)
    feature, low, span, *children = node
    if feature in known:
        return expected(forest, children[(int(bins[feature]) - low) % 256 > span], bins, known)
    parts = [cover(forest, own) * expected(forest, own, bins, known) for own in children]
    return sum(parts) / cover(forest, node)


def shapley_values(forest, bins):
    """By feature and output."""
    n, trees = len(bins), list(trees_of(forest))
    worth = {
        known: sum(expected(forest, tree, bins, known) for tree in trees)
        for size in range(n + 1)
        for known in map(frozenset, combinations(range(n), size))
    }
    values = np.zeros((n, len(forest.base)))
    for known in worth:
        for feature in set(range(n)) - known:
            gain = worth[known | {feature}] - worth[known]
            values[feature] += gain / (n * comb(n - 1, len(known)))
    return values

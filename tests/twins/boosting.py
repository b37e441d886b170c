"""Gradient boosting on bins, from its definition: every split of every leaf is tried in turn."""

import numpy as np
from scipy.special import expit, softmax


def to_bins(features, edges):
    """By feature and row: 0 for a missing value, and else 1 more than the edges below it."""
    return np.array(
        [
            np.where(np.isnan(values), 0, 1 + (values[:, None] > own).sum(axis=1))
            for values, own in zip(features, edges, strict=True)
        ]
    )


def replay(forest, bins):
    """For each tree of a forest's state: each row's leaf, and the leaves' values."""
    names = "split_leaves", "split_features", "split_lows", "split_spans"
    splits = zip(*(forest[name].tolist() for name in names), strict=True)
    values, first = forest["leaf_values"].reshape(-1, len(forest["base"])), 0
    for count in forest["leaf_counts"].tolist():
        leaves = np.zeros(bins.shape[1], int)
        for new in range(1, count):
            leaf, feature, low, span = next(splits)
            leaves[(leaves == leaf) & ((bins[feature] < low) | (bins[feature] > low + span))] = new
        yield leaves, values[first : first + count]
        first += count


def scores(forest, bins):
    """By row and output, in float32 and in order."""
    total = np.tile(forest["base"], (bins.shape[1], 1))
    for leaves, values in replay(forest, bins):
        total += values[leaves]
    return total


def derivatives(current, labels, weights):
    """The gradient and the hessian of the log loss, by row and output."""
    is_binary = current.shape[1] == 1
    chances = expit(current) if is_binary else softmax(current, axis=1)
    truth = labels[:, None] == (1 if is_binary else np.arange(current.shape[1]))
    return weights[:, None] * (chances - truth), weights[:, None] * chances * (1 - chances)


def step(gradients, hessians, settings):
    newton = -gradients.sum(axis=0) / (hessians.sum(axis=0) + settings.l2)
    return settings.learning_rate * newton.clip(-settings.max_step, settings.max_step)


def _partitions(bins, kind):
    yield bins == 0
    for high in range(1, bins.max() + 1):
        yield (bins >= 1) & (bins <= high)
        yield bins == high if kind == "category" else bins <= high


def _grow(bins, kinds, gradients, hessians, settings):
    def worth(rows):
        return gradients[rows].sum() ** 2 / (hessians[rows].sum() + settings.l2)

    def best_split(rows):
        best = 0, None
        for own, kind in zip(bins, kinds, strict=True):
            for stay in _partitions(own, kind):
                sides = rows & stay, rows & ~stay
                if min(hessians[side].sum() for side in sides) >= settings.min_hessian:
                    gain = worth(sides[0]) + worth(sides[1]) - worth(rows)
                    best = (gain, sides) if gain > best[0] else best
        return *best, rows

    leaves = [best_split(np.ones(len(gradients), bool))]
    while len(leaves) < settings.max_leaves:
        leaves.sort(key=lambda leaf: leaf[0])
        if leaves[-1][1] is None:
            break
        leaves += map(best_split, leaves.pop()[1])
    return [rows for *_, rows in leaves]


def boost(bins, kinds, labels, weights, settings):
    """The training rows' log odds, for two classes and without sampling."""
    masses = np.bincount(labels, weights)
    current = np.full((len(labels), 1), np.log(masses[1] / masses[0]))
    for _ in range(settings.max_rounds):
        gradients, hessians = derivatives(current, labels, weights)
        for rows in _grow(bins, kinds, gradients, hessians, settings):
            current[rows] += step(gradients[rows], hessians[rows], settings)
    return current

"""The fuzzy and fuzzy rough classifiers, written from their definitions in similarities.

Each function takes an estimator for its parameters, and returns (lower approximations, scores).
"""

import math
from fractions import Fraction

import numpy as np

AGGREGATORS = {
    "Max": "Strict",
    "MaxExp": "Exp",
    "MaxInvadd": "Invadd",
    "MaxAdd": "Add",
    "Avg": "Mean",
}


def weights(family, k):
    rank = np.arange(1, k + 1)
    if family == "Strict":
        return (rank == 1) * 1.0
    if family == "Add":
        return 2 * (k + 1 - rank) / (k * (k + 1))
    if family == "Exp":
        return 0.5**rank / (1 - 0.5**k)
    if family == "Invadd":
        return 1 / (rank * (1 / rank).sum())
    return np.full(k, 1 / k)


def low(family, values, k=None):
    """A soft minimum along the last axis."""
    ordered = np.sort(values, axis=-1)[..., :k]
    return ordered @ weights(family, ordered.shape[-1])


def up(family, values, k=None):
    return -low(family, -np.asarray(values), k)


def instance_similarity(training, metric, scale, diameter=None):
    """The function from two sets of instances to their matrix of similarities."""
    mean, low, high = (summary(training, axis=0) for summary in (np.nanmean, np.nanmin, np.nanmax))
    spread = {"standard": np.nanstd(training, axis=0), "range": high - low}.get(scale, 1.0)
    centre = {"standard": mean, "range": low}.get(scale, 0.0)
    varies = (high > low) | (scale is None)

    def scaled(rows):
        rows = np.where(np.isnan(rows), mean, rows)
        return np.where(varies, (rows - centre) / np.where(varies, spread, 1), 0)

    def cosine(a, b):
        a, b = scaled(a), scaled(b)
        norms = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
        both_zero = np.outer(~a.any(axis=1), ~b.any(axis=1))
        return (1 + np.where(norms > 0, a @ b.T / np.where(norms > 0, norms, 1), both_zero)) / 2

    def length(vectors):
        return np.linalg.norm(vectors, ord=1 if metric == "manhattan" else 2, axis=-1)

    box = scaled(training).min(0), scaled(training).max(0)
    extent = diameter or length(box[1] - box[0]) or 1.0

    def linear(a, b):
        a, inside = scaled(a), np.clip(scaled(a), *box)
        reach = np.minimum(1, extent / 4 / np.maximum(length(a - inside), 1e-300))
        a = inside + (a - inside) * reach[:, None]
        return np.maximum(0, 1 - length(a[:, None] - scaled(b)) / extent)

    return cosine if metric == "cosine" else linear


def bag_similarity(name, similarities):
    distances = 1 - similarities
    family = name.removeprefix("Avg").removeprefix("H") or "Strict"
    forth, back = low(family, distances), low(family, distances.T)
    if name.startswith("Avg"):
        return 1 - (forth.sum() + back.sum()) / (len(forth) + len(back))
    return 1 - max(up(family, forth), up(family, back))


def bag_similarities(model, training, queries):
    s = instance_similarity(np.vstack(training), model.metric, model.scale)
    return np.array(
        [[bag_similarity(model.similarity, s(a, b)) for b in training] for a in queries]
    )


def per_class(aggregator, similarities, y):
    family = AGGREGATORS[aggregator]
    return np.column_stack([up(family, similarities[:, y == c]) for c in np.unique(y)])


def combination(model, p, n):
    """The family and length for the minority's lower approximation, and for the majority's."""
    name, gamma = model.weights, model.gamma
    r = math.ceil(p + Fraction(str(gamma)) * (n - p))
    if name == "auto":
        automatic = {"IFROWANN": (9, "W6"), "BFRMIC": (1.5, "Invadd-Exp"), "IFRMIC": (1, "W4")}
        ratio, beyond = automatic[type(model).__name__]
        name = beyond if max(p, n) > ratio * min(p, n) else "W4"
    if "-" in name:
        return [(family, p) for family in name.split("-")]
    return {
        "W1": [("Add", n), ("Add", p)],
        "W2": [("Add", n), ("Exp", p)],
        "W3": [("Exp", n), ("Add", p)],
        "W4": [("Exp", n), ("Exp", p)],
        "W5": [("Add", r), ("Add", p)],
        "W6": [("Add", r), ("Exp", p)],
        "W7": [("Strict", n), ("Strict", p)],
        "W8": [("Invadd", n), ("Invadd", p)],
    }[name]


def pairwise_lower(model, similarities, memberships, y):
    """L[query, class, rival], which is NaN where the two are one class."""
    sizes = np.bincount(y)
    lower = np.full((len(similarities), len(sizes), len(sizes)), np.nan)
    for second in range(len(sizes)):
        for first in range(second):
            rare, common = (first, second) if sizes[first] < sizes[second] else (second, first)
            if model.minority == common:
                rare, common = common, rare
            both = (y == rare) | (y == common)
            sides = combination(model, sizes[rare], sizes[common])
            for (c, rival), (family, k) in zip(
                [(rare, common), (common, rare)], sides, strict=True
            ):
                implied = np.minimum(1, 1 - similarities[:, both] + memberships[both, c])
                lower[:, c, rival] = low(family, implied, min(k, sizes[rival]))
    return lower


def one_versus_one(lower):
    margins = np.nanmin(lower - lower.transpose(0, 2, 1), axis=2)
    return np.nanmin(lower, axis=2), (1 + margins) / 2


def crisp(y):
    return np.eye(y.max() + 1)[y]


def bfmic(model, bags, y, queries):
    return None, per_class(model.membership, bag_similarities(model, bags, queries), y)


def bfrmic(model, bags, y, queries):
    memberships = crisp(y) if model.membership == "Crisp" else bfmic(model, bags, y, bags)[1]
    similarities = bag_similarities(model, bags, queries)
    return one_versus_one(pairwise_lower(model, similarities, memberships, y))


def instance_memberships(model, bags, y, instances):
    s = instance_similarity(np.vstack(bags), model.metric, model.scale)
    to_bags = [up(AGGREGATORS[model.instance_to_bag], s(instances, bag)) for bag in bags]
    return per_class(model.instance_to_class, np.column_stack(to_bags), y)


def pooled(model, per_instance):
    return up(AGGREGATORS[model.bag_to_class], np.moveaxis(per_instance, 0, -1))


def ifmic(model, bags, y, queries):
    return None, np.array([pooled(model, instance_memberships(model, bags, y, q)) for q in queries])


def ifrmic(model, bags, y, queries):
    instances, inherited = np.vstack(bags), np.repeat(y, [len(bag) for bag in bags])
    s = instance_similarity(instances, model.metric, model.scale)
    if model.instance_to_class == "auto":
        sizes = np.bincount(y)
        chosen = "Crisp" if sizes.max() / sizes.min() <= 1.5 else "MaxAdd"
        model = type(model)(**model.get_params() | {"instance_to_class": chosen})
    if model.instance_to_class == "Crisp":
        memberships = crisp(inherited)
    else:
        memberships = instance_memberships(model, bags, y, instances)
    lower = [pairwise_lower(model, s(q, instances), memberships, inherited) for q in queries]
    return one_versus_one(np.array([pooled(model, own) for own in lower]))


def row_similarities(X, queries):
    return instance_similarity(X, "manhattan", "range", X.shape[1])(queries, X)


def ifrowann(model, X, y, queries):
    return one_versus_one(pairwise_lower(model, row_similarities(X, queries), crisp(y), y))


def frnn(model, X, y, queries):
    s, classes = row_similarities(X, queries), np.unique(y)
    upper = np.column_stack([up(model.weights, s[:, y == c], model.n_neighbors) for c in classes])
    rest = np.column_stack([up(model.weights, s[:, y != c], model.n_neighbors) for c in classes])
    scores = {"upper": upper, "lower": 1 - rest, "both": (upper + 1 - rest) / 2}
    return 1 - rest, scores[model.approximation]


def frovoco(model, X, y, queries):
    classes = np.unique(y)

    def nearness(s, own, rival):
        if own.sum() / rival.sum() > model.imbalance_threshold:
            return up("Add", s[:, own], max(1, round(0.1 * own.sum())))
        return up("Exp", s[:, own], model.n_neighbors)

    def lower(s):
        return np.column_stack([1 - nearness(s, y != c, y == c) for c in classes])

    def affinities(s):
        return (np.column_stack([nearness(s, y == c, y != c) for c in classes]) + lower(s)) / 2

    s = row_similarities(X, queries)
    votes = np.zeros((len(queries), len(classes)))
    for i in classes:
        for j in classes[classes != i]:
            won, lost = 1 - nearness(s, y == j, y == i), 1 - nearness(s, y == i, y == j)
            votes[:, i] += np.divide(
                won, won + lost, np.full(len(s), 0.5), where=won + lost > 1e-15
            )
    signatures = np.array([affinities(row_similarities(X, X[y == c])).mean(0) for c in classes])
    mismatch = ((affinities(s)[:, None] - signatures) ** 2).mean(axis=2)
    mismatch /= mismatch.sum(axis=1, keepdims=True)
    return lower(s), (votes + affinities(s)) / 2 - mismatch / len(classes)

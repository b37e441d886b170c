"""Distances and neighbours by brute force in float64."""

import numpy as np


def distances(rows, queries, metric="euclidean", scale="standard"):
    """The queries × rows matrix of distances, with the scaling fitted on `rows`."""
    mean = np.array([np.mean(c[~np.isnan(c)]) if (~np.isnan(c)).any() else 0 for c in rows.T])
    centre, weight = np.zeros(rows.shape[1]), np.ones(rows.shape[1])
    if scale is not None:
        for j, column in enumerate(rows.T):
            known = column[~np.isnan(column)]
            if len(set(known)) < 2:
                weight[j] = 0
            elif scale == "standard":
                centre[j], weight[j] = mean[j], 1 / np.std(known - known.min())
            else:
                centre[j], weight[j] = known.min(), 1 / np.ptp(known)
    rows, queries = (np.where(np.isnan(part), mean, part) for part in (rows, queries))

    if metric == "cosine":
        rows, queries = (rows - centre) * weight, (queries - centre) * weight
        return np.array([[1 - _cosine(query, row) for row in rows] for query in queries])
    differences = (queries[:, None] - rows) * weight
    if metric == "manhattan":
        return np.abs(differences).sum(axis=2)
    return np.sqrt((differences**2).sum(axis=2))


def _cosine(a, b):
    if not a.any() or not b.any():
        return float(not a.any() and not b.any())
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def nearest(all_distances, k):
    """Each query's k nearest rows, the earlier row first among equals."""
    return np.argsort(all_distances, axis=1, kind="stable")[:, :k]


def probed(rows, queries, row_lists, n_probes, metric, scale):
    """Which rows each query reads: those of the lists with the nearest means.

    Also by what share the first list that it leaves out is farther than the last that it reads.
    """
    means = np.array([rows[row_lists == own].mean(axis=0) for own in range(row_lists.max() + 1)])
    weights = 1 / rows.std(axis=0) if scale else 1
    to_means = distances(means * weights, queries * weights, metric, None)
    ranked = np.c_[np.sort(to_means), np.full(len(queries), np.inf)]
    last, next_one = ranked[:, n_probes - 1], ranked[:, n_probes]
    return (to_means <= last[:, None])[:, row_lists], next_one / last - 1

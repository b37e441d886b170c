"""RarekinClassifier's prediction from its fitted state, one row at a time."""

from itertools import pairwise

import numpy as np
from scipy.special import expit


def features(state, row):
    found = []
    for column, centre, factor in zip(
        state["scaled_columns"], state["centres"], state["factors"], strict=True
    ):
        scaled = (row[column] - centre) * factor
        found.append(0 if np.isnan(scaled) else 6 * scaled / (6 + abs(scaled)))
    for column, (start, stop) in zip(
        state["lookup_columns"], pairwise(state["table_offsets"]), strict=True
    ):
        entry = 0 if np.isnan(row[column]) else int(max(row[column], 0)) + 1
        found.append(state["tables"][min(start + entry, stop - 1)])
    return np.array(found, np.float32)


def weighted_sum(coefficients, values, intercept=0.0):
    """In float32 and in order, because trees compare the result with thresholds."""
    total = np.float32(intercept)
    for coefficient, value in zip(np.float32(coefficients), values, strict=True):
        total += coefficient * value
    return total


def boosted(state, values):
    total = 0.0
    for root in state["node_offsets"][:-1]:
        node = root
        while state["left"][node] >= 0:
            goes_left = float(values[state["feature"][node]]) <= state["threshold"][node]
            node = root + state["left" if goes_left else "right"][node]
        total += state["value"][node]
    return total


def judge(state, row):
    """One committee's log odds, member scores, weights and neighbours."""
    values = features(state["features"], row)
    linear = weighted_sum(state["linear"]["coefficients"], values, state["linear"]["intercept"])
    point = np.array(
        [weighted_sum(axis, values[state["metric_features"]]) for axis in state["projection"]],
        float,
    )
    kernel, region = state["kernel"], state["region"]
    gaps = ((kernel["landmarks"] - point) ** 2).sum(axis=1)
    scores = [float(linear), *(boosted(trees, [*values, linear]) for trees in state["boosted"])]
    scores.append(kernel["intercept"] + (kernel["coefficients"] / (1 + gaps)).sum())

    distances = np.sqrt(((region["points"] - point) ** 2).sum(axis=1))
    order, depth = np.argsort(distances, kind="stable"), len(region["owa_weights"])
    outside = order[order < region["n_outside"]][:depth]
    inside = order[order >= region["n_outside"]][:depth]
    near = np.concatenate([outside, inside])

    weights = state["base_weights"].copy()
    low, high = state["contested"]
    if low <= np.average(scores, weights=weights[:-1]) <= high:
        # A class's lower approximation is a soft minimum of the distances to the other rows.
        own, other = (
            distances[side] @ region["owa_weights"] + region["floor"] for side in (outside, inside)
        )
        scores.append(np.polyval(state["fuzzy_line"], np.log(own / other)))
        losses = np.average(region["losses"][near], 0, (distances[near] + region["floor"]) ** -2)
        weights *= np.exp(-state["sharpness"] * losses)
    else:
        scores.append(np.nan)
        weights[-1] = 0
    weights /= weights.sum()
    return (
        np.polyval(state["final_line"], np.nansum(weights * scores)),
        scores,
        weights,
        distances[near],
    )


def predict_proba(state, row):
    chances = [expit(judge(committee, row)[0]) for committee in state["committees"]]
    if len(chances) == 1:
        chances.insert(1 - state["target"], 1 - chances[0])
    weighted = chances * np.exp(state["log_weights"])
    return weighted / weighted.sum()

"""RarekinClassifier's prediction from its fitted state, one row at a time."""

from itertools import pairwise

import numpy as np
from scipy.special import expit, softmax

from tests.twins import boosting


def features(state, row):
    found, bound = [], state["bound"]
    for column, centre, factor in zip(
        state["scaled_columns"], state["centres"], state["factors"], strict=True
    ):
        scaled = (row[column] - centre) * factor
        found.append(bound * scaled / (bound + abs(scaled)))
    for column, (start, stop) in zip(
        state["lookup_columns"], pairwise(state["table_offsets"]), strict=True
    ):
        entry = 0 if np.isnan(row[column]) else int(max(row[column], 0)) + 1
        found.append(state["tables"][min(start + entry, stop - 1)])
    for pair in state["pairs"]:
        known, own = pair["combinations"], np.float32(row[pair["columns"]])
        is_own = ((known == own) | (np.isnan(known) & np.isnan(own))).all(axis=1)
        found.append(pair["features"][is_own].sum())
    return np.array(found, np.float32)


def sums(state, inputs):
    """In float32 and in order, because trees compare the result with thresholds."""
    totals = np.float32(state["intercepts"])
    for coefficients, value in zip(state["coefficients"].T, inputs[state["inputs"]], strict=True):
        totals += np.float32(coefficients) * np.nan_to_num(value)
    return totals


def member_scores(scorer, inputs, point):
    ((kind, state),) = scorer.items()
    if kind == "linear":
        return sums(state, inputs)
    if kind == "trees":
        edges = np.split(state["edges"], np.cumsum(state["edge_counts"])[:-1])
        bins = boosting.to_bins(inputs[state["inputs"], None], edges)
        return boosting.scores(state["forest"], bins)[0]
    gaps = ((state["landmarks"] - point) ** 2).sum(axis=1)
    return np.float32([state["intercept"] + (state["coefficients"] / (1 + gaps)).sum()])


def owa_weights(family, count):
    weights = {"strict": np.arange(count) == 0, "invadd": 1 / np.arange(1, count + 1)}[family]
    return weights / weights.sum()


def region_evidence(region, point, n_outputs):
    """The neighbours, their distances, and each output's fuzzy rough evidence and Newton step."""
    distances = np.sqrt(((region["points"] - point) ** 2).sum(axis=1))
    order, labels, depth = np.argsort(distances, kind="stable"), region["labels"], region["depth"]
    by_class = [order[labels[order] == label][:depth] for label in range(max(n_outputs, 2))]
    near = order[np.isin(order, np.concatenate(by_class))]
    soft_minima = [distances[own] @ owa_weights(region["family"], len(own)) for own in by_class]
    ratios, steps = -np.log(np.array(soft_minima) + region["floor"]), 0
    if residuals := region["residuals"]:
        nearest = near[:depth]
        weights = owa_weights(residuals["family"], depth)
        weights /= (1 + (distances[nearest] / residuals["radius"]) ** 2) ** 2
        chances = residuals["chances"][nearest]
        truth = labels[nearest, None] == (np.arange(n_outputs) if n_outputs > 1 else 1)
        steps = weights @ (truth - chances) / (weights @ (chances - chances**2) + residuals["l2"])
    return near, distances[near], ratios if n_outputs > 1 else np.diff(ratios), steps


def at(line, values):
    return line["slope"] * values + line["intercepts"]


def judge(state, row):
    """One committee's scores, its members' scores and weights, and the neighbours' distances."""
    inputs, scores = features(state["features"], row), []
    point = sums(state["axes"], inputs).astype(float)
    for member in state["members"]:
        scores.append(member_scores(member["scorer"], np.concatenate([inputs, *scores]), point))
    near, distances, ratios, steps = region_evidence(state["region"], point, len(scores[0]))

    local, weights = state["local"], state["stack"]["weights"]
    mean = np.average(scores, 0, weights)
    final = at(state["stack"]["line"], mean)
    if local and local["contested"][0] <= mean[0] <= local["contested"][1]:
        scores.append(at(local["fuzzy_line"], ratios))
        weights = local["stack"]["weights"]
        if competence := local["competence"]:
            closeness = (distances + state["region"]["floor"]) ** -2
            losses = np.average(competence["losses"][near], 0, closeness)
            weights = weights * np.exp(-competence["sharpness"] * losses)
        final = at(local["stack"]["line"], np.average(scores, 0, weights))
        final += local["step_size"] * steps
    elif local:
        scores.append(np.full(len(mean), np.nan))
        weights = np.append(weights, 0)
    return final, np.concatenate(scores), weights / weights.sum(), distances


def predict_proba(state, row):
    scores = np.concatenate([judge(committee, row)[0] for committee in state["committees"]])
    if len(scores) == 1:
        chances = expit(np.where(np.arange(2) == state["target"], scores, -scores))
    else:
        chances = softmax(scores) if len(state["committees"]) == 1 else expit(scores)
    weighted = chances * np.exp(state["log_weights"])
    return weighted / weighted.sum()

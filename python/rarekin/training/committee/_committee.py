"""Train the committee that judges one class against the rest."""

from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.utils import check_consistent_length

from rarekin.model._classes import Classes
from rarekin.model.bags import is_bags
from rarekin.model.columns import Layout, Matrix
from rarekin.model.committee._model import CommitteeModel, Exhibits
from rarekin.model.committee._state import CommitteeState, LinearState, ModelState
from rarekin.training._inputs import encode_training_bags, encode_training_rows
from rarekin.training._labels import encode_labels
from rarekin.training.committee._bags import fit_bag_table
from rarekin.training.committee._boosting import (
    Booster,
    best_split_tree,
    count_rounds,
    random_split_tree,
)
from rarekin.training.committee._concurrency import SecondThread, serial_blas
from rarekin.training.committee._features import fit_features, source_columns
from rarekin.training.committee._logistic import fit_kernel, fit_linear
from rarekin.training.committee._metric import fit_metric
from rarekin.training.committee._region import fit_region
from rarekin.training.committee._task import Floats, Indices, Task
from rarekin.training.committee._weighing import fit_base_weights, fit_contested, fit_line

MAX_CATEGORIES = 10_000

# Local competence is mostly noise when it is judged from few rare rows, so it fades in.
_SHARPNESS, _RARE_ROWS_FOR_FULL_SHARPNESS = 4.0, 200
_USUAL_FUZZY_SLOPE = 3.0
_ROWS_WORTH_A_THREAD = 3000
_COLUMNS_EXPLAINED = 5


@dataclass(frozen=True)
class Members:
    """Trained members, not yet weighed."""

    parts: dict[str, Any]
    """The fields of a `CommitteeState` that do not depend on the weights."""
    top_columns: Indices
    top_shares: Floats
    task: Task
    out_of_bag: Floats  # a column per member
    selection: Indices  # positions in the task
    log_odds: float  # of the class, among all rows


def train_committee_model(
    X: Any, y: Any, calibrated: bool, seed: int, threads: int
) -> CommitteeModel:
    """Train a committee for the rarer of two classes, or for each of several."""
    bags = None
    if is_bags(X):
        columns, bags = encode_training_bags(X)
    else:
        columns, table = encode_training_rows(X, Layout.CODES, MAX_CATEGORIES)
    classes, labels = encode_labels(y)
    check_consistent_length(table if bags is None else bags.sizes, labels)

    counts = np.bincount(labels)
    # Of two classes, the rarer is judged. A tie goes by the rows, never by the labels' names.
    judged = [int(labels[counts[labels].argmin()])] if len(classes) == 2 else [*range(len(classes))]
    if bags is None:
        known = map(columns.categories_of, range(columns.n_features))
        bag_table, n_categories = None, [None if own is None else len(own) for own in known]
    else:
        bag_table, table = fit_bag_table(bags, labels, judged, seed, threads)
        n_categories = [None] * table.shape[1]

    committees, exhibits = [], []
    with serial_blas():
        for label in judged:
            members = train_members(table, n_categories, labels == label, seed, threads)
            committees.append(weigh_members(members, calibrated))
            rows, top = members.task.rows[members.selection], members.top_columns
            exhibits.append(
                Exhibits(
                    label, rows, labels[rows], top, members.top_shares, table[np.ix_(rows, top)]
                )
            )
    log_weights = np.zeros(len(counts)) if calibrated else -np.log(counts)
    state = ModelState(table.shape[1], committees, judged[0], log_weights)
    return CommitteeModel(Classes.of(classes), columns, state, exhibits, bag_table)


def train_members(
    table: Matrix,
    n_categories: list[int | None],
    inside: NDArray[np.bool_],
    seed: int,
    threads: int,
) -> Members:
    """Train every member to tell the rows `inside` the class from the others."""
    rng = np.random.default_rng(seed)
    task = Task.draw(inside, rng)
    seeds = rng.integers(2**31, size=3).tolist()
    feature_state, features = fit_features(table[task.rows], n_categories, task)
    n_rounds, n_features = count_rounds(task), features.shape[1]

    def train_linear_and_random(stop: Event) -> tuple[LinearState, Floats, Booster]:
        state, (scores, feature) = fit_linear(features, task, seeds[0])
        # The linear score lets a tree split at a slant.
        widened = np.column_stack([features, feature.astype(np.float32)])
        booster = Booster(random_split_tree(n_features + 1), widened, task, seeds[1])
        booster.grow(n_rounds, stop)
        return state, scores, booster

    with SecondThread(threads > 1 and len(features) >= _ROWS_WORTH_A_THREAD) as other:
        first_job = other.start(train_linear_and_random, other.stop)
        best = Booster(best_split_tree(task, n_features), features, task, seeds[2])
        # The first trees say which features matter; later ones increasingly fit noise.
        best.grow(n_rounds // 3, other.stop)
        importances = best.importances()
        second_job = other.start(best.grow, n_rounds - n_rounds // 3, other.stop)
        by_distance, selection, distance_scores = _train_by_distance(
            features, importances, task, threads
        )
        linear, linear_scores, random = first_job.result()
        second_job.result()

    by_column = np.bincount(source_columns(feature_state), importances, table.shape[1])
    columns = np.argsort(-by_column, kind="stable")[:_COLUMNS_EXPLAINED]
    state = {
        "features": feature_state,
        "linear": linear,
        "boosted": [best.state(), random.state()],
        **by_distance,
    }
    out_of_bag = np.column_stack(
        [linear_scores, best.out_of_bag, random.out_of_bag, *distance_scores]
    )
    shares = by_column[columns] / (by_column.sum() or 1)
    return Members(state, columns, shares, task, out_of_bag, selection, float(logit(inside.mean())))


def _train_by_distance(
    features: NDArray[np.float32], importances: Floats, task: Task, threads: int
) -> tuple[dict[str, Any], Indices, list[Floats]]:
    """The kernel and fuzzy rough members: their state, selection set and out-of-bag scores."""
    chosen, projection = fit_metric(features, importances, task)
    points = np.ascontiguousarray(features[:, chosen] @ projection)
    kernel, kernel_scores = fit_kernel(points, task)
    region, selection, ratios = fit_region(points, task, threads)
    slope, intercept = fit_line(_USUAL_FUZZY_SLOPE * ratios, task, pull=0.1)
    slope *= _USUAL_FUZZY_SLOPE
    state = {
        "metric_features": chosen.astype(np.int64),
        "projection": np.ascontiguousarray(projection.T),
        "kernel": kernel,
        "region": region,
        "fuzzy_line": [slope, intercept],
    }
    return state, selection, [kernel_scores, slope * ratios + intercept]


def weigh_members(
    members: Members, calibrated: bool, base_weights: Floats | None = None
) -> CommitteeState:
    """Complete the committee's state from the members' out-of-bag scores."""
    task, scores, log_odds = members.task, members.out_of_bag, members.log_odds
    if base_weights is None:
        base_weights = fit_base_weights(scores, task)
    # The line is fitted at the class frequency at which its probabilities will be read.
    slope, intercept = fit_line(scores @ base_weights, task, log_odds if calibrated else 0.0)
    losses = (expit(scores[members.selection]) - task.inside[members.selection, None]) ** 2
    return CommitteeState(
        **members.parts | {"region": replace(members.parts["region"], losses=losses)},
        contested=fit_contested(np.average(scores[:, :-1], 1, base_weights[:-1]), task),
        base_weights=base_weights,
        sharpness=_SHARPNESS * min(1.0, task.n_rare / _RARE_ROWS_FOR_FULL_SHARPNESS),
        final_line=[slope, intercept if calibrated else intercept + log_odds],
    )

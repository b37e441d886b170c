"""Train the committee that judges one class against the rest."""

from dataclasses import dataclass
from threading import Event

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from rarekin._table import Categories, Matrix
from rarekin.estimators._base import State
from rarekin.training.committee._boosting import (
    Booster,
    best_split_tree,
    count_rounds,
    random_split_tree,
)
from rarekin.training.committee._concurrency import SecondThread
from rarekin.training.committee._features import fit_features, source_columns
from rarekin.training.committee._logistic import fit_kernel, fit_linear
from rarekin.training.committee._metric import fit_metric
from rarekin.training.committee._region import fit_region
from rarekin.training.committee._task import Floats, Indices, Task
from rarekin.training.committee._weighing import fit_base_weights, fit_contested, fit_line

MEMBERS = ("linear", "best-split trees", "random-split trees", "kernel", "fuzzy rough")

# Local competence is mostly noise when it is judged from few rare rows, so it fades in.
_SHARPNESS, _RARE_ROWS_FOR_FULL_SHARPNESS = 4.0, 200
_USUAL_FUZZY_SLOPE = 3.0
_ROWS_WORTH_A_THREAD = 3000
_COLUMNS_EXPLAINED = 5


@dataclass(frozen=True)
class Members:
    """Trained members, not yet weighed."""

    state: State
    task: Task
    out_of_bag: Floats  # a column per member
    selection: Indices  # positions in the task
    log_odds: float  # of the class, among all rows


def train_members(
    table: Matrix, categories: Categories, inside: NDArray[np.bool_], seed: int, threads: int
) -> Members:
    """Train every member to tell the rows `inside` the class from the others."""
    rng = np.random.default_rng(seed)
    task = Task.draw(inside, rng)
    seeds = rng.integers(2**31, size=3).tolist()
    feature_state, features = fit_features(table[task.rows], categories, task)
    n_rounds, n_features = count_rounds(task), features.shape[1]

    def train_linear_and_random(stop: Event) -> tuple[State, Floats, Booster]:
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
        # For explanations only.
        "selection_rows": task.rows[selection].astype(np.int64),
        "top_columns": columns.astype(np.int64),
        "top_shares": by_column[columns] / (by_column.sum() or 1),
        "top_values": table[np.ix_(task.rows[selection], columns)],
    }
    out_of_bag = np.column_stack(
        [linear_scores, best.out_of_bag, random.out_of_bag, *distance_scores]
    )
    return Members(state, task, out_of_bag, selection, float(logit(inside.mean())))


def _train_by_distance(
    features: NDArray[np.float32], importances: Floats, task: Task, threads: int
) -> tuple[State, Indices, list[Floats]]:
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


def weigh_members(members: Members, calibrated: bool, base_weights: Floats | None = None) -> State:
    """Complete the committee's state from the members' out-of-bag scores."""
    task, scores, log_odds = members.task, members.out_of_bag, members.log_odds
    if base_weights is None:
        base_weights = fit_base_weights(scores, task)
    # The line is fitted at the class frequency at which its probabilities will be read.
    slope, intercept = fit_line(scores @ base_weights, task, log_odds if calibrated else 0.0)
    losses = (expit(scores[members.selection]) - task.inside[members.selection, None]) ** 2
    return {
        **members.state,
        "region": {**members.state["region"], "losses": losses},
        "contested": fit_contested(np.average(scores[:, :-1], 1, base_weights[:-1]), task),
        "base_weights": base_weights,
        "sharpness": _SHARPNESS * min(1.0, task.n_rare / _RARE_ROWS_FOR_FULL_SHARPNESS),
        "final_line": [slope, intercept if calibrated else intercept + log_odds],
    }

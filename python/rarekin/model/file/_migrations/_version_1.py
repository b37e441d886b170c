"""From format version 1, in which a model's state was an untyped dictionary."""

import json
from typing import Any

import numpy as np

from rarekin.model._classes import Classes
from rarekin.model._schema import to_tree
from rarekin.model.columns import Columns, Layout
from rarekin.model.file._migrations._version_1_committee import upgrade_committee

Tree = dict[str, Any]

# A constant of the core that version 1 did not save.
_REACH = 0.25

_MOST_NEIGHBORS = 2**32 - 1
# These keep a damaged count from claiming memory.
_MOST_COLUMNS, _MOST_MEMBERS = 2**22, 100_001
_COMMAND_LINE_FIELDS = {"features", "categories", "one_hot", "bag", "ids", "n_columns"}


def upgrade(file: Tree) -> Tree:
    state, metadata = file["state"], json.loads(file["metadata"])
    if not 0 < file["n_features"] <= _MOST_COLUMNS:
        raise ValueError("its number of columns is out of range")
    if "pool" in state:
        tag, layout = "selection", Layout.ALIGNED_INDICATORS
        model = _selection(state, file["parameters"].get("pool") == "precomputed")
    elif "committees" in state:
        tag, layout, model = "committee", Layout.CODES, _committee(state, file["n_features"])
        is_calibrated = not state["log_weights"].any()
        file["parameters"]["operating_point"] = "accuracy" if is_calibrated else "balanced"
    else:
        tag, layout, model = "fuzzy", Layout.INDICATORS, _fuzzy(state)

    names = file["feature_names"]
    columns = Columns.declared(names, file["n_features"], state.get("categories", []), layout)
    training_file = None
    # The command line kept its own record of the columns in the user's metadata.
    record = metadata.get("columns") if isinstance(metadata, dict) else None
    if isinstance(record, dict) and record.keys() == _COMMAND_LINE_FIELDS:
        del metadata["columns"]
        features, categories = record["features"], record["categories"]
        known = [categories.get(name) for name in features]
        read = Columns.declared(features, len(features), known, Layout.INDICATORS)
        # A model that was loaded and fitted again kept a record that no longer describes it.
        if names == (read.feature_names if record["one_hot"] else features):
            columns = read if record["one_hot"] else columns
            training_file = _only(record, "bag", "ids", "n_columns") | {"target": None}

    classes = np.array(file["classes"], dtype=object if file["classes_are_objects"] else None)
    model |= {"classes": to_tree(Classes.of(classes)), "columns": to_tree(columns), "cutoff": None}
    return {
        "model": {tag: model},
        "written_by": file["written_by"],
        "estimator": file["estimator"],
        "parameters": json.dumps(file["parameters"]),
        "metadata": json.dumps(metadata),
        "training_file": training_file,
    }


def _only(tree: Tree, *names: str) -> Tree:
    return {name: tree[name] for name in names}


def _selection(state: Tree, is_precomputed: bool) -> Tree:
    settings = state["settings"]
    # A static selector kept one row of its selection set, which nothing read.
    selection_set = None
    if settings["rule"] != "fixed":
        selection_set = {"queries": state["selection"], **_only(state, "space", "labels")}
    return {
        "selector": {
            "pool": _pool(state["pool"]),
            "selection_set": selection_set,
            "region": _region(settings),
            "rule": _competence_rule(settings),
            "choice": {"pick": _pick(settings), "mode": settings["mode"]},
            "voting": "soft" if settings["soft"] else "hard",
            "region_lists": None,
            "profile_lists": None,
        },
        "selection_rows": state["selection_rows"],
        "members": state.get("members", np.arange(min(state["pool"]["n_members"], _MOST_MEMBERS))),
        "precomputed": _only(state, "member_names") if is_precomputed else None,
        "member_columns": None,
        "meta_feature_mask": state.get("meta_feature_mask"),
    }


def _pool(pool: Tree) -> Tree:
    linear, trees = pool["linear"], pool["trees"]
    if linear is not None:
        scores = _only(linear, "members", "links", "score_offsets", "class_offsets", "classes")
        linear = {"scores": scores, **_only(linear, "coefficients", "intercepts")}
    if trees is not None:
        nodes = _only(trees, "left", "right", "feature", "threshold", "missing_goes_left")
        values = trees["leaf_values"]
        leaves, classes = np.nonzero(values)
        trees = {
            "members": trees["members"],
            "nodes": {"offsets": trees["node_offsets"], **nodes},
            "leaf_offsets": np.searchsorted(leaves, range(len(values) + 1)).astype(np.int64),
            "leaf_classes": classes.astype(np.uint16),
            "leaf_probabilities": values[leaves, classes],
        }
    n_complete = 0 if pool["accepts_nan"] else min(pool["n_features"], _MOST_COLUMNS)
    return {
        **_only(pool, "n_members", "n_classes", "n_features"),
        "complete_features": np.arange(n_complete, dtype=np.int64),
        "ramps": None,
        "linear": linear,
        "trees": trees,
        "boosted": None,
    }


def _count(settings: Tree, name: str) -> int:
    return min(settings.get(name, 0), _MOST_NEIGHBORS)


def _region(settings: Tree) -> Tree | None:
    if not (n_neighbors := _count(settings, "n_neighbors")):
        return None
    shortcut = None
    if n_measured := _count(settings, "hardness_neighbors"):
        shortcut = {"n_neighbors": n_measured, "hardness": settings["hardness_threshold"]}
    return {
        "n_neighbors": n_neighbors,
        "balanced": settings["balanced_region"],
        "fire": settings["fire"],
        "shortcut": shortcut,
    }


def _competence_rule(settings: Tree) -> Any:
    match rule := settings["rule"]:
        case "eliminate":
            return {rule: {"protected": (settings["protected"] != 0).tolist()}}
        case "profile_union":
            return {rule: {"n_profiles": _count(settings, "profile_depth")}}
        case "behaviour":
            return {rule: _only(settings, "similarity_threshold")}
        case "rarity_weighted":
            return {rule: _only(settings, "alpha")}
        case "potential":
            return {rule: _only(settings, "source", "everywhere")}
        case "meta":
            meta = {
                "n_neighbors": _count(settings, "meta_neighbors"),
                "n_profiles": _count(settings, "meta_profiles"),
                "ranking_depth": settings.get("ranking_depth"),
                "classifier": _only(settings, "prior", "log_odds"),
            }
            return {rule: meta}
        case "fixed":
            return {rule: {"scores": settings["scores"].ravel()}}
        case "clusters":
            clusters = {
                "assignments": settings["clusters"].astype(np.int64),
                "pick": _diverse(settings),
            }
            return {rule: clusters | _only(settings, "centres", "scores")}
    return rule


def _pick(settings: Tree) -> Any:
    match pick := settings["pick"]:
        case "all":
            return "all_best"
        case "random":
            return {"draw": {"margin": 0, "floor": 0, "seed": settings["seed"]}}
        case "diff":
            return {"draw": _only(settings, "margin", "floor", "seed")}
        case "vote":
            return {"clear_best": _only(settings, "margin")}
        case "above":
            return {pick: _only(settings, "threshold")}
        case "top":
            return {"top_share": {"share": settings["accurate_share"]}}
        case "diverse":
            return _diverse(settings)
    return pick


def _diverse(settings: Tree) -> Tree:
    kept = _only(settings, "accurate_share", "diverse_share", "more_diverse")
    return {"diverse": {"measure": settings["diversity"], **kept}}


def _fuzzy(state: Tree) -> Tree:
    ids = state.get("ids")
    return {
        "classifier": _fuzzy_classifier(state),
        "bag_ids": ids.tolist() if isinstance(ids, np.ndarray) else ids,
    }


def _fuzzy_classifier(state: Tree) -> Tree:
    settings, membership = state["settings"], state["settings"]["membership"]
    bags = {name: state[name] for name in ("instances", "offsets") if state[name] is not None}
    return {
        "settings": {
            "relation": _variant(settings["relation"]),
            "rule": _variant(settings["rule"]),
            "membership": membership
            and {
                "relation": _variant(membership["relation"]),
                "family": membership["family"].lower(),
            },
            "pooling": settings["pooling"].lower(),
        },
        "data": {
            "bags": bags,
            "labels": state["labels"],
            "similarity": state["space"] and {"reach": _REACH, **_only(state, "space", "diameter")},
        },
        "learned": _only(state, "table", "spread"),
    }


def _variant(setting: Tree) -> Any:
    fields = {
        name: value.lower() if name.endswith("family") else value
        for name, value in setting.items()
        if name != "kind"
    }
    return {setting["kind"]: fields} if fields else setting["kind"]


def _committee(state: Tree, n_features: int) -> Tree:
    bags, exhibits = state["bags"], []
    for own in state["committees"]:
        shown = _only(own, "top_columns", "top_shares", "top_values") | {"ids": None}
        exhibits.append({"rows": own["selection_rows"], "labels": own["selection_labels"], **shown})
    return {
        "committees": {
            # A bag's row held four summaries of each feature, its size and its margins.
            "n_columns": 4 * n_features + 1 + len(bags["scored"]) if bags else n_features,
            "committees": list(map(upgrade_committee, state["committees"])),
            "target": state["judged"][0],
            "log_weights": state["log_weights"],
        },
        # The label was always the one with the largest probability.
        "decision_weights": np.ones(len(state["log_weights"])),
        "exhibits": exhibits,
        "summary": None,
        "samples": None,
        "bag_table": bags
        and {
            "reference": _fuzzy_classifier(bags["reference"]),
            "scored": bags["scored"],
            "witnesses": None,
        },
    }

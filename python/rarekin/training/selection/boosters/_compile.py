"""Joining a pool's boosters into one state."""

from collections.abc import Sequence

import numpy as np

from rarekin.model.bags._grouping import offsets_of
from rarekin.model.selection._pool import BoostedState
from rarekin.training.selection._layout import Placed, join_nodes, joined, lay_out_scores
from rarekin.training.selection.boosters._booster import Booster, Tree


def compile_boosters(members: Sequence[Placed]) -> BoostedState:
    boosters: list[Booster] = [member.estimator for member in members]
    # An input is a feature and its range of gaps. Members that share one share its binning.
    inputs: dict[tuple[int, float, float], int] = {}
    trees: list[Tree] = []
    features = []
    for member, booster in zip(members, boosters, strict=True):
        as_number, as_category = (
            np.array([inputs.setdefault((own, *gap), len(inputs)) for own in member.columns])
            for gap in (booster.number_gap, booster.category_gap)
        )
        for tree in (tree for score in booster.trees for tree in score):
            trees.append(tree)
            features.append(as_number.take(tree.feature, mode="clip"))
            if nodes := list(tree.categories):
                features[-1][nodes] = as_category[tree.feature[nodes]]
    state = join_nodes(trees, features)
    sets = {
        start + node: codes
        for start, tree in zip(state.offsets, trees, strict=False)
        for node, codes in tree.categories.items()
    }
    ordered = [
        member._replace(classes=member.classes[::-1]) if booster.scores_first_class else member
        for member, booster in zip(members, boosters, strict=True)
    ]
    links, counts = [own.link for own in boosters], [len(own.trees) for own in boosters]
    return BoostedState(
        scores=lay_out_scores(ordered, links, counts),
        intercepts=joined([own.intercepts for own in boosters], np.float64),
        tree_offsets=offsets_of([len(score) for own in boosters for score in own.trees]),
        nodes=state,
        leaf_values=joined([tree.value for tree in trees], np.float64)[state.left < 0],
        input_features=np.array([key[0] for key in inputs], np.int64),
        input_gaps=np.array([key[1:] for key in inputs], np.float64),
        category_nodes=np.array(list(sets), np.int64),
        category_offsets=offsets_of([len(codes) for codes in sets.values()]),
        categories=joined(list(sets.values()), np.int32),
    )

"""One code for each category, shared by boosters that each numbered them in their own way."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.model.columns import Columns, Features, Kind, Layout
from rarekin.training.selection._layout import Placed
from rarekin.training.selection.boosters._booster import Tree


def categorical_columns(table: Any, columns: Columns) -> dict[int, list[Any]]:
    """The columns that hold categories, each with those of its pandas dtype if it has one."""
    dtypes = list(table.dtypes) if hasattr(table, "iloc") else [None] * columns.n_columns
    return {
        column.position: list(getattr(dtypes[column.position], "categories", []))
        for column in columns.described
        if column.kind == Kind.CATEGORY
    }


def share_codes(members: Sequence[Placed], columns: Columns) -> Columns | None:
    """Rewrite the boosters' categorical splits, and return the columns that give their new codes.

    The selector's own columns will not do: they keep only the selection set's commoner categories.
    """
    codes: dict[int, dict[Any, int]] = {}
    for member in members:
        for feature, names in member.estimator.category_names.items():
            known = codes.setdefault(int(member.columns[feature]), {})
            for name in names:
                known.setdefault(_plain(name), len(known))
    if not codes:
        return None
    for member in members:
        for feature, names in member.estimator.category_names.items():
            known = codes[int(member.columns[feature])]
            shared = np.array([known[_plain(name)] for name in names], dtype=np.intp)
            strangers = np.setdiff1d(np.arange(len(known)), shared)
            for tree in chain.from_iterable(member.estimator.trees):
                _recode(tree, feature, shared, strangers)
    described = [
        replace(own, categories=list(found), shares=[0.0] * len(found), rare_categories=[])
        if (found := codes.get(own.position))
        else own
        for own in columns.described
    ]
    features = Features.lay_out(Layout.CODES, columns.n_columns, described, {})
    return replace(columns, described=described, features=features)


def also_knowing(columns: Columns, member_columns: Columns) -> Columns:
    """The selector's columns, which then do not warn of a category that its members know."""
    described = []
    for own, theirs in zip(columns.described, member_columns.described, strict=True):
        known = {*own.categories, *own.rare_categories}
        more = [name for name in theirs.categories if name not in known]
        described.append(replace(own, rare_categories=own.rare_categories + more))
    return replace(columns, described=described)


def _plain(name: Any) -> Any:
    name = name.item() if isinstance(name, np.generic) else name
    return name if isinstance(name, str | int | float) else str(name)


def _recode(
    tree: Tree, feature: int, shared: NDArray[np.intp], strangers: NDArray[np.intp]
) -> None:
    """A category that only other members know is missing for this one."""
    for node in np.flatnonzero((tree.feature == feature) & (tree.children_left >= 0)).tolist():
        own = tree.categories.get(node)
        if own is None:
            # LightGBM splits ordered categories at a threshold on their codes.
            own = np.flatnonzero(np.arange(len(shared)) <= tree.threshold[node])
        left = shared[own[own < len(shared)]]
        left = np.append(left, strangers) if tree.missing_go_to_left[node] else left
        # The core wants at least one code, and no category has −1.
        tree.categories[node] = left if len(left) else np.array([-1])

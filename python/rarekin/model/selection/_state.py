"""A selector's stages. It mirrors `rust/core/src/selection/state.rs`."""

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._schema import Compiled, Integers, state, to_tree
from rarekin.model._space import Space
from rarekin.model.selection._choice import Choice, Voting
from rarekin.model.selection._pool import PoolState
from rarekin.model.selection._queries import MemberInput
from rarekin.model.selection._rules import Rule

# The core counts neighbours in 32 bits, and no selection set has more rows.
MOST_NEIGHBORS = 2**32 - 1


@state
class SelectionSet:
    space: Space
    queries: MemberInput
    labels: Integers


@state
class Shortcut:
    n_neighbors: int
    hardness: float


@state
class RegionSettings:
    n_neighbors: int
    balanced: bool
    fire: bool
    shortcut: Shortcut | None


@state
class ListPlan:
    """What makes a search approximate. It mirrors `rust/core/src/neighbours/planning.rs`."""

    row_lists: NDArray[np.int32]
    n_probes: list[int]


@state
class SelectorState(Compiled[_core.Selector]):
    pool: PoolState
    selection_set: SelectionSet | None
    region: RegionSettings | None
    rule: Rule
    choice: Choice
    voting: Voting
    region_lists: ListPlan | None = None
    profile_lists: ListPlan | None = None

    def _build(self, threads: int) -> _core.Selector:
        return _core.Selector(to_tree(self), threads)

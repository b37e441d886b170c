"""The committees' state. It mirrors `rust/core/src/committee`, which describes each field."""

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._schema import Compiled, Floats, Integers, state, to_tree
from rarekin.model.fuzzy._settings import Family

Singles = NDArray[np.float32]
Bytes = NDArray[np.uint8]


@state
class PairState:
    columns: list[int]
    combinations: Singles
    features: Singles


@state
class FeatureState:
    scaled_columns: Integers
    centres: Floats
    factors: Floats
    bound: float
    lookup_columns: Integers
    table_offsets: Integers
    tables: Floats
    pairs: list[PairState]


@state
class SumState:
    inputs: Integers
    coefficients: Floats
    intercepts: Floats


@state
class LinearState(SumState):
    tag = "linear"


@state
class ForestState:
    base: Singles
    leaf_counts: Bytes
    split_leaves: Bytes
    split_features: NDArray[np.int32]
    split_lows: Bytes
    split_spans: Bytes
    leaf_values: Singles
    leaf_covers: Singles


@state
class TreeState:
    tag = "trees"
    inputs: Integers
    edge_counts: Bytes
    edges: Singles
    forest: ForestState


@state
class KernelState:
    tag = "kernel"
    landmarks: Floats
    coefficients: Floats
    intercept: float


@state
class MemberState:
    name: str
    scorer: LinearState | TreeState | KernelState


@state
class LineState:
    slope: float
    intercepts: Floats


@state
class StackState:
    weights: Floats
    line: LineState


@state
class ResidualState:
    chances: Singles
    family: Family
    radius: float
    l2: float


@state
class RegionState:
    points: Floats
    labels: NDArray[np.uint16]
    depth: int
    family: Family
    floor: float
    residuals: ResidualState | None


@state
class CompetenceState:
    losses: Floats
    sharpness: float


@state
class LocalState:
    contested: list[float]
    fuzzy_line: LineState
    competence: CompetenceState | None
    stack: StackState
    step_size: float


@state
class CommitteeState:
    features: FeatureState
    members: list[MemberState]
    stack: StackState
    axes: SumState
    region: RegionState
    local: LocalState | None


@state
class ModelState(Compiled[_core.Committees]):
    n_columns: int
    committees: list[CommitteeState]
    target: int
    log_weights: Floats

    def _build(self, threads: int) -> _core.Committees:
        return _core.Committees(to_tree(self), threads)

"""The committees' state. It mirrors `rust/core/src/committee`, which describes each field."""

from rarekin import _core
from rarekin.model._schema import Compiled, Floats, Integers, state, to_tree


@state
class FeatureState:
    scaled_columns: Integers
    centres: Floats
    factors: Floats
    bound: float
    lookup_columns: Integers
    table_offsets: Integers
    tables: Floats


@state
class LinearState:
    coefficients: Floats
    intercept: float


@state
class TreeState:
    node_offsets: Integers
    left: Integers
    right: Integers
    feature: Integers
    threshold: Floats
    value: Floats


@state
class KernelState:
    landmarks: Floats
    coefficients: Floats
    intercept: float


@state
class RegionState:
    points: Floats
    n_outside: int
    losses: Floats
    owa_weights: Floats
    floor: float


@state
class CommitteeState:
    features: FeatureState
    linear: LinearState
    boosted: list[TreeState]
    metric_features: Integers
    projection: Floats
    kernel: KernelState
    region: RegionState
    contested: list[float]
    fuzzy_line: list[float]
    base_weights: Floats
    sharpness: float
    final_line: list[float]


@state
class ModelState(Compiled[_core.Committees]):
    n_columns: int
    committees: list[CommitteeState]
    target: int
    log_weights: Floats

    def _build(self, threads: int) -> _core.Committees:
        return _core.Committees(to_tree(self), threads)

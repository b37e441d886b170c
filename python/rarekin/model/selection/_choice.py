"""Who votes, and with what weight. It mirrors `rust/core/src/selection/choice.rs`."""

from enum import StrEnum

from rarekin.model._schema import state


class PlainPick(StrEnum):
    EVERYBODY = "everybody"
    BEST = "best"
    ALL_BEST = "all_best"


@state
class Draw:
    tag = "draw"
    margin: float
    floor: float
    seed: int


@state
class ClearBest:
    tag = "clear_best"
    margin: float


@state
class Above:
    tag = "above"
    threshold: float


@state
class TopShare:
    tag = "top_share"
    share: float


class DiversityMeasure(StrEnum):
    DOUBLE_FAULT = "double_fault"
    Q = "q"
    RATIO = "ratio"


@state
class Diverse:
    tag = "diverse"
    accurate_share: float
    diverse_share: float
    measure: DiversityMeasure
    more_diverse: bool


Pick = PlainPick | Draw | ClearBest | Above | TopShare | Diverse


class Mode(StrEnum):
    SELECTION = "selection"
    WEIGHTING = "weighting"
    HYBRID = "hybrid"


@state
class Choice:
    pick: Pick
    mode: Mode = Mode.SELECTION


class Voting(StrEnum):
    HARD = "hard"
    SOFT = "soft"

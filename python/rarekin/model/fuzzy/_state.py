"""A fuzzy classifier's fitted state. It mirrors `rust/core/src/fuzzy/state.rs`."""

from enum import StrEnum
from typing import NotRequired, TypedDict

from rarekin import _core
from rarekin.model._schema import Compiled, Floats, Integers, state, to_tree
from rarekin.model._space import Space
from rarekin.model.bags import Bags
from rarekin.model.fuzzy._settings import Settings


class Output(StrEnum):
    LOWER_APPROXIMATIONS = "lower_approximations"
    SCORES = "scores"
    MARGINS = "margins"
    PROBABILITIES = "probabilities"


class BagArrays(TypedDict):
    """Instances and the offsets of their bags. Without offsets, each row stands alone."""

    instances: Floats
    offsets: NotRequired[Integers]


def arrays_of(bags: Bags) -> BagArrays:
    return {"instances": bags.instances, "offsets": bags.offsets}


@state
class Similarity:
    space: Space
    diameter: float | None
    reach: float


@state
class Data:
    bags: BagArrays
    labels: Integers
    similarity: Similarity | None


@state
class Learned:
    table: Floats
    spread: float


@state
class FuzzyState(Compiled[_core.FuzzyClassifier]):
    settings: Settings
    data: Data
    learned: Learned

    def _build(self, threads: int) -> _core.FuzzyClassifier:
        return _core.FuzzyClassifier(to_tree(self), threads)

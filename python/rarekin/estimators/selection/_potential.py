"""The potential-function family: each row's source competence, averaged with weights exp(−d²)."""

from typing import Any, ClassVar

from rarekin.estimators._base import State
from rarekin.estimators._declare import choice, count, declared
from rarekin.estimators.selection._base import Selector
from rarekin.estimators.selection._local import MODE_DOC, MODES, LocalSelector
from rarekin.training.selection._foreign import Batch


@declared
class _Potential(LocalSelector):
    n_neighbors: int | None = count(  # type: ignore[assignment]
        None,
        "The size of the region. With None every row of the selection set counts, while `fire`, "
        "the hardness shortcut and `explain` use the nearest seven.",
    )
    mode: str = choice("selection", MODES, MODE_DOC)

    _source: ClassVar[str]
    _needs_probabilities = True
    _needs_distances = True

    def _chance_level(self) -> float:
        """The competence of a member that guesses. Those above it are selected."""
        return 0

    def _region_size(self) -> int:
        return int(self.n_neighbors or 7)

    def _settings(self) -> State:
        return {
            "rule": "potential",
            "source": self._source,
            "everywhere": self.n_neighbors is None,
            "pick": "above",
            "threshold": self._chance_level(),
            "mode": self.mode,
        }

    def _given_regions(self, neighbors: Any, n_rows: int) -> Batch:
        if self.n_neighbors is None:
            return Selector._given_regions(self, neighbors, n_rows)
        return super()._given_regions(neighbors, n_rows)


@declared
class RRC(_Potential):
    """Randomised reference classifier: the chance that a noisy copy of a member is right."""

    _source = "reference"

    def _chance_level(self) -> float:
        return 1 / len(self.classes_)


@declared
class DESKL(_Potential):
    """Select by the Kullback-Leibler divergence from guessing, negated on a miss."""

    _source = "divergence"


@declared
class MinimumDifference(_Potential):
    """Select by the lead of the true class's probability over the largest other."""

    _source = "difference"


@declared
class Exponential(_Potential):
    """Select by 1 − 2^(1 − (L − 1) s / (1 − s)), for L classes and probability s on the truth."""

    _source = "exponential"


@declared
class Logarithmic(_Potential):
    """Select by 2 s^(ln 2 / ln L) − 1, with L classes and probability s on the true one."""

    _source = "logarithmic"

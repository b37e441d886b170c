"""The potential-function family: each row's source competence, averaged with weights exp(−d²)."""

from typing import ClassVar

from rarekin.estimators._declare import choice, count, declared
from rarekin.estimators.selection._local import MODE_DOC, LocalSelector
from rarekin.model.selection._choice import Above, Choice, Mode
from rarekin.model.selection._rules import Potential, Rule, SourceCompetence
from rarekin.training.selection._prepared import PreparedPool


@declared
class _Potential(LocalSelector):
    n_neighbors: int | None = count(  # type: ignore[assignment]
        None,
        "The size of the region. With None every row of the selection set counts, while `fire`, "
        "the hardness shortcut and `explain` use the nearest seven.",
    )
    mode: str = choice("selection", Mode, MODE_DOC)

    _source: ClassVar[SourceCompetence]
    _needs_probabilities = True

    def _chance_level(self, n_classes: int) -> float:
        """The competence of a member that guesses. Those above it are selected."""
        return 0

    def _region_size(self) -> int:
        return 7 if self.n_neighbors is None else super()._region_size()

    def _rule(self, prepared: PreparedPool) -> Rule:
        return Potential(self._source, everywhere=self.n_neighbors is None)

    def _choice(self, n_classes: int) -> Choice:
        return Choice(Above(self._chance_level(n_classes)), Mode(self.mode))


@declared
class RRC(_Potential):
    """Randomised reference classifier: the chance that a noisy copy of a member is right."""

    _source = SourceCompetence.REFERENCE

    def _chance_level(self, n_classes: int) -> float:
        return 1 / n_classes


@declared
class DESKL(_Potential):
    """Select by the Kullback-Leibler divergence from guessing, negated on a miss."""

    _source = SourceCompetence.DIVERGENCE


@declared
class MinimumDifference(_Potential):
    """Select by the lead of the true class's probability over the largest other."""

    _source = SourceCompetence.DIFFERENCE


@declared
class Exponential(_Potential):
    """Select by 1 − 2^(1 − (L − 1) s / (1 − s)), for L classes and probability s on the truth."""

    _source = SourceCompetence.EXPONENTIAL


@declared
class Logarithmic(_Potential):
    """Select by 2 s^(ln 2 / ln L) − 1, with L classes and probability s on the true one."""

    _source = SourceCompetence.LOGARITHMIC

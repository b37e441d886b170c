"""Each instance's own evidence, for bags in which one instance decides."""

import numpy as np

from rarekin import _core
from rarekin.model._schema import Compiled, Floats, state, to_tree
from rarekin.model.committee._state import RegionState

# However far an instance lies outside the training data, it counts as this many ranges.
_REACH = 1e3


@state
class Witnesses(Compiled[_core.Region]):
    """The instances of the commonest class, and of each other bag the one that gives it away."""

    centres: Floats
    factors: Floats
    region: RegionState
    n_outputs: int

    def _build(self, threads: int) -> _core.Region:
        return _core.Region(to_tree(self.region), self.n_outputs, threads)

    def margins(self, instances: Floats, threads: int) -> Floats:
        """By instance and output: the log ratio of its distances to other classes and to that."""
        points = place(instances, self.centres, self.factors)
        evidence = self.native.evidence(points, threads)[:, 0]
        if self.n_outputs == 1:
            return evidence
        second, best = np.sort(evidence, axis=1)[:, -2:].T[:, :, None]
        return evidence - np.where(evidence == best, second, best)


def place(instances: Floats, centres: Floats, factors: Floats) -> Floats:
    """A missing value stands for the centre."""
    points = np.subtract(instances, centres, order="C")
    points *= factors
    points[np.isnan(points)] = 0
    return points.clip(-_REACH, _REACH, out=points)

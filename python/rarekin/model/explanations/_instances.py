"""Which instances made a bag."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rarekin.model._schema import Floats
from rarekin.model.explanations._printing import Section

_SHOWN = 3


class Instance(NamedTuple):
    """An instance by its place in its bag, and its entry in `instance_scores`."""

    position: int
    score: float


def standing_out(margins: Floats, judged: int) -> list[Instance]:
    """`margins` are by instance and class, or have one column for the rarer of two classes."""
    scores = margins[:, min(judged, margins.shape[1] - 1)]
    highest = np.argsort(-scores, kind="stable")[:_SHOWN]
    return list(map(Instance, highest.tolist(), scores[highest].tolist()))


def instance_sections(instances: list[Instance], label: Any) -> Iterator[Section]:
    if instances:
        yield Section(f"Its instances that are most like {label}", ["instance", "score"], instances)

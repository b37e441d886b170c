"""The scaling and metric under which rows are near each other."""

from enum import StrEnum

from rarekin.model._schema import Floats, state


class Metric(StrEnum):
    EUCLIDEAN = "euclidean"
    MANHATTAN = "manhattan"
    COSINE = "cosine"


@state
class Space:
    """A feature is scaled as (value − centre) × weight, and NaN stands for `fill`."""

    metric: Metric
    fill: Floats
    centre: Floats
    weight: Floats

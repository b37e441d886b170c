"""The clusters of DES-Clustering."""

from typing import Any

import numpy as np

from rarekin.model._schema import Floats, Integers
from rarekin.model._space import Space


def find_clusters(clusterer: Any, rows: Floats, space: Space) -> tuple[Floats, Integers]:
    """Cluster the scaled rows. Return the centres in the rows' units, and each row's cluster."""
    clusterer.fit((np.where(np.isnan(rows), space.fill, rows) - space.centre) * space.weight)
    if not hasattr(clusterer, "cluster_centers_"):
        raise TypeError(f"clusterer needs cluster_centers_, which {clusterer!r} lacks.")
    used, assignments = np.unique(clusterer.labels_, return_inverse=True)
    unit = np.divide(1, space.weight, out=np.zeros(rows.shape[1]), where=space.weight > 0)
    centres = clusterer.cluster_centers_[used] * unit + space.centre
    return np.ascontiguousarray(centres), assignments.astype(np.int64)

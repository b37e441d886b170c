import numpy as np

from rarekin.evaluation._metrics import QUALITY


def make_rows(class_sizes, seed=0):
    """Overlapping Gaussian classes, shuffled."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))
    return rng.normal(size=(len(y), 3)) + y[:, None], y


def quality(result):
    """Every figure of every fold, but for the times."""
    return np.array([[row[metric] for metric in QUALITY] for row in result.records("fold")])

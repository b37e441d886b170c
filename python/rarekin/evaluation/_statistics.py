"""Ranks and tests over data sets, on SciPy. Higher scores are better, and NaN is a failure."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from rarekin.model._schema import Floats

# Equal means that were summed in another order must still tie.
_DECIMALS = 12


class Duel(NamedTuple):
    """One model against another, over the data sets that both finished."""

    wins: int
    ties: int
    losses: int
    wilcoxon_p: float
    sign_p: float


class Friedman(NamedTuple):
    """Friedman's test, and each model's Holm-corrected p-value against `control`."""

    statistic: float
    p: float
    control: str
    holm_p: dict[str, float]


def rank(scores: Floats) -> Floats:
    """Rank the models (columns) on each data set (row): 1 is best."""
    return stats.rankdata(-scores.round(_DECIMALS), axis=1)


def duel(ours: Floats, theirs: Floats, alternative: str) -> Duel:
    gaps = (ours - theirs).round(_DECIMALS)
    wins, ties, losses = int((gaps > 0).sum()), int((gaps == 0).sum()), int((gaps < 0).sum())
    if wins + losses == 0:
        p = 1.0 if ties else np.nan
        return Duel(wins, ties, losses, p, p)
    wilcoxon = _wilcoxon(gaps[np.abs(gaps) > 0], alternative)
    # Ties count half for each side, and an odd one is dropped.
    sign = stats.binomtest(wins + ties // 2, wins + losses + ties // 2 * 2, alternative=alternative)
    return Duel(wins, ties, losses, wilcoxon, float(sign.pvalue))


def _wilcoxon(gaps: Floats, alternative: str) -> float:
    if not 1 < len(gaps) <= 13:
        return float(stats.wilcoxon(gaps, alternative=alternative).pvalue)
    # Up to this size `wilcoxon` meets tied gaps by trying every sign, and takes over a second
    # because it ranks each try anew. Ranking once gives the same p-value.
    test = stats.permutation_test(
        (np.sign(gaps) * stats.rankdata(np.abs(gaps)),),
        np.sum,
        permutation_type="samples",
        alternative=alternative,
    )
    return float(test.pvalue)


def friedman(ranks: Floats, models: list[str], control: str) -> Friedman:
    n_datasets, n_models = ranks.shape
    if (ranks == ranks[:, :1]).all():
        statistic, p = 0.0, 1.0  # SciPy's tie correction would divide by zero
    else:
        statistic, p = stats.friedmanchisquare(*ranks.T)
    means = ranks.mean(axis=0)
    index = models.index(control)
    z = np.delete(means - means[index], index) / _rank_gap_error(n_datasets, n_models)
    corrected = holm(2 * stats.norm.sf(np.abs(z))).tolist()
    others = [model for model in models if model != control]
    return Friedman(float(statistic), float(p), control, dict(zip(others, corrected, strict=True)))


def holm(p: Floats) -> Floats:
    """Correct p-values by Holm's step-down method, which SciPy lacks."""
    order = np.argsort(p)
    corrected = np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected


def critical_difference(n_datasets: int, n_models: int, alpha: float) -> float:
    """Return the gap in mean rank at which Nemenyi's test tells two models apart."""
    q = stats.studentized_range.ppf(1 - alpha, n_models, np.inf) / np.sqrt(2)
    return float(q * _rank_gap_error(n_datasets, n_models))


def critical_wins(n_datasets: int, alpha: float) -> float:
    """Return the wins plus half the ties that the one-sided sign test needs, approximately."""
    return float(n_datasets / 2 + stats.norm.isf(alpha) * np.sqrt(n_datasets) / 2)


def _rank_gap_error(n_datasets: int, n_models: int) -> float:
    return float(np.sqrt(n_models * (n_models + 1) / (6 * n_datasets)))

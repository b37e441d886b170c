"""Every selection method from its definition, one row and one member at a time."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
from scipy.special import betainc

from tests.twins import knora, search, swarm


def reference_classifier(p, label):
    a = np.maximum(len(p) * p, 1e-20)
    cdfs = betainc(a[:, None], np.maximum(len(p) - a, 1e-20)[:, None], np.linspace(0, 1, 20))
    others = np.delete(cdfs, label, axis=0)
    return np.diff(cdfs[label]) @ np.prod((others[:, 1:] + others[:, :-1]) / 2, axis=0)


def entropy(p):
    return -sum(value * math.log(value) for value in p if value > 0)


SOURCES = {
    "RRC": reference_classifier,
    "DESKL": lambda p, y: (1 if p.argmax() == y else -1) * (math.log(len(p)) - entropy(p)),
    "MinimumDifference": lambda p, y: p[y] - np.delete(p, y).max(),
    "Exponential": lambda p, y: 1 if p[y] == 1 else 1 - 2 ** (1 - (len(p) - 1) * p[y] / (1 - p[y])),
    "Logarithmic": lambda p, y: 2 * p[y] ** (math.log(2) / math.log(len(p))) - 1,
}


def ratio(numerator, denominator):
    return numerator / denominator if denominator else 0


def best(members, score, count):
    return sorted(members, key=lambda member: (-score[member], member))[:count]


def accurate_and_diverse(model, pool, score, right):
    """`right` is rows × members, over the rows that diversity is measured on."""
    accurate = best(pool, score, max(1, int(len(pool) * Fraction(str(model.accurate_share)))))

    def differ(first, second):
        pairs = Counter(zip(right[:, first].tolist(), right[:, second].tolist(), strict=True))
        a, b, e, f = (pairs[1, 1], pairs[1, 0], pairs[0, 1], pairs[0, 0])
        if model.diversity == "q":
            return -ratio(Fraction(a * f - b * e), a * f + b * e)
        if model.diversity == "ratio":
            return Fraction(b + e, f) if f else 10**12 * (b + e > 0)
        return -f

    sign = 1 if model.more_diverse else -1
    diversity = {i: sign * sum(differ(i, j) for j in accurate if j != i) for i in accurate}
    return best(accurate, diversity, math.ceil(len(pool) * Fraction(str(model.diverse_share))))


class Twin:
    """`model` supplies parameters only. `outputs` is rows × members × classes."""

    def __init__(self, model, X, y, outputs):
        self.model, self.name = model, type(model).__name__
        self.X, self.y, self.outputs = X, y, outputs
        self.votes = outputs.argmax(axis=2)
        self.right = self.votes == y[:, None]
        self.n_members, self.n_classes = outputs.shape[1:]
        sizes = np.bincount(y)
        self.minority = set(np.flatnonzero(sizes < sizes.mean()))
        self.k = model.n_neighbors or 7
        self.rows = list(range(len(y)))
        if model.edit:
            self.rows = [row for row in self.rows if self.survives(row)] or self.rows

    def distances(self, x):
        return search.distances(self.X, x[None], self.model.metric, self.model.scale)[0]

    def survives(self, row):
        others = [j for j in np.argsort(self.distances(self.X[row]), kind="stable") if j != row]
        around = Counter(self.y[others[:3]])
        return self.y[row] in self.minority or around[self.y[row]] == max(around.values())

    def ranked(self, distances, without=None):
        return sorted((row for row in self.rows if row != without), key=lambda j: distances[j])

    def region(self, distances, without=None):
        ranked = self.ranked(distances, without)
        if not self.model.balanced_region:
            return ranked[: self.k]
        own = {c: [j for j in ranked if self.y[j] == c][: self.k] for c in set(self.y)}
        return [j for j in ranked if j in own[self.y[j]]]

    def by_profile(self, P, without=None):
        columns = slice(1 if self.n_classes == 2 else None)
        gaps = ((self.outputs - P)[:, :, columns] ** 2).sum(axis=(1, 2))
        return self.ranked(gaps, without)

    def streak(self, rows, i):
        return next((n for n, j in enumerate(rows) if not self.right[j, i]), len(rows))

    def soft_precision(self, region, w, i, label):
        given = {j: w[j] * self.outputs[j, i, label] for j in region}
        return ratio(sum(given[j] for j in region if self.y[j] == label), sum(given.values()))

    def competence(self, i, region, d, P):
        h, y, q = self.right[:, i], self.y, P[i].argmax()
        w = 1 / np.maximum(d, 1e-10)
        accuracy = h[region].mean()
        match self.name:
            case "OLA" | "DESKNN":
                return accuracy
            case "DESP":
                return accuracy - 1 / self.n_classes
            case "KNORAU":
                return h[region].sum()
            case "KNOP":
                return h[self.by_profile(P)[: self.k]].sum()
            case "Rank":
                return self.streak(region, i)
            case "LCA":
                alike = [j for j in region if self.votes[j, i] == q]
                return ratio(sum(y[j] == q for j in alike), len(alike))
            case "MLA":
                return sum(w[j] * h[j] for j in region if y[j] == q) / w[region].sum()
            case "APriori":
                return sum(w[j] * self.outputs[j, i, y[j]] for j in region) / w[region].sum()
            case "APosteriori":
                return self.soft_precision(region, w, i, q)
            case "MCB":
                agreement = (self.votes == P.argmax(axis=1)).mean(axis=1)
                similar = [j for j in region if agreement[j] > self.model.similarity_threshold]
                return h[similar or region].mean()
            case "DESMI":
                sizes = Counter(y[region])
                u = {j: 1 / (1 + math.exp(self.model.alpha * sizes[y[j]])) for j in region}
                return math.fsum(u[j] * h[j] for j in region) / math.fsum(u.values())
            case "METADES" | "METADESOracle":
                scores = self.bayes.predict_proba([self.meta_features(i, d, P)[self.mask]])
                return scores[0, 1]
        rows = region if self.model.n_neighbors else self.rows
        potential = np.exp(d[rows].min() ** 2 - d[rows] ** 2)
        sources = [SOURCES[self.name](self.outputs[j, i], y[j]) for j in rows]
        return potential @ sources / potential.sum()

    def meta_features(self, i, d, P, without=None):
        region, profiles = self.region(d, without), self.by_profile(P, without)
        per_neighbour = [lambda p, y: p.argmax() == y, lambda p, y: p[y]]
        extended = self.name == "METADESOracle"
        if extended:
            per_neighbour += [
                lambda p, y: (SOURCES["Logarithmic"](p, y) + 1) / 2,
                reference_classifier,
                lambda p, y: (SOURCES["MinimumDifference"](p, y) + 1) / 2,
                lambda p, y: entropy(p) / math.log(len(p)),
                lambda p, y: (SOURCES["Exponential"](p, y) + 1) / 2,
                lambda p, y: 1 - entropy(p) / math.log(len(p)),
            ]
        values = [f(self.outputs[j, i], self.y[j]) for f in per_neighbour for j in region[: self.k]]
        values += [*self.right[profiles[: self.model.n_profiles], i]]
        values += [self.right[region, i].mean(), P[i].max()]
        if extended:
            values += [self.soft_precision(region, np.ones(len(d)), i, P[i].argmax())]
            values += [np.diff(np.sort(P[i]))[-1]]
            for ranking in (self.ranked(d, without)[:20], profiles[:20]):
                values += [self.streak(ranking, i) / len(ranking)]
        return np.array([sum(v + 1e-10 >= step / 10 for step in range(1, 11)) for v in values])

    def described(self, rows, training=None):
        """The meta-features of rows by member, and whether each member is right on each."""
        source = training or self

        def describe(i, j):
            distances = self.distances(source.X[j])
            return self.meta_features(i, distances, source.outputs[j], None if training else j)

        levels = [[describe(i, j) for i in range(self.n_members)] for j in rows]
        return np.array(levels), source.right[rows]

    def learn(self, bayes, training=None):
        """Fit scikit-learn's naive Bayes to the contested rows.

        They come from the twin `training`, or else are each left out of their own region.
        """
        source = training or self
        leading = {j: max(Counter(source.votes[j]).values()) / self.n_members for j in source.rows}
        rows = [j for j in leading if leading[j] < self.model.consensus]
        while len(rows) < min(30, len(leading)):
            least = min(share for j, share in leading.items() if j not in rows)
            rows += [j for j in leading if leading[j] == least]
        contested, mask = self.described(sorted(rows), training), slice(None)
        if self.name == "METADESOracle":
            rng = np.random.default_rng(self.model._seed())
            # The library draws a sample of each set, which here is the whole of it.
            rng.permutation(len(rows)), rng.permutation(len(self.y))
            everything = (
                self.described(list(self.rows))
                if training or len(rows) < len(self.y)
                else contested
            )
            mask = swarm.best_mask(self.model, contested, everything, rng)
        features, right = swarm.flat(*contested)
        features = features[:, mask]
        prior = (np.bincount(right) + 1) / (len(right) + 2)
        self.bayes, self.mask = bayes.set_params(class_prior=prior).fit(features, right), mask

    def eligible(self, region):
        everyone = list(range(self.n_members))
        crossing = [i for i in everyone if len({self.y[j] for j in region if self.right[j, i]}) > 1]
        return (crossing if self.model.fire else None) or everyone

    def eliminate(self, pool, region):
        if self.name == "KNORAE":
            return knora.knora_e(pool, region, self.right)
        reduce = {
            "KNORAB": lambda region: knora.algorithm_2(region, self.y),
            "KNORABI": lambda region: knora.algorithm_3(region, self.y, self.minority),
        }
        return knora.algorithm_1(pool, region, self.right, reduce[self.name])

    def select(self, pool, c, region):
        """The selected members; for a rule that draws, those that it draws from."""
        model, top = self.model, max(c.values())
        match getattr(model, "tie_rule", self.name):
            case "best":
                return best(pool, c, 1)
            case "all" | "random" | "KNORAU" | "KNOP":
                return [i for i in pool if c[i] == top]
            case "diff":
                if self.name in ("APriori", "APosteriori"):
                    pool = [i for i in pool if c[i] >= 0.5] or pool
                return [i for i in pool if round(top - c[i], 12) < model.margin or c[i] == top]
            case "vote":
                close = [i for i in pool if round(top - c[i], 12) <= model.margin]
                return close if len(close) == 1 else pool
            case "DESMI":
                return best(pool, c, max(1, int(len(pool) * Fraction(str(model.accurate_share)))))
            case "DESKNN":
                return accurate_and_diverse(model, pool, c, self.right[region])
        threshold = 1 / self.n_classes if self.name == "RRC" else getattr(model, "threshold", 0)
        return [i for i in pool if c[i] > threshold] or pool

    def shortcut(self, region, P):
        """The neighbours' class shares, if they decide."""
        if self.model.hardness_threshold is None or len(set(P.argmax(axis=1))) == 1:
            return None
        labels = self.y[region[: self.model.hardness_neighbors or self.k]]
        counts = np.bincount(labels, minlength=self.n_classes)
        hardness = (len(labels) - counts.max()) / len(labels)
        return counts / len(labels) if hardness < self.model.hardness_threshold else None

    def weights(self, region, d, P):
        pool = self.eligible(region)
        weights = np.zeros(self.n_members)
        if self.name in ("KNORAE", "KNORAB", "KNORABI"):
            weights[self.eliminate(pool, region)[0]] = 1
            return weights / weights.sum()
        c = {i: self.competence(i, region, d, P) for i in pool}
        default = "weighting" if self.name in ("KNORAU", "KNOP") else "selection"
        mode = getattr(self.model, "mode", default)
        selected = pool if mode == "weighting" else self.select(pool, c, region)
        if mode != "selection":
            weights[selected] = [max(c[i], 0) for i in selected]
        if not weights.any():
            weights[selected] = 1
        return weights / weights.sum()

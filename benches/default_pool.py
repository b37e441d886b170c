"""Which pool `pool=None` should mean: KNORA-BI over each candidate, on the paper's 40 sets.

Run: python -m benches.default_pool
"""

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from benches._common import print_table
from benches._keel import paper_sets
from rarekin import KNORABI, KNORAU, PoolVote
from rarekin.pools import BalancedPool, bagged_perceptrons

POOLS = {
    "Bagged perceptrons, scaled": make_pipeline(MinMaxScaler(), bagged_perceptrons()),
    "Random forest": RandomForestClassifier(),
    "Balanced decision trees": BalancedPool(DecisionTreeClassifier()),
    "Balanced extra-trees": BalancedPool(),
}
METHODS = (KNORABI, KNORAU, PoolVote)


def main() -> None:
    sets = paper_sets().values()
    rows = []
    for name, pool in POOLS.items():
        scores = {method: [] for method in METHODS}
        for X, y in sets:
            for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
                # The methods share one trained pool, as they do in `compare`.
                trained = PoolVote(clone(pool), random_state=0)._train_pool(X[train], y[train])
                for method in METHODS:
                    shares = method()._fit_trained(trained).predict_proba(X[test])
                    scores[method].append(
                        [
                            balanced_accuracy_score(y[test], shares.argmax(axis=1)),
                            roc_auc_score(y[test], shares[:, 1]),
                        ]
                    )
        rows.append(
            [name, *("{:.3f} / {:.3f}".format(*np.mean(scores[m], axis=0)) for m in METHODS)]
        )
    print_table(["Pool", *(method.__name__ for method in METHODS)], rows)


if __name__ == "__main__":
    main()

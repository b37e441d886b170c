"""How the selectors' time and peak memory grow when one size grows tenfold. Linux only.

Run: python -m benches.growth
"""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification

import rarekin
from benches._common import print_machine, print_table, seconds
from rarekin.pools import BalancedPool

USUAL = {"rows": 5000, "features": 16, "members": 50, "classes": 2, "neighbours": 7}
METHODS = ("KNORABI", "DESKNN", "APosteriori", "METADES", "RRC")
QUERIES = 500


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def cost(name: str, pool: BalancedPool, X: np.ndarray, y: np.ndarray, neighbours: int) -> list:
    model = getattr(rarekin, name)(pool, prefit=True, n_neighbors=neighbours)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    fit = seconds(lambda: model.fit(X[QUERIES:], y[QUERIES:]), 0.1)
    return [
        fit * 1e3,
        seconds(lambda: model.predict(X[:QUERIES]), 0.1) * 1e3,
        megabytes("VmHWM") - before,
    ]


def costs(rows: int, features: int, members: int, classes: int, neighbours: int) -> np.ndarray:
    X, y = make_classification(
        2000 + QUERIES + rows, features, n_informative=8, n_classes=classes, random_state=0
    )
    pool = BalancedPool(n_estimators=members, random_state=0).fit(X[:2000], y[:2000])
    # A process for each, so that none inherits memory that another has freed.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as worker:
        return np.array(
            [
                worker.submit(cost, name, pool, X[2000:], y[2000:], neighbours).result()
                for name in METHODS
            ]
        )


def main() -> None:
    get_context("forkserver").set_forkserver_preload(["rarekin.selection", "sklearn.datasets"])
    print_machine()
    usual = costs(**USUAL)
    rows = [
        [
            "Usual: fit ms / predict ms / MB",
            *("{:.0f} / {:.1f} / {:.0f}".format(*own) for own in usual),
        ]
    ]

    def factors(name: str, ratios: np.ndarray) -> list[str]:
        return [name, *("{:.1f} / {:.1f} / {:.1f}".format(*own) for own in ratios)]

    for size, value in USUAL.items():
        rows.append(factors(f"10× {size}", costs(**USUAL | {size: 10 * value}) / usual))
    wide, wider = (costs(**USUAL | {"features": features}) for features in (500, 5000))
    print_table(["", *METHODS], [*rows, factors("From 500 to 5,000 features", wider / wide)])


if __name__ == "__main__":
    main()

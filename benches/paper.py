"""Rebuild Table III and Figures 4 and 5 of the KNORA-B paper on its 40 KEEL sets."""

import argparse
import time
from itertools import chain
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn import set_config
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.parallel import Parallel, delayed

import rarekin
from benches._common import print_table
from benches._deslib import deslib_class
from benches._keel import paper_sets
from rarekin.comparison import Comparison
from rarekin.pools import bagged_perceptrons

# Mean "AUC" of hard labels, which is balanced accuracy; mean rank; and the one-sided Wilcoxon
# p-values of KNORA-B and of KNORA-BI being the better.
TABLE_III = {
    "KNORA-BI": (0.8136, 6.80, 0.9999, None),
    "META.O": (0.8067, 8.16, 0.9509, 0.3454),
    "META": (0.8100, 8.20, 0.9742, 0.4362),
    "FKNORA-U": (0.8081, 8.38, 0.9712, 0.1009),
    "FMCB": (0.8058, 8.80, 0.9235, 0.0921),
    "FKNORA-BI": (0.8083, 9.01, 0.9976, 0.0003),
    "FKNORA-E": (0.8055, 9.59, 0.9962, 0.0002),
    "FKNORA-B": (0.8042, 10.34, 0.9860, 0.0001),
    "KNORA-E": (0.8003, 10.66, 0.8298, 0.0002),
    "KNORA-B": (0.7989, 11.28, None, 5.6e-6),
    "FDSKNN": (0.8006, 11.43, 0.5250, 2.0e-6),
    "FLCA": (0.7946, 11.84, 0.5554, 8.3e-6),
    "RRC": (0.7934, 12.26, 0.1805, 0.0057),
    "FOLA": (0.8017, 12.97, 0.5026, 3.8e-6),
    "FAPRI": (0.7930, 13.10, 0.1940, 1.6e-6),
    "LCA": (0.7809, 13.30, 0.0332, 7.2e-6),
    "DSKNN": (0.7728, 13.32, 0.0107, 6.1e-5),
    "OLA": (0.7911, 13.60, 0.0623, 1.4e-7),
    "KNORA-U": (0.7560, 15.39, 0.0002, 6.8e-6),
    "FAPOS": (0.7681, 15.86, 0.0001, 1.4e-7),
    "APRI": (0.7537, 16.38, 3.2e-5, 9.8e-7),
    "MCB": (0.7443, 17.32, 2.1e-6, 6.4e-7),
    "APOS": (0.7380, 18.01, 1.1e-5, 4.7e-7),
}
PROPOSED = ["KNORA-B", "KNORA-BI"]
SELECTORS = {
    "KNORA-BI": rarekin.KNORABI,
    "KNORA-B": rarekin.KNORAB,
    "KNORA-E": rarekin.KNORAE,
    "KNORA-U": rarekin.KNORAU,
    "OLA": rarekin.OLA,
    "LCA": rarekin.LCA,
    "APRI": rarekin.APriori,
    "APOS": rarekin.APosteriori,
    "MCB": rarekin.MCB,
    "DSKNN": rarekin.DESKNN,
    "RRC": rarekin.RRC,
    "META": rarekin.METADES,
    "META.O": rarekin.METADESOracle,
}
# Other readings of the three rows that are far from the paper. KNORA-BI shows what a reading that
# applies to every row does to one that already agrees.
STANDARD, SEVEN = {"scale": "standard"}, {"n_neighbors": 7}
READINGS = {
    "RRC": {
        "As in the table": {},
        "DESlib": {"variant": "deslib"},
        "Seven neighbours": SEVEN,
        "Standardised distances": STANDARD,
        "Both": SEVEN | STANDARD,
        "Seven neighbours, training rows select too": SEVEN | {"variant": "all rows"},
        "Both, training rows select too": SEVEN | STANDARD | {"variant": "all rows"},
    },
    "META": {
        "As in the table": {},
        "DESlib": {"variant": "deslib"},
        "Learns from all selection rows, as DESlib": {"meta_rows": "selection", "consensus": 1.0},
        "Weighted votes (META-DES.H)": {"mode": "hybrid"},
        "Gaussian naive Bayes": {"meta_classifier": GaussianNB()},
        "Standardised distances": STANDARD,
        "Training rows select too": {"meta_rows": "selection", "variant": "all rows"},
    },
    "META.O": {
        "As in the table": {},
        "S-shaped transfer": {"transfer": "s"},
        "Training rows select too": {"meta_rows": "selection", "variant": "all rows"},
    },
    "KNORA-BI": {"As in the table": {}, "Training rows select too": {"variant": "all rows"}},
}


class OnAllRows:
    """Selects with the pool's training rows as well as the validation rows."""

    def _fit_trained(self, prepared):
        return super()._fit_trained(prepared.on_rows(np.arange(len(prepared.data.labels))))


class ByDESlib:
    """DESlib's method of the same name, with its defaults, on the shared pool."""

    def _fit_trained(self, prepared):
        X, y = prepared.member_input()["rows"], prepared.selection_labels()
        peer = deslib_class(type(self).__name__)
        # Its META-DES cannot learn from a pool that is perfect on the selection set.
        is_perfect = prepared.hits(1).all()
        self.peer = prepared.pool if is_perfect else peer(prepared.pool, n_jobs=1).fit(X, y)
        return self

    def predict(self, X):
        return self.peer.predict(X)


def technique(name: str, variant: str | None = None, **settings):
    """One row of the table. A leading F asks for FIRE-DES."""
    shared = {"pool": bagged_perceptrons(probability=True), "scale": None, "random_state": 0}
    if name.startswith("META"):
        shared["meta_rows"] = "training"
    kind = SELECTORS[name.removeprefix("F")]
    if variant:
        kind = type(kind.__name__, ({"deslib": ByDESlib, "all rows": OnAllRows}[variant], kind), {})
    return kind(fire=name.startswith("F"), **shared | settings)


def run(models: dict, shuffles: int, n_jobs: int) -> Comparison:
    return rarekin.compare(
        models,
        paper_sets(),
        n_repeats=shuffles,
        join_copies=False,
        nested=True,
        preprocessor=MinMaxScaler(),
        baseline=False,
        n_jobs=n_jobs,
    )


def print_table_iii(result: Comparison) -> None:
    means = result.means()
    duels = {ours: result.duels(ours, alternative="greater") for ours in PROPOSED}

    def row(name, rank):
        mean, paper_rank, *paper_p = TABLE_III[name]
        p_values = [
            "" if name == ours else f"{duels[ours][name].wilcoxon_p:.2g} ({theirs:.2g})"
            for ours, theirs in zip(PROPOSED, paper_p, strict=True)
        ]
        score = f"{means[name]:.4f} ({mean:.4f})"
        return (
            name,
            score,
            f"{means[name] - mean:+.4f}",
            f"{rank:.2f} ({paper_rank:.2f})",
            *p_values,
        )

    print("Table III, with the paper's figures in brackets\n")
    header = ["Technique", "Balanced accuracy", "Gap", "Mean rank"]
    header += [f"p, {ours} is better" for ours in PROPOSED]
    print_table(header, (row(*ranked) for ranked in result.ranks().items()))


def figure_4(result: Comparison, folder: Path) -> None:
    print("Figure 4: wins/ties/losses over the data sets\n")
    duels = [result.duels(ours) for ours in PROPOSED]
    print_table(
        ["Against", *PROPOSED],
        (
            [name, *("/".join(map(str, own[name][:3])) if name in own else "" for own in duels)]
            for name in result.ranks()
        ),
    )
    figure, panels = plt.subplots(1, 2, figsize=(13, 6.5), layout="constrained")
    for ours, ax in zip(PROPOSED, panels, strict=True):
        result.plot_win_tie_loss(ours, ax=ax)
    panels[0].get_legend().remove()
    figure.savefig(folder / "paper-figure-4.png")


def figure_5(result: Comparison, folder: Path) -> None:
    print("Figure 5: gain over KNORA-E, by data sets in order of imbalance\n")
    scores = dict(zip(result.models, result.scores().T, strict=True))
    groups = ["1-10", "11-20", "21-30", "31-40"]
    gains = {
        ours: (scores[ours] - scores["KNORA-E"]).reshape(4, 10).mean(axis=1) for ours in PROPOSED
    }
    print_table(["", *groups], ([ours, *map("{:+.4f}".format, gains[ours])] for ours in gains))
    figure, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
    for offset, ours in zip([-0.2, 0.2], PROPOSED, strict=True):
        ax.bar(np.arange(4) + offset, gains[ours], 0.4, label=ours)
    ax.axhline(0, color="black", lw=0.8)
    ax.set_xticks(range(4), groups)
    ax.set(xlabel="Data sets, by rising imbalance", ylabel="Balanced accuracy over KNORA-E's")
    ax.legend(frameon=False)
    figure.savefig(folder / "paper-figure-5.png")


def check_knora(result: Comparison) -> bool:
    """Whether the eight KNORA rows are within 0.01 of the paper, and KNORA-BI beats KNORA-E."""
    means = result.means()
    gap = max(abs(means[name] - TABLE_III[name][0]) for name in means if "KNORA" in name)
    lead = means["KNORA-BI"] - means["KNORA-E"]
    print(f"Largest gap of a KNORA row: {gap:.4f}. KNORA-BI over KNORA-E: {lead:+.4f}.")
    return gap <= 0.01 and lead > 0


def score_readings(X: np.ndarray, y: np.ndarray) -> list[dict[str, float]]:
    """The paper's protocol with one of each fold's four selection sets, since DESlib is slow."""
    outer, inner = (StratifiedKFold(count, shuffle=True, random_state=0) for count in (5, 4))
    found = []
    for fold, (rest, test) in enumerate(outer.split(X, y)):
        training, selection = list(inner.split(rest, y[rest]))[fold % 4]
        scaled = MinMaxScaler().fit(X[rest[training]]).transform(X)
        vote = rarekin.PoolVote(bagged_perceptrons(probability=True), random_state=0)
        pool = vote._train_pool(scaled[rest], y[rest], selection)
        models = {"Plain pool": vote} | {
            f"{name} | {reading}": technique(name, **settings)
            for name, readings in READINGS.items()
            for reading, settings in readings.items()
        }
        found.append(
            {
                label: balanced_accuracy_score(
                    y[test], own._fit_trained(pool).predict(scaled[test])
                )
                for label, own in models.items()
            }
        )
    return found


def print_readings(n_jobs: int) -> None:
    by_set = Parallel(n_jobs, verbose=10)(
        delayed(score_readings)(*own) for own in paper_sets().values()
    )
    means = pd.DataFrame(chain.from_iterable(by_set)).mean().to_dict()
    print(f"The plain pool scores {means.pop('Plain pool'):.4f}.\n")
    print_table(
        ["Technique", "Reading", "Balanced accuracy", "Gap"],
        (
            [label, f"{mean:.4f}", f"{mean - TABLE_III[label.split()[0]][0]:+.4f}"]
            for label, mean in means.items()
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=-1, help="processes; -1 is one per core")
    parser.add_argument("--figures", type=Path, default=Path(__file__).parent / "output")
    parser.add_argument("--readings", action="store_true", help="vary RRC and META-DES instead")
    options = parser.parse_args()
    # Checking each of 80,000 perceptrons takes longer than training it.
    set_config(skip_parameter_validation=True, assume_finite=True)

    if options.readings:
        print_readings(options.jobs)
        return

    options.figures.mkdir(parents=True, exist_ok=True)
    wall, cpu = time.perf_counter(), time.process_time()
    result = run({name: technique(name) for name in TABLE_III}, options.shuffles, options.jobs)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print_table_iii(result)
    figure_4(result, options.figures)
    figure_5(result, options.figures)
    print(f"The figures are in {options.figures}.")
    print(f"Each shuffle took {wall / options.shuffles:.0f} s.")
    if options.jobs == 1:
        print(f"Its CPU time was {cpu / options.shuffles:.0f} s.")
    # A single shuffle strays by up to 0.01, so only a mean of three is held to the target.
    if result.failures or (not check_knora(result) and options.shuffles >= 3):
        raise SystemExit("The paper's KNORA results were not reproduced.")


if __name__ == "__main__":
    main()

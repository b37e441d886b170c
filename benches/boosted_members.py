"""Ten LightGBM or XGBoost members in the core, beside their libraries and two tree compilers.

Run: python -m benches.boosted_members [--build] [--only TEXT]

tl2cgen needs a C compiler. Models and compiled code are kept in benches/output/boosted, and
--build makes them without timing anything.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import joblib
import lleaves
import numpy as np
import pandas as pd
import tl2cgen
import treelite
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier

from benches._common import THREADS, imbalanced, print_machine, print_table, seconds
from rarekin import KNORABI, PoolVote, Predictor, save

FOLDER = Path(__file__).parent / "output" / "boosted"
N_MEMBERS, N_ROWS, N_FEATURES = 10, 20_000, 30
LIBRARIES = {
    "LightGBM": lambda: LGBMClassifier(verbose=-1, n_jobs=THREADS),
    "XGBoost": lambda: XGBClassifier(enable_categorical=True, n_jobs=THREADS),
}


def data(with_categories: bool) -> list[tuple]:
    """Rows to train on, to select with and to predict. Five columns may be 40 categories each."""
    X, y = imbalanced(3 * N_ROWS, N_FEATURES)
    if with_categories:
        names = np.array([f"c{code}" for code in np.random.default_rng(0).permutation(40)])
        X = pd.DataFrame(X).add_prefix("x")
        X = X.assign(
            **{own: pd.Categorical(names[pd.qcut(X[own], 40, False)]) for own in X.columns[:5]}
        )
    return [(X[start:][:N_ROWS], y[start:][:N_ROWS]) for start in range(0, len(y), N_ROWS)]


def trained(library: str, X, y, path: Path) -> list:
    if not path.exists():
        samples = np.random.default_rng(0).integers(len(y), size=(N_MEMBERS, len(y)))
        joblib.dump(
            [LIBRARIES[library]().fit(X.take(own, axis=0), y[own]) for own in samples], path
        )
    return joblib.load(path)


def as_codes(X) -> np.ndarray:
    """The compilers take numbers, so a frame is converted once for all ten members."""
    if isinstance(X, np.ndarray):
        return X
    columns = (own.cat.codes if own.dtype == "category" else own for _, own in X.items())
    return np.column_stack([own.to_numpy(float) for own in columns])


def by_tl2cgen(members: list, stem: Path, threads: int) -> Callable:
    predictors, is_lightgbm = [], isinstance(members[0], LGBMClassifier)
    dtype = "float64" if is_lightgbm else "float32"
    for number, member in enumerate(members):
        path = Path(f"{stem}-{number}.so")
        if not path.exists():
            read = treelite.frontend
            model = (
                read.from_lightgbm(member.booster_)
                if is_lightgbm
                else read.from_xgboost(member.get_booster())
            )
            tl2cgen.export_lib(model, "gcc", path, {"quantize": 1}, nthread=1)
        predictors.append(tl2cgen.Predictor(path, nthread=threads))

    def predict(X):
        rows = tl2cgen.DMatrix(np.asarray(as_codes(X), dtype), dtype=dtype)
        return [own.predict(rows).ravel() for own in predictors]

    return predict


def by_lleaves(members: list, stem: Path) -> Callable:
    models = []
    for number, member in enumerate(members):
        member.booster_.save_model(path := Path(f"{stem}-{number}.txt"))
        models.append(lleaves.Model(str(path)))
        models[-1].compile(cache=str(path.with_suffix(".o")))

    def predict(X):
        rows = as_codes(X)
        return [own.predict(rows, n_jobs=THREADS if len(X) > 1 else 1) for own in models]

    return predict


def measure(library: str, with_categories: bool, is_timed: bool) -> Iterator[list[str]]:
    training, selection, (X, _) = data(with_categories)
    stem = FOLDER / f"{library}-{'categories' if with_categories else 'numbers'}"
    members = trained(library, *training, stem.with_suffix(".joblib"))
    peers = {library: lambda X: [member.predict_proba(X)[:, 1] for member in members]}
    # tl2cgen cannot read an XGBoost model that records its categories.
    if library == "LightGBM" or not with_categories:
        peers["tl2cgen"] = by_tl2cgen(members, stem, THREADS if is_timed else 1)
    if library == "LightGBM":
        peers["lleaves"] = by_lleaves(members, stem)
    if not is_timed:
        return

    vote = PoolVote(members, prefit=True, voting="soft", n_jobs=THREADS).fit(*selection)
    selector = KNORABI(members, prefit=True, n_jobs=THREADS).fit(*selection)
    ours = vote.explain(X[:1000]).member_probabilities[:, :, 1].T
    for predict in peers.values():
        np.testing.assert_allclose(ours, predict(X[:1000]), rtol=0, atol=1e-6)
    rows = [X[row : row + 1] for row in range(50)]
    records = X[:50].to_dict("records") if with_categories else rows
    fastest = seconds(lambda: vote.predict_proba(X))

    def line(name: str, predict: Callable, singles: list) -> list[str]:
        batch = seconds(lambda: predict(X))
        one = seconds(lambda: [predict(row) for row in singles], 0.1) / len(singles)
        return [
            stem.name,
            name,
            f"{len(X) / batch:,.0f}",
            f"{batch / fastest:.1f}×",
            f"{one * 1e6:,.0f} µs",
        ]

    for model in (vote, selector):
        with tempfile.TemporaryDirectory() as scratch:
            save(model, f"{scratch}/model.rk")
            predictor = Predictor.load(f"{scratch}/model.rk", n_jobs=THREADS)
        yield line(f"`{type(model).__name__}`", predictor.predict_proba, records)
    for name, predict in peers.items():
        yield line(name, predict, rows[:10])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build", action="store_true")
    parser.add_argument("--only", default="", help="a library")
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    print_machine()
    print_table(
        ["Members", "Run by", "Rows/s", "Time over `PoolVote`'s", "One row"],
        (
            row
            for library in LIBRARIES
            for with_categories in (False, True)
            if options.only in library
            for row in measure(library, with_categories, not options.build)
        ),
    )


if __name__ == "__main__":
    main()

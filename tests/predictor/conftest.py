import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import rarekin

MODELS = {
    "RarekinClassifier": rarekin.RarekinClassifier(random_state=0),
    "KNORAU": rarekin.KNORAU(random_state=0),
    "IFROWANN": rarekin.IFROWANN(),
}


@pytest.fixture(scope="session")
def claims():
    """A table with every kind of column. A claim is fraud if the car was stolen."""
    rng = np.random.default_rng(0)
    stolen = rng.random(400) < 0.05
    X = pd.DataFrame(
        {
            "amount": np.where(rng.random(400) < 0.1, np.nan, rng.lognormal(size=400).round(2)),
            "stolen": np.where(stolen, "yes", "no"),
            "branch": rng.choice(["0030", "0041", "0500"], 400),
            "insured": rng.random(400) < 0.5,
            "filed": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=400), "D"),
        }
    )
    return X, np.where(stolen, "fraud", "fine")


@pytest.fixture(scope="session", params=MODELS)
def saved(request, claims, tmp_path_factory):
    """A fitted estimator of each family, and its file."""
    path = tmp_path_factory.mktemp("saved") / "model.rk"
    model = clone(MODELS[request.param]).fit(*claims)
    rarekin.save(model, path, metadata={"owner": "claims"})
    return model, path

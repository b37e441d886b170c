"""Forks, spawned workers, interruption and memory."""

import multiprocessing
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict

from rarekin import KNORABI
from tests.selection.examples import X, forest, y

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or /proc")
MANY = np.tile(X, (20, 1))


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_answer_alike_after_threads_have_run(start):
    model = KNORABI(forest, prefit=True, n_jobs=2).fit(X, y)
    expected = model.predict_proba(MANY)
    with multiprocessing.get_context(start).Pool(1) as workers:
        assert_array_equal(workers.apply_async(model.predict_proba, [MANY]).get(120), expected)


def test_nested_jobs():
    model = KNORABI(RandomForestClassifier(5, n_jobs=2), n_jobs=2, random_state=0)
    answers = [cross_val_predict(model, MANY, np.tile(y, 20), cv=2, n_jobs=n) for n in (1, 2)]
    assert_array_equal(*answers)


def run(program, timeout=120):
    return subprocess.check_output(
        [sys.executable, "-c", textwrap.dedent(program)], timeout=timeout
    )


@on_linux
@pytest.mark.parametrize(
    ("shape", "before", "call"),
    [
        ((400_000, 2, 2), "model.fit(X, y, predictions=P)", "model.predict(X, predictions=P)"),
        ((10_000, 2, 1000), "", "model.fit(X, y, predictions=P)"),
    ],
)
def test_ctrl_c_stops_a_call_that_would_take_many_minutes(shape, before, call):
    program = f"""
        import signal, numpy as np, rarekin
        rng = np.random.default_rng(0)
        P = rng.dirichlet(np.ones({shape[2]}), {shape[:2]})
        X, y = rng.random((len(P), 2)), np.arange(len(P)) % {shape[2]}
        model = rarekin.RRC("precomputed", n_jobs=1)
        {before}
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(2)
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(program, timeout=60) == b"stopped\n"


def megabytes_added_by(statement):
    """The rise in peak memory while a fresh interpreter runs `statement`."""
    program = f"""
        import re, numpy as np
        from pathlib import Path
        from rarekin import KNORABI
        from tests.selection.examples import X, forest, y

        def peak():
            status = Path("/proc/self/status").read_text()
            return int(re.search(r"VmHWM:\\s*(\\d+)", status)[1]) / 1024

        model = KNORABI(forest, prefit=True).fit(X, y)
        rows = np.random.default_rng(0).standard_normal((5, 1_000_000), np.float32).T
        model.predict(X[:1])
        before = peak()
        {statement}
        print(peak() - before)
    """
    return float(run(program))


@on_linux
def test_a_million_rows_need_little_memory():
    assert megabytes_added_by("model.predict(rows)") < 8 + 50  # the output, and a few chunks


@on_linux
def test_memory_stays_flat_over_many_calls():
    assert megabytes_added_by("for row in rows[:100_000, None]: model.predict(row)") < 2

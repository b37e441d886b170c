"""`Predictor` as a service uses it: starting, single records, text columns and HTTP.

Run: python -m benches.serving
"""

import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from http.client import HTTPResponse
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import rarekin
from benches._common import imbalanced, print_machine, print_table, seconds

N_ROWS, N_COLUMNS, N_LEVELS = 20_000, 20, (3, 8, 20, 60, 500)
CONNECTIONS, LOAD_SECONDS = 8, 3
# The peak is read from /proc, since `getrusage` would count the process that started this one.
START = """
import json, sys
from rarekin import Predictor
Predictor.load("model.rk").predict_proba(json.loads(sys.argv[1]))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def tables() -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Twice the same rows, in which five columns hold levels: as text, and as numbers."""
    X, y = imbalanced(2 * N_ROWS, N_COLUMNS)
    numbers = pd.DataFrame(X).add_prefix("column_")
    for name, n_levels in zip(numbers, N_LEVELS, strict=False):
        numbers[name] = pd.qcut(numbers[name], n_levels, labels=False).astype(float)
    words = {name: numbers[name].map("level {:.0f}".format) for name in numbers.columns[:5]}
    return numbers.assign(**words), numbers, y


def start(folder: Path, record: dict) -> tuple[float, float]:
    """The median seconds, and the peak megabytes, of a process that answers one record."""
    times = []
    for _ in range(9):
        started = time.perf_counter()
        command = [sys.executable, "-c", START, json.dumps(record)]
        kilobytes = subprocess.check_output(command, cwd=folder)
        times.append(time.perf_counter() - started)
    return float(np.median(times)), int(kilobytes) / 1000


def requests_a_second(folder: Path, bodies: list) -> Iterator[float]:
    """Post each body to the manual's service, one worker, from a client on the same machine."""
    page = (Path(__file__).parents[1] / "docs/serving.md").read_text("utf-8")
    (folder / "service.py").write_text(re.search("# service.py\n(.*?)```", page, re.S)[1])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Connections inherit this, which uvicorn sets itself only on a socket that it opened.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        command = [sys.executable, "-m", "uvicorn", "service:app", "--log-level", "warning"]
        command += ["--fd", str(listener.fileno())]
        server = subprocess.Popen(command, cwd=folder, pass_fds=[listener.fileno()])
        clients = [socket.create_connection(listener.getsockname(), 30) for _ in range(CONNECTIONS)]

    def post_on_each(request: bytes) -> None:
        for client in clients:
            client.sendall(request)
        for client in clients:
            response = HTTPResponse(client)
            response.begin()
            assert response.read() and response.status == 200

    try:
        for text in map(json.dumps, bodies):
            head = "POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            request = f"{head}Content-Length: {len(text)}\r\n\r\n{text}".encode()
            post_on_each(request)
            started, count = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - started) < LOAD_SECONDS:
                post_on_each(request)
                count += CONNECTIONS
            yield count / elapsed
    finally:
        server.terminate()
        server.wait()


def main(folder: Path) -> None:
    print_machine()
    text, numbers, y = tables()
    predictors = []
    for table in numbers, text:
        model = rarekin.RarekinClassifier(random_state=0).fit(table[:N_ROWS], y[:N_ROWS])
        rarekin.save(model, folder / "model.rk")
        predictors.append(rarekin.Predictor.load(folder / "model.rk"))
    text, numbers = text[N_ROWS:], numbers[N_ROWS:]
    records = text[:1000].to_dict("records")

    each = seconds(lambda: list(map(predictors[1].predict_proba, records)), 1) / len(records)
    wait, memory = start(folder, records[0])
    single, hundreds = requests_a_second(folder, [records[0], records[:100]])
    print_table(
        ["What", "Result"],
        [
            [
                "A new process loads the model and answers one record",
                f"{wait:.2f} s, {memory:.0f} MB",
            ],
            ["One record, as a mean over 1,000 different ones", f"{each * 1e6:.0f} µs"],
            ["The web service, with one record a request", f"{single:,.0f} requests/s"],
            ["The web service, with 100 records a request", f"{hundreds:,.0f} requests/s"],
        ],
    )

    forms = {
        "pandas": lambda table: table,
        "pandas, text as objects": lambda table: table.astype(
            dict.fromkeys(table.select_dtypes(exclude="number"), object)
        ),
        "polars": pl.from_pandas,
        "Arrow": pa.Table.from_pandas,
        "Records": lambda table: table.to_dict("records"),
    }

    def row(name: str) -> list[str]:
        calls = zip(predictors, map(forms[name], [numbers, text]), strict=True)
        plain, mixed = (seconds(partial(own.predict_proba, X), 0.5) for own, X in calls)
        return [name, f"{plain * 1e3:.1f}", f"{mixed * 1e3:.1f}", f"{mixed / plain:.2f}×"]

    print_table(
        [f"{N_ROWS:,} rows as", "Numbers only, ms", "With text, ms", "Ratio"], map(row, forms)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

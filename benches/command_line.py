"""The file readers beside their peers, and the command line beside the library.

python -m benches.command_line [csv] [formats] [start] [predict] [--rows N] [--model NAME]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet
from scipy.io.arff import loadarff

import rarekin
from benches._common import imbalanced, print_machine, print_table, seconds

COMMAND = [sys.executable, "-m", "rarekin.cli"]
FEATURES = [f"x{i}" for i in range(16)]
# A child's peak memory starts at its parent's, so a small process in between measures it.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def run(*arguments):
    """The command's seconds and peak megabytes."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", PEAK, *COMMAND, *map(str, arguments)])
    return time.perf_counter() - start, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def labelled(n_rows, text=False):
    """Sixteen measurements or, with `text`, eight with four counts and four columns of text."""
    X, y = imbalanced(n_rows, len(FEATURES))
    table = pd.DataFrame(X.round(5), columns=FEATURES)
    for name, size in zip(FEATURES[8:] if text else (), [3, 12, 50, 1000] * 2, strict=False):
        codes = (table[name].rank() - 1).to_numpy(int) * size // n_rows
        table[name] = codes if name in FEATURES[:12] else [f"{name}_type{code}" for code in codes]
    return table.assign(y=np.where(y, "rare", "common"))


def write_copies(path, table, n_rows):
    """Write `table` until the file has `n_rows`."""
    piece = pa.Table.from_pandas(table[:n_rows], preserve_index=False)
    if path.suffix == ".parquet":
        with parquet.ParquetWriter(path, piece.schema) as writer:
            for _ in range(n_rows // len(piece)):
                writer.write_table(piece)
    else:
        header, rows = table[:n_rows].to_csv(index=False).encode().split(b"\n", 1)
        with path.open("wb") as file:
            file.writelines([header + b"\n", *[rows] * (n_rows // len(piece))])
    os.sync()


def csv_rows(folder):
    path = folder / "t.csv"
    for title, text in ("Numbers", False), ("Numbers and text", True):
        table = labelled(100_000, text)
        categories = dict.fromkeys(FEATURES[12:] if text else (), "category")
        readers = [
            rarekin.read_table,
            pd.read_csv,
            partial(pd.read_csv, dtype=categories),
            csv.read_csv,
        ]
        for n_rows in (1_000, 100_000, 5_000_000):
            write_copies(path, table, n_rows)
            # The first call imports the format's library, and warms the allocator.
            own, *others = (min(seconds(partial(read, path)) for _ in range(2)) for read in readers)
            ratios = (f"{1e3 * other:,.1f} ({other / own:.2f}×)" for other in others)
            yield title, f"{n_rows:,}", f"{1e3 * own:,.1f}", *ratios


def format_rows(folder):
    declarations = "".join(f"@attribute {name} real\n" for name in FEATURES)
    target = "@attribute y {rare,common}\n@data\n"
    read_json_lines = partial(pd.read_json, lines=True, engine="pyarrow")
    for n_rows in (1_000, 100_000):
        table = labelled(n_rows)
        text = table.to_csv(header=False, index=False)
        instances = table[FEATURES].to_csv(header=False, index=False).splitlines()
        bags = ["\\n".join(instances[start : start + 10]) for start in range(0, n_rows, 10)]
        table.to_json(folder / "t.jsonl", orient="records", lines=True)
        (folder / "t.arff").write_text(f"@relation t\n{declarations}{target}{text}")
        (folder / "bags.arff").write_text(
            f"@relation t\n@attribute id numeric\n@attribute bag relational\n{declarations}"
            f"@end bag\n{target}" + "".join(f'{i},"{bag}",rare\n' for i, bag in enumerate(bags))
        )
        table.to_parquet(folder / "t.parquet")
        for title, name, ours, peer_name, peer in [
            ("ARFF", "t.arff", rarekin.read_table, "SciPy", loadarff),
            ("Relational ARFF", "bags.arff", rarekin.read_bags, "SciPy", loadarff),
            ("JSON Lines", "t.jsonl", rarekin.read_table, "pandas", read_json_lines),
            ("Parquet", "t.parquet", rarekin.read_table, "pandas", pd.read_parquet),
        ]:
            path = folder / name
            ours(path)  # The first call imports the format's library.
            own, other = (seconds(lambda read=read, path=path: read(path)) for read in (ours, peer))
            times = f"{1e3 * own:.1f}", peer_name, f"{1e3 * other:.1f}", f"{other / own:.2f}×"
            yield title, f"{n_rows:,}", *times


def trained(folder, model_name):
    """A model file, and rows that the model has not seen."""
    table = labelled(110_000)
    table[:10_000].to_parquet(folder / "train.parquet")
    options = "--target=y", "--folds=0", "--model", model_name, "-o", folder / "model.rk"
    run("fit", folder / "train.parquet", *options)
    return folder / "model.rk", table[10_000:][FEATURES]


def start_rows(folder, model_path, queries):
    write_copies(data := folder / "ten.csv", queries, 10)
    for line in ["--help"], ["predict", model_path, data], ["explain", model_path, data]:
        call = partial(subprocess.check_output, [*COMMAND, *line])
        yield line[0], f"{seconds(call, budget=2):.2f}"


def predict_rows(folder, model_path, queries, n_rows):
    model = rarekin.load(model_path)
    in_memory = pd.concat([queries] * (n_rows // len(queries)), ignore_index=True)
    model.predict_proba(queries)
    library = n_rows / seconds(partial(model.predict_proba, in_memory))
    for source in (".parquet", ".csv"):
        write_copies(data := folder / f"new{source}", queries, n_rows)
        write_copies(tenth := folder / f"tenth{source}", queries, n_rows // 10)
        for output in (".parquet", ".csv"):
            _, small_peak = run("predict", model_path, tenth, "-o", folder / f"out{output}")
            elapsed, peak = run("predict", model_path, data, "-o", folder / f"out{output}")
            rate = n_rows / elapsed
            rates = f"{rate:,.0f}", f"{library:,.0f}", f"{rate / library:.0%}"
            yield source, output, *rates, f"{peak:.0f} ({small_peak:.0f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["csv", "formats", "start", "predict"])
    parser.add_argument("--rows", type=int, default=10_000_000, help="a multiple of a million")
    parser.add_argument("--model", default="RarekinClassifier")
    arguments = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "csv" in arguments.parts:
            peers = ["pandas", "pandas, to categories", "pyarrow"]
            print_table(["Columns", "Rows", "rarekin, ms", *peers], csv_rows(folder))
        if "formats" in arguments.parts:
            header = ["Format", "Rows", "rarekin, ms", "Peer", "Peer, ms", "Ratio"]
            print_table(header, format_rows(folder))
        if {"start", "predict"}.isdisjoint(arguments.parts):
            return
        model_path, queries = trained(folder, arguments.model)
        if "start" in arguments.parts:
            print_table(
                ["Command, on ten rows", "Seconds"], start_rows(folder, model_path, queries)
            )
        if "predict" in arguments.parts:
            header = ["Input", "Output", "Command, rows/s", "Library, rows/s", "Share"]
            rows = predict_rows(folder, model_path, queries, arguments.rows)
            print_table([*header, "Peak MB (at a tenth)"], rows)


if __name__ == "__main__":
    main()

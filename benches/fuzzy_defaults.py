"""The defaults of BFRMIC and IFRMIC beside the thesis's settings, as the imbalance changes.

Run: python -m benches.fuzzy_defaults FOLDER
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benches._bag_data import BIRDS, read, thesis_collections
from benches._common import print_table
from benches.thesis import measure, split
from rarekin import BFRMIC, IFRMIC, Bags

MODELS = {
    "`BFRMIC()`": BFRMIC(),
    "Invadd-Exp": BFRMIC(weights="Invadd-Exp"),
    "W4": BFRMIC(weights="W4"),
    "`IFRMIC()`": IFRMIC(),
    "MaxAdd, W4": IFRMIC(instance_to_class="MaxAdd", weights="W4"),
    "MaxAdd, Invadd-Exp": IFRMIC(instance_to_class="MaxAdd", weights="Invadd-Exp"),
}


def collections(folder: Path) -> Iterator[tuple[str, Bags, list[np.ndarray]]]:
    for title, name in {"Elephant": "elephant.dat", "Musk1": "musk1.dat", "Birds": BIRDS}.items():
        bags, y = read(folder, name)
        yield title, bags, [y]
    yield from thesis_collections(folder)


def row(title: str, bags: Bags, problems: list[np.ndarray]) -> Iterator[str]:
    yield title
    yield f"{(problems[0] == 0).sum() / problems[0].sum():.1f}"
    for model in MODELS.values():
        decisions = np.empty((len(problems), len(bags)))
        for train, test in split(problems):
            for y, out in zip(problems, decisions, strict=True):
                out[test] = model.fit(bags[train], y[train]).decision_function(bags[test])
        *_, area, accuracy = np.mean(list(map(measure, problems, decisions)), axis=0)
        yield f"{accuracy:.3f} / {area:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder of the public bag files")
    found = collections(parser.parse_args().folder)
    print_table(["Collection", "Imbalance", *MODELS], (row(*own) for own in found))


if __name__ == "__main__":
    main()

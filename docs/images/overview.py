"""Draws overview.png from fitted models. Run: python docs/images/overview.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from rarekin import BFRMIC, KNORABI, PoolVote
from rarekin.pools import bagged_perceptrons

RARE, COMMON = "#d55e00", "#0072b2"
BAG_SIZE, BAGS_SHOWN = 4, 4
rng = np.random.default_rng(0)


def make_rows(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """One row in 12 is rare, and lies in one of two patches at the edge of the others."""
    is_rare = np.arange(n_rows) % 12 == 0
    patches = np.array([[1.9, 1.2], [1.7, -1.6]])[rng.integers(2, size=n_rows)]
    noise = rng.normal(size=(n_rows, 2))
    return np.where(is_rare[:, None], patches + 0.4 * noise, noise), is_rare


def tally(predicted: np.ndarray, is_rare: np.ndarray, unit: str) -> str:
    found, false = (predicted & is_rare).sum(), (predicted & ~is_rare).sum()
    return f"finds {found} of {is_rare.sum()} rare {unit}, {false} false alarms"


def draw_rows(axes: plt.Axes, name: str, model, X: np.ndarray, is_rare: np.ndarray) -> None:
    ticks = np.linspace(-3.2, 3.2, 300)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1)
    shaded = model.predict(grid.reshape(-1, 2)).reshape(grid.shape[:2])
    axes.contourf(ticks, ticks, shaded, [0.5, 1.5], colors=RARE, alpha=0.2)
    axes.scatter(*X[~is_rare].T, 6, COMMON, alpha=0.5, linewidths=0)
    axes.scatter(*X[is_rare].T, 14, RARE, marker="s", linewidths=0)
    axes.set_title(f"{name}\n{tally(model.predict(X), is_rare, 'rows')}")
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], xticks=[], yticks=[], aspect="equal")
    axes.set_xlabel("Shaded where it predicts the rare class")


def draw_bags(axes: plt.Axes) -> None:
    """A bag of digits is rare if it holds a zero. No image is used twice."""
    images, digits = load_digits(return_X_y=True)
    bags = rng.permutation(images[digits != 0])[: 400 * BAG_SIZE].reshape(400, BAG_SIZE, -1)
    is_rare = np.arange(400) % 10 == 1
    bags[is_rare, rng.integers(BAG_SIZE, size=40)] = rng.permutation(images[digits == 0])[:40]
    model = BFRMIC().fit(bags[:200], is_rare[:200])
    predicted, scores = model.predict(bags[200:]), model.instance_scores(bags[200:])
    for row, bag in enumerate(bags[200 : 200 + BAGS_SHOWN]):
        for column, image in enumerate(bag):
            box = (column, column + 0.9, row + 0.8, row)
            axes.imshow(image.reshape(8, 8), cmap="gray_r", extent=box)
        name, colour = ("rare", RARE) if predicted[row] else ("common", COMMON)
        axes.text(BAG_SIZE + 0.05, row + 0.4, f"→ {name}", color=colour, va="center")
        if predicted[row]:
            corner = scores[row].argmax() - 0.04, row - 0.05
            axes.add_patch(plt.Rectangle(corner, 0.98, 0.9, fill=False, color=RARE, linewidth=2))
    axes.set_title(
        f"BFRMIC: does a bag of digits hold a zero?\n{tally(predicted, is_rare[200:], 'bags')}"
    )
    axes.set(xlim=(-0.2, BAG_SIZE + 1.5), ylim=(BAGS_SHOWN, -0.2), xticks=[], yticks=[])
    axes.set_aspect("auto")
    axes.set_box_aspect(0.83)
    axes.set_xlabel("Boxed: the instance that it scores highest")


plt.rcParams.update({"font.size": 10, "axes.titlesize": 10.5})
figure, panels = plt.subplots(1, 3, figsize=(10.4, 3.7), width_ratios=[1, 1, 1.2], layout="tight")
training, selection, new = (make_rows(600) for _ in range(3))
pool = bagged_perceptrons(random_state=0).fit(*training)
draw_rows(panels[0], "A vote of 100 perceptrons", PoolVote(pool, prefit=True).fit(*selection), *new)
draw_rows(panels[1], "KNORA-BI, on the same 100", KNORABI(pool, prefit=True).fit(*selection), *new)
draw_bags(panels[2])
figure.savefig(Path(__file__).with_suffix(".png"), dpi=90, bbox_inches="tight")

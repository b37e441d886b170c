"""The critical-difference diagram and the win/tie/loss chart."""

from typing import Any

import numpy as np

from rarekin.evaluation._statistics import Duel, critical_wins
from rarekin.model._plotting import BLUE, GREY, LITERAL, ORANGE, subplots


def _axes(ax: Any, height: float) -> Any:
    return subplots(8, height)[1] if ax is None else ax


def cliques(ranks: list[float], gap: float) -> list[tuple[int, int]]:
    """Return the first and last index of each longest run of sorted ranks less than `gap` wide."""
    runs: list[tuple[int, int]] = []
    for first, last in enumerate(np.searchsorted(ranks, np.add(ranks, gap)) - 1):
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, int(last)))
    return runs


def critical_difference(ranks: dict[str, float], gap: float, title: str, ax: Any) -> Any:
    values, n_models = list(ranks.values()), len(ranks)
    runs = cliques(values, gap)
    # The y axis counts lines of text downward from the rank axis.
    n_left, first_line = (n_models + 1) // 2, 0.5 * len(runs) + 1
    depth = first_line + n_left
    ax = _axes(ax, 0.9 + 0.25 * depth)
    for bar, (first, last) in enumerate(runs, 1):
        ends = [values[first], values[last]]
        ax.plot(ends, [0.5 * bar] * 2, "o-", color=BLUE, lw=3, ms=4, zorder=3, clip_on=False)
    margin = 0.03 * (n_models - 1)
    for place, (model, rank) in enumerate(ranks.items()):
        left = place < n_left
        line = first_line + (place if left else n_models - 1 - place)
        edge = 1 - margin if left else n_models + margin
        ax.plot([rank, rank, edge], [0, line, line], color="0.3", lw=0.8, clip_on=False)
        label = f"{model} ({rank:.2f}) " if left else f" ({rank:.2f}) {model}"
        ax.text(edge, line, label, ha="right" if left else "left", va="center", **LITERAL)
    ax.set(xlim=(1, n_models), ylim=(depth, 0), yticks=[])
    ax.set_xticks(range(1, n_models + 1, 1 + n_models // 16))
    ax.xaxis.tick_top()
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.set_title(title, **LITERAL)
    ax.set_xlabel(f"A bar joins models closer than the critical difference, {gap:.2f}")
    return ax


def win_tie_loss(duels: dict[str, Duel], n_datasets: int, title: str, ax: Any) -> Any:
    models = sorted(duels, key=lambda model: duels[model].losses - duels[model].wins)
    counts = np.array([duels[model][:3] for model in models])
    starts = counts.cumsum(axis=1) - counts
    ax = _axes(ax, 1.7 + 0.25 * len(models))
    handles = []
    for column, (label, color) in enumerate([("win", BLUE), ("tie", GREY), ("loss", ORANGE)]):
        widths, left = counts[:, column], starts[:, column]
        handles.append(ax.barh(range(len(models)), widths, left=left, color=color, label=label))
    # The lines apply to the wins plus half the ties, so mark that point on each bar.
    middles = counts[:, 0] + counts[:, 1] / 2
    handles += ax.plot(middles, range(len(models)), "k.", label="wins + ties / 2", clip_on=False)
    for alpha, style in [(0.10, ":"), (0.05, "--"), (0.01, "-.")]:
        if (needed := critical_wins(n_datasets, alpha)) <= n_datasets:
            label = f"sign test, {alpha:.0%}"
            handles.append(ax.axvline(needed, color="black", lw=1, ls=style, label=label))
    ax.set_yticks(range(len(models)), models, **LITERAL)
    ax.set(xlim=(0, n_datasets), ylim=(len(models) - 0.4, -0.6), xlabel="Data sets")
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set_title(title, **LITERAL)
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax

"""Draw one prediction's reasons, neighbours and members."""

from typing import Any

from rarekin.model._plotting import BLUE, LITERAL, ORANGE, subplots
from rarekin.model.explanations._printing import show_probability, show_value


def plot_verdict(verdict: Any) -> Any:
    panels = [_draw_reasons] * bool(verdict.reasons) + [_draw_neighbours, _draw_members]
    figure, axes = subplots(4.2 * len(panels), 3.4, columns=len(panels))
    chance = show_probability(verdict.probabilities[verdict.judged])
    title = f"Predicted {verdict.prediction}: the probability of {verdict.judged} is {chance}"
    if verdict.threshold is not None:
        title += f", and the threshold is {verdict.threshold:.3g}"
    figure.suptitle(title, **LITERAL)
    for draw, ax in zip(panels, axes, strict=True):
        draw(verdict, ax)
    return figure


def _draw_reasons(verdict: Any, ax: Any) -> None:
    names = [f"{name} = {show_value(value)}" for name, value, _ in verdict.reasons]
    pushes = [reason.log_odds for reason in verdict.reasons]
    _draw_bars(ax, names, pushes, [push > 0 for push in pushes], [f"{p:+.2f}" for p in pushes])
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_title("Reasons")
    ax.set_xlabel(f"added to the log odds of {verdict.judged}", **LITERAL)


def _draw_neighbours(verdict: Any, ax: Any) -> None:
    """Each has a line of its own, since neighbours are often equal in the columns that count."""
    _, labels, distances, _, ids = zip(*verdict.neighbors, strict=True)
    _draw_bars(ax, ids, distances, [label == verdict.judged for label in labels], labels)
    ax.set(title="Nearest training examples, with their class", xlabel="distance")
    ax.set_xlim(left=0)


def _draw_members(verdict: Any, ax: Any) -> None:
    asked = [own for own in verdict.opinions if own.probability == own.probability]
    names = [f"{own.member} ({own.weight:.0%})" for own in asked]
    chances = [own.probability for own in asked]
    is_for = [chance > (verdict.threshold or 0.5) for chance in chances]
    _draw_bars(ax, names, chances, is_for, map(show_probability, chances))
    if verdict.threshold is not None:
        ax.axvline(verdict.threshold, color="black", linewidth=0.8, linestyle=":")
    ax.set_title("Members, with their weight")
    ax.set_xlabel(f"probability of {verdict.judged}", **LITERAL)
    ax.set_xticks([tick for tick in ax.get_xticks() if 0 <= tick <= min(1, ax.get_xlim()[1])])


def _draw_bars(ax: Any, names: Any, lengths: Any, is_for: list[bool], notes: Any) -> None:
    bars = ax.barh(range(len(names)), lengths, color=[ORANGE if own else BLUE for own in is_for])
    ax.set_yticks(range(len(names)), list(map(_short, names)), **LITERAL)
    ax.bar_label(bars, list(map(_short, notes)), padding=3, **LITERAL)
    ax.margins(x=0.4)
    ax.invert_yaxis()


def _short(text: Any) -> str:
    text = str(text)
    return text if len(text) <= 40 else f"{text[:22]}…{text[-17:]}"

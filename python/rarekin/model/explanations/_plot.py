"""Draw one prediction's neighbourhood and member weights."""

from typing import Any

from rarekin.model._plotting import BLUE, LITERAL, ORANGE, subplots


def plot_verdict(verdict: Any) -> Any:
    figure, (left, right) = subplots(10, 4, columns=2)
    share = verdict.probabilities[verdict.prediction]
    figure.suptitle(f"Predicted {verdict.prediction} ({share:.2f})", **LITERAL)
    _draw_neighbourhood(verdict, left)
    _draw_members(verdict, right)
    return figure


def _draw_neighbourhood(verdict: Any, ax: Any) -> None:
    """The query and its neighbours, in the two columns that count most."""
    neighbors = verdict.neighbors
    series = [
        (name, [own, *(near.values[name] for near in neighbors)])
        for name, own in verdict.values.items()
    ]
    series.append(("distance", [0.0, *(near.distance for near in neighbors)]))
    x, y = _place(ax.xaxis, *series[0]), _place(ax.yaxis, *series[1])
    marks = {"query": ax.scatter(x[0], y[0], marker="*", s=250, color="black", zorder=3)}
    for near, own_x, own_y in zip(neighbors, x[1:], y[1:], strict=True):
        judged = near.label == verdict.judged
        ax.plot([x[0], own_x], [y[0], own_y], color="0.85", zorder=1)
        marks[f"class {verdict.judged}" if judged else "the rest"] = ax.scatter(
            own_x, own_y, color=ORANGE if judged else BLUE, marker="o" if judged else "s", s=60
        )
    for text in ax.legend(marks.values(), marks.keys()).get_texts():
        text.set(**LITERAL)
    ax.set_title("Nearest training examples")


def _place(axis: Any, name: str, values: list[Any]) -> list[float]:
    """Label `axis`, and return the positions of `values` on it."""
    axis.set_label_text(name, **LITERAL)
    if all(type(value) is float for value in values):
        return values
    ticks = sorted(set(values), key=lambda value: (type(value).__name__, value))
    axis.set_ticks(
        range(len(ticks)), ["missing" if tick is None else str(tick) for tick in ticks], **LITERAL
    )
    return [ticks.index(value) for value in values]


def _draw_members(verdict: Any, ax: Any) -> None:
    names, shares, weights = zip(*verdict.opinions, strict=True)
    bars = ax.barh(names, weights, color=[ORANGE if share > 0.5 else BLUE for share in shares])
    ax.bar_label(
        bars, [f"p = {share:.2f}" if share == share else "not asked" for share in shares], padding=3
    )
    ax.set(xlabel="weight", xlim=(0, 1.25 * max(weights)))
    ax.invert_yaxis()
    ax.set_title(f"Members, with their probability of {verdict.judged}", **LITERAL)

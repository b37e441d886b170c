"""The one printer of explanations."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

_CLASSES_SHOWN = 6


class Section(NamedTuple):
    """A sentence, and perhaps a table below it."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()


def describe(
    prediction: Any, probabilities: Mapping[Any, float], sections: Iterable[Section]
) -> str:
    """The text for one row or bag."""
    likeliest = sorted(probabilities, key=lambda label: -probabilities[label])[:_CLASSES_SHOWN]
    shares = [
        f"{label}: {show_probability(p)}"
        for label, p in probabilities.items()
        if label in likeliest
    ]
    shares += ["..."] * (len(probabilities) > _CLASSES_SHOWN)
    lines = [f"Predicted {prediction} ({', '.join(shares)})"]
    for title, header, rows in sections:
        lines.append(f"  {title}{':' if rows else '.'}")
        if rows:
            lines += [f"    {line}" for line in _aligned([header, *rows])]
    return "\n".join(lines)


def show_probability(probability: float) -> str:
    """A rare class's threshold is often below 0.01, where two places would tell nothing."""
    return (
        f"{probability:.4f}"
        if 0 < min(probability, 1 - probability) < 0.01
        else f"{probability:.2f}"
    )


def _aligned(table: list[Sequence[Any]]) -> list[str]:
    cells = [list(map(show_value, row)) for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def show_value(value: Any) -> str:
    if isinstance(value, float):
        # Four digits tell small values apart, but would turn a year or a price into an exponent.
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return "missing" if value is None else str(value)

"""Checks of parameters, beyond scikit-learn's `check_scalar`."""

from collections.abc import Collection


def check_choice(value: object, name: str, choices: Collection[str | None]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")

"""Declaring each parameter once, with its default, its check and its documentation.

scikit-learn reads parameters from the constructor's signature, so every estimator would otherwise
repeat those that its family shares. Dataclass inheritance writes those constructors.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from sklearn.utils import check_scalar

from rarekin.estimators._parameters import check_choice

Check = Callable[[Any, str], object]
Class = TypeVar("Class", bound=type)


def parameter(default: Any, kind: str, doc: str, check: Check | None = None) -> Any:
    return field(default=default, metadata={"kind": kind, "doc": doc, "check": check})


def flag(doc: str, default: bool = False) -> Any:
    return parameter(default, "bool", doc, lambda *given: check_scalar(*given, (bool, np.bool_)))


def choice(default: str | None, choices: Iterable[str | None], doc: str) -> Any:
    options = [option and str(option) for option in choices]
    kind = "{" + ", ".join(map(repr, options)) + "}"
    return parameter(default, kind, doc, lambda value, name: check_choice(value, name, options))


def count(default: int | None, doc: str) -> Any:
    """A positive integer. None is allowed if it is the default."""
    return _scalar(default, "int", doc, lambda *given: check_scalar(*given, Integral, min_val=1))


def number(default: float | None, doc: str, high: float = 1, ends: str = "both") -> Any:
    """A number from 0 to `high`. None is allowed if it is the default."""

    def check(value: float, name: str) -> None:
        check_scalar(value, name, Real, min_val=0, max_val=high, include_boundaries=ends)
        if np.isnan(value):
            raise ValueError(f"{name} must be a number, not NaN.")

    return _scalar(default, "float", doc, check)


def _scalar(default: float | None, kind: str, doc: str, check: Check) -> Any:
    if default is not None:
        return parameter(default, kind, doc, check)
    return parameter(
        None, f"{kind} or None", doc, lambda value, name: value is None or check(value, name)
    )


def jobs() -> Any:
    doc = "Threads. None is every usable core, capped by OMP_NUM_THREADS."
    return parameter(None, "int or None", doc)


def with_default(base: type, name: str, default: Any) -> Any:
    """An inherited parameter with another default."""
    inherited = next(own for own in fields(base) if own.name == name)
    return field(default=default, metadata=inherited.metadata)


def check_parameters(estimator: Any) -> None:
    for declared in fields(estimator):
        if check := declared.metadata["check"]:
            check(getattr(estimator, declared.name), declared.name)


@dataclass_transform(kw_only_default=True, eq_default=False)
def declared(cls: Class) -> Class:
    """Write the constructor, and the docstring's parameter list, from the declared parameters."""
    summary = inspect.cleandoc(cls.__doc__ or "")
    dataclass(cls, repr=False, eq=False, kw_only=True, match_args=False)
    entries = [
        f"{own.name} : {own.metadata['kind']}, default={own.default!r}\n"
        + textwrap.fill(own.metadata["doc"], 88, initial_indent="    ", subsequent_indent="    ")
        for own in fields(cls)
    ]
    attributes = [
        "classes_ : ndarray\n    The sorted labels.",
        *getattr(cls, "_attribute_docs", ()),
    ]
    sections = ["\nParameters\n----------", *entries, "\nAttributes\n----------", *attributes]
    cls.__doc__ = "\n".join([summary, *sections])
    return cls

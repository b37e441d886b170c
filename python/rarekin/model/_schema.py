"""Typed states, and the trees of plain values that stand for them in files and in the core.

A state is a frozen dataclass, and its annotations are its schema. In a tree, a state is a
dictionary of its fields and an enum is its value. A state with a `tag` is one variant of a union,
and is written as ``{tag: fields}``, which is how serde reads a Rust enum.
"""

from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import (
    Any,
    Generic,
    Self,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import numpy as np
from numpy.typing import NDArray

from rarekin.model._threads import count_threads

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
NOT_SAVED = {"saved": False}
"""The metadata of a field that is no part of the schema."""

T = TypeVar("T")
_SCALARS = {bool, int, float, str, NoneType}


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def state(cls: type[T]) -> type[T]:
    return dataclass(frozen=True, eq=False)(cls)


class Compiled(Generic[T]):
    """A state from which the core builds an object, checking every length and index.

    That object is not pickled or copied, but built again.
    """

    def _build(self, threads: int) -> T:
        raise NotImplementedError

    @cached_property
    def native(self) -> T:
        return self._build(count_threads(None))

    def compile(self, threads: int) -> None:
        if "native" not in self.__dict__:
            self.built_as(self._build(threads))

    def built_as(self, native: T) -> Self:
        """For training that has the native object already."""
        self.__dict__["native"] = native
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "native"}


def to_tree(value: Any) -> Any:
    if type(value) in _SCALARS or isinstance(value, np.ndarray):
        return value
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list):
        return value if set(map(type, value)) <= _SCALARS else list(map(to_tree, value))
    if isinstance(value, dict):
        return {name: to_tree(item) for name, item in value.items()}
    tree = {name: to_tree(getattr(value, name)) for name in _field_names(value.__class__)}
    return {value.tag: tree} if hasattr(value, "tag") else tree


def from_tree(kind: Any, tree: Any, path: str = "model") -> Any:
    """Read a tree as `kind`. A field that is missing, unknown or of another type is an error."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if type(tree) in _SCALARS and type(tree) in arguments:
            return tree
        kind = next((variant for variant in arguments if _has_form(variant, tree)), kind)
        origin, arguments = get_origin(kind), get_args(kind)
    if not _has_form(kind, tree):
        raise ValueError(f"{path} has the wrong type, or an unknown value")
    if origin is list:
        if set(map(type, tree)) <= _SCALARS & {*arguments, *get_args(arguments[0])}:
            return tree
        return [from_tree(arguments[0], item, f"{path}[{at}]") for at, item in enumerate(tree)]
    if isinstance(tree, dict):
        return _read_fields(kind, tree[kind.tag] if hasattr(kind, "tag") else tree, path)
    return tree if origin or tree is None else kind(tree)


def _has_form(kind: Any, tree: Any) -> bool:
    """Whether the top of `tree` is as `kind` would be written."""
    origin = get_origin(kind)
    if origin is list:
        return isinstance(tree, list)
    if origin in (np.ndarray, NDArray):
        while get_args(kind):
            kind = get_args(kind)[-1]
        return isinstance(tree, np.ndarray) and tree.dtype == kind
    if is_dataclass(kind) or is_typeddict(kind):
        tag = getattr(kind, "tag", None)
        return isinstance(tree, dict) and (tag is None or list(tree) == [tag])
    if isinstance(kind, type) and issubclass(kind, Enum):
        return isinstance(tree, str) and tree in list(kind)
    return type(tree) is kind or (kind is float and type(tree) is int)


def _read_fields(kind: Any, tree: Any, path: str) -> Any:
    types = _field_types(kind)
    required = kind.__required_keys__ if is_typeddict(kind) else types.keys()
    given = tree.keys() if isinstance(tree, dict) else set()
    if missing := required - given:
        raise ValueError(f"{path} lacks the field {min(missing)!r}")
    if unknown := given - types.keys():
        raise ValueError(f"{path} has an unknown field, {min(unknown)!r}")
    return kind(**{name: from_tree(types[name], tree[name], f"{path}.{name}") for name in given})


@cache
def _field_names(kind: Any) -> list[str]:
    return [own.name for own in fields(kind) if own.metadata != NOT_SAVED]


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    types = get_type_hints(kind)
    return types if is_typeddict(kind) else {name: types[name] for name in _field_names(kind)}

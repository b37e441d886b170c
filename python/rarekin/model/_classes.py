"""A model's classes: the user's labels on the outside, their positions on the inside."""

from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarekin.model._schema import state

# Latin-1 gives every byte a character of its own, and keeps their order.
BYTES_AS_TEXT = "latin-1"


class LabelType(StrEnum):
    """The type of the array in which labels come back, by NumPy's name for it."""

    BOOL = "bool"
    INT8 = "int8"
    INT16 = "int16"
    INT32 = "int32"
    INT64 = "int64"
    UINT8 = "uint8"
    UINT16 = "uint16"
    UINT32 = "uint32"
    UINT64 = "uint64"
    FLOAT16 = "float16"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    STR = "str"
    BYTES = "bytes"
    OBJECT = "object"


@state
class Classes:
    """The sorted labels."""

    values: list[bool | int | float | str]
    type: LabelType

    @classmethod
    def of(cls, labels: NDArray[Any]) -> Self:
        if labels.dtype.kind == "S":
            return cls(np.char.decode(labels, BYTES_AS_TEXT).tolist(), LabelType.BYTES)
        name = "str" if labels.dtype.kind == "U" else labels.dtype.name
        return cls(labels.tolist(), LabelType(name))

    @cached_property
    def labels(self) -> NDArray[Any]:
        if self.type is LabelType.BYTES:
            return np.char.encode(np.array(self.values, dtype=str), BYTES_AS_TEXT)
        return np.array(self.values, dtype=self.type.value)

    def __len__(self) -> int:
        return len(self.values)


def most_probable(probabilities: NDArray[np.float64]) -> NDArray[Any]:
    """The position of each row's largest probability, the first among equals."""
    if probabilities.shape[1] == 2 and len(probabilities) > 100:
        # NumPy's argmax is slow over many short rows.
        return (probabilities[:, 1] > probabilities[:, 0]).view(np.uint8)
    return probabilities.argmax(axis=1)

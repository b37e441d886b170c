"""Keeping the start of `predict` and `explain` short."""

import sys

import pyarrow as pa


class _WithoutPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def keep_pandas_out() -> None:
    """Spare the third of a second that importing pandas takes.

    pyarrow imports it on building its first array, only to recognise its objects. If that fails,
    it does not try again until it is asked to convert to or from pandas.
    """
    sys.meta_path.insert(0, finder := _WithoutPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)

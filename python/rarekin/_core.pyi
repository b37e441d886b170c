from typing import Any, final

import numpy as np
from numpy.typing import NDArray

__version__: str

def simd_level() -> str: ...
def simd_levels() -> list[str]: ...
def use_simd_level(name: str) -> None: ...
def split_arff_list(line: str) -> list[str]: ...
def parse_arff_rows(
    text: str,
    attributes: list[tuple[str, bool, str | None]],
    max_values: int,
    percent_is_text: bool,
) -> tuple[NDArray[np.float64], list[list[str]], NDArray[np.uintp]]: ...

@final
class NeighbourIndex:
    def __new__(
        cls, space: dict[str, Any], rows: NDArray[np.float64], k: int, threads: int
    ) -> NeighbourIndex: ...
    def query(
        self, queries: NDArray[np.float64], threads: int
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...

@final
class Pool:
    def __new__(cls, state: dict[str, Any]) -> Pool: ...
    def outputs(
        self, batch: dict[str, NDArray[Any]], probabilities: bool, threads: int
    ) -> tuple[NDArray[np.uint16], NDArray[np.float64]]: ...

@final
class Selector:
    def __new__(cls, pool: Pool, state: dict[str, Any], threads: int) -> Selector: ...
    def predict_proba(
        self, batch: dict[str, NDArray[Any]], threads: int
    ) -> NDArray[np.float64]: ...
    def explain(self, batch: dict[str, NDArray[Any]], threads: int) -> dict[str, NDArray[Any]]: ...
    def meta_features(self, batch: dict[str, NDArray[Any]], threads: int) -> NDArray[np.uint8]: ...

_BagArrays = tuple[NDArray[np.float64], NDArray[np.int64] | None]

@final
class FuzzyModel:
    def __new__(
        cls, state: dict[str, Any], table: NDArray[np.float64], spread: float, threads: int
    ) -> FuzzyModel: ...
    @staticmethod
    def fit(
        state: dict[str, Any], threads: int
    ) -> tuple[FuzzyModel, NDArray[np.float64], float]: ...
    @property
    def n_classes(self) -> int: ...
    def predict(self, queries: _BagArrays, output: str, threads: int) -> NDArray[np.float64]: ...
    def similarities(self, queries: _BagArrays, threads: int) -> NDArray[np.float64]: ...
    def explain(
        self, training: _BagArrays, queries: _BagArrays, top: int, threads: int
    ) -> list[Any]: ...

def derive_features(state: dict[str, Any], rows: NDArray[np.float64]) -> NDArray[np.float32]: ...

@final
class Committees:
    def __new__(
        cls,
        states: list[dict[str, Any]],
        n_columns: int,
        target: int,
        log_weights: NDArray[np.float64],
    ) -> Committees: ...
    def predict_proba(self, rows: NDArray[np.float64], threads: int) -> NDArray[np.float64]: ...
    def explain(
        self, committee: int, rows: NDArray[np.float64], threads: int
    ) -> tuple[
        NDArray[np.float64], NDArray[np.float64], NDArray[np.int64], NDArray[np.float64]
    ]: ...

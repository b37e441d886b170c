"""The instances of bags: the features that `Bags` show, and the columns behind them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model.columns import CellError, Column, Columns, Kind, Layout, Matrix, Name, Part
from rarekin.model.columns._cells import Cells, Coded, Times
from rarekin.model.columns._learning import Options, learn_columns
from rarekin.model.columns._problems import cell_error, listing
from rarekin.model.columns._tables import CellTable, Table

MAX_CATEGORIES = 1000


@dataclass(frozen=True)
class Origin:
    """The columns from which a matrix of instances was made, where those were not all numbers."""

    columns: Columns
    cells: dict[int, Coded]
    """The cells of each column that held anything but numbers."""
    declared: set[int]
    guesses: dict[str, list[Name]]
    doubts: list[CellError]
    """A fitted model may know how to read such a column, so only `fit` raises these."""

    def take(self, rows: NDArray[np.intp]) -> Self:
        cells = {at: Coded(coded.codes[rows], coded.values) for at, coded in self.cells.items()}
        return replace(self, cells=cells)

    def table(self, instances: Matrix) -> CellTable:
        columns = self.columns
        values = np.flatnonzero(columns.features.parts == Part.VALUE)
        data: dict[int, Any] = {int(columns.sources[at]): instances[:, at] for at in values}
        data |= self.cells
        shape = (len(instances), columns.n_columns)
        return CellTable([data[at] for at in range(shape[1])], columns.names, shape, self.declared)

    def fitted_columns(self, instances: Matrix) -> Columns:
        """The columns, with the shares that categories and gaps have among these instances."""
        if self.doubts:
            raise self.doubts[0]
        columns, described = self.columns, []
        gap_shares = np.zeros(columns.n_columns)
        gap_shares[columns.sources] = np.isnan(instances).mean(axis=0)
        for column in columns.described:
            if column.kind == Kind.CATEGORY:
                counts = instances[:, columns.sources == column.position].sum(axis=0)
                column = replace(column, shares=(counts / max(1, counts.sum())).tolist())
                gap_shares[column.position] = 1 - counts.sum() / len(instances)
            described.append(replace(column, lenient=False))
        return replace(columns, described=described, gap_shares=gap_shares.clip(0, 1))


def detach_columns(table: Table, positions: Sequence[int]) -> CellTable:
    """Some columns of `table`, free of their container."""
    names = table.names and [table.names[position] for position in positions]
    declared = table.declared_categorical()
    data = [
        _detach(
            cells, position if table.names is None else table.names[position], position in declared
        )
        for position, cells in zip(positions, table.cells(positions), strict=True)
    ]
    categorical = {at for at, position in enumerate(positions) if position in declared}
    return CellTable(data, names, (table.shape[0], len(data)), categorical)


def _detach(cells: Cells, name: Name, is_declared: bool) -> NDArray[Any] | Coded:
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return cells
    if isinstance(cells, Coded):
        # The declared order stays, and so do the categories that no row has.
        values = factorized(cells.values, name)
        return Coded(cells.codes, [values.values[code] for code in values.codes])
    numbers = None if is_declared else _core.plain_numbers(cells)
    return factorized(cells, name) if numbers is None else numbers


def factorized(cells: Cells, name: Name) -> Coded:
    try:
        codes, values = _core.factorize(cells)
    except _core.CellProblem as problem:
        raise cell_error(problem, name) from None
    values = [Times(*value) if type(value) is tuple else value for value in values]
    # Text is sorted, so that the order of the indicators does not depend on that of the rows.
    order = sorted(range(len(values)), key=lambda code: _sort_key(values[code]))
    return Coded(np.argsort(order)[codes], [values[code] for code in order])


def _sort_key(value: Any) -> tuple[int, Any]:
    if isinstance(value, str):
        return 1, value
    return (2, value or ()) if value is None or isinstance(value, Times) else (0, value)


def show_instances(
    table: CellTable,
    categorical: Collection[Name] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    untyped: bool = False,
) -> tuple[Matrix, Origin | None]:
    """The features of `table`, with a 0/1 feature for each category, and where they came from."""
    if not categorical and not any(isinstance(cells, Coded) for cells in table.data):
        numbers: Any = table.data
        return np.stack(numbers, axis=1, dtype=np.float64), None
    options = Options(MAX_CATEGORIES + 1, True, categorical, decimal, day_first, untyped)
    learnt = learn_columns(table, options)
    cells = {at: cells for at, cells in enumerate(table.data) if isinstance(cells, Coded)}
    for index, column in enumerate(learnt.described):
        if column.kind != Kind.CATEGORY:
            continue
        position = column.position
        name = position if table.names is None else table.names[position]
        if position not in cells:
            cells[position] = factorized(table.cells([position])[0], name)
        is_declared = position in table.categorical
        learnt.described[index] = column = _in_order(column, cells[position].values, is_declared)
        if len(column.categories) > MAX_CATEGORIES:
            too_many = ValueError(
                f"Column {name!r} has over {MAX_CATEGORIES:,} categories, such as "
                f"{listing(list(map(str, column.categories[:2])))}, and no more than that can "
                "become features. Leave it out."
            )
            raise next((doubt for doubt in learnt.doubts if doubt.column == name), too_many)
    columns = Columns.of_learnt(table.names, learnt, Layout.INDICATORS)
    origin = Origin(columns, cells, table.categorical, learnt.guesses, learnt.doubts)
    return columns.encode_quietly(table), origin


def _in_order(column: Column, values: list[Any], is_declared: bool) -> Column:
    """`column` with its categories in the order of `values`, and 0 in all of them for a gap."""
    known = dict.fromkeys(column.categories)
    ordered = [
        value
        for value in values
        if value in known
        or (is_declared and isinstance(value, str | int | float) and str(value).strip())
    ]
    categories = list(dict.fromkeys([*ordered, *known]))
    return replace(column, categories=categories, shares=[0.0] * len(categories))


def columns_behind(names: list[Name], given: list[Name]) -> Columns | None:
    """For a model of numbers with names such as ``atom=C``, the columns that give them.

    The result is None if no name is that of a category of one of the `given` columns.
    """
    # The longest name comes first, so that `a=b=c` goes to the column `a=b` rather than to `a`.
    prefixes = sorted(((f"{name}=", name) for name in given), key=lambda pair: -len(pair[0]))
    plain = set(given)
    categories: dict[Name, list[str] | None] = {}
    features = []
    for name in names:
        owners = (pair for pair in prefixes if name not in plain and str(name).startswith(pair[0]))
        prefix, column = next(owners, ("", name))
        known = categories.setdefault(column, [] if prefix else None)
        features.append(
            (column, Part.VALUE, 0) if known is None else (column, Part.INDICATOR, len(known))
        )
        if known is not None:
            known.append(str(name).removeprefix(prefix))
    if not any(categories.values()):
        return None
    position_of = {name: position for position, name in enumerate(categories)}
    columns = Columns.declared(
        list(categories), len(categories), list(categories.values()), Layout.INDICATORS
    )
    sources, parts, codes = np.array([(position_of[f[0]], *f[1:]) for f in features], np.int64).T
    ordered = replace(columns.features, sources=sources, parts=parts.astype(np.uint8), codes=codes)
    return replace(columns, features=ordered)

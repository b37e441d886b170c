"""Finding a model's columns in a table."""

from collections import Counter
from collections.abc import Sequence

from rarekin.model.columns._column import Name
from rarekin.model.columns._problems import listing
from rarekin.model.columns._tables import RecordTable, Table


def match_columns(names: list[Name] | None, n_columns: int, table: Table) -> Sequence[int]:
    """The position in `table` of each of a model's columns."""
    given, is_records = table.names, isinstance(table, RecordTable)
    if names is None and is_records:
        raise TypeError(
            "The model was fitted on columns without names, so it cannot take records. "
            "Pass a list of rows or an array, with the columns in their order."
        )
    if names is not None and given is not None:
        if names == given:
            return range(n_columns)
        # JSON, CSV and polars turn the name 0 into "0".
        position_of = {str(name): position for position, name in enumerate(given)}
        missing = [name for name in names if str(name) not in position_of]
        if not missing:
            if len(position_of) < len(given):
                wanted = set(map(str, names))
                check_distinct([name for name in given if str(name) in wanted])
            return [position_of[str(name)] for name in names]
        is_unnamed = _are_positions(names) or _are_positions(given)
        if is_records or len(missing) < n_columns or not is_unnamed:
            raise ValueError(
                f"The feature names should match those that were passed during fit: the model "
                f"needs {listing(missing)}, which X lacks. X has {listing(given) or 'no keys'}."
                + (" Give None for a gap." if is_records else "")
            )
    if table.shape[1] != n_columns:
        raise ValueError(
            f"X has {table.shape[1]} features, but rarekin is expecting {n_columns} features as "
            "input."
        )
    return range(n_columns)


def check_distinct(names: list[Name]) -> None:
    if repeated := [name for name, count in Counter(map(str, names)).items() if count > 1]:
        raise ValueError(f"Expected unique column names, but X repeats {listing(repeated)}.")


def find_column(key: Name, table: Table, role: str) -> int:
    """The position of the column that a user gave by name or by position."""
    names, n_columns = table.names or [], table.shape[1]
    if key in names:
        return names.index(key)
    if hasattr(key, "__index__") and -n_columns <= int(key) < n_columns:
        return int(key) % n_columns
    has = listing(names) or f"{n_columns} columns without names"
    raise ValueError(f"{role}={key!r} is not a column of the table, which has {has}.")


def _are_positions(names: list[Name]) -> bool:
    """Whether these are the labels that pandas gives to columns that have none."""
    return names == list(range(len(names)))

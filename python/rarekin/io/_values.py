"""A file's columns of numbers, booleans and dates. `Columns` tells their kinds and reads them."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from rarekin.io._numbers import are_numbers, first_ambiguous, shown_decimal_mark
from rarekin.io._source import Batch
from rarekin.model.columns import CellError, Column, Columns, Kind, Layout, Zone
from rarekin.model.columns._frames import ArrowTable
from rarekin.model.columns._learning import Learnt, Options, learn_columns

_SAMPLE_ROWS = 2000


def is_numeric(column: pa.Array) -> bool:
    kinds = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    return any(is_kind(column.type) for is_kind in kinds)


def is_empty(column: pa.Array) -> bool:
    """Whether every cell is a gap."""
    if column.null_count == len(column):
        return True
    if pa.types.is_dictionary(column.type):
        return not any(str(value.as_py()).strip() for value in column.dictionary)
    return pa.types.is_floating(column.type) and bool(np.isnan(column.to_numpy(False)).all())


def settle_decimal_mark(batch: Batch, names: list[str]) -> None:
    """Look further down for the mark, if the top of the file showed none."""
    source = batch.source
    if source.decimal is None and source.separator != ",":
        columns = [batch.columns[name] for name in names]
        texts = [c.dictionary.to_pylist() for c in columns if pa.types.is_dictionary(c.type)]
        cells = [cell for column in texts for cell in column if "." in cell or "," in cell]
        numbers = np.array(cells, dtype=object)[are_numbers(cells)].tolist()
        source.decimal = shown_decimal_mark([*chain.from_iterable(source.tops.values()), *numbers])


def learn_kind(batch: Batch, name: str) -> tuple[Column, list[str]]:
    """What a column holds and how it is written, and any guess that the user should hear of."""
    source, cells = batch.source, batch.columns[name]
    day_first, untyped = source.file.options.day_first, not source.is_typed
    options = Options(1, decimal=source.decimal, day_first=day_first, untyped=untyped)
    attempts = [cells]
    if options.untyped and len(cells) > 2 * _SAMPLE_ROWS:
        # Each distinct text decides the kind, and a sample of the rows shows how common it is.
        codes = cells.indices.to_numpy()[:: len(cells) // _SAMPLE_ROWS]
        codes = np.concatenate([np.arange(len(cells.dictionary), dtype=codes.dtype), codes])
        attempts.insert(0, pa.DictionaryArray.from_arrays(codes, cells.dictionary))
    for attempt in attempts:
        try:
            learnt = learn_columns(ArrowTable(pa.table([attempt], [name])), options)
            break
        except CellError as error:
            if attempt is cells:  # Only the whole column can give the row.
                raise cell_error(batch, name, error) from None
    (column,) = learnt.described or [Column(0, Kind.NUMBER)]
    return column, [f"In column {name!r}, {guess}" for guess in learnt.guesses]


def read_values(batch: Batch, name: str, column: Column) -> pa.Array:
    """The cells as float64, booleans, timestamps or durations, as `column` describes them."""
    source, cells = batch.source, batch.columns[name]
    column = replace(column, position=0)
    is_quantity = column.kind == Kind.NUMBER and not column.is_duration
    if is_quantity and column.decimal is None and source.separator == ";":
        # Files with semicolons mostly come from places where 1.234 is over a thousand.
        refuse_ambiguous_numbers(batch, name)
    try:
        values = reader_of(column).encode_quietly(pa.table([cells], [name]))[:, 0]
    except CellError as error:
        raise cell_error(batch, name, error) from None
    if is_quantity:
        return pa.array(values)
    gaps = np.isnan(values)
    if column.kind == Kind.BOOLEAN:
        return pa.array(values == 1, mask=gaps)
    zone = None if column.zone == Zone.NAIVE else "UTC"
    kind = pa.duration("us") if column.is_duration else pa.timestamp("us", zone)
    return pa.array(np.rint(np.nan_to_num(values) * 1e6).astype(np.int64), kind, mask=gaps)


def reader_of(column: Column) -> Columns:
    """Columns that consist of this one."""
    learnt = Learnt(np.zeros(1), [replace(column, position=0)])
    return Columns.of_learnt(None, learnt, Layout.CODES)


def cell_error(batch: Batch, name: str, error: CellError) -> ValueError:
    """`error` with its line, and with the options spelt as the user gives them."""
    problem, spell = error.problem, batch.source.file.options.spell
    for option in ("categorical", "decimal"):
        problem = problem.replace(f"the `{option}` option", spell(option))
    if "day and month" in problem:
        problem += f" Or say which comes first with {spell('day_first')}."
    return batch.error(error.row, f"column {name!r} {problem}")


def refuse_ambiguous_numbers(batch: Batch, name: str) -> None:
    """Refuse text such as 1.234, which is one number under each decimal mark."""
    cells = batch.columns[name]
    texts = cells.dictionary.to_pylist()
    if (code := first_ambiguous(texts)) is not None:
        raise batch.error(
            cells.indices.index(code).as_py(),
            f"column {name!r} holds {texts[code][:60]!r}, whose decimal mark is in doubt. "
            f"Set {batch.source.file.options.spell('decimal')} to '.' or ','.",
        )

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from rarekin.model.columns import Columns, Layout


def rows_of(table):
    return [list(row) for row in zip(*table.values(), strict=True)]


def records_of(table):
    return [dict(zip(table, row, strict=True)) for row in rows_of(table)]


def in_chunks(table):
    table = pa.table(table)
    return pa.concat_tables([table[:1], table[1:]])


NAMED = {
    "records": records_of,
    "pandas": pd.DataFrame,
    "pandas objects": lambda table: pd.DataFrame(table, dtype=object),
    "pandas on Arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "Arrow table": in_chunks,
    "Arrow batch": pa.record_batch,
}
CONTAINERS = NAMED | {
    "rows": rows_of,
    "object array": lambda table: np.array(rows_of(table), dtype=object),
}


def fit(X, layout=Layout.CODES, max_categories=100, **options):
    return Columns.fit(X, layout, max_categories=max_categories, **options)


def fit_one(values, **options):
    """The columns of a table that has `values` in its one column, `a`."""
    return fit(pd.DataFrame({"a": values}), **options)


def first_feature(columns, values):
    return columns.encode([{"a": value} for value in values])[:, 0].tolist()

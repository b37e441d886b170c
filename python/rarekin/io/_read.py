"""Tables and bags from data files."""

import os
import warnings
from collections.abc import Collection
from typing import Any, Literal

import pandas as pd

from rarekin.io._dataset import ColumnKey, Dataset, read_dataset
from rarekin.io._formats import open_source
from rarekin.io._source import FileOptions
from rarekin.model.bags import Bags


def read_table(
    path: str | os.PathLike[str],
    target: ColumnKey | Literal[False] | None = None,
    *,
    categorical: Collection[ColumnKey] = (),
    ignore: Collection[ColumnKey] = (),
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
) -> tuple[pd.DataFrame, Any]:
    """Read a labelled table from delimited text, Excel, JSON Lines, Parquet, ARFF or KEEL.

    Parameters
    ----------
    path : str or path-like
        The file. Its extension gives the format.
    target : str, int or False, optional
        The name (in any letter case) or position of the column of labels, or False if there is
        none. By default: the output that an ARFF or KEEL file declares, else the one column
        called ``label``, ``class`` or ``target``, else the last column.
    categorical : collection of str or int, optional
        Columns to take as categories just as they are written, even if they look numeric.
    ignore : collection of str or int, optional
        Columns to leave out.
    encoding : str, default="utf-8"
        The encoding of a text file, such as ``"cp1252"`` or ``"utf-16"``.
    separator : str, optional
        The character between the cells of delimited text. By default it is detected.
    decimal : {".", ","}, optional
        The decimal mark of delimited text. By default, the one that its numbers show.
    header : bool, optional
        Whether delimited text or a sheet has a row of column names. By default it is detected.
    sheet : str, optional
        The sheet of a workbook. By default, the only one that can be the table.
    day_first : bool, optional
        Whether 03/04/2024 is in April. By default, what the column's other dates show.

    Returns
    -------
    X : pandas.DataFrame
        Numbers as float64, text as categories, and booleans, dates and durations as such.
    y : ndarray of shape (n_rows,) or None
        Numbers if every label is one (int64 if they are whole), and otherwise text.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the file, the line and the way out.
    """
    expected = _names(target, *_several(categorical), *_several(ignore))
    source = open_source(
        path, expected, FileOptions(encoding, separator, decimal, header, sheet, day_first)
    )
    if source.bag is not None:
        raise source.error("this file holds bags. Read it with read_bags.")
    data = read_dataset(
        source,
        target=target,
        bag=None,
        bags=False,
        categorical=_several(categorical),
        ignore=_several(ignore),
    )
    _warn(data)
    return data.features, data.labels


def read_bags(
    path: str | os.PathLike[str],
    target: ColumnKey | Literal[False] | None = None,
    *,
    bag: ColumnKey | None = None,
    categorical: Collection[ColumnKey] = (),
    ignore: Collection[ColumnKey] = (),
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
) -> tuple[Bags, Any]:
    """Read labelled bags from relational ARFF, PRTools or any format of `read_table`.

    Parameters
    ----------
    path : str or path-like
        The file. Its extension gives the format.
    target : str, int or False, optional
        As for `read_table`, but in delimited text without a header the default is the first column.
    bag : str or int, optional
        The name or position of the column of bag ids. By default: the first attribute of an ARFF
        or KEEL file, the second column of delimited text without a header, or else the one column
        with a name such as ``bag`` or ``bag_id``.
    categorical, ignore, encoding, separator, decimal, header, sheet, day_first
        As for `read_table`.

    Returns
    -------
    X : Bags
        The bags in the order in which they first appear, with their ids as text. A column of
        categories becomes one 0/1 feature for each, called ``column=category``.
    y : ndarray of shape (n_bags,) or None
        As for `read_table`. PRTools' ``negative`` and ``positive`` are 0 and 1.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the file, and the line or the bag.
    """
    expected = _names(target, bag, *_several(categorical), *_several(ignore))
    source = open_source(
        path, expected, FileOptions(encoding, separator, decimal, header, sheet, day_first)
    )
    data = read_dataset(
        source,
        target=target,
        bag=bag,
        bags=True,
        categorical=_several(categorical),
        ignore=_several(ignore),
    )
    _warn(data)
    return data.to_bags()


def _warn(data: Dataset) -> None:
    for note in data.notes.values():
        warnings.warn(f"{data.source.file.path}: {note}", stacklevel=3)


def _several(columns: ColumnKey | Collection[ColumnKey]) -> Collection[ColumnKey]:
    return [columns] if isinstance(columns, str | int) else columns


def _names(*columns: ColumnKey | None) -> list[str]:
    return [column for column in columns if isinstance(column, str)]

"""A file's columns as numbers, categories, labels and ids."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarekin.io._numbers import (
    MISSING_WORDS,
    is_number,
    is_text,
    looks_numeric,
    parse_numbers,
    parse_plain,
)
from rarekin.io._source import Batch, fold

# No leading zeros, and few enough digits for int64: turning these into integers loses nothing.
_WHOLE_NUMBER = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:[.,]0+)?")
_PLAIN_NUMBER = re.compile(r"([+-]?)0*([1-9][0-9]*|0)(?:[.,]([0-9]*))?")


def infer_feature(batch: Batch, name: str) -> np.ndarray | pd.Categorical:
    """A column as numbers or as categories, whichever it holds."""
    column = batch.columns[name]
    if batch.source.is_typed:
        return as_numbers(batch, name) if _is_numeric(column) else as_categories(batch, name)
    column = as_text(batch, name)
    if (numbers := parse_plain(batch, column)) is not None:
        return numbers
    if looks_numeric(column):
        option = batch.source.file.options.spell("categorical")
        way_out = f"Correct or empty the cell, or name the column in {option}."
        return parse_numbers(batch, name, column, way_out)
    values = as_categories(batch, name)
    if not is_identifier(values):
        _check_spelling(batch, name, values)
    return values


def as_numbers(batch: Batch, name: str) -> np.ndarray:
    """A column as float64, with NaN for gaps."""
    column = batch.columns[name]
    if _is_numeric(column):
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    text = as_text(batch, name)
    if (numbers := parse_plain(batch, text)) is not None:
        return numbers
    return parse_numbers(batch, name, text, "Correct or empty the cell.")


def as_text(batch: Batch, name: str) -> pa.Array:
    """A column as text, with nulls for gaps."""
    column = batch.columns[name]
    if is_text(column):
        return column
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        return column.cast(pa.large_string())
    except pa.ArrowException as error:
        raise batch.source.error(
            f"column {name!r} holds {column.type}, which is neither numbers nor text. "
            "Leave it out with the `ignore` option."
        ) from error


def as_categories(batch: Batch, name: str) -> pd.Categorical:
    """A column as text categories: in the order that the file declares, or else sorted."""
    column = batch.columns[name]
    declared = (
        batch.source.is_typed and pa.types.is_dictionary(column.type) and is_text(column.dictionary)
    )
    if not declared:
        column = as_text(batch, name).dictionary_encode()
    texts = [_tidy_text(text) for text in column.dictionary.to_pylist()]
    categories = [text for text in dict.fromkeys(texts) if text]
    codes = column.indices.cast(pa.int32()).fill_null(-1).to_numpy()
    return _recode(codes, texts, categories if declared else sorted(categories))


def as_labels(batch: Batch, name: str, *, as_written: bool) -> np.ndarray:
    """A column of labels: numbers if all of them are, and otherwise text."""
    column = batch.columns[name]
    values = as_categories(batch, name)
    as_written |= batch.source.is_typed and not _is_numeric(column)
    if not as_written:
        gaps = [text for text in values.categories.tolist() if fold(text) in MISSING_WORDS]
        values = values.remove_categories(gaps)
    _check_complete(batch, name, values, "label")
    texts = values.categories.tolist()
    if all(whole := [_whole_number(text) for text in texts]):
        return np.array(whole, dtype=np.int64)[values.codes]
    if not as_written:
        # As text, measurements would pass for classes. As floats, a classifier refuses them.
        if is_number(pa.array(texts)).all() and not all(map(str.isdigit, texts)):
            return as_numbers(batch, name)
        _check_spelling(batch, name, values)
    return np.asarray(values, dtype=object)


def as_bag_ids(batch: Batch, name: str) -> np.ndarray:
    """A column of bag ids as text, in which 7 and 7.0 are one id, and 007 is another."""
    values = as_categories(batch, name)
    _check_complete(batch, name, values, "bag id")
    texts = [_whole_number(text) or text for text in values.categories.tolist()]
    return np.array(texts, dtype=object)[values.codes]


def is_identifier(values: pd.Categorical) -> bool:
    """Whether nearly every row has a value of its own, which leaves nothing to learn from."""
    counts = np.bincount(values.codes[values.codes >= 0])
    return counts.sum() >= 10 and (counts == 1).sum() > 0.9 * counts.sum()


def _is_numeric(column: pa.Array) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
    return any(is_kind(column.type) for is_kind in kinds)


def _tidy_text(text: str | None) -> str:
    """`text` without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text or "").replace("\xa0", " ").strip()


def _spelling_key(text: str) -> str:
    """What is left of `text` once it is retyped, or has been through a spreadsheet."""
    key = fold(text).removesuffix(".")
    if number := _PLAIN_NUMBER.fullmatch(key):
        return f"{number[1].strip('+')}{number[2]}.{(number[3] or '').rstrip('0')}"
    return {"true": "1.", "false": "0."}.get(key, key)


def _recode(codes: np.ndarray, texts: Iterable[str], categories: list[str]) -> pd.Categorical:
    """Values given as positions in `texts`, or -1 for a gap, as `categories`."""
    positions = {category: position for position, category in enumerate(categories)}
    new_codes = np.array([*(positions.get(text, -1) for text in texts), -1], dtype=np.int32)
    return pd.Categorical.from_codes(new_codes[codes], categories=categories, validate=False)


def _whole_number(text: str) -> str | None:
    match = _WHOLE_NUMBER.fullmatch(text)
    return str(int(match[1])) if match else None


def _check_complete(batch: Batch, name: str, values: pd.Categorical, role: str) -> None:
    gaps = values.codes < 0
    if gaps.any():
        raise batch.error(
            int(gaps.argmax()),
            f"column {name!r} has no {role} here. Fill it in, or remove the row "
            f"({gaps.sum():,} in all).",
        )


def _check_spelling(batch: Batch, name: str, values: pd.Categorical) -> None:
    """Refuse values such as `Low` and `low.`, which may or may not mean the same."""
    texts = values.categories.tolist()
    first_with_key: dict[str, int] = {}
    for code, text in enumerate(texts):
        other = first_with_key.setdefault(_spelling_key(text), code)
        if other != code:
            rare, usual = sorted((code, other), key=lambda code: (values.codes == code).sum())
            raise batch.error(
                int((values.codes == rare).argmax()),
                f"column {name!r} has {texts[rare]!r} here and {texts[usual]!r} elsewhere. "
                "Spell them alike, or name the column in the `categorical` option to keep both.",
            )

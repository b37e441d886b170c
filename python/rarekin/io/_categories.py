"""A file's columns of categories, labels and ids."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from rarekin._core import spelling_keys
from rarekin.io._numbers import are_gaps, are_numbers
from rarekin.io._source import Batch
from rarekin.io._values import is_numeric, read_values
from rarekin.model.columns import Column, Kind
from rarekin.model.columns._cells import Coded

# Without leading zeros, so that turning these into integers loses nothing.
_WHOLE_NUMBER = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,18}))(?:[.,]0+)?")
# Among numbers these are gaps, but a class may well be called so.
_CLASS_NAMES = ("none", ".", "nat")


def as_text(batch: Batch, name: str, cells: pa.Array | None = None) -> pa.Array:
    """A column, or these `cells` of it, as text."""
    cells = batch.columns[name] if cells is None else cells
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowException as error:
        raise batch.source.error(
            f"column {name!r} holds {cells.type}, which is neither numbers nor text. "
            f"Leave it out with {batch.source.file.options.spell('ignore')}."
        ) from error


def as_categories(batch: Batch, name: str) -> Coded:
    """A column as text categories: in the order that the file declares, or else sorted."""
    column = batch.columns[name]
    is_declared = batch.source.is_typed and pa.types.is_dictionary(column.type)
    if not pa.types.is_dictionary(column.type):
        column = column if pa.types.is_primitive(column.type) else as_text(batch, name)
        column = column.dictionary_encode()
    distinct = column.dictionary
    if pa.types.is_floating(distinct.type):
        distinct = pa.array(distinct.to_numpy(zero_copy_only=False), from_pandas=True)
    if distinct.type != pa.string():
        distinct = as_text(batch, name, distinct)
    texts = [_tidy(text) if text else "" for text in distinct.to_pylist()]
    categories = list(filter(None, dict.fromkeys(texts)))
    codes = column.indices.cast(pa.int32()).fill_null(-1) if column.null_count else column.indices
    return _recoded(codes.to_numpy(), texts, categories if is_declared else sorted(categories))


def merge_spellings(column: Coded) -> tuple[Coded, list[tuple[str, str]]]:
    """Give each category its commonest spelling, and list each other one with that."""
    merges = _other_spellings(column)
    if not merges:
        return column, []
    texts = [merges.get(text, text) for text in column.values]
    return _recoded(column.codes, texts, sorted(set(texts))), list(merges.items())


def as_labels(batch: Batch, name: str, *, as_written: bool) -> np.ndarray:
    """A column of labels: numbers if all of them are, and otherwise text."""
    source, column = batch.source, as_categories(batch, name)
    as_written |= source.is_typed and not is_numeric(batch.columns[name])
    if not as_written and (gaps := are_gaps(column.values)).any():
        pairs = zip(column.values, gaps, strict=True)
        classes = [text for text, gap in pairs if not gap or text.lower() in _CLASS_NAMES]
        column = _recoded(column.codes, column.values, classes)
    _check_complete(batch, name, column, "label")
    codes, texts = column
    whole = list(map(_whole_number, texts))
    if all(number is not None and -(2**63) <= number < 2**63 for number in whole):
        return np.array(whole, dtype=np.int64)[codes]
    if not as_written:
        # As text, measurements would pass for classes. As floats, a classifier refuses them.
        if are_numbers(texts).all() and not all(text.lstrip("-").isdigit() for text in texts):
            numbers = read_values(batch, name, Column(0, Kind.NUMBER, decimal=source.decimal))
            return numbers.to_numpy(zero_copy_only=False, writable=True)
        for rare, usual in _other_spellings(column).items():
            raise batch.error(
                int((codes == texts.index(rare)).argmax()),
                f"column {name!r} has {rare!r} here and {usual!r} elsewhere. Spell them alike, or "
                f"name the column in {source.file.options.spell('categorical')} to keep both.",
            )
    return np.array(texts, dtype=object)[codes]


def as_bag_ids(batch: Batch, name: str) -> np.ndarray:
    """A column of bag ids as text, in which 7 and 7.0 are one id, and 007 is another."""
    column = as_categories(batch, name)
    _check_complete(batch, name, column, "bag id")
    texts = [text if (n := _whole_number(text)) is None else str(n) for text in column.values]
    return np.array(texts, dtype=object)[column.codes]


def is_identifier(codes: np.ndarray) -> bool:
    """Whether nearly every row has a category of its own, which leaves nothing to learn from."""
    counts = np.bincount(codes[codes >= 0])
    return counts.sum() >= 10 and (counts == 1).sum() > 0.9 * counts.sum()


def _tidy(text: str) -> str:
    """`text` without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.strip()


def _recoded(codes: np.ndarray, texts: Sequence[str], categories: list[str]) -> Coded:
    """Values given as positions in `texts`, or -1 for a gap, as positions in `categories`."""
    positions = {category: position for position, category in enumerate(categories)}
    new_codes = [*(positions.get(text, -1) for text in texts), -1]
    # pandas keeps codes in the smallest type that holds them, and need not copy these.
    smallest = np.min_scalar_type(-len(categories) - 2)
    return Coded(np.array(new_codes, dtype=smallest).take(codes), categories)


def _other_spellings(column: Coded) -> dict[str, str]:
    """For values such as `Low` and `low.`, the commonest spelling of each of the others."""
    keys = spelling_keys(column.values)
    if len(set(keys)) == len(keys) or is_identifier(column.codes):
        return {}
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(keys))
    spellings = defaultdict(list)
    for code in np.argsort(-counts, kind="stable").tolist():
        spellings[keys[code]].append(column.values[code])
    return {other: usual for usual, *others in spellings.values() for other in others}


def _whole_number(text: str) -> int | None:
    match = _WHOLE_NUMBER.fullmatch(text)
    return int(match[1]) if match else None


def _check_complete(batch: Batch, name: str, column: Coded, role: str) -> None:
    gaps = column.codes < 0
    if gaps.any():
        raise batch.error(
            int(gaps.argmax()),
            f"column {name!r} has no {role} here. Fill it in, or remove the row "
            f"({gaps.sum():,} in all).",
        )

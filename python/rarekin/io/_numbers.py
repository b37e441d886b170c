"""Numbers as people type them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarekin.io._source import Batch

MISSING_WORDS = ["", "?", "na", "n/a", "#n/a", "nan", "null", "<null>"]
# Among numbers these are gaps too, while among words they may be a category or a class.
# A dash is not one: accountants write it for zero.
_MISSING_NUMBERS = pa.array([*MISSING_WORDS, "none", ".", "\\n"])

_GROUPING = {".": r"[, '’]", ",": r"[. '’]"}  # noqa: RUF001
_NUMBER = {
    mark: rf"^[+-]?(((\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"(e[+-]?\d+)?|inf|infinity)$"
    for mark, grouping in _GROUPING.items()
}
# Wide enough for 12%, $1,200, (35), <5 and 70 kg: such a column is no set of categories.
_NUMBER_LIKE = r"^[-+−(<>~ ]*\p{Sc}?[-+ ]?[.,]?\d[\d., '’]*(e[+-]?\d+)?( ?[%)\p{Sc}]| \pL{1,3})?$"  # noqa: RUF001


_POINT, _COMMA = (re.compile(pattern, re.IGNORECASE) for pattern in _NUMBER.values())


def are_numbers(cells: list[str]) -> np.ndarray:
    return np.array([bool(_POINT.match(c.strip()) or _COMMA.match(c.strip())) for c in cells], bool)


def are_gaps(cells: list[str]) -> np.ndarray:
    return np.array([c.strip().lower() in (*MISSING_WORDS, "none", ".") for c in cells], bool)


def shown_decimal_mark(cells: list[str]) -> str | None:
    readings = {(bool(_POINT.match(c.strip())), bool(_COMMA.match(c.strip()))) for c in cells}
    point, comma = (True, False) in readings, (False, True) in readings
    return None if point == comma else "." if point else ","


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string())


def looks_numeric(text: pa.Array) -> bool:
    """Whether numbers fill half of the cells that are no gaps, or are most of the distinct values.

    The second case is a column of numbers in which a word such as `unknown` is common.
    """
    counts = pc.value_counts(text)
    values, weights = _tidy(counts.field("values")), counts.field("counts").to_numpy()
    numbers, present = weights[_matches(values, _NUMBER_LIKE)], weights[mask(values.is_valid())]
    return 2 * numbers.sum() >= present.sum() or 2 * len(numbers) > len(present)


def decimal_mark(text: pa.Array) -> str | None:
    """The decimal mark that these cells show, or None if they show neither or both."""
    text = _tidy(text)
    point, comma = (_matches(text, pattern) for pattern in _NUMBER.values())
    shows_point, shows_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if shows_point == shows_comma else "." if shows_point else ","


def is_number(text: pa.Array) -> np.ndarray:
    """Whether each cell is a number under either decimal mark."""
    return _matches(_tidy(text), "|".join(_NUMBER.values()))


def parse_plain(batch: Batch, text: pa.Array) -> np.ndarray | None:
    """The quick way, for a column with nothing but gaps and numbers as programs write them."""
    if batch.source.decimal == "," or _doubts_points(batch):
        return None
    try:
        return _to_floats(text)
    except pa.ArrowInvalid:
        return None


def parse_numbers(batch: Batch, name: str, text: pa.Array, way_out: str) -> np.ndarray:
    """Parse a column of text, or name the first value that is no number."""
    mark = batch.source.decimal or decimal_mark(text)
    tidy = _tidy(text)
    readable = _matches(tidy, _NUMBER[mark or "."])
    if mark is None:
        readable &= ~_matches(tidy, "[.,]" if _doubts_points(batch) else ",")
    unreadable = ~readable & mask(tidy.is_valid())
    if unreadable.any():
        row = int(unreadable.argmax())
        value = text[row].as_py()[:60]
        if is_number(text[row : row + 1])[0]:
            raise batch.error(
                row,
                f"the decimal mark of {value!r} in column {name!r} is in doubt. Write every number "
                f"in one way, and set {batch.source.file.options.spell('decimal')} to '.' or ','.",
            )
        raise batch.error(row, f"column {name!r} holds numbers, but here has {value!r}. {way_out}")
    tidy = pc.replace_substring_regex(tidy, _GROUPING[mark or "."], "")
    return _to_floats(pc.replace_substring(tidy, ",", "."))


def _doubts_points(batch: Batch) -> bool:
    """Files with semicolons mostly come from places where 1.234 is over a thousand."""
    return batch.source.decimal is None and batch.source.separator == ";"


def _tidy(text: pa.Array) -> pa.Array:
    """Lower case, with plain digits, spaces and minus signs, and gaps as nulls."""
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
    text = pc.ascii_lower(pc.ascii_trim_whitespace(text))
    return pc.if_else(pc.is_in(text, _MISSING_NUMBERS), None, text)


def _to_floats(text: pa.Array) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(text, pattern))


def mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)

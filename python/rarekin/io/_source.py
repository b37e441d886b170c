"""What the reader of every file format provides."""

import codecs
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from rarekin.io._parallel import map_ahead

MAX_COLUMNS = 200_000
# Sparse rows and compression let a small file declare a huge table. Any file may hold this many
# values, and a large one so many per byte.
MAX_VALUES = 2**28
MAX_VALUES_PER_BYTE = 32

_BAG_NAME = re.compile(r"bags?([ _.-]?(id|name))?|id[ _.-]?bag")


@dataclass
class FileOptions:
    """How a file is written. None leaves a matter to what the file shows."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    day_first: bool | None = None
    spell: Callable[[str], str] = "the `{}` option".format
    """Names an option in a message, as the caller's users give it."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        mark = self.separator
        if mark is not None and not (len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0'):
            raise ValueError(f"separator must be one ASCII character, and no quote, not {mark!r}.")
        for name, value in ("header", self.header), ("day_first", self.day_first):
            if not isinstance(value, bool | None):
                raise TypeError(f"{name} must be True, False or None, not {value!r}.")
        if not isinstance(self.sheet, str | None):
            raise TypeError(f"sheet must be the name of a sheet, not {self.sheet!r}.")
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise ValueError(f"{self.encoding!r} is not the name of an encoding.") from None
        self.encoding = codecs.lookup(self.encoding).name


class DataFile:
    """A file on disk, with the options and the limit under which it is read."""

    def __init__(self, path: Path, options: FileOptions) -> None:
        self.path, self.options = path, options
        self.max_values = max(MAX_VALUES, MAX_VALUES_PER_BYTE * path.stat().st_size)

    def error(self, message: str, where: str = "") -> ValueError:
        return ValueError(f"{self.path}{where and ', '}{where}: {message}")


class Source(ABC):
    """A data file whose header has been read."""

    names: list[str]
    """The columns, in the file's order."""
    index: Sequence[str] = ()
    """Columns that name the rows, such as a pandas index. They are read only when asked for."""
    target: str | None = None
    """The column of labels, if the format tells."""
    bag: str | None = None
    """The column of bag ids, if the file can hold nothing but bags."""
    has_header = True
    unnamed: Collection[str] = ()
    """The columns that have no name in the file, and are called after their position."""
    spare: Collection[str] = ()
    """The last column, if it seems to be only what follows a separator at the end of each line."""
    is_typed = True
    """Whether text in the file is known to be text, and not a number as typed."""
    place_name = "line"
    """What `Batch.places` count."""
    separator = ","
    is_mark_certain = False
    """Whether the format, and not the writer, sets the decimal mark."""
    tops: dict[str, tuple[str, ...]]
    """Each column's first cells, for a format without types."""

    def __init__(self, file: DataFile) -> None:
        self.file, self.tops = file, {}
        self.decimal = file.options.decimal
        """The decimal mark of numbers held as text, or None while the file has not shown it."""

    @abstractmethod
    def batches(
        self, names: Sequence[str], rows: int | None, numbers: Collection[str] = ()
    ) -> Iterator["Batch"]:
        """Yield the named columns, at most `rows` rows at a time, or all at once for None.

        A format without types gives text, but may parse the columns in `numbers` as float64.
        """

    def bag_columns(self) -> tuple[str | None, str | None]:
        """The bag-id and label columns that the format's bag files use by convention."""
        return self.bag, self.target

    def possible_codes(self) -> set[str]:
        """Columns that start like numbers, but in which a padding zero may yet show codes."""
        return set()

    def count_rows(self) -> int | None:
        """The number of rows, if it is known without reading them."""
        return None

    def locate(self, place: int) -> str:
        """One of `Batch.places`, in words."""
        return f"{self.place_name} {place + 1}"

    def error(self, message: str, place: int | None = None) -> ValueError:
        return self.file.error(message, "" if place is None else self.locate(place))

    def find(self, name: str | int) -> str | None:
        """The column at this position or with this name, whatever its letter case."""
        if not isinstance(name, str):
            return self.names[name] if -len(self.names) <= name < len(self.names) else None
        matches = self._names_by_fold.get(fold(name), [])
        if name in matches:
            return name
        if len(matches) > 1:
            raise self.error(f"{name!r} could be any of the columns {listing(matches)}.")
        return matches[0] if matches else None

    def require(self, name: str | int) -> str:
        found = self.find(name)
        if found is None:
            raise self.error(f"there is no column {name!r}. {self.describe_columns()}")
        return found

    def find_only(self, pattern: re.Pattern[str]) -> str | None:
        """The column whose folded name matches, if there is only one."""
        matches = [name for name in self.names if pattern.fullmatch(fold(name))]
        return matches[0] if len(matches) == 1 else None

    def require_bag(self, bag: str | int | None) -> str:
        """The column that `bag` names, or else the one that convention gives."""
        if bag is not None:
            return self.require(bag)
        name = self.bag_columns()[0] or self.find_only(_BAG_NAME)
        if name is None:
            raise self.error(f"say which column holds the bag ids. {self.describe_columns()}")
        return name

    def describe_columns(self) -> str:
        if len(self.names) == 1 and not self.is_typed:
            option = self.file.options.spell("separator")
            return f"Its one column is {listing(self.names)}. If there are more, set {option}."
        if self.has_header:
            return f"Its columns are {listing(self.names)}."
        return f"It has no header row, so its columns are called {listing(self.names)}."

    def _set_names(self, names: list[str]) -> None:
        if len(names) > MAX_COLUMNS:
            raise self.error(f"{len(names):,} columns pass the limit of {MAX_COLUMNS:,}.")
        if repeated := [
            name for name, count in Counter([*names, *self.index]).items() if count > 1
        ]:
            raise self.error(f"several columns are called {repeated[0]!r}. Rename all but one.")
        self.names = names

    def _check_size(self, rows: int, columns: int) -> None:
        if rows * columns > self.file.max_values:
            raise self.error(
                f"{rows:,} rows of {columns:,} columns pass the limit of {self.file.max_values:,} "
                "values for a file of this size."
            )

    def _slices(self, parts: Iterable[tuple[pa.Table, np.ndarray]], rows: int) -> Iterator["Batch"]:
        """Batches of at most `rows`, from tables and the places of their rows."""
        for table, places in parts:
            for start in range(0, max(len(table), len(places)), rows):
                yield self._join([(table.slice(start, rows), places[start : start + rows])])

    def _join(self, parts: list[tuple[pa.Table, np.ndarray]]) -> "Batch":
        """One batch, from tables and the places of their rows."""
        table = pa.concat_tables([part[0] for part in parts], promote_options="permissive")
        if all(column.num_chunks == 1 for column in table.columns):
            columns = [column.chunk(0) for column in table.columns]
        else:
            columns = list(map_ahead(pa.ChunkedArray.combine_chunks, table.columns))
        places = np.concatenate([part[1] for part in parts])
        if len(places) != len(table):
            raise self.error("its rows cannot be told apart.")
        return Batch(self, dict(zip(table.column_names, columns, strict=True)), places)

    @cached_property
    def _names_by_fold(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for name in (*self.names, *self.index):
            groups[fold(name)].append(name)
        return groups


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a file."""

    source: Source
    columns: dict[str, pa.Array]
    places: np.ndarray
    """Where each row stands in the file, for `Source.locate`."""

    def __len__(self) -> int:
        return len(self.places)

    def error(self, row: int, message: str) -> ValueError:
        return self.source.error(message, int(self.places[row]))


def fold(text: str) -> str:
    """`text` without the differences of letter case, width and spacing that typing brings."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def listing(names: Sequence[str], most: int = 12) -> str:
    """The first of `names`, quoted for a message."""
    return joined([repr(name[:60]) for name in names], most)


def joined(items: Sequence[str], most: int) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest

"""The columns that a model was fitted on."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model.columns._cells import Matrix
from rarekin.model.columns._column import Column, Kind, Name
from rarekin.model.columns._containers import as_table
from rarekin.model.columns._decoding import decode_value
from rarekin.model.columns._drift import MIN_ROWS, Drift, Finding
from rarekin.model.columns._features import DATE_PARTS, Features, Layout, Part
from rarekin.model.columns._learning import Learnt, Options, learn_columns, warn_of_guesses
from rarekin.model.columns._matching import match_columns
from rarekin.model.columns._problems import CellError, cell_error
from rarekin.model.columns._tables import RecordTable, Table, missing_key

# Prediction converts this many values at a time, so its memory does not grow with the table.
_CHUNK_VALUES = 1 << 21
_FLOAT64 = np.dtype(np.float64)
_ONE_ROW = slice(0, 1)


@dataclass(frozen=True, eq=False, repr=False)
class Columns:
    """Each column's name, kind and categories, and the features that a model makes of them."""

    names: list[Name] | None
    described: list[Column]
    """The columns that hold anything but plain numbers."""
    gap_shares: NDArray[np.float64]
    """For each column, the share of training rows in which it was empty."""
    features: Features

    def __post_init__(self) -> None:
        if self.gap_shares.ndim != 1 or not ((self.gap_shares >= 0) & (self.gap_shares <= 1)).all():
            raise ValueError("each column needs a share of gaps between 0 and 1")
        if self.names is not None and len(self.names) != self.n_columns:
            raise ValueError(f"there are {len(self.names)} names for {self.n_columns} columns")
        try:
            self._encoder  # noqa: B018
        except (TypeError, OverflowError) as error:
            raise ValueError(f"the columns are malformed: {error}") from error

    @classmethod
    def fit(
        cls,
        X: Any,
        layout: Layout,
        *,
        max_categories: int,
        lenient: bool = False,
        categorical: Collection[Name] = (),
        decimal: str | None = None,
        day_first: bool | None = None,
        untyped: bool = False,
    ) -> Self:
        """Learn the columns of a table or of records.

        Each column keeps its `max_categories` most frequent categories, and 0 refuses any.
        With `lenient`, doubtful text is categories rather than an error. `categorical` names
        columns that are categories whatever they hold. `decimal` and `day_first` say how numbers
        and dates are written. `untyped` says that `X` comes from a file without types, so that
        digits are numbers unless they are padded, and a dictionary type declares nothing.
        """
        table = as_table(X, all_keys=True)
        options = Options(max_categories, lenient, categorical, decimal, day_first, untyped)
        learnt = learn_columns(table, options)
        warn_of_guesses(learnt.guesses)
        return cls.of_learnt(table.names, learnt, layout)

    @classmethod
    def of_learnt(cls, names: list[Name] | None, learnt: Learnt, layout: Layout) -> Self:
        n_columns = len(learnt.gap_shares)
        features = Features.lay_out(layout, n_columns, learnt.described, learnt.date_parts)
        return cls(names, learnt.described, learnt.gap_shares, features)

    @classmethod
    def of_numbers(cls, n_columns: int, names: Sequence[Name] | None = None) -> Self:
        """Columns of plain numbers, each of which is one feature."""
        return cls.declared(names, n_columns, [], Layout.CODES)

    @classmethod
    def declared(
        cls,
        names: Sequence[Name] | None,
        n_columns: int,
        categories: Sequence[Sequence[Any] | None],
        layout: Layout,
    ) -> Self:
        """Columns with the `categories` given, which are None for numbers, or empty for all.

        A gap or an unseen category is 0 in every indicator.
        """
        if categories and len(categories) != n_columns:
            raise ValueError(f"there are categories for {len(categories)} of {n_columns} columns")
        described = [
            Column(position, Kind.CATEGORY, list(known), [0.0] * len(known))
            for position, known in enumerate(categories)
            if known is not None
        ]
        learnt = Learnt(np.zeros(n_columns), described)
        return cls.of_learnt(None if names is None else list(names), learnt, layout)

    @cached_property
    def n_columns(self) -> int:
        return len(self.gap_shares)

    @cached_property
    def n_features(self) -> int:
        return len(self.sources)

    @property
    def sources(self) -> NDArray[np.int64]:
        """The column behind each feature."""
        return self.features.sources

    @property
    def is_indicator(self) -> NDArray[np.bool_]:
        """Whether each feature is the 0/1 indicator of a category."""
        return self.features.parts == Part.INDICATOR

    @property
    def kinds(self) -> list[Kind]:
        kinds = [Kind.NUMBER] * self.n_columns
        for column in self.described:
            kinds[column.position] = column.kind
        return kinds

    @cached_property
    def shown_names(self) -> list[str]:
        """The columns' names as text, or x0, x1 and so on if they have none."""
        return list(map(str, self.names or [f"x{at}" for at in range(self.n_columns)]))

    @cached_property
    def feature_names(self) -> list[str]:
        labels = [self.shown_names[source] for source in self.sources.tolist()]
        for feature in np.flatnonzero(self.features.parts >= Part.INDICATOR).tolist():
            column, part = self._origin(feature)
            if part in DATE_PARTS:
                labels[feature] += f" ({part.name.lower()})"
            else:
                labels[feature] += f"={column.categories[self.features.codes[feature]]}"
        return labels

    @cached_property
    def are_features(self) -> bool:
        """Whether feature i is just the number in column i."""
        return (
            all(c.kind in (Kind.NUMBER, Kind.BOOLEAN) and not c.is_duration for c in self.described)
            and np.array_equal(self.sources, np.arange(self.n_columns))
            and not self.features.parts.any()
        )

    def column(self, position: int) -> Column:
        return self._described_at.get(position) or Column(position, Kind.NUMBER)

    def name_of(self, position: int) -> Name:
        """A column's name, or its position if it has none."""
        return position if self.names is None else self.names[position]

    def decode(self, feature: int, value: float) -> Any:
        """What a feature's value means to the user. A gap or an unseen category is None."""
        return decode_value(*self._origin(feature), float(value))

    def encode(self, X: Any) -> Matrix:
        """The features of a record or a table. The result may be `X` itself."""
        if type(X) is dict and self._keys:
            try:
                return self._encoder.encode_record(X, self._keys)
            except (KeyError, _core.CellProblem):
                pass  # The general path matches other spellings of keys, and words the error.
        elif self._is_encoded(X):
            return X
        return next(self._chunks(X, None))[1]

    def chunks(self, X: Any, values_per_row: int = 0) -> Iterator[tuple[slice, Matrix]]:
        """Cut `X` into runs of rows, and give each one's place and features.

        `values_per_row` is what the caller holds for each row besides its features.
        """
        if type(X) is dict:
            return iter([(_ONE_ROW, self.encode(X))])
        step = _CHUNK_VALUES // (self.n_features + values_per_row) or 1
        if type(X) is np.ndarray and X.ndim == 2 and len(X) <= step and self._is_encoded(X):
            return iter([(slice(0, len(X)), X)])
        return self._chunks(X, step)

    def encode_each(self, tables: Iterable[Any]) -> Iterator[Matrix]:
        """The features of tables that form one batch, and so get one warning between them."""
        drift = Drift()
        for X in tables:
            matrix, findings = self._encode_whole(X)
            drift.add(len(matrix), findings)
            yield matrix
        self._warn(drift)

    def encode_quietly(self, X: Any) -> Matrix:
        """`encode`, without its warning."""
        return self._encode_whole(X)[0]

    def first_unseen(self, X: Any) -> dict[Name, int]:
        """For each column that has categories that training did not see, the first such row."""
        _, findings = self._encode_whole(X)
        return {self.name_of(column): row for column, count, row, _ in findings if count}

    def check_finite(self, matrix: Matrix, first_row: int = 0) -> None:
        """Raise a `CellError` if encoded features hold infinity or a value beyond 1e100."""
        try:
            _core.Encoder.check_range(matrix)
        except _core.CellProblem as problem:
            name = self.name_of(int(self.sources[problem.args[2]]))
            raise cell_error(problem, name, first_row) from None

    def __repr__(self) -> str:
        return f"Columns({self.n_columns} columns, {self.n_features} features)"

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _encoder(self) -> _core.Encoder:
        arrays: Any = (self.features.sources, self.features.parts, self.features.codes)
        sources, parts, codes = (np.require(array, None, ["C", "A"]) for array in arrays)
        return _core.Encoder(self.n_columns, self.described, sources, parts, codes)

    @cached_property
    def _keys(self) -> tuple[Name, ...]:
        return tuple(self.names or ())

    @cached_property
    def _described_at(self) -> dict[int, Column]:
        return {column.position: column for column in self.described}

    @cached_property
    def _takes_features(self) -> bool:
        """Whether a table may hold the features instead: those that `Bags` show of such columns."""
        leading = self.sources[self.features.parts <= Part.ZERO]
        categorical = [c.position for c in self.described if c.kind == Kind.CATEGORY]
        return not self.are_features and not np.isin(categorical, leading).any()

    @cached_property
    def of_features(self) -> "Columns":
        """The columns of a table that holds this model's features."""
        if self.are_features:
            return self
        features = Columns.of_numbers(self.n_features, self.feature_names)
        return replace(features, gap_shares=self.gap_shares[self.sources])

    @cached_property
    def _column_of_words(self) -> Column | None:
        """A column of categories that no number can match."""
        for column in self.described:
            texts = [category for category in column.categories if isinstance(category, str)]
            is_text = texts and len(texts) == len(column.categories)
            if is_text and not _core.number_marks(_core.spelling_keys(texts)).any():
                return column
        return None

    def _origin(self, feature: int) -> tuple[Column, Part]:
        return self.column(int(self.sources[feature])), Part(self.features.parts[feature])

    def _is_encoded(self, X: Any) -> bool:
        """Whether `X` is an array that the core can read as it is, with nothing to warn of."""
        return (
            type(X) is np.ndarray
            and self.are_features
            and X.dtype is _FLOAT64
            and X.shape[1:] == (self.n_columns,)
            and (flags := X.flags).c_contiguous
            and flags.aligned
            and (0 < len(X) < MIN_ROWS or not _core.Encoder.empty_columns(X))
        )

    def _match(self, table: Table) -> "tuple[Columns, Sequence[int]]":
        """The columns that can read `table`, and the position of each in it."""
        is_numeric = table.names is None and table.holds_plain_numbers()
        if is_numeric and self._column_of_words and table.shape[1] == self.n_columns:
            if self.n_features != self.n_columns or not self._takes_features:
                raise TypeError(
                    f"Column {self.name_of(self._column_of_words.position)!r} holds categories, "
                    "but X holds only numbers. Pass a DataFrame or records, as in training."
                )
            return self.of_features, range(self.n_features)
        try:
            return self, match_columns(self.names, self.n_columns, table)
        except ValueError as error:
            if not self._takes_features:
                raise
            try:
                return self.of_features._match(table)
            except ValueError:
                raise error from None

    def _chunks(self, X: Any, step: int | None) -> Iterator[tuple[slice, Matrix]]:
        table = as_table(X)
        columns, positions = self._match(table)
        n_rows, drift = table.shape[0], None
        for start in range(0, n_rows, step or n_rows):
            rows = slice(start, min(start + (step or n_rows), n_rows))
            part = table if rows.stop - start == n_rows else table.take(rows)
            matrix, findings = columns._encode(part, positions, start)
            if n_rows >= MIN_ROWS and (findings or len(matrix) < n_rows):
                drift = drift or Drift()
                drift.add(len(matrix), findings)
            if drift and rows.stop == n_rows:
                columns._warn(drift)
            yield rows, matrix

    def _encode_whole(self, X: Any) -> tuple[Matrix, list[Finding]]:
        table = as_table(X)
        columns, positions = self._match(table)
        matrix, findings = columns._encode(table, positions, 0)
        return matrix, findings if columns is self else []

    def _encode(
        self, table: Table, positions: Sequence[int], first_row: int
    ) -> tuple[Matrix, list[Finding]]:
        if self.are_features and (numbers := table.numbers(positions)) is not None:
            matrix = np.ascontiguousarray(numbers, _FLOAT64)
            if not matrix.flags.aligned:
                matrix = matrix.copy()
            if matrix is not table.data:
                self.check_finite(matrix, first_row)
            return matrix, [(at, 0, 0, True) for at in _core.Encoder.empty_columns(matrix)]
        try:
            if rows := table.rows(positions):
                return self._encoder.encode_rows(*rows)
            return self._encoder.encode_columns(table.cells(positions), table.shape[0])
        except _core.CellProblem as problem:
            error: CellError = cell_error(problem, self.name_of(problem.args[2]), first_row)
        except KeyError as missing:
            if not isinstance(table, RecordTable):
                raise
            error = missing_key(first_row + missing.args[0], self.name_of(missing.args[1]))
        raise error

    def _warn(self, drift: Drift) -> None:
        drift.warn(self._described_at, self.gap_shares, self.name_of)

"""A fitted pool, ready for any selector: compiled, and paired with its selection set."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe
from numpy.typing import NDArray
from scipy.sparse import issparse

from rarekin import _core
from rarekin.model._schema import Floats, Integers, to_tree
from rarekin.model._space import Space
from rarekin.model.columns import take_rows
from rarekin.model.selection._choice import Choice, Voting
from rarekin.model.selection._model import Precomputed, SelectionModel
from rarekin.model.selection._pool import PoolState
from rarekin.model.selection._precomputed import member_names, precomputed_outputs, read_predictions
from rarekin.model.selection._queries import ForeignOutputs, MemberInput, positions, subset
from rarekin.model.selection._rules import Rule
from rarekin.model.selection._state import RegionSettings, SelectionSet, SelectorState
from rarekin.training.selection._compile import Placed, compile_pool, is_native
from rarekin.training.selection._data import LabelledRows, holds_numbers
from rarekin.training.selection._foreign import ForeignParts, ForeignStage, transform
from rarekin.training.selection._members import Member, list_members, split_pipeline


@dataclass
class PreparedPool:
    """Selectors that use the same pool can share one of these."""

    pool: Any
    data: LabelledRows
    selection_rows: NDArray[np.intp]
    classes: NDArray[Any]
    """The classes of the data and of the pool together."""
    compiled: PoolState
    foreign: ForeignParts | None
    lacks_probabilities: str | None
    """The kind of a member that has no probabilities, if there is one."""
    precomputed: Precomputed | None = None
    _outputs: dict[bool, ForeignOutputs] = field(default_factory=dict)
    """What Python gave for the selection set, without and with probabilities."""

    @classmethod
    def of_pool(
        cls,
        pool: Any,
        data: LabelledRows,
        selection_rows: NDArray[np.intp],
        only: Sequence[int] | None = None,
    ) -> Self:
        """Compile a fitted pool or, with `only`, the members at those positions."""
        steps, ensemble = split_pipeline(pool)
        table, width = data.table, data.features.shape[1]
        numeric = np.ones(table.shape[1], dtype=bool)
        if steps:
            table = transform(steps, take_rows(table, selection_rows[:1]))
            width = table.shape[1]
            numeric = np.full(width, not issparse(table) and np.asarray(table).dtype.kind in "fiub")
        elif table is not data.features:
            numeric = holds_numbers(data.columns)
        names = list(table.columns) if is_into_dataframe(table) else None
        members = list_members(ensemble, names, table.shape[1])
        classes = _all_classes(data.classes, members)
        if only is not None:
            members = [members[position] for position in only]

        native, others, every_column = [], [], np.arange(table.shape[1])
        for position, member in enumerate(members):
            columns = every_column if member.columns is None else member.columns
            if member.labels is not None and is_native(member.estimator) and numeric[columns].all():
                native.append(
                    Placed(member.estimator, position, columns, positions(member.labels, classes))
                )
            else:
                others.append(member)
        foreign = ForeignParts(steps, others, classes, bool(steps and native))
        lacking = (own.estimator for own in members if not hasattr(own.estimator, "predict_proba"))
        return cls(
            pool,
            data,
            selection_rows,
            classes,
            compile_pool(native, len(members), len(classes), width),
            foreign if steps or others else None,
            next((type(estimator).__name__ for estimator in lacking), None),
        )

    @classmethod
    def of_predictions(cls, predictions: Any, data: LabelledRows) -> Self:
        given = read_predictions(predictions, len(data.labels))
        outputs = precomputed_outputs(given, data.classes)
        return cls(
            "precomputed",
            data,
            np.arange(len(given)),
            data.classes,
            compile_pool([], given.shape[1], len(data.classes), data.features.shape[1]),
            None,
            "a column of labels" if given.ndim == 2 else None,
            Precomputed(member_names(predictions)),
            {False: outputs, True: outputs},
        )

    def labels(self) -> NDArray[np.int64]:
        """The position in `classes` of every row's label, in or out of the selection set."""
        return positions(self.data.classes, self.classes).astype(np.int64)[self.data.labels]

    def selection_labels(self) -> Integers:
        return self.labels()[self.selection_rows]

    def keeping(self, places: Any) -> Self:
        """The same pool with a part of its selection set."""
        outputs = {kind: subset(own, places) for kind, own in self._outputs.items()}
        return replace(self, selection_rows=self.selection_rows[places], _outputs=outputs)

    def on_training_rows(self) -> Self:
        """The same pool with the rows that it was trained on in place of its selection set."""
        rows = np.delete(np.arange(len(self.data.labels)), self.selection_rows)
        return replace(self, selection_rows=rows, _outputs={})

    def member_input(self, probabilities: bool = False) -> MemberInput:
        rows, everything = self.selection_rows, len(self.selection_rows) == len(self.data.labels)
        if self.foreign and probabilities not in self._outputs:
            table = self.data.table if everything else take_rows(self.data.table, rows)
            self._outputs[probabilities] = self.foreign.outputs(table, probabilities)
            # Outputs with probabilities hold the votes too, so the members need not run again.
            self._outputs.setdefault(False, self._outputs[probabilities])
        features = self.data.features if everything else self.data.features[rows]
        return {"rows": features, **self._outputs.get(probabilities, {})}

    def outputs(
        self, threads: int, probabilities: bool = False
    ) -> tuple[NDArray[np.uint16], Floats]:
        """The members' votes on the selection set, and their probabilities if they are wanted."""
        pool = _core.Pool(to_tree(self.compiled))
        return pool.outputs(self.member_input(probabilities), probabilities, threads)

    def hits(self, threads: int) -> NDArray[np.bool_]:
        return self.outputs(threads)[0] == self.selection_labels().astype(np.uint16)[:, None]

    def assemble(
        self,
        rule: Rule,
        choice: Choice,
        voting: Voting,
        probabilities: bool,
        space: Space | None = None,
        region: RegionSettings | None = None,
    ) -> SelectionModel:
        """Make a selector over this pool. Without a `space`, it keeps no selection set."""
        selection_set = None
        if space is not None:
            queries = self.member_input(probabilities)
            selection_set = SelectionSet(space, queries, self.selection_labels())
        columns, foreign = self.data.columns, self.foreign
        return SelectionModel(
            classes=self.data.as_given(self.classes),
            columns=columns,
            selector=SelectorState(self.compiled, selection_set, region, rule, choice, voting),
            selection_rows=self.selection_rows.astype(np.int64),
            members=np.arange(self.compiled.n_members, dtype=np.int64),
            precomputed=self.precomputed,
            python_stages=(ForeignStage(foreign, columns, probabilities),) if foreign else (),
        )


def _all_classes(classes: NDArray[Any], members: list[Member]) -> NDArray[Any]:
    in_data = set(classes.tolist())
    in_pool = {label for own in members if own.labels is not None for label in own.labels.tolist()}
    if in_pool <= in_data:
        return classes
    if len(in_pool & in_data) < 2:
        raise ValueError(
            f"The pool was fitted on the labels {sorted(in_pool, key=str)}, but y holds "
            f"{sorted(in_data)}. Use the same labels for both."
        )
    return np.array(sorted(in_data | in_pool), dtype=object if classes.dtype == object else None)

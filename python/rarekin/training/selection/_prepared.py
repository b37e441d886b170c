"""A fitted pool, ready for any selector: compiled, and paired with its selection set."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._schema import Floats, Integers, to_tree
from rarekin.model._space import Space
from rarekin.model.columns import Columns, take_rows
from rarekin.model.selection._choice import Choice, Voting
from rarekin.model.selection._model import Precomputed, SelectionModel
from rarekin.model.selection._pool import PoolState
from rarekin.model.selection._precomputed import member_names, precomputed_outputs, read_predictions
from rarekin.model.selection._queries import ForeignOutputs, MemberInput, positions, subset
from rarekin.model.selection._rules import Rule
from rarekin.model.selection._state import RegionSettings, SelectionSet, SelectorState
from rarekin.training.selection._compile import compile_pool
from rarekin.training.selection._data import LabelledRows
from rarekin.training.selection._foreign import ForeignParts, ForeignStage
from rarekin.training.selection._members import Member, list_members, split_pipeline
from rarekin.training.selection._native import CompiledMembers, MemberView
from rarekin.training.selection.boosters._categories import also_knowing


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
    member_columns: Columns | None = None
    training_rows: NDArray[np.intp] | None = None
    """Rows that the pool was trained on, if `fit` trained it."""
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
        view = MemberView.of(steps, ensemble, data, selection_rows)
        members = list_members(ensemble, view.names, view.sample.shape[1])
        classes = _all_classes(data.classes, members)
        if only is not None:
            members = [members[position] for position in only]
        compiled = CompiledMembers.of(members, view, classes)
        if compiled.member_columns:
            data = replace(data, columns=also_knowing(data.columns, compiled.member_columns))
        others = compiled.foreign
        foreign = ForeignParts(steps, others, classes, bool(steps) and len(others) < len(members))
        lacking = (own.estimator for own in members if not hasattr(own.estimator, "predict_proba"))
        return cls(
            pool,
            data,
            selection_rows,
            classes,
            compiled.state,
            foreign if steps or others else None,
            next((type(estimator).__name__ for estimator in lacking), None),
            member_columns=compiled.member_columns,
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
            _outputs={False: outputs, True: outputs},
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

    def on_rows(self, rows: NDArray[np.intp]) -> Self:
        """The same pool with other rows of the data in place of its selection set."""
        return replace(self, selection_rows=rows, _outputs={})

    def member_input(self, probabilities: bool = False) -> MemberInput:
        rows, everything = self.selection_rows, len(self.selection_rows) == len(self.data.labels)
        if (self.foreign or self.member_columns) and probabilities not in self._outputs:
            table = self.data.table if everything else take_rows(self.data.table, rows)
            outputs = self.foreign.outputs(table, probabilities) if self.foreign else {}
            if self.member_columns:
                outputs["member_rows"] = self.member_columns.encode_quietly(table)
            self._outputs[probabilities] = outputs
            # Outputs with probabilities hold the votes too, so the members need not run again.
            self._outputs.setdefault(False, outputs)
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
        columns, keeps_float32 = self.data.columns, self.data.keeps_float32
        stage = self.foreign and ForeignStage(self.foreign, columns, probabilities, keeps_float32)
        return SelectionModel(
            classes=self.data.as_given(self.classes),
            columns=columns,
            selector=SelectorState(self.compiled, selection_set, region, rule, choice, voting),
            selection_rows=self.selection_rows.astype(np.int64),
            members=np.arange(self.compiled.n_members, dtype=np.int64),
            precomputed=self.precomputed,
            member_columns=self.member_columns,
            python_stages=(stage,) if stage else (),
        )


def _all_classes(classes: NDArray[Any], members: list[Member]) -> NDArray[Any]:
    in_data = set(classes.tolist())
    in_pool = {label for own in members if own.labels is not None for label in own.labels.tolist()}
    if in_pool <= in_data:
        return classes
    for position, member in enumerate(members):
        if member.labels is not None and _are_positions(member.labels, classes):
            raise ValueError(
                f"Member {position} knows the labels {member.labels.tolist()}, but y holds "
                f"{classes.tolist()}. Use the same labels for both. An ensemble trains its "
                "members on the labels' positions, so pass it whole, not its estimators_."
            )
    if len(in_pool & in_data) < 2:
        raise ValueError(
            f"The pool was fitted on the labels {sorted(in_pool, key=str)}, but y holds "
            f"{sorted(in_data)}. Use the same labels for both."
        )
    return np.array(sorted(in_data | in_pool), dtype=object if classes.dtype == object else None)


def _are_positions(labels: NDArray[Any], classes: NDArray[Any]) -> bool:
    """Whether a member's labels look like positions among the user's, rather than like more."""
    own, in_data = set(labels.tolist()), set(classes.tolist())
    # A forest's trees have their positions as floats.
    is_other_type = labels.dtype.kind == "f" and classes.dtype.kind != "f"
    is_range = own == set(range(len(own)))
    return is_range and not own <= in_data and (is_other_type or not in_data <= own)

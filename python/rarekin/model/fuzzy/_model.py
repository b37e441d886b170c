"""A fitted fuzzy or fuzzy rough classifier."""

import copy
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from rarekin.model._model import Model, joined
from rarekin.model._schema import Floats, state
from rarekin.model.explanations._fuzzy import FuzzyExplanation, TrainingSet
from rarekin.model.explanations._instances import Instance, standing_out
from rarekin.model.fuzzy._settings import PlainRelation
from rarekin.model.fuzzy._state import BagArrays, FuzzyState, Output, arrays_of

T = TypeVar("T")


@state
class FuzzyModel(Model):
    tag = "fuzzy"
    classifier: FuzzyState
    bag_ids: list[int | str] | None

    def __post_init__(self) -> None:
        data = self.classifier.data
        if data.labels.max(initial=0) + 1 != len(self.classes):
            raise ValueError("the labels do not match the classes")
        if data.bags["instances"].shape[1:] != (self.columns.n_features,):
            raise ValueError("the training set does not match the columns")
        if self.bag_ids is not None and (len(self.bag_ids),) != data.labels.shape:
            raise ValueError("each bag needs one id")

    @property
    def takes_bags(self) -> bool:
        return "offsets" in self.classifier.data.bags

    def compile(self, threads: int) -> None:
        self.classifier.compile(threads)

    def predict_proba(self, X: Any, threads: int) -> Floats:
        return self.output(X, Output.PROBABILITIES, threads)

    def output(self, X: Any, output: Output, threads: int) -> Floats:
        predict = self.classifier.native.predict
        return joined(self._ask(X, lambda bags: predict(bags, output, threads)))

    def similarities(self, X: Any, threads: int) -> Floats:
        return joined(self._ask(X, lambda bags: self.classifier.native.similarities(bags, threads)))

    def instance_scores(self, X: Any, threads: int) -> list[Floats]:
        if not self.takes_bags:
            return super().instance_scores(X, threads)
        return self._by_instance(X, lambda bags: self._margins(bags.instances, threads))

    def explain(self, X: Any, threads: int, top: int = 5) -> FuzzyExplanation:
        if not isinstance(top, Integral) or top < 1:
            raise ValueError(f"top must be a whole number from 1 up, not {top!r}.")
        data, explain = self.classifier.data, self.classifier.native.explain
        top = min(int(top), len(data.labels))

        def answer(queries: BagArrays) -> Any:
            return explain(data.bags, queries, top, threads)

        if self.takes_bags:
            ((bags, part),) = self._all_bags(
                X, lambda own: (copy.deepcopy(own), answer(arrays_of(own)))
            )
            parts = [part]
        else:
            bags, parts = None, self._ask(X, answer)
        of_bags = self.takes_bags or self.classifier.settings.relation is PlainRelation.PRECOMPUTED
        probabilities = joined([probabilities for probabilities, _ in parts])
        predicted = self.decide(probabilities)
        starts = [0, *accumulate(len(contests) for _, contests in parts)]

        def contest(row: int) -> list[Any]:
            part = bisect_right(starts, row) - 1
            return parts[part][1][row - starts[part]]

        def instances(row: int) -> tuple[int, list[Instance]]:
            judged = self._rarer if len(self.classes) == 2 else predicted[row]
            return judged, standing_out(self._margins(bags[row], 1), judged) if bags else []

        return FuzzyExplanation.assemble(
            self.classes.labels,
            probabilities,
            predicted,
            contest,
            TrainingSet(data.labels, self.bag_ids, of_bags),
            instances,
        )

    @property
    def _rarer(self) -> int:
        """Of two classes, the one with fewer bags, or the second."""
        return int(self.classifier.data.labels.mean() <= 0.5)

    def _margins(self, instances: Floats, threads: int) -> Floats:
        """Each class's lead if each instance were a bag; of two classes, the rarer's alone."""
        offsets = np.arange(len(instances) + 1, dtype=np.int64)
        singles: BagArrays = {"instances": instances, "offsets": offsets}
        margins = self.classifier.native.predict(singles, Output.MARGINS, threads)
        return margins[:, [self._rarer]] if len(self.classes) == 2 else margins

    def _ask(self, X: Any, question: Callable[[BagArrays], T]) -> list[T]:
        if not self.takes_bags:
            return self._each_chunk(X, lambda _, rows: question({"instances": rows}))
        return self._all_bags(X, lambda bags: question(arrays_of(bags)))

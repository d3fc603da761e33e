"""Sets of rows as they are known before anything runs, and their inner splits."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame
from voteql.data.splits import Splitter, splits_of
from voteql.engine.jobs import Graph, Job

DEFAULT_FOLDS = 5
_FEWEST_REUSED_FOLDS = 3


@dataclass(frozen=True)
class InnerSplit:
    """How to split the training rows, to get answers on rows that a fit has not seen."""

    tag: ClassVar[str] = "Inner"

    seed: int
    cv: int | None = None
    holdout: float | None = None
    refit: bool = True

    @property
    def fits(self) -> int:
        return (1 if self.holdout else self.cv or DEFAULT_FOLDS) + self.refit

    @property
    def training_share(self) -> float:
        return 1 - (self.holdout or 1 / (self.cv or DEFAULT_FOLDS))


@dataclass(frozen=True)
class RowSource:
    """A frame that sets of rows are cut from."""

    graph: Graph
    job: Job
    table: Dataset
    rows: Array  # positions in `table`
    n_classes: int


@dataclass(frozen=True)
class HeldOutRows:
    folds: list[tuple[RowSet, RowSet]]
    rows: RowSet  # those that some fold tests, in their own order
    order: Array  # puts the folds' test rows, one fold after another, into that order


@dataclass(frozen=True, eq=False)
class RowSet:
    """Always cut straight from the source, so that equal sets are one job however they arose."""

    source: RowSource
    positions: Array
    job: Job
    outer_fold: Array | None = None  # of each row, where inner splits may reuse the outer ones
    all_voted: RowSet | None = None  # the rows whose votes a rule with no target may learn from
    _splits: dict[object, HeldOutRows] = field(default_factory=dict)

    @staticmethod
    def whole(source: RowSource, outer_fold: Array | None = None) -> RowSet:
        return RowSet(source, np.arange(len(source.rows), dtype=np.int32), source.job, outer_fold)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def in_table(self) -> Array:
        rows: Array = self.source.rows[self.positions]
        return rows

    def take(self, some: Array) -> RowSet:
        if np.array_equal(some, np.arange(len(self))):
            return self
        positions = self.positions[some]
        job = self.source.graph.add("lazy", None, Frame.take, self.source.job, positions)
        # The job's own copy, so that a set of rows is held once however often it is reached.
        outer_fold = None if self.outer_fold is None else self.outer_fold[some]
        return RowSet(self.source, job.arguments[1], job, outer_fold, self.all_voted)

    def remade(self, job: Job) -> RowSet:
        """The same rows, with the columns of the frame that `job` gives."""
        source = self.source
        derived = RowSource(source.graph, job, source.table, self.in_table, source.n_classes)
        return RowSet.whole(derived, self.outer_fold)

    def held_out(self, inner: InnerSplit) -> HeldOutRows | None:
        """None if the rows cannot be split."""
        key = inner.seed, inner.cv, inner.holdout
        if key not in self._splits:
            splits = self._split(inner)
            if not splits:
                return None
            tested = np.concatenate([test for _, test in splits])
            order = np.argsort(tested, kind="stable").astype(np.int32)
            folds = [(self.take(train), self.take(test)) for train, test in splits]
            self._splits[key] = HeldOutRows(folds, self.take(tested[order]), order)
        return self._splits[key]

    def reuses(self, inner: InnerSplit) -> bool:
        """Whether the inner folds are the outer ones that these rows are made of."""
        if inner.cv or inner.holdout or self.outer_fold is None:
            return False
        return len(np.unique(self.outer_fold)) >= _FEWEST_REUSED_FOLDS

    def _split(self, inner: InnerSplit) -> list[tuple[Array, Array]]:
        source, fold = self.source, self.outer_fold
        splitter = Splitter(source.table, self.in_table, source.n_classes > 0, inner.seed)
        if inner.holdout:
            splits = list(filter(None, [splitter.holdout(inner.holdout)]))
        elif fold is not None and self.reuses(inner):
            splits = splits_of(fold)
        else:
            splits = splitter.folds(inner.cv or DEFAULT_FOLDS)
        y = source.table.y
        if not splits and y is not None and len(np.unique(y[self.in_table])) == 1:
            return [(np.arange(len(self)), np.arange(len(self)))]  # any fit of these is a constant
        return splits


def rows_of(graph: Graph, key: str, frame: Frame) -> RowSet:
    source = RowSource(graph, graph.given(key, frame), frame.table, frame.rows, len(frame.labels))
    return RowSet.whole(source)

"""Sets of rows as the planner knows them before anything runs, and their inner splits."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame
from voteql.data.splits import Splitter, splits_of
from voteql.engine.jobs import Graph, Job
from voteql.errors import counted, mistake
from voteql.plan.nodes import DEFAULT_FOLDS, Inner, Node

_FEWEST_REUSED_FOLDS = 3


@dataclass(frozen=True)
class Source:
    """A frame that sets of rows are cut from."""

    graph: Graph
    job: Job
    table: Dataset
    rows: Array  # positions in `table`
    n_classes: int


@dataclass(frozen=True)
class HeldOutRows:
    folds: list[tuple[Rows, Rows]]
    rows: Rows  # those that some fold tests, in their own order
    order: Array  # puts the folds' test rows, one fold after another, into that order


@dataclass(frozen=True, eq=False)
class Rows:
    """Always cut straight from the source, so that equal sets are one job however they arose."""

    source: Source
    positions: Array
    job: Job
    outer_fold: Array | None = None  # of each row, where inner splits may reuse the outer ones
    _splits: dict[object, HeldOutRows] = field(default_factory=dict)

    @staticmethod
    def whole(source: Source, outer_fold: Array | None = None) -> Rows:
        return Rows(source, np.arange(len(source.rows), dtype=np.int32), source.job, outer_fold)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def in_table(self) -> Array:
        rows: Array = self.source.rows[self.positions]
        return rows

    def take(self, some: Array) -> Rows:
        if np.array_equal(some, np.arange(len(self))):
            return self
        positions = self.positions[some]
        job = self.source.graph.add("lazy", None, Frame.take, self.source.job, positions)
        # The job's own copy, so that a set of rows is held once however often it is reached.
        outer_fold = None if self.outer_fold is None else self.outer_fold[some]
        return Rows(self.source, job.arguments[1], job, outer_fold)

    def remade(self, job: Job) -> Rows:
        """The same rows, with the columns of the frame that `job` gives."""
        source = self.source
        derived = Source(source.graph, job, source.table, self.in_table, source.n_classes)
        return Rows.whole(derived, self.outer_fold)

    def held_out(self, inner: Inner, node: Node) -> HeldOutRows:
        key = inner.seed, inner.cv, inner.holdout
        if key not in self._splits:
            splits = self._split(inner, node)
            tested = np.concatenate([test for _, test in splits])
            order = np.argsort(tested, kind="stable").astype(np.int32)
            folds = [(self.take(train), self.take(test)) for train, test in splits]
            self._splits[key] = HeldOutRows(folds, self.take(tested[order]), order)
        return self._splits[key]

    def reuses(self, inner: Inner) -> bool:
        """Whether the inner folds are the outer ones that these rows are made of."""
        if inner.cv or inner.holdout or self.outer_fold is None:
            return False
        return len(np.unique(self.outer_fold)) >= _FEWEST_REUSED_FOLDS

    def _split(self, inner: Inner, node: Node) -> list[tuple[Array, Array]]:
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
        if not splits:
            raise mistake(
                f"`{node.text}` needs to split its {counted(len(self), 'training row')}, "
                "which are all of one group or one time",
                "train on more with `evaluate holdout(0.25)`, or use a fixed rule such as `soft`",
                node.span,
            )
        return splits


def rows_of(graph: Graph, key: str, frame: Frame) -> Rows:
    source = Source(graph, graph.given(key, frame), frame.table, frame.rows, len(frame.labels))
    return Rows.whole(source)

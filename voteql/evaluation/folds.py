"""The outer folds of an evaluation, in rows and in words."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.splits import Split, outer_splits
from voteql.engine.jobs import Graph
from voteql.engine.rows import RowSet
from voteql.engine.scheduler import Engine
from voteql.errors import counted, listing, mistake
from voteql.evaluation.overlap import find_overlap
from voteql.evaluation.record import Overlap, SchemeKind
from voteql.notes import texts
from voteql.plan.problem import Problem

_REUSED_FOLDS = range(4, 11)


class Folds:
    def __init__(
        self, problem: Problem, graph: Graph, engine: Engine, test: Dataset | None
    ) -> None:
        table, whole = problem.table, problem.rows(graph, engine)
        self.tested = table if test is None else test
        self.all_tested = whole if test is None else problem.rows(graph, engine, test)
        self.scheme: SchemeKind = "test"
        self.overlap: Overlap | None = None
        self.repeats = 1
        self.pairs: list[tuple[RowSet, RowSet]] = [(whole, self.all_tested)]
        self.notes = _rare_classes(problem)
        if test is not None:
            self.description = f"a test file of {counted(len(test), 'row')}"
            self.notes += texts(test.notes)
            if table.y is not None and any(model.learns for model in problem.plan.ensembles):
                self.overlap = find_overlap(table, test)
        elif table.y is None:
            self.description = "no evaluation, since there is no target"
        elif _needs_no_folds(problem):
            self.description = f"the {counted(len(table), 'row')} with a target"
        else:
            self._split(problem, whole)
        self.whole, self.all_rows = whole, problem.all_rows or table
        self.unscored = None if test else self._untested(problem, problem.every_row(graph, engine))

    def _untested(self, problem: Problem, every_row: RowSet | None) -> RowSet | None:
        if every_row is None:
            return None
        tested = np.concatenate([test.in_table for _, test in self.pairs])
        every, known = (np.asarray(it.row_numbers) for it in (self.all_rows, problem.table))
        return every_row.take(np.flatnonzero(~np.isin(every, known[tested])))

    def _split(self, problem: Problem, whole: RowSet) -> None:
        table, settings = problem.table, problem.plan.settings
        scheme, classify = settings.scheme, bool(problem.schema.classes)
        splits = outer_splits(table, scheme, settings.seed, classify)
        if problem.joined_folds:
            _check_joined(*problem.joined_folds, splits)
        timed = table.times is not None
        self.scheme = "time" if timed and scheme.kind == "kfold" else scheme.kind
        self.repeats = scheme.repeats if self.scheme == "kfold" else 1
        count = len(splits) // self.repeats
        self.pairs = []
        for start in range(0, len(splits), count):
            repeat = splits[start : start + count]
            reusable = count in _REUSED_FOLDS and not timed
            rows = (
                replace(whole, outer_fold=_fold_of_each(repeat, len(table))) if reusable else whole
            )
            self.pairs += [(rows.take(train), rows.take(test)) for train, test in repeat]
        words = {
            "kfold": f"{count}-fold cross-validation",
            "time": f"{counted(count, 'period')}, each tested after training on the past",
            "given": f"{count} folds given by {problem.schema.folds}",
            "holdout": f"{'the latest' if timed else 'a holdout of'} {len(splits[0][1]):,} rows",
        }
        parts = [words[self.scheme]]
        if self.repeats > 1:
            parts.append(f"repeated {self.repeats} times")
        if classify and scheme.stratify and not timed and scheme.kind != "given":
            parts.append("stratified")
        if table.groups is not None:
            parts.append(f"grouped by {problem.schema.group}")
        self.description = ", ".join(parts)


def _needs_no_folds(problem: Problem) -> bool:
    """A few known answers can score voters, though they are too few to split."""
    scheme, learns = problem.plan.settings.scheme, any(it.learns for it in problem.plan.ensembles)
    return not learns and scheme.span is None and len(problem.table) < scheme.folds


def _fold_of_each(splits: list[Split], rows: int) -> Array:
    fold = np.empty(rows, dtype=np.int8)
    for number, (_, test) in enumerate(splits):
        fold[test] = number
    return fold


def _check_joined(source: str, folds: Array, splits: list[Split]) -> None:
    for _, test in splits:
        if not np.array_equal(np.flatnonzero(folds == folds[test[0]]), np.sort(test)):
            raise mistake(
                f"the `fold` column of {source} disagrees with the evaluation's folds, so its "
                "models saw rows that would be tested here",
                "write `evaluate folds(fold)` to use its folds",
            )


def _rare_classes(problem: Problem) -> list[str]:
    classes, y = problem.schema.classes, problem.table.y
    if not classes or y is None or not any(model.learns for model in problem.plan.ensembles):
        return []
    least = problem.plan.settings.scheme.folds
    rare = [classes[at] for at in np.flatnonzero(np.bincount(y) < least)]
    if not rare:
        return []
    subject = (
        f"the class {listing(rare)} has" if len(rare) == 1 else f"the classes {listing(rare)} have"
    )
    return [f"{subject} fewer than {least} rows, too few to appear on both sides of every split"]

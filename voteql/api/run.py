"""`run`, `check` and `explain`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voteql.api.guests import drafted_with, vetted
from voteql.api.inputs import SpecLike, announced, parsed, read_problem
from voteql.data.dataset import Dataset
from voteql.data.file_options import FileOptions
from voteql.engine.scheduler import Engine, engine_for
from voteql.errors import VoteQLError, mistake
from voteql.notes import texts
from voteql.plan.metrics import check_target
from voteql.plan.problem import Problem

if TYPE_CHECKING:
    from voteql.report.results import Results

_WORKBOOKS = (".xls", ".ods")


def run(
    spec: SpecLike,
    data: Any,
    *,
    test: Any = None,
    target: str | None = None,
    models: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cache: bool | str | os.PathLike[str] = False,
    client: Any = None,
    importance: bool = False,
    by: str | None = None,
    proba: bool = False,
    sheet: str | None = None,
    test_sheet: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    join: Any = None,
) -> Results:
    """Evaluate a spec (its text, or a `pathlib.Path`) on a data frame or a file.

    `models` gives scikit-learn estimators the names that the spec uses for them.
    `test` is a table to score on, in place of cross-validation. `cache` is True for the command
    line's cache, or a folder. `client` is a `dask.distributed.Client`. `header=False` reads a
    file whose first row is data. `by` names a column whose segments are scored. `proba` keeps
    the members' probabilities even in a run so large that it would drop them. `join` is a file or
    data frame, or a list of them, whose columns are added by the spec's `id`.
    """
    options = FileOptions(sheet, encoding, header, join)
    problem = read_problem(spec, data, target, options, by if test is None else None, models)
    tested = read_test(problem, test, options, test_sheet, by)
    problem = announced(vetted_for_run(problem, tested))
    return evaluate(problem, engine_for(jobs, cache, client), tested, importance, proba)


def vetted_for_run(problem: Problem, test: Dataset | None) -> Problem:
    return vetted(problem, problem.plan.ensembles, problem.table if test is None else test)


def read_test(
    problem: Problem, test: Any, options: FileOptions, test_sheet: str | int | None, by: str | None
) -> Dataset | None:
    from voteql.data.encoding import encode
    from voteql.data.leaks import check_apart
    from voteql.data.reading import read_table
    from voteql.data.segments import segmented

    if test is None:
        if test_sheet is not None:
            raise mistake("a test sheet is named, but no test table", "give its workbook too")
        return None
    # The training table's sheet is the default, but means nothing to a CSV file.
    if isinstance(test, str | os.PathLike) and Path(test).suffix.lower().startswith(_WORKBOOKS):
        test_sheet = test_sheet or options.sheet
    table = read_table(test, replace(options, sheet=test_sheet), problem.schema)
    tested = segmented(encode(table, problem.schema, "test"), table, problem.schema, by)
    check_apart(problem.table, tested, problem.schema)
    if tested.y is not None:
        check_target(problem.plan.metric_spans, tested.y)
    return tested


def evaluate(
    problem: Problem, engine: Engine, test: Dataset | None, importance: bool, proba: bool = False
) -> Results:
    from voteql.data.leaks import leak_notes
    from voteql.evaluation.evaluator import Evaluator
    from voteql.report.results import Results

    evaluation = Evaluator(problem, engine, test, importance, proba).evaluate()
    leaks = texts(leak_notes(problem.table, problem.schema))
    return Results(replace(evaluation, notes=(*leaks, *evaluation.notes)))


def check(
    spec: SpecLike,
    data: Any = None,
    *,
    target: str | None = None,
    models: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    join: Any = None,
) -> tuple[str, ...]:
    """Raise VoteQLError with every mistake that can be found without fitting; return any notes."""
    if data is not None:
        options = FileOptions(sheet, encoding, header, join)
        return check_problem(read_problem(spec, data, target, options, models=models))
    drafted = drafted_with(parsed(spec), models)
    if drafted.mistakes:
        raise VoteQLError(*drafted.mistakes)
    return texts(drafted.notes)


def check_problem(problem: Problem) -> tuple[str, ...]:
    from voteql.data.leaks import leak_notes
    from voteql.evaluation.evaluator import Evaluator

    folds = Evaluator(problem, Engine(jobs=1), None).folds
    return (*texts(leak_notes(problem.table, problem.schema)), *problem.notes, *folds.notes)


def explain(
    spec: SpecLike,
    data: Any,
    *,
    target: str | None = None,
    models: Mapping[str, Any] | None = None,
    cache: bool | str | os.PathLike[str] = False,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    join: Any = None,
) -> str:
    """The plan as text: columns, preparation, splits, shared work, fits, time and memory."""
    from voteql.report.explain import explanation

    options = FileOptions(sheet, encoding, header, join)
    problem = read_problem(spec, data, target, options, models=models)
    return explanation(problem, engine_for(cache=cache))

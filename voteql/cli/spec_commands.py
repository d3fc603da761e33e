"""The commands `run`, `check` and `explain`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict

import click

import voteql
from voteql.cli.arguments import (
    PATH,
    dask_option,
    jobs_option,
    no_cache_option,
    read_inputs,
    spec_and_table,
)
from voteql.cli.console import echo, print_notes, progress_bar
from voteql.data.file_options import FileOptions
from voteql.errors import VoteQLError, mistake


@click.command()
@spec_and_table()
@click.option("--test", type=PATH, metavar="FILE", help="Score on this table, not on folds.")
@click.option("--test-sheet", metavar="NAME", help="Its sheet, if not that of --sheet.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
@click.option("--predictions", type=PATH, metavar="OUT.csv", help="Write held-out predictions.")
@click.option("--proba", is_flag=True, help="Add probabilities to the predictions.")
@click.option("--by", metavar="COL", help="Also score each segment of this column.")
@click.option("--report", type=PATH, metavar="OUT.html", help="Write a self-contained report.")
@click.option("--plot", type=PATH, metavar="OUT.png", help="Draw the fold scores (PNG or SVG).")
@click.option("--importance", is_flag=True, help="Add each column's permutation importance.")
@jobs_option
@no_cache_option
@dask_option
def run(
    paths: tuple[str, ...],
    text: str | None,
    target: str | None,
    options: FileOptions,
    test: str | None,
    test_sheet: str | None,
    as_json: bool,
    predictions: str | None,
    proba: bool,
    by: str | None,
    report: str | None,
    plot: str | None,
    importance: bool,
    jobs: int | None,
    no_cache: bool,
    dask: str | None,
) -> None:
    """Evaluate a spec's ensembles and their members on a table."""
    inputs = read_inputs(paths, text)

    from voteql.api.inputs import read_problem
    from voteql.api.run import evaluate, read_test, vetted_for_run
    from voteql.engine.cluster import connected
    from voteql.engine.scheduler import engine_for
    from voteql.files import check_outputs
    from voteql.report.results import plot_format
    from voteql.report.terminal import heading, results_text

    check_outputs([predictions, report, plot], [*paths, test, *options.join])
    if plot:
        plot_format(plot)
    if proba and not predictions:
        raise mistake("`--proba` adds columns to the predictions", "add `--predictions OUT.csv`")
    problem = read_problem(inputs.spec, inputs.data, target, options, None if test else by)
    tested = read_test(problem, test, options, test_sheet, by)
    problem = vetted_for_run(problem, tested)
    echo(heading(problem.schema, problem.source, problem.n_rows, problem.guessed), err=as_json)
    with connected(dask) if dask else nullcontext() as client, progress_bar() as progress:
        engine = engine_for(jobs, not no_cache, client, progress)
        results = evaluate(problem, engine, tested, importance, proba)
    try:
        print_notes(results.evaluation.notes)
        if as_json:
            echo(json.dumps(results.to_dict(), indent=2, allow_nan=False))
        else:
            echo(results_text(results.findings))
    finally:  # the files are still wanted after `| head` has closed the pipe
        if predictions:
            results.save_predictions(predictions, proba)
        if plot:
            results.save_plot(plot)
        if report:
            results.save_report(report)


@click.command()
@spec_and_table("SPEC [DATA]")
@click.option("--json", "as_json", is_flag=True, help="Print the mistakes as one JSON object.")
def check(
    paths: tuple[str, ...],
    text: str | None,
    target: str | None,
    options: FileOptions,
    as_json: bool,
) -> None:
    """Find every mistake, with no fitting."""
    with _mistakes_as_json() if as_json else nullcontext():
        inputs = read_inputs(paths, text, needs_table=False)

        from voteql.api.inputs import read_problem
        from voteql.api.run import check_problem

        if inputs.data is None:
            notes = voteql.check(inputs.spec)
        else:
            from voteql.report.terminal import heading

            problem = read_problem(inputs.spec, inputs.data, target, options)
            notes = check_problem(problem)
            echo(
                heading(problem.schema, problem.source, problem.n_rows, problem.guessed),
                err=as_json,
            )
    if as_json:
        echo(json.dumps({"diagnostics": [], "notes": notes}, indent=2))
    else:
        print_notes(notes)
        echo("No mistakes found.")


@contextmanager
def _mistakes_as_json() -> Iterator[None]:
    try:
        yield
    except VoteQLError as error:
        diagnostics = [each.to_dict() for each in error.diagnostics]
        echo(json.dumps({"diagnostics": diagnostics, "notes": []}, indent=2))
        sys.exit(2)


@click.command()
@spec_and_table()
@no_cache_option
def explain(
    paths: tuple[str, ...],
    text: str | None,
    target: str | None,
    options: FileOptions,
    no_cache: bool,
) -> None:
    """Print the plan: preparation, splits, shared work and fits."""
    inputs = read_inputs(paths, text)

    echo(
        voteql.explain(
            inputs.spec,
            inputs.data,
            target=target,
            cache=not no_cache,
            **asdict(options),
        )
    )


COMMANDS = (run, check, explain)

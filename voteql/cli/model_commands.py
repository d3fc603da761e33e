"""The commands `fit`, `predict` and `score`."""

from __future__ import annotations

import json
from contextlib import nullcontext

import click

from voteql.cli.arguments import (
    PATH,
    dask_option,
    jobs_option,
    join_option,
    no_cache_option,
    read_inputs,
    spec_and_table,
    table_options,
)
from voteql.cli.console import echo, print_notes, progress_bar, standard_output
from voteql.data.file_options import FileOptions


@click.command()
@spec_and_table()
@click.option("--output", "-o", type=PATH, required=True, metavar="MODEL", help="The model file.")
@click.option("--only", metavar="NAME", help="The ensemble to fit, if the spec has several.")
@jobs_option
@no_cache_option
@dask_option
def fit(
    paths: tuple[str, ...],
    text: str | None,
    target: str | None,
    options: FileOptions,
    output: str,
    only: str | None,
    jobs: int | None,
    no_cache: bool,
    dask: str | None,
) -> None:
    """Fit an ensemble on all the rows, and save it."""
    if not output:
        raise click.UsageError("-o needs the name of a file, such as model.vqm")
    inputs = read_inputs(paths, text)

    from voteql.api.fit import choose
    from voteql.api.inputs import read_problem
    from voteql.api.model import fit_problem
    from voteql.engine.cluster import connected
    from voteql.engine.scheduler import engine_for
    from voteql.escapes import printable
    from voteql.files import check_outputs
    from voteql.report.terminal import heading

    check_outputs([output], [*paths, *options.join])
    problem = read_problem(inputs.spec, inputs.data, target, options)
    node = choose(problem.plan, only, "--only ")
    echo(heading(problem.schema, problem.source, problem.n_rows, problem.guessed))
    with connected(dask) if dask else nullcontext() as client, progress_bar() as progress:
        engine = engine_for(jobs, not no_cache, client, progress)
        model = fit_problem(problem, node, engine, inputs.data)
    print_notes(model.notes)
    model.save(output)
    echo(printable(f"Saved:      {model.name}, in {output}"))


@click.command()
@click.argument("model", type=PATH)
@click.argument("data", type=PATH)
@click.option(
    "--output",
    "-o",
    type=PATH,
    metavar="OUT.csv",
    help="Or .parquet, or .xlsx. [default: standard output]",
)
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option("--votes", is_flag=True, help="Add each member's answer.")
@click.option(
    "--reasons", type=click.IntRange(1), metavar="N", help="Add the N columns of most effect."
)
@table_options
@join_option
@jobs_option
def predict(
    model: str,
    data: str,
    output: str | None,
    proba: bool,
    votes: bool,
    reasons: int | None,
    options: FileOptions,
    jobs: int | None,
) -> None:
    """Predict each row of a table with a saved model."""
    from voteql.data.reading import read_batches
    from voteql.engine.scheduler import engine_for
    from voteql.files import check_outputs, replacing
    from voteql.modelfile.contents import read_model
    from voteql.report.predictions import prediction_batches
    from voteql.report.table_files import write_table

    output = None if output == "-" else output
    check_outputs([output], [model, data, *options.join])
    trained = read_model(model)
    if proba:
        trained.check_probabilities()
    batches = read_batches(data, options, trained.schema)
    engine = engine_for(jobs)
    answers = prediction_batches(
        trained, batches, engine, print_notes, proba=proba, votes=votes, reasons=reasons or 0
    )
    with replacing(output) if output else standard_output() as file:
        write_table(answers, file, output or "")


@click.command()
@click.argument("model", type=PATH)
@click.argument("data", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--by", metavar="COL", help="Also score each segment of this column.")
@click.option("--target", metavar="COL", help="The truth, if it has another name than in training.")
@table_options
@join_option
@jobs_option
def score(
    model: str,
    data: str,
    as_json: bool,
    by: str | None,
    target: str | None,
    options: FileOptions,
    jobs: int | None,
) -> None:
    """Give a saved model's metrics on a table, and each column's drift."""
    from voteql.data.reading import read_batches
    from voteql.engine.scheduler import engine_for
    from voteql.evaluation.scorecard import scorecard
    from voteql.modelfile.contents import read_model
    from voteql.report.scorecard import scorecard_document, scorecard_text

    trained = read_model(model)
    batches = read_batches(data, options, trained.schema, also=filter(None, (target, by)))
    card = scorecard(trained, batches, engine_for(jobs), target, by)
    print_notes([note.text for note in card.notes])
    if as_json:
        echo(json.dumps(scorecard_document(card), indent=2, allow_nan=False))
    else:
        echo(scorecard_text(trained.name, card))


COMMANDS = (fit, predict, score)

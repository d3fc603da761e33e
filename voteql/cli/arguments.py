"""Arguments and options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from voteql.data.file_options import FileOptions
from voteql.errors import Source
from voteql.escapes import printable

if TYPE_CHECKING:
    from voteql.language.syntax import Spec

PATH = click.Path(allow_dash=True)

target_option = click.option("--target", metavar="COL", help="The column to predict.")
jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, 1_024),
    metavar="N",
    help="The most threads to keep busy. [default: the available cores]",
)
no_cache_option = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
dask_option = click.option("--dask", metavar="ADDRESS", help="Run on this Dask scheduler.")


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `options`."""

    @click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
    @click.option("--encoding", metavar="NAME", help="For a file that is not UTF-8.")
    @click.option("--no-header", is_flag=True, help="For a file whose first row is data.")
    @wraps(command)
    def with_options(sheet: str | None, encoding: str | None, no_header: bool, **rest: Any) -> None:
        command(options=FileOptions(sheet, encoding, header=not no_header), **rest)

    return with_options


def join_option(command: Callable[..., None]) -> Callable[..., None]:
    """Goes under `table_options`, and adds to its `options`."""

    @click.option(
        "--join", type=PATH, multiple=True, metavar="FILE", help="Add its columns, by the id."
    )
    @wraps(command)
    def with_join(options: FileOptions, join: tuple[str, ...], **rest: Any) -> None:
        command(options=replace(options, join=join), **rest)

    return with_join


def spec_and_table(
    metavar: str = "SPEC DATA",
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives the command `paths`, `text`, `target` and `options`."""
    paths = click.argument("paths", nargs=-1, type=PATH, metavar=metavar)
    text = click.option("-e", "text", metavar="TEXT", help="The spec itself, in place of SPEC.")
    return lambda command: paths(text(target_option(table_options(join_option(command)))))


@dataclass(frozen=True)
class Inputs:
    spec: Spec
    data: str | None
    paths: tuple[str, ...]


def read_inputs(paths: tuple[str, ...], text: str | None, needs_table: bool = True) -> Inputs:
    from voteql.language.parser import parse, read_spec

    tables = paths if text is not None else paths[1:]
    if text is None and not paths:
        raise click.UsageError("give a SPEC file, or the spec itself with -e")
    if len(tables) > 1:
        instead = "" if text is None else "-e stands in for SPEC, so "
        raise click.UsageError(f"{instead}`{printable(tables[-1])}` is one file too many")
    if needs_table and not tables:
        raise click.UsageError("give a SPEC file (or -e TEXT), and then a DATA file")
    if text is None and tables and tables[0].endswith(".vq"):
        raise click.UsageError(f"SPEC comes before DATA: put `{printable(tables[0])}` first")
    source = read_spec(Path(paths[0])) if text is None else Source("<spec>", text)
    return Inputs(parse(source), tables[0] if tables else None, paths)

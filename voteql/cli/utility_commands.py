"""The commands `init`, `fmt`, `list` and `cache`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from voteql.cli.arguments import PATH, table_options, target_option
from voteql.cli.console import echo, standard_output
from voteql.data.file_options import FileOptions
from voteql.errors import Diagnostic, Source, VoteQLError, counted, mistake
from voteql.escapes import printable, printable_lines
from voteql.files import replacing


@click.command()
@click.argument("data", type=PATH)
@target_option
@table_options
def init(data: str, target: str | None, options: FileOptions) -> None:
    """Print a commented starting spec for a table."""
    from voteql.data.reading import read_table
    from voteql.data.starter import starter_spec

    _print_spec(starter_spec(read_table(data, options), target).rstrip("\n") + "\n")


def _print_spec(text: str) -> None:
    with standard_output() as file:
        text = printable_lines(text) if file.isatty() else text
        file.write(text.encode())  # a spec is UTF-8, whatever the locale


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="SPEC...")
@click.option("--check", is_flag=True, help="Change nothing; exit with 1 if a file would change.")
def fmt(paths: tuple[str, ...], check: bool) -> None:
    """Format specs in place; `-` is standard input."""
    from voteql.language.formatter import format_spec
    from voteql.language.parser import read_spec

    mistakes: list[Diagnostic] = []
    any_changed = False
    for path in paths:
        try:
            source = _piped_spec() if path == "-" else read_spec(Path(path))
            text = format_spec(source)
        except VoteQLError as error:
            mistakes += error.diagnostics
            continue
        any_changed |= text != source.text
        if path == "-" and not check:
            _print_spec(text)
        elif text != source.text:
            if not check:
                with replacing(path) as file:
                    file.write(text.encode())
            echo(f"{'Would format' if check else 'Formatted'} {printable(source.name)}")
    if mistakes:
        raise VoteQLError(*mistakes)
    if check and any_changed:
        sys.exit(1)


def _piped_spec() -> Source:
    try:
        return Source("<stdin>", sys.stdin.buffer.read().decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise mistake("standard input is not UTF-8 text", "save the spec as UTF-8") from None


@click.command("list")
@click.argument("name", required=False)
def list_names(name: str | None) -> None:
    """List the learners, steps, combiners and metrics, or a name's options."""
    from voteql.report.reference import describe, overview

    echo(overview() if name is None else describe(name))


@click.group()
def cache() -> None:
    """Show or empty the cache of outputs."""


@cache.command()
def info() -> None:
    """Print the cache's folder and size."""
    from voteql.engine.cache import Cache

    store = Cache()
    sizes = [stat.st_size for _, stat in store.entries()]
    echo(str(store.folder))
    entries = counted(len(sizes), "entry", "entries")
    echo(f"{entries}, {sum(sizes) / 1e6:,.1f} MB of at most {store.limit / 1e6:,.0f} MB")


@cache.command()
def clear() -> None:
    """Remove every entry."""
    from voteql.engine.cache import Cache

    echo(f"Removed {counted(Cache().clear(), 'entry', 'entries')}.")


COMMANDS = (init, fmt, list_names, cache)

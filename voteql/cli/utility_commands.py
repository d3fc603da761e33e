"""The commands `init`, `list` and `cache`."""

from __future__ import annotations

import click

from voteql.cli.arguments import PATH, table_options, target_option
from voteql.cli.console import echo, standard_output
from voteql.data.file_options import FileOptions
from voteql.errors import counted
from voteql.escapes import printable_lines


@click.command()
@click.argument("data", type=PATH)
@target_option
@table_options
def init(data: str, target: str | None, options: FileOptions) -> None:
    """Print a commented starting spec for a table."""
    from voteql.data.reading import read_table
    from voteql.data.starter import starter_spec

    text = starter_spec(read_table(data, options), target)
    with standard_output() as file:
        text = printable_lines(text) if file.isatty() else text
        file.write(text.rstrip("\n").encode() + b"\n")  # a spec is UTF-8, whatever the locale


@click.command("list")
@click.argument("name", required=False)
def list_names(name: str | None) -> None:
    """List the learners, steps and combiners, or one name's options."""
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


COMMANDS = (init, list_names, cache)

"""The standard streams and the exit status: results, notes, progress, mistakes and failures."""

from __future__ import annotations

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NoReturn

import click

from voteql.errors import RunError, VoteQLError
from voteql.escapes import printable, printable_lines
from voteql.files import remove_drafts, reporting_write_errors

_BAR = 24
_CLEAR_LINE = "\r\x1b[K"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        # Only now, since loading the plugins would make `--help` several times as slow.
        from voteql.registry import registry

        return registry().find_command(cmd_name)

    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().main(*arguments, **options)
        except OSError as failure:  # such as click's own, with `--help` on a full disk
            _stop(f"error: {printable(str(failure))}", 1)

    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("voteql"), _NoteHandler()
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except VoteQLError as error:
            _stop(str(error), 2)
        except RunError as error:
            _stop(f"error: {printable_lines(str(error))}", 1)
        except MemoryError:
            _stop("error: out of memory\nhelp: try `--jobs 1`, or fewer rows or members", 1)
        except KeyboardInterrupt:
            _stop("interrupted", 130)
        finally:
            logger.removeHandler(handler)


def _stop(message: str, status: int) -> NoReturn:
    with suppress(OSError):
        _print_status(message)
    # An orderly exit can crash while a fit is running in native code, and would try again to
    # write what could not be written.
    if sys.stderr is sys.__stderr__ and (not _flushed() or threading.active_count() > 1):
        remove_drafts()
        os._exit(status)
    sys.exit(status)


def _flushed() -> bool:
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        return False
    return True


def _print_status(line: str) -> None:
    """To standard error, in place of any progress bar."""
    click.echo(_CLEAR_LINE + line if sys.stderr.isatty() else line, err=True)


def echo(text: str, err: bool = False) -> None:
    """Text for a person to read, with its control characters spelt out."""
    with reporting_write_errors("to standard error" if err else "to standard output"):
        click.echo(printable_lines(text), err=err)


@contextmanager
def standard_output() -> Iterator[IO[bytes]]:
    with reporting_write_errors("to standard output"):
        yield sys.stdout.buffer
        sys.stdout.flush()


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_notes([record.getMessage()])


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        _print_status(f"note: {printable(note)}")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    def draw(done: int, total: int) -> None:
        if total:
            bar = ("━" * (_BAR * done // total)).ljust(_BAR, "·")
            click.echo(f"{_CLEAR_LINE}{bar} {done:,} of {total:,} fits", err=True, nl=False)

    if not sys.stderr.isatty():
        yield None
        return
    try:
        yield draw
    finally:
        click.echo(_CLEAR_LINE, err=True, nl=False)

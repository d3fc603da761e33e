"""Standard error and the exit status: notes, progress, mistakes and failures."""

from __future__ import annotations

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from voteql.errors import RunError, VoteQLError
from voteql.escapes import printable

_BAR = 24
_CLEAR_LINE = "\r\x1b[K"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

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
            _stop(f"error: {_printable_lines(str(error))}", 1)
        except MemoryError:
            _stop("error: out of memory\nhelp: try `--jobs 1`, or fewer rows or members", 1)
        except KeyboardInterrupt:
            _stop("interrupted", 130)
        finally:
            logger.removeHandler(handler)


def _stop(message: str, status: int) -> NoReturn:
    click.echo(_CLEAR_LINE * sys.stderr.isatty() + message, err=True)
    if sys.stderr is sys.__stderr__ and threading.active_count() > 1:
        # A fit may still be running in native code, which can crash an orderly exit.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_notes([record.getMessage()])


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"{_CLEAR_LINE * sys.stderr.isatty()}note: {printable(note)}", err=True)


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

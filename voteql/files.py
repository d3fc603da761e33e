"""Output files, written whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from voteql.errors import RunError, mistake

StrPath = str | os.PathLike[str]
_drafts: set[Path] = set()


@contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete."""
    with reporting_write_errors(path):
        if _is_stream(Path(path)):
            with Path(path).open("wb") as stream:
                yield stream
            return
        final = Path(path).resolve()
        with draft_file(_draft_beside(final)) as draft:
            with draft.open("r+b") as file:
                if final.exists():
                    shutil.copymode(final, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(final)


@contextmanager
def reporting_write_errors(name: StrPath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, which needs no message
    except OSError as failure:
        raise RunError(f"cannot write {name}: {failure.strerror or failure}") from None


@contextmanager
def draft_file(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """A new, empty file, which is removed unless it has been renamed by the end of the block."""
    _drafts.add(path)
    try:
        path.touch(mode, exist_ok=False)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)
    finally:
        _drafts.discard(path)


def remove_drafts() -> None:
    """For a process that is about to end without unwinding its threads."""
    for path in _drafts.copy():
        with suppress(OSError):
            path.unlink()


def check_outputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Refuse, before any work is done, a path that would lose data or cannot be written."""
    taken = {Path(path).expanduser(): "an input" for path in inputs if path}
    for path in (Path(path) for path in outputs if path):
        if path == Path("-"):
            raise mistake("this output cannot go to `-`", "give the name of a file")
        try:
            if _is_stream(path):
                continue
            for other, use in taken.items():
                if _same_file(path, other):
                    raise mistake(f"the output {path} is also {use}", "choose another path")
            taken[path] = "another output"
            if path.exists():
                path.open("r+b").close()
            with draft_file(_draft_beside(path.resolve())):
                pass
        except OSError as failure:
            cure = "give a file in a folder that exists, and that you may write to"
            raise mistake(f"cannot write {path}: {failure.strerror}", cure) from None


def _is_stream(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()


def _same_file(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()


def _draft_beside(final: Path) -> Path:
    return final.with_name(f".{final.name[:40]}.{os.urandom(4).hex()}.part")

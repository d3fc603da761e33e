"""A spec in an editor, and the table that its first line names."""

from __future__ import annotations

import re
import threading
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from voteql.data.reading import read_table
from voteql.data.table import Table
from voteql.errors import Diagnostic, Source, Span, VoteQLError, mistake
from voteql.language.builder import Word
from voteql.language.parser import read_words
from voteql.language.statements import split_statements

# The path ends in an extension, so that a sentence such as "# on Mondays" is only a comment.
_TABLE_COMMENT = re.compile(r"\ufeff?#[ \t]*on[ \t]+(\S.*\.\w+)[ \t\r]*$", re.MULTILINE)
_LARGEST_TABLE = 200_000_000  # bytes
_reading = threading.Lock()


@dataclass(frozen=True)
class Document:
    source: Source
    folder: Path  # where the table's path starts

    @cached_property
    def statements(self) -> list[list[Word]]:
        return list(split_statements(read_words(self.source)))

    @cached_property
    def table_path(self) -> Span | None:
        found = _TABLE_COMMENT.match(self.source.text)
        return Span(self.source, *found.span(1)) if found else None

    def table(self) -> Table | None:
        """Read once, and again whenever the file changes."""
        if self.table_path is None:
            return None
        try:
            path = self.folder / Path(self.table_path.text).expanduser()
            status = path.stat()
        except (OSError, ValueError, RuntimeError):
            cure = "give its path from this spec's folder"
            raise mistake(f"cannot find the table {self.table_path.text}", cure) from None
        if not path.is_file() or status.st_size > _LARGEST_TABLE:
            message = f"an editor reads only a file of up to {_LARGEST_TABLE // 10**6} MB"
            raise mistake(message, "name a sample of the table's rows")
        with _reading:
            table = _read(path.absolute(), status.st_mtime_ns, status.st_size)
        if isinstance(table, Table):
            return table
        raise VoteQLError(*table)


@lru_cache(maxsize=4)
def _read(path: Path, _changed: int, _size: int) -> Table | tuple[Diagnostic, ...]:
    try:
        return read_table(path)
    except VoteQLError as error:  # kept too, or each keystroke would read the file again
        return error.diagnostics

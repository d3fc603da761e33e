"""From a path, standard input, a data frame or an array to a table, whole or in batches."""

from __future__ import annotations

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from voteql import limits
from voteql.data.file_options import DEFAULT_OPTIONS, FileOptions
from voteql.data.forks import require_polars_threads
from voteql.data.joins import Joiner
from voteql.data.roles import Mention
from voteql.data.schema import Schema
from voteql.data.sources.delimited import DelimitedText
from voteql.data.sources.frames import array_table, frame_table, records_table
from voteql.data.sources.header import no_rows
from voteql.data.sources.parquet import read_parquet
from voteql.data.sources.text import decoded, text_chunks
from voteql.data.table import Table
from voteql.errors import mistake

__all__ = ["Table", "read_batches", "read_table"]

_GZIP = b"\x1f\x8b"
_PARQUET = re.compile(rb"PAR1[\x00-\x08\x0e-\x1f]")  # a column can be named PAR1 too
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(rb"(?:\s|%.*)*+@(?:relation|attribute)\s", re.IGNORECASE)
_LIBSVM = re.compile(
    rb"(?:\s|#.*|[-+.\d]+ *\n)*+[-+.,\deE]+(?:[ \t]+(?:qid|\d+):[-+.\w]+)++[ \t]*(?:#|\n|$)"
)


def read_table(
    source: Any,
    options: FileOptions = DEFAULT_OPTIONS,
    schema: Schema | None = None,
    id: Mention | None = None,
) -> Table:
    """Read a path, "-" for standard input, a data frame or a two-dimensional array.

    `schema` is that of training, for a later table. Without it, a file's blank rows are left out,
    and `id` names the column by which any other files are joined.
    """
    joiner = _joiner(options, schema, id)
    (table,) = _with_rows(_tables(source, options, schema, whole=True))
    if schema is None and table.origin == "file":
        (table,) = _with_rows(iter([_without_blank_rows(table)]))
    return joiner.onto(table) if joiner else table


def read_batches(
    source: Any, options: FileOptions, schema: Schema, also: Iterable[str] = ()
) -> Iterator[Table]:
    """The rows of `read_table`, in batches of bounded size where the format allows.

    A table of `votes` is one batch, since an item's rows may lie anywhere in it. `also` names
    columns to join that the schema does not read.
    """
    joiner = _joiner(options, schema, None, also)
    batches = _with_rows(_tables(source, options, schema, whole=schema.crowd is not None))
    return map(joiner.onto, batches) if joiner else batches


def _joiner(
    options: FileOptions, schema: Schema | None, id: Mention | None, also: Iterable[str] = ()
) -> Joiner | None:
    if not options.join:
        return None
    if len(options.join) > limits.JOINED_FILES:
        raise mistake(
            f"{len(options.join):,} files to join are more than the limit of "
            f"{limits.JOINED_FILES:,}",
            "put several columns in each file",
        )
    if (id := Mention(schema.id) if schema and schema.id else id) is None:
        cure = "add `id COLUMN` to the spec" + (", and fit the model again" if schema else "")
        raise mistake("a join matches rows by their id, and no `id` column is named", cure)
    files = list(map(read_table, options.join))
    for at, file in enumerate(files):
        if file.origin != "file":
            files[at] = replace(file, source=f"join{at + 1}")
    return Joiner(files, id, schema.wanted | schema.lineage(also) if schema else None)


def _with_rows(tables: Iterator[Table]) -> Iterator[Table]:
    rows = 0
    for table in tables:
        rows += len(table)
        if len(table):
            yield table
    if not rows:
        raise no_rows(table.source)


def _tables(
    source: Any, options: FileOptions, schema: Schema | None, whole: bool
) -> Iterator[Table]:
    if isinstance(source, Table):
        yield source
    elif isinstance(source, Mapping | list | tuple):
        yield records_table(source)
    elif isinstance(source, np.ndarray):
        yield array_table(source)
    elif isinstance(source, str | os.PathLike):
        yield from _file_tables(source, options, schema, whole)
    else:
        yield frame_table(source)


def _file_tables(
    source: str | os.PathLike[str], options: FileOptions, schema: Schema | None, whole: bool
) -> Iterator[Table]:
    """The format is known by the first bytes, since a pipe has no name to go by."""
    name = "standard input" if source == "-" else os.fspath(source)
    require_polars_threads(f"read {name}")
    try:
        with ExitStack() as stack:
            stream, path = _open(source, stack)
            start = stream.peek(4)
            if start.startswith(_WORKBOOKS):
                from voteql.data.sources.workbook import read_workbook

                yield read_workbook(stream.read(), name, options, schema)
            elif options.sheet is not None:
                raise mistake(
                    f"{name} is not a workbook, so it has no sheets", "leave out `--sheet`"
                )
            elif _PARQUET.match(start):
                yield from read_parquet(path or stream.read(), name, whole)
            else:
                chunks = text_chunks(stream, name, options.encoding)
                yield from _text_tables(chunks, path, name, options, schema, whole)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise mistake(
            f"{name} is a damaged or incomplete gzip file", "copy or compress it again"
        ) from None
    except OSError as error:
        raise mistake(
            f"cannot read {name}: {(error.strerror or str(error)).lower()}",
            "give the path of a CSV, TSV, Parquet, Excel, ARFF or libsvm file",
        ) from None


def _text_tables(
    chunks: Iterator[bytes],
    path: Path | None,
    name: str,
    options: FileOptions,
    schema: Schema | None,
    whole: bool,
) -> Iterator[Table]:
    start = next(chunks, b"")
    chunks = chain([start], chunks)
    if _ARFF.match(start):
        from voteql.data.sources.arff import read_arff

        yield read_arff(decoded(b"".join(chunks), name), name)
    elif options.header and _LIBSVM.match(start):
        from voteql.data.sources.libsvm import read_libsvm

        yield read_libsvm(b"".join(chunks), name, schema.inputs if schema else ())
    elif not whole:
        yield from DelimitedText(start, name, options.header, schema).batches(chunks)
    else:
        text = DelimitedText(start, name, options.header, schema)
        if path is None or (size := path.stat().st_size) < 2 * len(start):
            kept = list(chunks)
            yield text.whole(lambda: kept, sum(map(len, kept)))
        else:
            yield text.whole(lambda: _chunks_on_disk(path, name, options.encoding), size)


def _chunks_on_disk(path: Path, name: str, encoding: str | None) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from text_chunks(stream, name, encoding)


def _open(source: str | os.PathLike[str], stack: ExitStack) -> tuple[Any, Path | None]:
    """Uncompressed bytes that can be peeked at, and their path if they can be read again."""
    path = None if source == "-" else Path(source).expanduser().absolute()
    stream: Any = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
    if not hasattr(stream, "peek"):
        stream = io.BufferedReader(stream)
    if stream.peek(2).startswith(_GZIP):
        return gzip.GzipFile(fileobj=stream), None
    return stream, path if path and path.is_file() else None


def _without_blank_rows(table: Table) -> Table:
    """The others keep their numbers, so that held-out predictions still join back."""
    blank = np.ones(len(table), dtype=bool)
    # Numbers and codes are the quickest to look through, and the first is usually enough.
    for cells in sorted(table.cells.values(), key=lambda it: (it.values is None, not it.coded)):
        if cells.values is not None:
            blank &= np.isnan(cells.values)
        else:
            blank &= cells.spellings.spread([not text.strip() for text in cells.spellings.texts])
        if not blank.any():
            return table
    return table.take(np.flatnonzero(~blank))

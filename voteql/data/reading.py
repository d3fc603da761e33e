"""From a path, standard input, a data frame or an array to a table, whole or in batches."""

from __future__ import annotations

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from voteql.data.file_options import DEFAULT_OPTIONS, FileOptions
from voteql.data.schema import Schema
from voteql.data.sources.delimited import read_delimited
from voteql.data.sources.parquet import read_parquet
from voteql.data.sources.typed_cells import from_array, from_polars
from voteql.data.table import Table
from voteql.errors import mistake

__all__ = ["Table", "read_batches", "read_table"]

_GZIP = b"\x1f\x8b"
_PARQUET = re.compile(rb"PAR1[\x00-\x08\x0e-\x1f]")  # a column can be named PAR1 too
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: Any, options: FileOptions = DEFAULT_OPTIONS, schema: Schema | None = None
) -> Table:
    """Read a path, "-" for standard input, a data frame or a two-dimensional array."""
    (table,) = _tables(source, None, options.sheet, options.encoding)
    return table


def read_batches(source: Any, options: FileOptions, schema: Schema) -> Iterator[Table]:
    """The rows of `read_table`, in batches of bounded size where the format allows."""
    opening = None
    for batch in _tables(source, schema, options.sheet, options.encoding):
        yield batch if opening is None else replace(batch, first_batch=opening)
        if opening is None:
            opening = batch.opening


def _tables(
    source: Any, schema: Schema | None, sheet: str | int | None, encoding: str | None
) -> Iterator[Table]:
    if isinstance(source, Table):
        yield source
    elif isinstance(source, np.ndarray):
        yield from_array(source)
    elif isinstance(source, pl.DataFrame | pl.LazyFrame):
        yield from_polars(source)
    elif isinstance(source, str | os.PathLike):
        yield from _file_tables(source, schema, sheet, encoding)
    else:
        from voteql.data.sources.frames import from_foreign_frame

        yield from_foreign_frame(source)


def _file_tables(
    source: str | os.PathLike[str],
    schema: Schema | None,
    sheet: str | int | None,
    encoding: str | None,
) -> Iterator[Table]:
    """The format is known by the first bytes, since a pipe has no name to go by."""
    name = "standard input" if source == "-" else os.fspath(source)
    try:
        with ExitStack() as stack:
            stream, path = _open(source, stack)
            start = stream.peek(4)
            if start.startswith(_WORKBOOKS):
                from voteql.data.sources.workbook import read_workbook

                yield read_workbook(stream.read(), name, sheet, schema.inputs if schema else ())
            elif sheet is not None:
                raise mistake(
                    f"{name} is not a workbook, so it has no sheets", "leave out `--sheet`"
                )
            elif _PARQUET.match(start):
                yield from read_parquet(path or stream.read(), name, whole=schema is None)
            else:
                yield from read_delimited(stream, name, encoding, schema, path)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise mistake(
            f"{name} is a damaged or incomplete gzip file", "copy or compress it again"
        ) from None
    except OSError as error:
        raise mistake(
            f"cannot read {name}: {(error.strerror or str(error)).lower()}",
            "give the path of a CSV, TSV, Parquet or Excel file",
        ) from None


def _open(source: str | os.PathLike[str], stack: ExitStack) -> tuple[Any, Path | None]:
    """Uncompressed bytes that can be peeked at, and their path if they can be read again."""
    path = None if source == "-" else Path(source).expanduser().absolute()
    stream: Any = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
    if not hasattr(stream, "peek"):
        stream = io.BufferedReader(stream)
    if stream.peek(2).startswith(_GZIP):
        return gzip.GzipFile(fileobj=stream), None
    return stream, path if path and path.is_file() else None

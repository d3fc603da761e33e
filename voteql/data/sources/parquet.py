"""A Parquet file as a table, whole or in batches."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from voteql.data.sources.header import column_names, no_rows
from voteql.data.sources.pandas_index import index_and_columns
from voteql.data.sources.typed_cells import object_cells, polars_cells
from voteql.data.table import Cells, Table, shown
from voteql.errors import mistake

BATCH_CELLS = 2**21
_FEWEST_ROWS = 1_000
_MOST_DIGITS = 38  # in a decimal that Polars can read


def read_parquet(content: bytes | Path, source: str, whole: bool) -> Iterator[Table]:
    # Without this, Polars panics at a zone such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    try:
        yield from _tables(content, source, whole)
    except pl.exceptions.PolarsError:
        raise mistake(
            f"{source} is a damaged or incomplete Parquet file", "copy or write it again"
        ) from None


def _tables(content: bytes | Path, source: str, whole: bool) -> Iterator[Table]:
    scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
    kinds = scan.collect_schema()
    index, others = index_and_columns(kinds, pl.read_parquet_metadata(content).get("pandas", ""))
    names = dict(zip(index + others, column_names(index + others, source), strict=True))
    index_names = tuple(names[name] for name in index)
    long = {
        name: _long_decimals(content, name, source)
        for name, kind in kinds.items()
        if isinstance(kind, pl.Decimal) and kind.precision > _MOST_DIGITS
    }
    scan = scan.select(pl.nth([at for at, name in enumerate(kinds) if name not in long]))
    size, done = max(_FEWEST_ROWS, BATCH_CELLS // max(1, len(names))), 0
    while len(frame := (scan if whole else scan.slice(done, size)).collect()):
        rows = np.arange(done, done + len(frame))
        cells = {
            name: long[key].take(rows) if key in long else polars_cells(frame.get_column(key))
            for key, name in names.items()
        }
        yield Table(source, cells, rows + 1, index_names=index_names)
        if whole:
            return
        done += len(frame)
    if not done:
        raise no_rows(source)


def _long_decimals(content: bytes | Path, name: str, source: str) -> Cells:
    try:
        from pyarrow import parquet
    except ImportError:
        raise mistake(
            f"{shown(name)} in {source} holds decimals of more than {_MOST_DIGITS} digits",
            "`pip install pyarrow` to read them, or store them as floats",
        ) from None
    file = parquet.ParquetFile(io.BytesIO(content) if isinstance(content, bytes) else content)
    return object_cells(file.read([name]).column(0).to_pylist())

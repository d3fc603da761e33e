"""A Parquet file as a table, whole or in batches."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from voteql.data.sources.header import column_names, no_rows
from voteql.data.sources.typed_cells import polars_cells
from voteql.data.table import OPENING_ROWS, Table
from voteql.errors import mistake

BATCH_CELLS = 2**21


def read_parquet(content: bytes | Path, name: str, whole: bool) -> Iterator[Table]:
    done = 0
    try:
        scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
        # pandas stores its row labels under such names.
        scan = scan.select(pl.exclude(r"^__index_level_\d+__$"))
        names = column_names(scan.collect_schema().names(), name)
        size = max(OPENING_ROWS, BATCH_CELLS // max(1, len(names)))
        while len(frame := (scan if whole else scan.slice(done, size)).collect()):
            cells = dict(zip(names, map(polars_cells, frame.get_columns()), strict=True))
            yield Table(name, cells, np.arange(done + 1, done + len(frame) + 1))
            done += len(frame)
            if whole:
                break
    except pl.exceptions.PolarsError:
        raise mistake(
            f"{name} is a damaged or incomplete Parquet file", "copy or write it again"
        ) from None
    if not done:
        raise no_rows(name)

"""numpy arrays and Polars frames as tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from voteql.data.sources.header import column_names, no_rows
from voteql.data.table import Cells, Table
from voteql.errors import mistake

FRAME = "the data frame"
_ARRAY = "the array"


def from_array(array: NDArray[Any]) -> Table:
    if array.ndim != 2 or array.dtype.kind == "c" or not array.size:
        raise mistake(
            f"{_ARRAY} has shape {array.shape} and type {array.dtype}",
            "give real numbers or text in two dimensions, with a row for each example",
        )
    numeric = array.dtype.kind in "biuf"
    if np.ma.is_masked(array):
        array = np.ma.filled(array.astype(np.float64 if numeric else object), np.nan)
    columns = np.asarray(array).T
    cells = {f"x{position}": numpy_cells(column) for position, column in enumerate(columns)}
    rows = np.arange(1, len(array) + 1)
    return Table(_ARRAY, cells, rows, origin="numeric array" if numeric else "array")


def from_polars(native: pl.DataFrame | pl.LazyFrame) -> Table:
    frame = native.collect() if isinstance(native, pl.LazyFrame) else native
    return frame_table(frame.columns, map(polars_cells, frame.get_columns()), len(frame))


def frame_table(names: Sequence[str], columns: Iterable[Cells], rows: int) -> Table:
    if not rows:
        raise no_rows(FRAME)
    cells = dict(zip(column_names(names, FRAME), columns, strict=True))
    return Table(FRAME, cells, np.arange(1, rows + 1), origin="frame")


def polars_cells(series: pl.Series) -> Cells:
    kind = series.dtype
    if kind == pl.String:
        return Cells.of_text(series)
    if kind.is_numeric():
        values = (series.cast(pl.Float64) if kind.is_decimal() else series).to_numpy()
        return Cells(partial(series.cast, pl.String), "number", _floats(values))
    if kind == pl.Boolean:
        return Cells(lambda: texts_of(series), "category", series.cast(pl.Float64).to_numpy())
    if kind in (pl.Date, pl.Datetime):
        seconds = _floats(series.dt.epoch("us").to_numpy()) / 1e6
        return Cells(partial(series.cast, pl.String), "date", seconds)
    if kind == pl.Duration:
        return polars_cells(series.dt.total_microseconds() / 1e6)
    if kind in (pl.Categorical, pl.Enum):
        return Cells(partial(series.cast, pl.String), "category")
    return Cells(lambda: texts_of(series.to_list()))


def numpy_cells(values: NDArray[Any]) -> Cells:
    if values.dtype.kind in "biuf":
        return Cells(lambda: texts_of(values.tolist()), "number", _floats(values))
    if values.dtype.kind in "Mm":
        unit = "datetime64[us]" if values.dtype.kind == "M" else "timedelta64[us]"
        return polars_cells(pl.Series(values.astype(unit)))
    return Cells(lambda: texts_of(values.tolist()))


def _floats(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(np.float64, copy=False)


def texts_of(cells: Iterable[object]) -> pl.Series:
    return pl.Series([cell_text(cell) for cell in cells], dtype=pl.String)


def cell_text(cell: object) -> str | None:
    if cell is None or (isinstance(cell, float) and cell != cell):
        return None
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)

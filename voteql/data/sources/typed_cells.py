"""Columns of Polars, numpy and Python values as cells that keep their types.

Nothing here may run a Polars query, which would hang in a forked process.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from voteql.data.table import Cells, Spellings, StoredAs

_EPOCH = datetime(1970, 1, 1)


def polars_cells(series: pl.Series) -> Cells:
    kind = series.dtype
    if kind == pl.String:
        return replace(Cells.of_text(series), exact_text=True)
    if kind.is_numeric():
        return Cells(partial(series.cast, pl.String), "number", series.cast(pl.Float64).to_numpy())
    if kind == pl.Boolean:
        return Cells(lambda: texts_of(series), "category", series.cast(pl.Float64).to_numpy())
    if isinstance(kind, pl.Datetime) and (kind.time_zone or "").startswith(("+", "-")):
        # Polars can hold a time with a fixed offset, but cannot write it.
        return polars_cells(series.to_physical().cast(pl.Datetime(kind.time_unit, "UTC")))
    if kind in (pl.Date, pl.Datetime):
        return Cells(partial(series.cast, pl.String), "date", seconds_of(series.to_numpy()))
    if kind == pl.Duration:
        return numpy_cells(series.to_numpy())
    if kind == pl.Time:
        return polars_cells(series.to_physical().cast(pl.Duration("ns")))
    if kind in (pl.Categorical, pl.Enum):
        return Cells(partial(series.cast, pl.String), "category")
    return object_cells(series.to_list())


def numpy_cells(values: NDArray[Any]) -> Cells:
    if values.dtype.kind in "iu":
        return Cells(lambda: pl.Series(values).cast(pl.String), "number", values.astype(np.float64))
    if values.dtype.kind in "bf":
        numbers = values.astype(np.float64, copy=False)
        return Cells(lambda: texts_of(values.tolist()), "number", numbers)
    if values.dtype.kind == "M":
        return polars_cells(pl.Series(values.astype("datetime64[us]")))
    if values.dtype.kind == "m":
        spans = values.astype("timedelta64[us]")
        return Cells(lambda: texts_of(spans.tolist()), "duration", seconds_of(spans))
    return object_cells(values.tolist())


def seconds_of(values: NDArray[Any]) -> NDArray[Any]:
    """numpy's durations, or its dates since 1970, with NaN for a blank."""
    unit = f"{values.dtype.kind}8[us]"
    return np.where(np.isnat(values), np.nan, values.astype(unit).astype(np.int64) / 1e6)


def cell_text(cell: object) -> str | None:
    if cell is None or (isinstance(cell, float) and cell != cell):
        return None
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(
            ".000000"
        )
        return f"-{clock}" if cell < timedelta() else clock
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def number_text(cell: object) -> str | None:
    """For a source that stores whole numbers as floats."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else cell_text(cell)


def texts_of(cells: Iterable[Any], spell: Callable[[Any], str | None] = cell_text) -> pl.Series:
    return pl.Series([spell(cell) for cell in cells], dtype=pl.String)


def object_cells(cells: Sequence[Any], spell: Callable[[Any], str | None] = cell_text) -> Cells:
    """Python values, with None or NaN for a blank. If all are of one type, the column has it."""
    kinds = {each: _stored_as(each) for each in set(map(type, cells)) - {type(None)}}
    found = set(kinds.values())
    if len(found) > 1:
        cells = [cell if cell == cell else None for cell in cells]
        found = {kinds[type(cell)] for cell in cells if cell is not None}
    if len(found) == 1 and (stored_as := min(found)) != "text":
        values = np.array(cells if stored_as == "number" else [*map(_value, cells)], np.float64)
        return Cells(partial(texts_of, cells, spell), stored_as, values)
    text = Cells.of_spellings(Spellings.of_texts(map(spell, cells)))
    if "number" not in found:
        return replace(text, exact_text=found == {"text"})
    numbers = [cell if kinds.get(type(cell)) == "number" else None for cell in cells]
    return replace(text, stored_numbers=np.array(numbers, dtype=np.float64))


def category_cells(cells: Iterable[Any]) -> Cells:
    spellings = Spellings.of_texts(map(cell_text, cells))
    return replace(Cells.of_spellings(spellings), stored_as="category")


def _stored_as(kind: type) -> StoredAs:
    if issubclass(kind, bool | np.bool_):
        return "category"
    if issubclass(kind, Real | Decimal) and not issubclass(kind, np.timedelta64):
        return "number"
    if issubclass(kind, time | timedelta):
        return "duration"
    return "date" if issubclass(kind, date) else "text"


def _value(cell: Any) -> float:
    if cell is None or cell != cell:
        return np.nan
    if isinstance(cell, datetime):
        return (cell if cell.tzinfo else cell.replace(tzinfo=UTC)).timestamp()
    if isinstance(cell, date):
        return (cell - _EPOCH.date()).total_seconds()
    if isinstance(cell, time):
        return (datetime.combine(_EPOCH, cell, tzinfo=None) - _EPOCH).total_seconds()
    return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)

"""A pandas, PyArrow or other data frame as a table."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from voteql.data.sources.header import column_names
from voteql.data.sources.typed_cells import FRAME, cell_text, frame_table, numpy_cells, texts_of
from voteql.data.table import Cells, Spellings, Table
from voteql.errors import mistake


def from_foreign_frame(native: Any) -> Table:
    frame = _as_frame(native)
    names = [str(name) for name in frame.columns]
    return frame_table(names, map(_cells, frame.iter_columns()), len(frame))


def _as_frame(native: Any) -> nw.DataFrame[Any]:
    try:
        frame = nw.from_native(native)
    except nw.exceptions.DuplicateError:
        column_names([str(name) for name in native.columns], FRAME)
        raise
    except TypeError:
        raise mistake(
            f"cannot read a table from an object of type `{type(native).__name__}`",
            "give a file's path, a data frame or a two-dimensional numpy array",
        ) from None
    collected: nw.DataFrame[Any] = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return collected


def _cells(series: nw.Series[Any]) -> Cells:
    native = series.to_native()
    if isinstance(getattr(native, "dtype", None), np.dtype) and native.dtype.kind in "iufMm":
        return numpy_cells(native.to_numpy())
    kind = series.dtype

    def text() -> pl.Series:
        cells = zip(series.to_list(), series.is_null().to_list(), strict=True)
        return texts_of(None if gap else cell for cell, gap in cells)

    if kind == nw.Boolean or (kind.is_numeric() and not kind.is_decimal()):
        values = series.cast(nw.Float64).to_numpy()
        return Cells(text, "category" if kind == nw.Boolean else "number", values)
    if kind == nw.Duration:
        return numpy_cells(series.to_numpy())
    stored_as: Any = "category" if kind in (nw.Categorical, nw.Enum) else "text"
    if hasattr(native, "factorize") and (kind == nw.String or stored_as == "category"):
        with suppress(TypeError):  # a cell that cannot be hashed, far down a column of objects
            return replace(Cells.of_spellings(_spellings(native)), stored_as=stored_as)
    return Cells(text, stored_as)


def _spellings(column: Any) -> Spellings:
    """pandas finds the distinct cells far faster than each can be turned into text."""
    codes, distinct = column.factorize()
    cells = [*distinct.tolist(), *[""] * bool((codes < 0).any())]  # a blank's code is -1
    index: dict[str, int] = {}
    merged = [index.setdefault(cell_text(cell) or "", len(index)) for cell in cells]
    return Spellings(list(index), np.array(merged, dtype=np.intp)[codes])

"""A data frame or a numpy array as a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from voteql.data.forks import require_polars_threads
from voteql.data.sources.header import column_names
from voteql.data.sources.pandas_index import index_and_columns
from voteql.data.sources.typed_cells import (
    category_cells,
    numpy_cells,
    object_cells,
    polars_cells,
    seconds_of,
    texts_of,
)
from voteql.data.table import Cells, Table
from voteql.errors import mistake

if TYPE_CHECKING:
    import narwhals as nw

_FRAME = "the data frame"
_ARRAY = "the array"
_FEW_ROWS = 64  # up to here, reading each cell is quicker than finding the distinct ones


def array_table(array: NDArray[Any]) -> Table:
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
    return Table(_ARRAY, cells, rows, origin="numeric array" if numeric else "array", native=array)


def records_table(given: Mapping[Any, Any] | Sequence[Any]) -> Table:
    """A dict is a row. In a list of them, a key that one lacks is a blank."""
    records = [given] if isinstance(given, Mapping) else given
    cure = "give a dict of each column's name and cell, a list of those, or a data frame"
    if not records or not all(isinstance(record, Mapping) for record in records):
        raise mistake("the rows are not all dicts", cure)
    names = list(dict.fromkeys(name for record in records for name in record))
    columns = [[record.get(name) for record in records] for name in names]
    for name, cells in zip(names, columns, strict=True):
        if isinstance(cells[0], list | tuple | dict | np.ndarray):
            raise mistake(f"`{name}` holds a {type(cells[0]).__name__}, and not one cell", cure)
    return replace(_table(names, map(object_cells, columns), len(records)), source="the input")


def frame_table(native: Any) -> Table:
    if isinstance(native, pl.LazyFrame):
        require_polars_threads("collect a lazy frame")
        native = native.collect()
    if isinstance(native, pl.DataFrame):
        table = _table(native.columns, map(polars_cells, native.get_columns()), len(native))
        return replace(table, native=native)
    frame = _foreign_frame(native)
    index: list[str] = []
    if frame.implementation.is_pyarrow():
        metadata = frame.to_native().schema.metadata or {}
        index, others = index_and_columns(frame.columns, metadata.get(b"pandas", b""))
        frame = frame[:, index + others]
    table = _table(frame.columns, map(_foreign_cells, frame.iter_columns()), len(frame))
    return replace(table, index_names=table.names[: len(index)], native=native)


def _table(names: Sequence[Any], columns: Iterable[Cells], rows: int) -> Table:
    cells = dict(zip(column_names(list(map(str, names)), _FRAME), columns, strict=True))
    return Table(_FRAME, cells, np.arange(1, rows + 1), origin="frame")


def _foreign_frame(native: Any) -> nw.DataFrame[Any]:
    import narwhals as nw

    try:
        frame = nw.from_native(native)
    except nw.exceptions.DuplicateError:
        column_names([str(name) for name in native.columns], _FRAME)
        raise
    except TypeError:
        raise mistake(
            f"cannot read a table from an object of type `{type(native).__name__}`",
            "give a file's path, a data frame or a two-dimensional numpy array",
        ) from None
    collected: nw.DataFrame[Any] = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return collected


def _foreign_cells(series: nw.Series[Any]) -> Cells:
    import narwhals as nw

    native = series.to_native()
    if isinstance(getattr(native, "dtype", None), np.dtype) and native.dtype.kind in "iufMm":
        return numpy_cells(native.to_numpy())
    kind = series.dtype
    is_category = kind in (nw.Categorical, nw.Enum)

    def objects() -> list[Any]:
        cells = zip(series.to_list(), series.is_null().to_list(), strict=True)
        return [None if gap else cell for cell, gap in cells]

    def text() -> pl.Series:
        return texts_of(objects())

    if kind == nw.Boolean:
        return Cells(text, "category", series.cast(nw.Float64).to_numpy())
    if kind.is_integer() or kind.is_float():
        # Through numpy, since Arrow refuses to round an integer of more than 53 bits.
        return Cells(text, "number", series.to_numpy().astype(np.float64))
    if kind in (nw.Datetime, nw.Duration) and (moments := series.to_numpy()).dtype.kind in "Mm":
        return Cells(text, "date" if kind == nw.Datetime else "duration", seconds_of(moments))
    if hasattr(native, "factorize") and kind == nw.String and len(native) <= _FEW_ROWS:
        return object_cells(native.to_numpy(dtype=object, na_value=None).tolist())
    if hasattr(native, "factorize") and (kind == nw.String or is_category):
        with suppress(TypeError):  # a cell that cannot be hashed, far down a column of objects
            # pandas finds the distinct cells far faster than each can be turned into text.
            codes, distinct = native.factorize()
            cells = [*distinct.tolist(), None]  # a blank's code is -1
            return (category_cells(cells) if is_category else object_cells(cells)).take(codes)
    return category_cells(objects()) if is_category else object_cells(objects())

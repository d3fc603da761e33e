"""Tables written as CSV, Parquet or a workbook, where users' text never becomes a formula."""

import logging
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from voteql.core.votes import Array
from voteql.data.forks import require_polars_threads
from voteql.data.formulas import SUSPECT, escaped
from voteql.errors import counted, mistake
from voteql.escapes import printable_lines
from voteql.files import StrPath

Values = Sequence[Any] | Array | pl.Series

_ROWS_AT_ONCE = 200_000
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 2**20 - 1, 2**14, 2**15 - 1


def write_table(parts: Iterable[Mapping[str, Values]], file: IO[bytes], path: StrPath = "") -> None:
    """Batches of the same columns, in the format that `path` ends in. None and NaN are blanks."""
    require_polars_threads("write a table")
    frames = (pl.DataFrame({name: _series(it) for name, it in part.items()}) for part in parts)
    # Given the file itself, the libraries would bypass its buffer and lose the kind of an OSError.
    content = BytesIO()
    match Path(path).suffix.lower():
        case ".parquet":
            pl.concat(frames).write_parquet(content)
        case ".xlsx":
            _write_workbook(pl.concat(_fitting_a_sheet(frames)), content)
        case _:
            _write_csv(frames, file)
    file.write(content.getbuffer())


def distinct_name(name: str, taken: Container[str]) -> str:
    """`name`, or else the first of `name_2`, `name_3`, ... that is free."""
    candidate, copy = name, 1
    while candidate in taken:
        copy += 1
        candidate = f"{name}_{copy}"
    return candidate


def spelt(answers: Array, rejected: Array, labels: Sequence[str]) -> pl.Series:
    """Labels, or with none values, and null where a row is rejected."""
    if not labels:
        return pl.Series(np.where(rejected, np.nan, answers), nan_to_null=True)
    texts = pl.Series([*labels, None], dtype=pl.String)
    return texts.gather(np.where(rejected, len(labels), answers.astype(np.int64)))


def _series(values: Values) -> pl.Series:
    if isinstance(values, np.ndarray) and values.dtype.kind in "OU":
        values = values.tolist()
    series = pl.Series(values, strict=False)
    if series.dtype.is_float():
        return series.fill_nan(None)
    return series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum) else series


def _write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    escapes = 0
    for part in _lines(frames):
        columns = part.get_columns()
        for position, column in enumerate(columns):
            if column.dtype == pl.String and (rows := column.str.contains(SUSPECT)).any():
                suspects = column.filter(rows).unique()
                columns[position] = column.replace(suspects, list(map(escaped, suspects)))
                escapes += int((columns[position] != column).sum())
        content = BytesIO()
        pl.DataFrame(columns).write_csv(content, include_header=False)
        if file.isatty():
            file.write(printable_lines(content.getvalue().decode()).encode())
        else:
            file.write(content.getbuffer())
    if escapes:
        logging.getLogger("voteql").warning(
            f"put `'` before {counted(escapes, 'text')} that a spreadsheet could run as a formula; "
            "VoteQL reads them back as they were, and .parquet or .xlsx output needs none"
        )


def _lines(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The header as a row of text, then the rows."""
    for number, frame in enumerate(frames):
        if number == 0:
            yield pl.DataFrame([frame.columns], orient="row")
        yield from frame.iter_slices(_ROWS_AT_ONCE)


def _fitting_a_sheet(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    rows = 0
    for frame in frames:
        rows += len(frame)
        texts = (column for column in frame if column.dtype == pl.String)
        too_long = any((column.str.len_chars() > _CELL_LETTERS).any() for column in texts)
        if too_long or rows > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
            raise mistake(
                f"the output does not fit in a sheet, which holds {_SHEET_ROWS:,} rows of "
                f"{_SHEET_COLUMNS:,} cells, each of at most {_CELL_LETTERS:,} characters",
                "end its name in .csv or .parquet",
            )
        yield frame


def _write_workbook(frame: pl.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet("predictions")
        sheet.add_write_handler(str, type(sheet).write_string)  # never a formula or a link
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, frame.columns)
        for number, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(number, 0, row)

"""CSV output in which users' text never becomes a spreadsheet formula."""

from collections.abc import Container, Mapping, Sequence
from io import BytesIO
from typing import IO, Any

import numpy as np
import polars as pl

from voteql.core.votes import Array
from voteql.escapes import printable_lines

Cells = Sequence[Any] | Array | pl.Series

_FORMULA = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
# Signs alone, or one signed number in any notation, perhaps with a currency or a percent sign.
_HARMLESS = r"^ *(?:[=@]|[+\-/]+|[+\-] ?\p{Sc}?[\d.,]+(?:[eE][+\-]?\d+)? ?[%\p{Sc}]?) *$"
_ROWS_AT_ONCE = 200_000


def write_csv(columns: Mapping[str, Cells], file: IO[bytes], header: bool) -> None:
    """None and NaN are empty cells."""
    names = _defused(pl.Series(list(columns), dtype=pl.String))
    frame = pl.DataFrame({str(i): _column(cells) for i, cells in enumerate(columns.values())})
    if header:
        _write(pl.DataFrame({str(i): [name] for i, name in enumerate(names)}), file)
    for part in frame.iter_slices(_ROWS_AT_ONCE):
        _write(part, file)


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


def _write(frame: pl.DataFrame, file: IO[bytes]) -> None:
    # Given the file itself, Polars would bypass its buffer and lose the kind of an OSError.
    buffer = BytesIO()
    frame.write_csv(buffer, include_header=False)
    if file.isatty():
        file.write(printable_lines(buffer.getvalue().decode()).encode())
    else:
        file.write(buffer.getbuffer())


def _column(cells: Cells) -> pl.Series:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "OU":
        cells = cells.tolist()
    series = pl.Series(cells, strict=False)
    if series.dtype.is_float():
        return series.fill_nan(None)
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _defused(series.cast(pl.String))
    return series


def _defused(texts: pl.Series) -> pl.Series:
    suspect = texts.str.contains(_FORMULA)
    if not suspect.any():
        return texts
    return ("'" + texts).zip_with(suspect & ~texts.str.contains(_HARMLESS), texts)

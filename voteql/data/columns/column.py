"""One column's cells as the numbers that its `Column` calls for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.cells.labels import is_blank, label_index
from voteql.data.cells.quantities import is_sign
from voteql.data.columns.notation import settled_values
from voteql.data.columns.readings import Readings, readings
from voteql.data.schema import Column
from voteql.data.table import Table, shown
from voteql.errors import counted, mistake

UNSEEN = -1
_MANY_WORDS = 10


def stray_rows(read: Readings, unit: str) -> NDArray[Any]:
    """Rows with words, or with a number in a unit that is not the column's, like `3 million`."""
    foreign = [rows for each, rows in read.units.items() if each != unit and not is_sign(each)]
    return np.sort(np.concatenate([read.words, *foreign])) if foreign else read.words


def measured(
    table: Table,
    name: str,
    column: Column,
    notes: list[str],
    peers: Iterable[tuple[str, Column]] = (),
) -> NDArray[Any]:
    """Numbers or epoch seconds. Stray words are blanks, and are named in `notes`."""
    values = settled_values(table, name, column, peers)
    read = readings(table, name, column.kind)
    _check_signs(table, name, column, read, notes)
    if len(strays := stray_rows(read, column.unit)):
        values = values.copy()
        values[strays] = np.nan
        example = table.quote(name, strays[0])
        if len(strays) >= min(_MANY_WORDS, max(2, len(table))) and np.isnan(values).all():
            raise mistake(
                f"`{name}` should hold {column.kind}s and has none: it starts with {example}",
                "check that the column is the right one, under the right name",
            )
        notes.append(
            f"`{name}` holds {column.kind}s, so {counted(len(strays), 'other value')} "
            f"became blank, starting with {example}"
        )
    if (infinite := np.isinf(values)).any():
        raise mistake(
            f"`{name}` has an infinite value: {table.quote(name, int(infinite.argmax()))}",
            "write a finite number there, or leave the cell blank",
        )
    return values


def level_codes(table: Table, name: str, levels: Sequence[str]) -> NDArray[Any]:
    """For each distinct text, the index of its level; NaN for a blank, or `UNSEEN`."""
    index = label_index(tuple(levels))
    codes: list[float] = []
    for text in table.cells[name].spellings.texts:
        found = index.find(text)
        codes.append(found if found is not None else np.nan if is_blank(text) else UNSEEN)
    return np.array(codes, dtype=np.float64)


def coded(table: Table, name: str, levels: Sequence[str]) -> NDArray[Any]:
    return table.cells[name].spellings.spread(level_codes(table, name, levels))


def _check_signs(table: Table, name: str, column: Column, read: Readings, notes: list[str]) -> None:
    for sign, rows in read.units.items():
        if sign == column.unit or not is_sign(sign):
            continue
        example = table.quote(name, rows[0])
        if column.unit:
            raise mistake(
                f"`{name}` is in {shown(column.unit)}, but has {example}",
                "convert the column to one unit",
            )
        notes.append(f"`{name}` had no {shown(sign)} in training; it is ignored in {example}")
    if column.unit == "%" and len(bare := _bare_fractions(read)):
        raise mistake(
            f"`{name}` is in per cent, so {table.quote(name, bare[0])} is ambiguous",
            "write every value of the column with a per cent sign, as in `12%` for 0.12",
        )


def _bare_fractions(read: Readings) -> NDArray[Any]:
    """Rows like `0.12`, if all the values without a per cent sign are like that."""
    bare = np.abs(read.either)
    bare[read.units.get("%", [])] = np.nan
    return np.flatnonzero((bare > 0) & (bare < 1) & ~(bare > 1).any())

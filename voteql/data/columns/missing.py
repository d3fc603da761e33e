"""The values that a spec's `missing` makes blanks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.cells.dates import parse_date
from voteql.data.cells.labels import label_index
from voteql.data.cells.quantities import read_quantity
from voteql.data.cells.units import scale_of
from voteql.data.table import Cells, Spellings, Table


def without_missing(table: Table, missing: Sequence[tuple[str, tuple[str, ...]]]) -> Table:
    """`missing` pairs a column with its values. All later steps see empty cells."""
    missing = [(name, values) for name, values in missing if name in table.cells]

    def without() -> Table:
        changed = {name: blanked(table.cells[name], values) for name, values in missing}
        return replace(table, cells={**table.cells, **changed})

    return table.remember(("missing", *missing), without) if missing else table


def blanked(cells: Cells, values: tuple[str, ...]) -> Cells:
    numbers = missing_numbers(values)

    def spellings() -> Spellings:
        old, words = cells.spellings, label_index(values)
        found = np.isin(np.array([_number(text) for text in old.texts]), numbers)
        index: dict[str, int] = {}
        codes = [
            index.setdefault("" if hit or words.find(text) is not None else text, len(index))
            for text, hit in zip(old.texts, found, strict=True)
        ]
        return Spellings(list(index), old.spread(codes))

    def without(stored: NDArray[Any] | None) -> NDArray[Any] | None:
        return None if stored is None else np.where(np.isin(stored, numbers), np.nan, stored)

    coded = spellings() if cells.values is None else None
    return replace(
        cells,
        load_text=lambda: Cells.of_spellings(coded or spellings()).text,
        values=without(cells.values),
        coded=coded,
        stored_numbers=without(cells.stored_numbers),
    )


def _number(text: str) -> float:
    point, comma, unit = read_quantity(text)
    if point == point or comma == comma:
        return (point if point == point else comma) * scale_of(unit)
    seconds = parse_date(text)
    return np.nan if seconds is None else seconds


def missing_numbers(values: tuple[str, ...]) -> NDArray[Any]:
    """The numbers that these make blanks. A source in single precision holds -99.9 only nearly."""
    numbers = np.array([_number(value) for value in values])
    return np.concatenate([numbers, numbers[numbers % 1 > 0].astype(np.float32)])

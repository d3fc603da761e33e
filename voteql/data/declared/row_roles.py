"""The columns that describe rows instead of feeding models: id, group, time, weight, folds."""

from __future__ import annotations

from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.cells.labels import (
    are_two_letter_codes,
    in_level_order,
    tidy,
    without_zero_fraction,
)
from voteql.data.columns.column import coded, measured
from voteql.data.columns.kinds import level_counts
from voteql.data.schema import Column
from voteql.data.table import Table
from voteql.errors import counted, mistake


def weights_of(table: Table, name: str, column: Column, notes: list[str]) -> NDArray[Any]:
    weights = measured(table, name, column, notes)
    _refuse(table, name, "the sample weight", ~(weights >= 0), "a weight of zero or more")
    if not weights.any():
        raise mistake(
            f"the sample weight `{name}` is zero in every row of {table.source}",
            "give some rows a weight above zero",
        )
    shares: NDArray[Any] = weights / weights.max()  # so that no sum or square overflows
    return shares


def times_of(table: Table, name: str, column: Column, notes: list[str]) -> NDArray[Any]:
    times = measured(table, name, column, notes)
    _refuse(table, name, "the time", np.isnan(times), f"a {column.kind}")
    return times


def memberships(table: Table, name: str, role: str) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Each row's group or fold, as an index into their sorted names; and those names."""
    levels = level_counts(table, name)
    if are_two_letter_codes(levels):
        levels = level_counts(table, name, real=("NA",))
    names = in_level_order(levels)
    codes = coded(table, name, names)
    _refuse(table, name, f"the {role}", np.isnan(codes), f"a {role}")
    return codes.astype(np.int64), names


def ids_of(table: Table, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The ids as they were spelt, and hashes that `12` and `12.0` share."""
    ids = [(text or "").strip() or None for text in table.cells[name].text.to_list()]
    # Tie draws in saved models depend on this hash, so it can never change.
    digests = b"".join(
        blake2b(without_zero_fraction(tidy(text or "")).encode(), digest_size=8).digest()
        for text in ids
    )
    return np.array(ids, dtype=object), np.frombuffer(digests, dtype="<u8").astype(np.uint64)


def _refuse(table: Table, name: str, role: str, bad: NDArray[Any], wanted: str) -> None:
    if bad.any():
        raise mistake(
            f"{role} `{name}` is unusable in {counted(int(bad.sum()), 'row')}, "
            f"starting with {table.quote(name, int(bad.argmax()))}",
            f"give every row {wanted}, or remove those rows",
        )

"""Rows that are about the data instead of being data: units, repeated headers, totals."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from math import isclose
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.cells.labels import tidy
from voteql.data.columns.readings import likely_kind, readings
from voteql.data.table import Table, shown
from voteql.errors import VoteQLError, mistake

_TOTAL_WORDS = frozenset(
    {"total", "totals", "grand total", "subtotal", "sum", "average", "mean", "summe", "gesamt",
     "totaal", "totale", "итого", "合计", "总计", "合計", "總計", "합계"}
)  # fmt: skip
_ENOUGH_TERMS = 4  # fewer numbers add up to the next one by chance
_ENOUGH_ANSWERS = 20
_HEADER_ROWS = 3  # the most that a survey's export has under its names


def refuse_odd_rows(
    table: Table, numbers: Sequence[str], levels: Iterable[str] | None = None
) -> None:
    """`numbers` names the columns that hold numbers; a later table has training's `levels`."""
    if table.origin == "file":
        known = {level.casefold() for level in levels or ()}
        _refuse_rows_of_words(table, numbers, None if levels is None else known)
        _refuse_dashes_for_units(table, numbers)
        _refuse_totals(table, numbers, known)
        if levels is None:
            _refuse_rows_of_questions(table, numbers)


def _refuse_rows_of_words(
    table: Table, numbers: Sequence[str], known: Container[str] | None
) -> None:
    columns = {name: readings(table, name, "number") for name in numbers}
    worded = [read.words for read in columns.values() if len(read.words)]
    if not worded:
        return
    rows, words = np.unique(np.concatenate(worded), return_counts=True)
    values = sum(~np.isnan(read.either[rows]) for read in columns.values())
    for row, count in zip(rows[values == 0], words[values == 0], strict=True):
        name = next(name for name, read in columns.items() if row in read.words)
        cell = table.cells[name].at(row)
        if tidy(cell) == name:
            raise _not_data(table, row, "a second header", f"it has {shown(cell)} in `{name}`")
        others = (cells for each, cells in table.cells.items() if each not in columns)
        if known is not None and (
            table.row_numbers[row] > 1 or any(it.at(row).casefold() in known for it in others)
        ):
            continue  # a row of data, which will go unanswered
        # A word that recurs in its column is a marker for a missing value.
        recurs = (table.cells[name].text.gather(columns[name].words) == cell).sum() > 1
        under_header = table.row_numbers[row] == 1 and (len(numbers) > 1 or _stands_alone(table))
        if (count > 1 or under_header) and not recurs:
            why = f"it has {shown(cell)} in `{name}`, and no numbers"
            raise _not_data(table, row, "a row of units or notes", why)


def _refuse_rows_of_questions(table: Table, numbers: Sequence[str]) -> None:
    """With no numbers to go by: words over dates, or over answers that otherwise all recur."""
    if table.row_numbers[0] != 1 or len(table) < _ENOUGH_ANSWERS:
        return
    if not _starts_without_numbers(table, numbers):
        return
    out_of_place = []
    for name in (name for name in table.names if name not in numbers):
        cells = table.cells[name]
        if likely_kind(table, name) == "date":
            if not np.isnan((read := readings(table, name, "date")).either[0]):
                return
            out_of_place += [name] if 0 in read.words else []
        elif cells.at(0):
            counts = np.bincount(cells.spellings.codes)[cells.spellings.codes]
            if counts[0] > 1:
                return
            out_of_place += [name] if counts[_HEADER_ROWS:].min() > 1 else []
    if len(out_of_place) > 1:
        why = f"it has {shown(table.cells[out_of_place[0]].at(0))} in `{out_of_place[0]}`"
        raise _not_data(table, 0, "a second header", f"{why}, and shares no cell with any row")


def _refuse_dashes_for_units(table: Table, numbers: Sequence[str]) -> None:
    """A units row of a table without units has a dash under each number, and nothing else."""
    if table.row_numbers[0] != 1 or not 0 < len(numbers) < len(table.names):
        return
    # The values come first, since a number column's text means reading the file again.
    if _starts_without_numbers(table, numbers):
        cells = table.cells.items()
        if all(each.at(0) == "-" * (name in numbers) for name, each in cells):
            raise _not_data(table, 0, "a row of units or notes", "it has only dashes")


def _starts_without_numbers(table: Table, numbers: Sequence[str]) -> bool:
    return all(np.isnan(readings(table, name, "number").either[0]) for name in numbers)


def _stands_alone(table: Table) -> bool:
    """Whether the first row shares no cell with any other."""
    columns = [cells.spellings for cells in table.cells.values()]
    unshared = (np.count_nonzero(each.codes == each.codes[0]) == 1 for each in columns)
    return len(columns) > 1 and len(table) > _ENOUGH_TERMS and all(unshared)


def _refuse_totals(table: Table, numbers: Sequence[str], known: Container[str]) -> None:
    last = len(table) - 1
    columns = [readings(table, name, "number").either for name in numbers]
    present = [values for values in columns if values[last] == values[last] != 0]
    if last < 2 or not present:
        return
    texts = {name: cells.at(last) for name, cells in table.cells.items() if cells.values is None}
    sums = sum(map(_ends_with_sum, present))
    # One sum can be chance, unless the row also lacks the texts that describe an example.
    lacks_texts = 0 < len(texts) <= 2 * list(texts.values()).count("")
    if 2 * sums > len(present) and (sums > 1 or lacks_texts):
        raise _not_data(table, last, "a totals row", "its numbers are the sums of their columns")
    for name in table.names[:2]:
        word = texts.get(name, "")
        if (
            word.casefold().rstrip(":： ") in _TOTAL_WORDS
            and table.cells[name].spellings.counts.get(word) == 1
            and word.casefold() not in known
        ):
            raise _not_data(table, last, "a totals row", f"it has {shown(word)} in `{name}`")


def _ends_with_sum(values: NDArray[Any]) -> bool:
    # A total stands out, where small signed numbers can add up to one of themselves by chance.
    if (np.abs(values[:-1][:50]) >= abs(values[-1])).any():
        return False
    terms = np.nan_to_num(values[:-1])
    enough = int(np.count_nonzero(terms)) >= _ENOUGH_TERMS
    return enough and isclose(terms.sum(), values[-1], rel_tol=1e-4)


def _not_data(table: Table, row: int, what: str, why: str) -> VoteQLError:
    return mistake(
        f"{table.place(row)} looks like {what}: {why}",
        "delete it, or the lines above it if it is the header: one header row, then only data",
    )

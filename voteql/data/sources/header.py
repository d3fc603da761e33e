"""Finding the row of column names among the first rows of a file or sheet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from voteql.data.cells.dates import is_date
from voteql.data.cells.labels import BLANKS_AMONG_NUMBERS, tidy
from voteql.data.cells.quantities import read_quantity
from voteql.data.cells.units import CLOCK, SHORT_CLOCK, is_money
from voteql.data.schema import Schema
from voteql.data.table import shown
from voteql.errors import VoteQLError, counted, mistake
from voteql.notes import Note

Row = Sequence[str]
UNNAMED = "column_{}"
_QUALTRICS_IDS = '{"ImportId":'
_NOTE_ROWS = 8  # how far down to look for the end of export notes


@dataclass(frozen=True)
class Header:
    body: int  # the index of the first row under it
    names: tuple[str, ...]
    notes: tuple[Note, ...] = ()


def find_header(
    rows: Sequence[Row], source: str, locate: Callable[[int], str], expected: Collection[str] = ()
) -> Header:
    """The first row as wide as the table, or the one that holds the `expected` names."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise mistake(f"{source} is empty", "give a table with a header and at least one row")
    index = _row_naming(expected, rows)
    if index is None:
        index = _first_wide_row(rows, filled)
        if _is_data(rows, index):
            above = [each for each in filled if each < index]
            # A header may leave columns unnamed, but unlike a title it reaches across.
            if not above or not any(rows[above[-1]][_width(rows[index]) - 1 :]):
                raise _no_header(rows[index], f"{locate(index)} of {source}")
            index = above[-1]
    notes = []
    if titles := [each for each in filled if each < index]:
        title = next(filter(None, rows[titles[0]]))
        text = (
            f"skipped {counted(len(titles), 'line')} above the header on {locate(index)} "
            f"of {source}, starting with {shown(title)}"
        )
        notes.append(Note("titles", source, text))
    written = list(rows[index])
    while not written[-1]:
        written.pop()
    body = index + 1
    if any(row[0].startswith(_QUALTRICS_IDS) for row in rows[body + 1 : body + 2] if row):
        text = f"skipped Qualtrics' questions and ids, {locate(body)} of {source} and the next"
        notes.append(Note("questions", source, text))
        body += 2
    return Header(body, column_names(written, f"{locate(index)} of {source}"), tuple(notes))


def numbered_header(rows: Sequence[Row], source: str, schema: Schema | None) -> Header:
    """Names for a table with no header. A model's columns go by position, as in an array."""
    widths = Counter(len(row) for row in rows if any(row))
    if not widths:
        raise mistake(f"{source} is empty", "give a table with at least one row")
    width = widths.most_common(1)[0][0]
    if schema and width == len(schema.given):
        return Header(0, tuple(column.name for column in schema.given))
    return Header(0, column_names([""] * width, source))


def column_names(written: Sequence[str], place: str) -> tuple[str, ...]:
    names = [tidy(name) or UNNAMED.format(number) for number, name in enumerate(written, 1)]
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        first, second, *_ = (number for number, each in enumerate(names, 1) if each == name)
        raise mistake(
            f"the column name {shown(name)} is repeated in {place}: columns {first} and {second}",
            "give each column a name of its own, or remove the copy",
        )
    return tuple(names)


def no_rows(source: str) -> VoteQLError:
    return mistake(f"{source} has column names but no data rows", "add rows under the header")


def too_many_fields(place: str, found: int, named: int, extra: str) -> VoteQLError:
    return mistake(
        f"{place} has {found} fields, and the header names {named}; the last is {shown(extra)}",
        "put quotes round any value that holds the separator, or name every column",
    )


def _row_naming(expected: Collection[str], rows: Sequence[Row]) -> int | None:
    wanted = {name.casefold() for name in expected}
    for index, row in enumerate(rows if wanted else ()):
        if wanted <= {tidy(cell).casefold() for cell in row}:
            return index
    return None


def _first_wide_row(rows: Sequence[Row], filled: Sequence[int]) -> int:
    widths = sorted(_width(rows[index]) for index in filled)
    # The upper quartile holds when rows have gaps, or when titles outnumber the data.
    usual = widths[3 * (len(widths) - 1) // 4 if len(widths) > 4 else -1]
    wide = [index for index in filled if _width(rows[index]) >= usual]
    first = wide[0]
    for index in filled:
        # Rows with a field too many are wider than the header, and must not displace it.
        if index < first and _width(rows[index]) == usual - 1 > 1 and _names_numbers(rows, index):
            return index if _is_data(rows, first) else first
    # Export notes can be as wide as a narrow table; an empty row then sets them off.
    for index in wide[1:_NOTE_ROWS]:
        if not any(rows[index - 1]) and _names_numbers(rows, index):
            return first if rows[index] == rows[first] else index
    return first


def _width(row: Row) -> int:
    """Filled cells. Row labels often have no name, so an empty corner counts as filled."""
    filled = sum(map(bool, row))
    return filled + (filled > 0 and len(row) > 1 and not row[0] and bool(row[1]))


def _is_value(cell: str) -> bool:
    point, comma, unit = read_quantity(cell)
    if point == point or comma == comma:
        return unit in ("", "%", CLOCK, SHORT_CLOCK) or is_money(unit)
    return is_date(cell)


def _is_word(cell: str) -> bool:
    return cell.casefold() not in BLANKS_AMONG_NUMBERS and not _is_value(cell)


def _columns_under(rows: Sequence[Row], index: int) -> Iterator[tuple[str, list[str]]]:
    """Each cell of a row with the filled cells below it."""
    body = rows[index + 1 :]
    for position, top in enumerate(rows[index]):
        cells = (row[position] for row in body if position < len(row))
        yield top, [cell for cell in cells if cell.casefold() not in BLANKS_AMONG_NUMBERS]


def _has_word_over_numbers(rows: Sequence[Row], index: int) -> bool:
    # Files that were joined end to end repeat their header.
    without_copies = [rows[index], *(row for row in rows[index:] if row != rows[index])]
    return any(
        _is_word(top) and top not in cells and _are_values(cells)
        for top, cells in _columns_under(without_copies, 0)
    )


def _are_values(cells: Sequence[str]) -> bool:
    """Whether all are numbers or dates, but for a stray one in ten."""
    words = (cell for cell in cells if not _is_value(cell))
    allowed = len(cells) // 10 + (len(cells) > 2)
    return bool(cells) and next(islice(words, allowed, None), None) is None


def _names_numbers(rows: Sequence[Row], index: int) -> bool:
    return not any(map(_is_value, rows[index])) and _has_word_over_numbers(rows, index)


def _is_data(rows: Sequence[Row], index: int) -> bool:
    """Whether the row is like those under it: numbers over numbers, and texts that recur."""
    if _has_word_over_numbers(rows, index):
        return False
    texts = [(top, cells) for top, cells in _columns_under(rows, index) if _is_word(top)]
    recurring = sum(top in cells for top, cells in texts)
    # How much each column repeats itself, where its top cell is found nowhere below.
    repeats = [len(cells) / len(set(cells)) for top, cells in texts if cells and top not in cells]
    if values := [cell for cell in rows[index] if _is_value(cell)]:
        return not _is_series(values) and sum(each >= 5 for each in repeats) <= recurring
    return 2 * recurring >= len(rows[index]) and all(each == 1 for each in repeats)


def _is_series(cells: Sequence[str]) -> bool:
    """Whether numbers are names, as positions, years and wavelengths can be."""
    values = [read_quantity(cell)[0] for cell in cells]
    steps = [after - before for before, after in pairwise(values)]
    if len(steps) >= 9 and (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return True
    counts_up = bool(steps) and all(step == 1 for step in steps)
    return counts_up and all(map(str.isdigit, cells)) and (values[0] == 0 or values[0] > 1900)


def _no_header(row: Row, place: str) -> VoteQLError:
    start = shown(", ".join(row))
    return mistake(
        f"there is no header row: {place} looks like data ({start})",
        "add a first line that names each column, or read it with `--no-header` "
        "(`header=False` in Python)",
    )

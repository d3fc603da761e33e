"""Paragraphs and tables of plain text that fit a width and lose nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from voteql.escapes import display_width, printable

_GAP = "  "
_NARROWEST_NAMES = 18


@dataclass(frozen=True)
class TableRow:
    lead: str  # a rank or a mark, which stays beside the name
    name: str
    cells: Sequence[str]


def wrap(text: str, width: int) -> list[str]:
    """Break at spaces; a word that is too long breaks after a comma, or else anywhere."""
    lines = [""]
    for word in re.findall(r" *[^ ]+", printable(text)):
        parts = re.findall(r"[^,]*,|[^,]+", word) if display_width(word) > width else [word]
        for part in parts:
            if display_width(lines[-1] + part) <= width:
                lines[-1] += part
                continue
            if lines[-1]:
                lines.append("")
            for character in part.lstrip(" "):
                if display_width(lines[-1] + character) > width:
                    lines.append("")
                lines[-1] += character
    return lines


def paragraph(lead: str, text: str, width: int, indent: int | None = None) -> list[str]:
    """`text` after `lead`, with later lines indented as far, or by `indent`."""
    indent = len(lead) if indent is None else indent
    first, *rest = wrap(text, width - max(indent, len(lead)))
    return [lead + first, *(" " * indent + line for line in rest)]


def fits(header: TableRow, rows: Sequence[TableRow | str], width: int) -> bool:
    """Whether `table` would need only one block."""
    return len(_blocks([header, *(row for row in rows if isinstance(row, TableRow))], width)) == 1


def table(header: TableRow, rows: Sequence[TableRow | str], width: int) -> list[str]:
    """A text among the rows is a caption.

    Columns that do not fit continue in a block below, for the rows that have something in them.
    """
    entries = [header, *(row for row in rows if isinstance(row, TableRow))]
    lead = max(len(row.lead) for row in entries)
    names = [display_width(printable(row.name)) for row in entries]
    sizes = _sizes(entries)
    lines: list[str] = []
    for block, columns in enumerate(_blocks(entries, width)):
        room = width - lead - sum(sizes[column] + len(_GAP) for column in columns)
        name_width = max(size for size in names if size <= max(room, names[0]))
        if block:
            lines.append("")
        for row in (header, *rows):
            if isinstance(row, str):
                if not block:
                    lines += ["", *wrap(row, width)]
                continue
            if block and not any(row.cells[column] for column in columns):
                continue
            cells = "".join(_GAP + row.cells[column].rjust(sizes[column]) for column in columns)
            *above, last = paragraph(row.lead.rjust(lead), row.name, width)
            spare = lead + name_width - display_width(last)
            if spare < 0:
                above, last, spare = [*above, last], "", lead + name_width
            lines += [*above, (last + " " * spare + cells).rstrip()]
    return lines


def _sizes(rows: Sequence[TableRow]) -> list[int]:
    return [max(map(len, cells)) for cells in zip(*(row.cells for row in rows), strict=True)]


def _blocks(rows: Sequence[TableRow], width: int) -> list[list[int]]:
    """The columns, in as few blocks as leave room for the names."""
    names = max(display_width(printable(row.name)) for row in rows)
    room = width - max(len(row.lead) for row in rows) - min(names, _NARROWEST_NAMES)
    sizes = _sizes(rows)
    blocks: list[list[int]] = [[]]
    for column in range(len(sizes)):
        if blocks[-1] and sum(sizes[each] + len(_GAP) for each in (*blocks[-1], column)) > room:
            blocks.append([])
        blocks[-1].append(column)
    return blocks

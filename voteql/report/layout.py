"""Paragraphs and tables of plain text that fit a width and lose nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells

from voteql.escapes import printable

_GAP = "  "
_NARROWEST_NAMES = 18


@dataclass(frozen=True)
class Row:
    lead: str  # a rank or a mark, which stays beside the name
    name: str
    cells: Sequence[str]


def wrap(text: str, width: int) -> list[str]:
    """Break at spaces; a word that is too long breaks after a comma, or else anywhere."""
    lines = [""]
    for word in re.findall(r" *[^ ]+", printable(text)):
        parts = re.findall(r"[^,]*,|[^,]+", word) if cell_len(word) > width else [word]
        for part in parts:
            if cell_len(lines[-1] + part) <= width:
                lines[-1] += part
            else:
                lines[len(lines) - (not lines[-1]) :] = chop_cells(part.lstrip(" "), width)
    return lines


def paragraph(lead: str, text: str, width: int, indent: int | None = None) -> list[str]:
    """`text` after `lead`, with later lines indented as far, or by `indent`."""
    indent = len(lead) if indent is None else indent
    first, *rest = wrap(text, width - max(indent, len(lead)))
    return [lead + first, *(" " * indent + line for line in rest)]


def table(header: Row, rows: Sequence[Row | str], width: int) -> list[str]:
    """A text among the rows is a caption. Columns that do not fit continue in a block below."""
    entries = [header, *(row for row in rows if isinstance(row, Row))]
    lead = max(len(row.lead) for row in entries)
    names = [cell_len(printable(row.name)) for row in entries]
    sizes = [max(map(len, cells)) for cells in zip(*(row.cells for row in entries), strict=True)]
    lines: list[str] = []
    for columns in _blocks(sizes, width - lead - min(max(names), _NARROWEST_NAMES)):
        room = width - lead - sum(sizes[column] + len(_GAP) for column in columns)
        name_width = max(size for size in names if size <= max(room, names[0]))
        lines += [""] if lines else []
        for row in (header, *rows):
            if isinstance(row, str):
                lines += ["", *wrap(row, width)]
                continue
            cells = "".join(_GAP + row.cells[column].rjust(sizes[column]) for column in columns)
            *above, last = paragraph(row.lead.rjust(lead), row.name, width)
            spare = lead + name_width - cell_len(last)
            if spare < 0:
                above, last, spare = [*above, last], "", lead + name_width
            lines += [*above, (last + " " * spare + cells).rstrip()]
    return lines


def _blocks(sizes: Sequence[int], room: int) -> list[list[int]]:
    blocks: list[list[int]] = [[]]
    for column in range(len(sizes)):
        if blocks[-1] and sum(sizes[each] + len(_GAP) for each in (*blocks[-1], column)) > room:
            blocks.append([])
        blocks[-1].append(column)
    return blocks

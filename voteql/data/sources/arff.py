"""A Weka ARFF file as a table."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import arff
import numpy as np

from voteql.data.sources.header import column_names
from voteql.data.sources.typed_cells import category_cells, number_text, object_cells
from voteql.data.table import Cells, Table, shown
from voteql.errors import mistake

_ATTRIBUTE = re.compile(
    r"""@attribute\s+('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s{]+)\s*(.*)""", re.IGNORECASE
)
_NUMERIC = re.compile(r"numeric|real|integer", re.IGNORECASE)
_JAVA_DATE_PARTS = {
    "yyyy": "%Y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d",
    "HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z",
}  # fmt: skip
_CAUSES = {
    arff.BadDataFormat: "does not have one value for each attribute",
    arff.BadNominalValue: "has a value that its attribute does not list",
    arff.BadAttributeType: "has a type other than numeric, nominal, string and date",
}


def read_arff(text: str, source: str) -> Table:
    reader = _Lines(text)
    try:
        loaded = arff.load(reader)
    except (arff.ArffException, ValueError) as error:
        cause = _CAUSES.get(type(error), "is not valid ARFF")
        raise mistake(
            f"line {reader.number} of {source} {cause}: {shown(reader.line)}", "correct that line"
        ) from None
    kinds = [kind for _, kind in loaded["attributes"]]
    columns = map(_cells, zip(*loaded["data"], strict=True), kinds, reader.types)
    return Table(
        source,
        dict(zip(column_names(reader.names, source), columns, strict=False)),
        np.arange(1, len(loaded["data"]) + 1),
        lambda row_number: f"line {reader.data_lines[row_number - 1]}",
    )


class _Lines:
    """The file's lines, in the narrower form that the library reads."""

    def __init__(self, text: str) -> None:
        self.text, self.number, self.line = text, 0, ""
        self.names: list[str] = []
        self.types: list[str] = []
        self.data_lines: list[int] = []

    def __iter__(self) -> Iterator[str]:
        yield "@relation table"
        in_data = False
        for line in self.text.split("\n"):
            self.number += 1
            self.line = line = line.strip()
            if in_data and line and not line.startswith("%"):
                self.data_lines.append(self.number)
                yield _plain_row(line, len(self.names))
            elif attribute := _ATTRIBUTE.match(line):
                name, kind = attribute.groups()
                self.names.append(re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name)
                self.types.append(kind)
                yield f"@attribute a{len(self.names)} {_plain_type(kind)}"
            elif line.lower().startswith("@data"):
                in_data = True
                yield "@data"


def _plain_row(line: str, width: int) -> str:
    """For Weka, any run of commas and spaces parts two values, and a comment may follow."""
    if any(mark in line for mark in "'\"{"):
        return line
    line = line.partition(" %")[0]
    return line if line.count(",") == width - 1 else ",".join(line.replace(",", " ").split())


def _plain_type(kind: str) -> str:
    """Without a range, a date's format or a comment. The library would cut `integer` fractions."""
    if kind.startswith("{"):
        return kind[: kind.rfind("}") + 1]
    if _NUMERIC.match(kind):
        return "numeric"
    return "string" if kind.lower().startswith(("string", "date")) else kind


def _cells(values: Sequence[Any], kind: str | list[str], declared: str) -> Cells:
    if isinstance(kind, list):
        return category_cells(values)
    if kind == "NUMERIC":
        return object_cells(values, number_text)
    if declared.lower().startswith("date"):
        written = declared[4:].strip(" \t\"'").replace("'", "")
        form = re.sub(
            r"([A-Za-z])\1*", lambda part: _JAVA_DATE_PARTS.get(part[0], part[0]), written
        )
        # Dates in any other form, the default ISO 8601 among them, are read as in a CSV file.
        with suppress(ValueError, re.error):
            values = [value and datetime.strptime(value, form) for value in values]
    return object_cells(values)

"""Whether a column holds numbers, dates or categories."""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np

from voteql.data.cells.dates import day_text
from voteql.data.cells.labels import is_blank, is_gap, tidy
from voteql.data.cells.quantities import is_number
from voteql.data.cells.units import is_money, measure_of
from voteql.data.columns.category import merged_spellings
from voteql.data.columns.column import Column
from voteql.data.columns.date import DateColumn, has_short_year
from voteql.data.columns.notation import habits
from voteql.data.columns.number import NumberColumn
from voteql.data.columns.readings import FEW_VALUES, Readings, likely_kind, readings
from voteql.data.table import Table, shown
from voteql.errors import counted, listing
from voteql.notes import Note

_STRAY_SHARE = 0.02
_FEW_WORDS = 3
_SAMPLE_CELLS = 1_000
_PADDED = re.compile(r"0[0-9]+(?:\.[0-9]+)?")
_CHOICES = re.compile(r"[1-9][0-9]?(?:, ?[1-9][0-9]?)*")


def kind_of(table: Table, name: str) -> str:
    """Numbers and dates may have stray words among them; more words make a category."""
    kind = likely_kind(table, name)
    if kind is None:
        return "category"
    if not _has_few_words(table, name, readings(table, name, kind)):
        return "number" if table.cells[name].stored_as == "number" else "category"
    return "category" if kind == "number" and _units_are_labels(table, name) else kind


def are_codes(table: Table, name: str) -> bool:
    """Whether a column's numbers are spelt as codes are, and not as quantities."""
    cells = table.cells[name]
    if cells.stored_as != "text":
        return False
    texts = [text.strip() for text in cells.sample(_SAMPLE_CELLS) if not is_gap(text)]
    if padded := sum(map(bool, map(_PADDED.fullmatch, texts))):
        return padded > max(1, _STRAY_SHARE * len(texts)) or len(set(map(len, texts))) == 1
    if cells.exact_text and "." in "".join(texts):
        spelt = {text.strip() for text in cells.spellings.texts if text.replace(".", "").isdigit()}
        if len(spelt) > len(
            {text.rstrip("0").rstrip(".") if "." in text else text for text in spelt}
        ):
            return True
    return _are_choices(table, set(texts))


def typing_notes(table: Table, column: Column) -> list[Note]:
    """The decisions about a column that its owner might not expect."""
    name = column.name
    if not isinstance(column, NumberColumn | DateColumn):
        return _spelling_notes(table, name)
    notes = []
    serial = isinstance(column, DateColumn) and column.serial
    read = readings(table, name, "serial" if serial else column.kind)
    if len(read.words):
        text = (
            f"`{name}` holds {column.kind}s, so {counted(len(read.words), 'other value')} "
            f"became blank, starting with {table.quote(name, read.words[0])}"
        )
        notes.append(Note("stray words", name, text))
    if isinstance(column, NumberColumn) and column.other_units:
        units = listing((column.unit, *column.other_units))
        text = f"`{name}` mixes {units}, which cannot be converted, so each is a feature"
        notes.append(Note("units", name, text))
    if isinstance(column, DateColumn) and len(read.known) and table.cells[name].stored_as != "date":
        row = int(np.nanargmax(read.either)) if read.torn is None else read.torn
        cell = table.cells[name].at(row)
        if read.torn is not None or has_short_year(cell) or is_number(cell):
            text = f"in `{name}`, {table.quote(name, row)} is read as {day_text(column.read(cell))}"
            notes.append(Note("date", name, text))
    return notes


def mixture_note(table: Table, name: str) -> list[Note]:
    """For a category that is largely numbers or dates."""
    if (kind := likely_kind(table, name)) is None:
        return []
    read = readings(table, name, kind)
    if kind_of(table, name) == "number" and are_codes(table, name):
        text = f"`{name}` is a category: it is spelt as codes are; `numeric` would read numbers"
    elif 0 < len(read.words) <= len(read.known):
        cure = "; `numeric` would read the words as blanks" if kind == "number" else ""
        example = table.quote(name, read.words[0])
        text = f"`{name}` is a category: it mixes {kind}s with words such as {example}{cure}"
    else:
        return []
    return [Note("category", name, text)]


def _has_few_words(table: Table, name: str, read: Readings) -> bool:
    if not (words := len(read.words)):
        return True
    values = len(read.known)
    if words < values and words <= max(1, _STRAY_SHARE * values):
        return True
    if len(np.unique(read.known)) <= min(FEW_VALUES, values // 2 + 1):
        return False
    # Measurements, not codes: the words are markers such as `unknown` or `<0.1`.
    markers = len(table.cells[name].take(read.words).spellings.texts)
    return 10 * words <= values or (markers <= _FEW_WORDS and words < 2 * values)


def _units_are_labels(table: Table, name: str) -> bool:
    """As in `2 BHK` and `1 RK`, `12 Broadway`, or a last band `3+` after 0, 1 and 2."""
    read = readings(table, name, "number")
    if read.units.keys() == {"+"}:
        bands = np.unique(read.either[read.units["+"]])
        return len(bands) == 1 and len(np.unique(read.known)) <= FEW_VALUES
    measures = {measure_of(unit) for unit in read.units if unit != "-"} - {""}
    if len(measures) < 2 or all(map(is_money, read.units)):
        return False
    values = len(np.unique(read.known))
    return len(measures) > _FEW_WORDS or values <= min(FEW_VALUES, len(read.known) // 4)


def _are_choices(table: Table, texts: set[str]) -> bool:
    """Whether `1,4` lists the answers to a question, and is not 1.4."""
    if not all(map(_CHOICES.fullmatch, texts)):
        return False
    lists = [[int(part) for part in text.split(",")] for text in texts if "," in text]
    if not lists or any(len(each) > 2 for each in lists):
        return bool(lists)
    ascending = all(first < second for each in lists for first, second in pairwise(each))
    seconds = {str(each[1]) for each in lists}
    if "point" in habits(table, "number"):
        return ascending or seconds <= texts
    return ascending and len(lists) > 2 and len(seconds) > 1 and seconds <= texts


def _spelling_notes(table: Table, name: str) -> list[Note]:
    merged = merged_spellings(table, name)
    levels = {text: level for text, level in merged.items() if not is_blank(text)}
    notes = []
    if respelt := [(tidy(text), level) for text, level in levels.items() if tidy(text) != level]:
        spelling, level = min(respelt)
        text = f"in `{name}`, spellings such as {shown(spelling)} and {shown(level)} are one value"
        notes.append(Note("spellings", name, text))
    by_letters: dict[str, str] = {}
    for level in sorted(set(levels.values())):
        if (twin := by_letters.setdefault(level.casefold(), level)) != level:
            text = (
                f"in `{name}`, codes such as {shown(twin)} and {shown(level)} are different "
                "values; spell them alike if they are one"
            )
            return [*notes, Note("codes", name, text)]
    return notes

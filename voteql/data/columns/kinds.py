"""Whether a column holds numbers, dates or categories."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

import numpy as np

from voteql.data.cells.dates import day_text
from voteql.data.cells.labels import in_level_order, is_blank, merge_spellings, tidy
from voteql.data.cells.quantities import is_sign
from voteql.data.columns.column import stray_rows
from voteql.data.columns.notation import learn_notation
from voteql.data.columns.readings import Readings, likely_kind, readings
from voteql.data.roles import Roles
from voteql.data.schema import Column, Kind
from voteql.data.table import Table, shown

FEW_VALUES = 20
_STRAY_SHARE = 0.02
_FEW_WORDS = 3


def kind_of(table: Table, name: str) -> Kind:
    """Numbers and dates may have stray words among them; more words make a category."""
    likely = likely_kind(table, name)
    if likely is None:
        return "category"
    kind: Kind = "number" if likely == "number" else "date"
    read = readings(table, name, kind)
    strays = stray_rows(read, unit_of(read))
    if not len(strays):
        return kind
    values = np.delete(read.either, strays)
    values = values[~np.isnan(values)]
    if len(strays) < len(values) and len(strays) <= max(1, _STRAY_SHARE * len(values)):
        return kind
    if len(np.unique(values)) > min(FEW_VALUES, len(values) // 2 + 1):
        # Measurements, not codes: the words are markers such as `unknown` or `<0.1`.
        few_words = table.cells[name].text.gather(strays).n_unique() <= _FEW_WORDS
        if 10 * len(strays) <= len(values) or (few_words and len(strays) < 2 * len(values)):
            return kind
    return "category"


def unit_of(read: Readings) -> str:
    """A word that most of the numbers carry, or a sign that any of them does."""
    for unit, rows in sorted(read.units.items(), key=lambda item: (-len(item[1]), item[0])):
        if is_sign(unit) or 10 * len(rows) >= 9 * np.count_nonzero(~np.isnan(read.either)):
            return unit
    return ""


def typed_column(table: Table, name: str, kind: Kind, roles: Roles) -> Column:
    if kind == "category":
        return Column(name, kind, in_level_order(level_counts(table, name)))
    notation = learn_notation(table, name, kind, roles)
    return Column(name, kind, notation=notation, unit=unit_of(readings(table, name, kind)))


def level_counts(table: Table, name: str, real: Collection[str] = ()) -> Counter[str]:
    """Rows for each value of a text column. The spellings in `real` are not taken for blanks."""
    counts = table.cells[name].spellings.counts
    levels: Counter[str] = Counter()
    for text, level in _merged(table, name).items():
        if text in real or not is_blank(text):
            levels[level] += counts[text]
    return levels


def typing_notes(table: Table, column: Column) -> list[str]:
    """The decisions about a column that its owner might not expect."""
    name = column.name
    if column.kind == "category":
        return _spelling_notes(table, name)
    read = readings(table, name, column.kind)
    if column.kind == "date" and read.torn is not None:
        seconds = (read.first if column.notation == "day_first" else read.second)[read.torn]
        return [f"in `{name}`, {table.quote(name, read.torn)} is read as {day_text(seconds)}"]
    return []


def mixture_note(table: Table, name: str) -> list[str]:
    """For a category that is largely numbers or dates."""
    if (kind := likely_kind(table, name)) is None:
        return []
    read = readings(table, name, kind)
    strays = stray_rows(read, unit_of(read))
    if not len(strays) or len(strays) > np.count_nonzero(~np.isnan(np.delete(read.either, strays))):
        return []
    cure = "; `numeric` would read the words as blanks" if kind == "number" else ""
    example = table.quote(name, strays[0])
    return [f"`{name}` is a category: it mixes {kind}s with words such as {example}{cure}"]


def _merged(table: Table, name: str) -> dict[str, str]:
    counts = table.cells[name].spellings.counts
    return table.remember((name, "merged"), lambda: merge_spellings(counts))


def _spelling_notes(table: Table, name: str) -> list[str]:
    merged = {text: level for text, level in _merged(table, name).items() if not is_blank(text)}
    notes = []
    if respelt := [(tidy(text), level) for text, level in merged.items() if tidy(text) != level]:
        text, level = min(respelt)
        notes.append(
            f"in `{name}`, spellings such as {shown(text)} and {shown(level)} are one value"
        )
    by_letters: dict[str, str] = {}
    for level in sorted(set(merged.values())):
        if (twin := by_letters.setdefault(level.casefold(), level)) != level:
            notes.append(
                f"in `{name}`, codes such as {shown(twin)} and {shown(level)} are different "
                "values; spell them alike if they are one"
            )
            break
    return notes

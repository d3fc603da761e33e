"""Columns whose values, taken whole, teach nothing: identifiers, row numbers, constants, text."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.columns.category import level_counts
from voteql.data.columns.readings import has_fractions, likely_kind, readings
from voteql.data.columns.text import mean_words
from voteql.data.forks import has_polars_threads
from voteql.data.table import Cells, Table

EMPTY = "empty"
CONSTANT = "constant"
ROW_NUMBER = "a row number"
ROW_LABEL = "a row label"
IDENTIFIER = "an identifier"
FREE_TEXT = "free text"
JUDGEMENTS = (EMPTY, CONSTANT, ROW_NUMBER, ROW_LABEL, IDENTIFIER)

_ENOUGH_ROWS = 10  # in fewer, values are all different or in order by chance
_LONG_RUN = 200  # a longer run of consecutive numbers is not ages or years
_LARGE = 20_000
_PHRASE_WORDS, _SENTENCE_WORDS = 2.75, 5
_MOST_SET_ANSWERS = 20  # a form may offer this many sentences to choose from
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
_ID_ENDINGS = ("编号", "序号", "編號", "番号", "学号", "工号", "单号")
_ID_WORDS = {"id", "uid", "uuid", "guid", "rowid", "userid", "rowname", "rownames", "unnamed"}
_NUMBER_WORDS = {"no", "nr", "nº", "num", "number", "key", "row", "idx", "index", "pk", "rownum"}
# What gets numbered. `order_no` names an identifier, and `reynolds_number` does not.
_NUMBERED = {
    "account", "applicant", "application", "booking", "case", "claim", "client", "contract",
    "customer", "employee", "entry", "example", "file", "hospital", "i", "instance", "instant",
    "invoice", "item", "line", "loan", "member", "n", "obs", "observation", "order", "participant",
    "passenger", "patient", "person", "phone", "policy", "product", "receipt", "record", "ref",
    "reference", "registration", "respondent", "roll", "s", "sample", "seq", "serial", "sl", "sn",
    "sno", "sr", "student", "subject", "ticket", "transaction", "user",
}  # fmt: skip


def reason_to_leave_out(table: Table, name: str, kind: str, whole: Table) -> str | None:
    """Judged on `table`, the training rows; only the numbering of rows is judged on `whole`."""
    if name in table.index_names:
        return ROW_LABEL
    if kind == "text":
        return None
    if kind == "category":
        return table.remember((name, "reason"), lambda: _text_reason(table, name))
    read = readings(table, name, kind)
    values = read.either
    if _is_flat(values[:100]) and _is_flat(values) and len(read.units) < 2:
        return _sameness(len(read.known), len(values))
    if kind == "date" or len(values) < _ENOUGH_ROWS // 2 or has_fractions(values[:100]):
        return None
    share = _distinct_share_of_identifier(table, name)
    if share is None or read.units:
        return None
    if likely_kind(whole, name) == kind and _counts_rows(readings(whole, name, kind).either):
        return ROW_NUMBER
    varied = len(np.unique(read.known)) > share * len(read.known)
    return IDENTIFIER if varied and not has_fractions(read.known) else None


def is_named_as_identifier(table: Table, name: str) -> bool:
    return (_distinct_share_of_identifier(table, name) or 1) < 1


def _text_reason(table: Table, name: str) -> str | None:
    cells = table.cells[name]
    # Spare a column of sentences, or of unique texts, the work of merging their spellings.
    sample = cells.sample(2_000)
    distinct = dict.fromkeys(sample)
    if len(distinct) > _MOST_SET_ANSWERS and mean_words(distinct) >= _SENTENCE_WORDS + 1:
        return FREE_TEXT
    unique = len(table) > _LARGE and len(distinct) > 0.99 * len(sample)
    if unique and _distinct(cells) > 0.9 * len(table):
        return FREE_TEXT if mean_words(distinct) >= _PHRASE_WORDS else IDENTIFIER
    counts = level_counts(table, name)
    filled = counts.total()
    single = sum(count == 1 for count in counts.values())
    if (
        single >= min(3, filled)
        and 3 * single >= len(counts)
        and mean_words(counts) >= _SENTENCE_WORDS
    ):
        return FREE_TEXT
    if len(counts) < 2:
        return _sameness(filled, len(table))
    share = _distinct_share_of_identifier(table, name)
    if share and len(counts) > max(share * filled, 2):
        return IDENTIFIER
    if filled < _ENOUGH_ROWS:
        return None
    # Most rows with a value of their own: nothing learnt from them carries over to a new row.
    if 2 * single > filled:
        return FREE_TEXT if mean_words(counts) >= _PHRASE_WORDS else IDENTIFIER
    return None


def _is_flat(values: NDArray[Any]) -> bool:
    return not np.fmin.reduce(values) < np.fmax.reduce(values)


def _sameness(filled: int, rows: int) -> str | None:
    """One value and some blanks is no constant: the blanks may say something."""
    if not filled:
        return EMPTY
    return CONSTANT if filled == rows else None


def _counts_rows(values: NDArray[Any]) -> bool:
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if len(values) < _ENOUGH_ROWS or not ((steps == 1).all() or (steps == -1).all()):
        return False
    return values.min() in (0, 1) or len(values) > _LONG_RUN


def _distinct_share_of_identifier(table: Table, name: str) -> float | None:
    """How varied a column of this name must be to be an identifier; at 1 it must count the rows."""
    words = [word.casefold() for word in _WORD_BREAK.split(name) if word]
    if not words or name.endswith(_ID_ENDINGS) or {words[0], words[-1]} & _ID_WORDS:
        return 0.5
    if name in ("column_1", "X", "X1", "V1", "...1") and name == table.names[0]:
        # What readers call a column with no name; where none has one, it may be any feature.
        return 0.5 if name == "column_1" and "column_2" not in table.cells else 1
    if not set(words) <= _NUMBER_WORDS | _NUMBERED:
        return None
    return 0.9 if words[-1] in _NUMBER_WORDS or name.endswith("#") else 1


def _distinct(cells: Cells) -> int:
    return cells.text.n_unique() if has_polars_threads() else len(cells.spellings.texts)

"""A column of free text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from voteql import limits
from voteql.data.cells.labels import is_blank
from voteql.data.columns.column import UNREADABLE, Column
from voteql.errors import Diagnostic
from voteql.texts import Texts, fingerprint

if TYPE_CHECKING:
    from voteql.data.roles import Roles
    from voteql.data.table import Table

_LONGEST_BLANK = 20
_SAMPLE_TEXTS = _SAMPLE_CHARACTERS = 1_000
# About a word's worth of a script without spaces: Chinese, Japanese, Thai, Lao, Burmese or Khmer.
_UNSPACED_WORD = re.compile("[\u3040-\u9fff]{2}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{5}")


@dataclass(frozen=True)
class TextColumn(Column):
    """A cell is its text's fingerprint. Nothing of the training text is kept."""

    kind: Literal["text"] = "text"

    @classmethod
    def learn(cls, table: Table, name: str, roles: Roles) -> Self:
        return cls(name)

    def read(self, text: str) -> float:
        if len(text) > limits.TEXT_CHARACTERS:
            return UNREADABLE
        text = _plain(text)
        return fingerprint("" if len(text) <= _LONGEST_BLANK and is_blank(text) else text)

    def complaint(self, table: Table, name: str, row: int) -> Diagnostic:
        return Diagnostic(
            f"`{name}` has a text longer than the limit of {limits.TEXT_CHARACTERS:,} characters: "
            f"{table.quote(name, row)}",
            "shorten it, or name the column in `drop`",
        )


def _plain(text: str) -> str:
    """The same however a file encodes its accents and ends its lines."""
    return unicodedata.normalize("NFC", text.strip().replace("\r\n", "\n"))


def texts_of(table: Table, name: str, cells: NDArray[Any]) -> Texts:
    """The texts that a column's `cells` stand for."""
    spellings, filled = table.cells[name].spellings, np.flatnonzero(~np.isnan(cells))
    fingerprints, first = np.unique(cells[filled], return_index=True)
    distinct = [_plain(spellings.texts[code]) for code in spellings.codes[filled[first]].tolist()]
    return Texts([*distinct, ""], np.append(fingerprints, np.nan))


def rough_words(text: str) -> list[str]:
    return _UNSPACED_WORD.sub(r" \g<0> ", text).split()


def mean_words(texts: Collection[str]) -> float:
    """Of those that are not blank."""
    sample = [text[:_SAMPLE_CHARACTERS] for text in list(texts)[:: len(texts) // _SAMPLE_TEXTS + 1]]
    counts = [len(rough_words(text)) for text in sample if not is_blank(text)]
    return sum(counts) / max(1, len(counts))

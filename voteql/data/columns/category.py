"""A column of categories."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING, Literal, Self

from voteql.data.cells.labels import LabelIndex, in_level_order, is_blank, merge_spellings, tidy
from voteql.data.columns.column import Column
from voteql.data.columns.text import TextColumn, mean_words, rough_words
from voteql.data.roles import Mention, Roles
from voteql.stored import require

if TYPE_CHECKING:
    from voteql.data.table import Table

UNSEEN = -1
_DOTTED_CODE = re.compile(r"0[0-9]+\.[0-9]*[1-9][0-9]*")
_MANY_LEVELS = 50
_WORDY = 2  # words in a level
_SHARED_WORDS = 5


@dataclass(frozen=True)
class CategoryColumn(Column):
    """A cell is the index of its level, or `UNSEEN`."""

    kind: Literal["category"] = "category"
    levels: tuple[str, ...] = ()  # sorted, so that codes do not depend on row order
    wordy: bool = False  # like car models: levels share words, so it is also read as text

    @classmethod
    def learn(cls, table: Table, name: str, roles: Roles) -> Self:
        levels = in_level_order(level_counts(table, name))
        wordy = (
            len(levels) >= _MANY_LEVELS and mean_words(levels) >= _WORDY and _share_words(levels)
        )
        return cls(name, levels=levels, wordy=wordy and Mention(name) not in roles.categorical)

    def check(self) -> None:
        require(len(set(self.levels)) == len(self.levels), "a level is repeated")

    def read(self, text: str) -> float:
        found = self._index.find(text)
        return found if found is not None else nan if is_blank(text) else UNSEEN

    @property
    def features(self) -> tuple[Column, ...]:
        return (self, TextColumn(self.name)) if self.wordy else (self,)

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.levels)


def _share_words(levels: tuple[str, ...]) -> bool:
    """Whether several words each mark out some levels, as none does in `store 1`, `store 2`."""
    levels_with = Counter(word for level in levels for word in set(rough_words(level)))
    return sum(1 < count < len(levels) for count in levels_with.values()) >= _SHARED_WORDS


def level_counts(table: Table, name: str, real: Collection[str] = ()) -> Counter[str]:
    """Rows for each value of a text column. The spellings in `real` are not taken for blanks."""
    counts = table.cells[name].spellings.counts
    levels: Counter[str] = Counter()
    for text, level in merged_spellings(table, name).items():
        if text in real or not is_blank(text):
            levels[level] += counts[text]
    return levels


def merged_spellings(table: Table, name: str) -> dict[str, str]:
    def merged() -> dict[str, str]:
        cells = table.cells[name]
        levels = merge_spellings(cells.spellings.counts)
        # Where numbers are codes, `250.00` is another one than `250.0`.
        if cells.exact_text or any(map(_DOTTED_CODE.fullmatch, levels)):
            levels |= {text: tidy(text) for text in levels if text.replace(".", "").isdigit()}
        return levels

    return table.remember((name, "merged"), merged)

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
from voteql.stored import require

if TYPE_CHECKING:
    from voteql.data.roles import Roles
    from voteql.data.table import Table

UNSEEN = -1
_DOTTED_CODE = re.compile(r"0[0-9]+\.[0-9]*[1-9][0-9]*")


@dataclass(frozen=True)
class CategoryColumn(Column):
    """A cell is the index of its level, or `UNSEEN`."""

    kind: Literal["category"] = "category"
    levels: tuple[str, ...] = ()  # sorted, so that codes do not depend on row order

    @classmethod
    def learn(cls, table: Table, name: str, roles: Roles) -> Self:
        return cls(name, levels=in_level_order(level_counts(table, name)))

    def check(self) -> None:
        require(len(set(self.levels)) == len(self.levels), "a level is repeated")

    def read(self, text: str) -> float:
        found = self._index.find(text)
        return found if found is not None else nan if is_blank(text) else UNSEEN

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.levels)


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

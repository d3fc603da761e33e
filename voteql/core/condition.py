"""A test on a row's own values, such as `age < 30 and city is missing`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from voteql.core.votes import Array
from voteql.stored import Stored, require

COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
# For each operator, the allowed numbers of values and of parts.
_NONE, _ONE, _SOME = range(1), range(1, 2), range(1, 2**31)
_OPERANDS = {
    **dict.fromkeys((*COMPARISONS, "=", "!="), (_ONE, _NONE)),
    "in": (_SOME, _NONE),
    "missing": (_NONE, _NONE),
    "not": (_NONE, _ONE),
    **dict.fromkeys(("and", "or"), (_NONE, _SOME)),
}


@dataclass(frozen=True)
class Condition(Stored):
    operator: str
    column: str = ""
    values: tuple[float, ...] = ()  # coded as the column is
    parts: tuple[Condition, ...] = ()

    def walk(self) -> Iterator[Condition]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def holds(self, columns: Mapping[str, Array]) -> Array:
        truth: Array = self._truth(columns) == 1
        return truth

    def _truth(self, columns: Mapping[str, Array]) -> Array:
        """1, 0, or a half where a blank leaves it unknown, as in SQL."""
        if self.parts:
            parts = np.array([part._truth(columns) for part in self.parts])
            if self.operator == "not":
                return np.asarray(1 - parts[0])
            return np.asarray(parts.min(axis=0) if self.operator == "and" else parts.max(axis=0))
        cells = columns[self.column]
        if self.operator == "missing":
            return np.asarray(np.isnan(cells), dtype=float)
        if self.operator in COMPARISONS:
            matches = COMPARISONS[self.operator](cells, self.values[0])
        else:
            matches = np.isin(cells, self.values, invert=self.operator == "!=")
        return np.where(np.isnan(cells), 0.5, matches)

    def check(self) -> None:
        require(self.operator in _OPERANDS, "its operator is unknown")
        values, parts = _OPERANDS[self.operator]
        fitting = len(self.values) in values and len(self.parts) in parts
        require(fitting, f"`{self.operator}` has the wrong operands")

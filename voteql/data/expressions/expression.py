"""An expression as a model file holds it: instructions for a stack of columns, in postfix order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from voteql import limits
from voteql.core.condition import COMPARISONS
from voteql.core.votes import Array
from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.column import Column
from voteql.data.columns.date import DateColumn
from voteql.data.columns.number import NumberColumn
from voteql.data.columns.ordinal import OrdinalColumn
from voteql.stored import Stored, require

ValueKind = Literal["number", "date", "condition"]
OperandColumn = NumberColumn | DateColumn | CategoryColumn | OrdinalColumn


def _unknown_for_blanks(compare: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, compare(a, b))


UNARY: dict[str, Callable[..., Array]] = {
    "log": np.log,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "negative": np.negative,
    "not": lambda a: 1 - a,
    "missing": lambda a: np.isnan(a).astype(float),
}
# A condition is 1, 0 or a blank. As in SQL, one side can settle `and` or `or` despite a blank.
BINARY: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "and": lambda a, b: np.where((a == 0) | (b == 0), 0, a * b),
    "or": lambda a, b: np.where((a == 1) | (b == 1), 1, a + b),
    "=": _unknown_for_blanks(np.equal),
    "!=": _unknown_for_blanks(np.not_equal),
    **{sign: _unknown_for_blanks(compare) for sign, compare in COMPARISONS.items()},
}
_OPERANDS = {"column": 0, "constant": 0, "in": 1}
_OPERANDS |= dict.fromkeys(UNARY, 1) | dict.fromkeys(BINARY, 2)


@dataclass(frozen=True)
class Instruction(Stored):
    operator: str
    values: tuple[float, ...] = ()  # of `constant` and `in`, coded as the column is
    column: OperandColumn | None = None

    def check(self) -> None:
        require(self.operator in _OPERANDS, "its operator is unknown")
        require((self.operator == "column") == (self.column is not None), "it has a wrong column")
        require(self.operator != "constant" or len(self.values) == 1, "it has no constant")


@dataclass(frozen=True)
class Expression(Stored):
    name: str  # of the derived column; for `where`, the condition as written
    kind: ValueKind
    instructions: tuple[Instruction, ...]

    def check(self) -> None:
        # Scaling days to seconds adds two instructions to a sum.
        require(len(self.instructions) <= 3 * limits.EXPRESSION_TERMS, "it is too long")
        depth = 0
        for instruction in self.instructions:
            require(depth >= _OPERANDS[instruction.operator], "an operator lacks an operand")
            depth += 1 - _OPERANDS[instruction.operator]
        require(depth == 1, "it does not give one value")

    @property
    def columns(self) -> Iterator[Column]:
        return (each.column for each in self.instructions if each.column)

    def evaluate(self, read: Callable[[Column], Array], rows: int) -> Array:
        """A step with no finite result, such as a division by zero, gives a blank."""
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for each in self.instructions:
                if each.column:
                    value = read(each.column)
                elif each.operator == "constant":
                    value = np.array(each.values[0], dtype=float)
                elif each.operator == "in":
                    cells = stack.pop()
                    value = np.where(np.isnan(cells), np.nan, np.isin(cells, each.values))
                elif each.operator in UNARY:
                    value = UNARY[each.operator](stack.pop())
                else:
                    value = BINARY[each.operator](stack.pop(-2), stack.pop())
                stack.append(np.where(np.isinf(value), np.nan, value))
        return np.asarray(np.zeros(rows) + stack.pop())  # this also turns -0 into 0

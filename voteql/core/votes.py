"""What goes into a rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Task = Literal["classification", "regression"]
Gives = Literal["values", "labels", "margins", "shares", "probabilities"]


@dataclass(frozen=True)
class Votes:
    """The members' answers on some rows.

    `values` is (members, rows) of class indexes or numbers, or (members, rows, classes) of
    probabilities. `weights` is (members, 1), or (members, rows) with a zero wherever a member
    abstained. `n_classes` is 0 for regression.
    """

    values: Array
    weights: Array
    n_classes: int
    features: Array | None = None

"""A table as a model reads it: a level is its index, a date its seconds, and a blank NaN."""

from __future__ import annotations

import sys
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

from voteql_onnx.graph import Value

EVERY_COLUMN = range(sys.maxsize)


@dataclass(frozen=True)
class Rows:
    X: Value
    inexact: Container[int]  # the columns of `X` whose last digit may not be VoteQL's
    conditions: Mapping[str, Value]
    voters: Mapping[str, Value]
    guests: Mapping[str, Rows]

    def seen_as(self, X: Value, inexact: Container[int] = EVERY_COLUMN) -> Rows:
        return replace(self, X=X, inexact=inexact)

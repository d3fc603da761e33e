"""A run's time and memory, added up from what its learners say of their fits."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable
from typing import NamedTuple

from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.column import Column
from voteql.errors import counted, listing
from voteql.kinds.common.node import Node
from voteql.plan.problem import Problem
from voteql.plugin.definitions import Shape

_LONG_SECONDS = 60
_PROCESS_BYTES = 250e6  # Python and its libraries
_SECONDS_PER_FIT, _SECONDS_PER_CELL = 2e-3, 15e-9  # to plan, prepare and score it
_TABLE_COPIES, _FIT_COPIES = 3, 2
# How many numbers a column becomes, under the default preparation.
_WIDTHS = {"date": 4, "text": 26}
_MOST_INDICATORS = 64


class Forecast(NamedTuple):
    seconds: float
    peak_bytes: float
    threads: int
    slowest: str | None  # the model that takes most of the time, if one does
    uncounted: tuple[str, ...]  # the learners that give no estimate

    def __str__(self) -> str:
        threads = counted(self.threads, "thread")
        text = f"{_duration(self.seconds)} on {threads}, and {self.peak_bytes / 1e9:.1f} GB"
        if self.slowest and self.seconds >= _LONG_SECONDS:
            text += f"; most of the time goes to `{self.slowest}`"
        if self.uncounted:
            text += f"; not counting {listing(self.uncounted, most=4)}"
        return text

    @property
    def is_long(self) -> bool:
        return self.seconds >= _LONG_SECONDS

    def announce(self) -> None:
        if self.is_long:
            logging.getLogger("voteql").warning("this may take %s", self)


def forecast(problem: Problem, fits: Iterable[tuple[Node, int]], threads: int) -> Forecast:
    """`fits` are models, each with the number of rows that it is fitted on."""
    schema, columns = problem.schema, sum(map(_width, problem.schema.features)) or 1
    weighted = problem.table.weights is not None
    seconds: dict[str, float] = {}
    peaks, uncounted = [], set[str]()
    for node, rows in fits:
        shape = Shape(schema.task, rows, columns, len(schema.classes), weighted)
        estimate = node.estimate(shape)
        overhead = node.fits.planned * (_SECONDS_PER_FIT + _SECONDS_PER_CELL * rows * columns)
        seconds[node.text] = seconds.get(node.text, 0) + estimate.seconds + overhead
        prepared = _FIT_COPIES * 8 * rows * columns
        peaks.append(prepared + estimate.model_bytes + estimate.working_bytes)
        learners = (each for each in node.walk() if each.learns and not each.parts)
        uncounted.update(each.text for each in learners if not each.estimate(shape).seconds)
    total = sum(seconds.values())
    slowest = next((name for name in seconds if seconds[name] > total / 2), None)
    held = _PROCESS_BYTES + _TABLE_COPIES * problem.table.X.nbytes + sum(sorted(peaks)[-threads:])
    named = slowest if len(seconds) > 1 else None
    return Forecast(total / threads, held, threads, named, tuple(sorted(uncounted)))


def _width(column: Column) -> int:
    if isinstance(column, CategoryColumn) and 2 < len(column.levels) <= _MOST_INDICATORS:
        return len(column.levels)
    return _WIDTHS.get(column.kind, 1)


def _duration(seconds: float) -> str:
    """To one digit, which is all that is known."""
    if seconds < 5:
        return "under 5 seconds"
    unit, size = ("seconds", 1) if seconds < 90 else ("minutes", 60)
    if seconds >= 90 * 60:
        unit, size = "hours", 3600
    amount = seconds / size
    return f"about {round(amount, -int(math.log10(amount))):,.0f} {unit}"

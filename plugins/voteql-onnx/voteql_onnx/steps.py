"""Fitted steps: those that prepare the columns, and those that change the target's units."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable

import numpy as np

from voteql.plugin import Part
from voteql_onnx.arithmetic import clip, expm1, interpolated, minimum, snapped
from voteql_onnx.graph import Value
from voteql_onnx.refusal import translator_of
from voteql_onnx.rows import EVERY_COLUMN, Rows

_DAY = 86_400
_FARTHEST = 3.0  # that a value scaled by `embed` can lie
_LARGEST_LOG = 300.0
_SLACK = 1e-13


def transformed(rows: Rows, steps: Iterable[Part]) -> Rows:
    for step in steps:
        X = translator_of(step, _STEPS)(step, rows)
        rows = rows.seen_as(X, _inexact_after(step, rows.inexact))
    return rows


def _inexact_after(step: Part, inexact: Container[int]) -> Container[int]:
    if step.format in ("picked", "encoded"):
        kept = step.columns if step.format == "picked" else step.numbers
        return {at for at, column in enumerate(kept.tolist()) if column in inexact}
    return inexact if step.format in ("filled", "rescaled") else EVERY_COLUMN


def in_own_units(step: Part, values: Value, column: Value | None) -> Value:
    return translator_of(step, _TARGET_STEPS)(step, values, column)


def _ranked(step: Part, rows: Rows) -> Value:
    """From both ends, so that a run of equal values lands in the middle of its ranks."""
    X, edges = rows.X, step.quantiles
    cells, levels = X.columns(step.columns), np.linspace(0, 1, edges.shape[1])
    inexact = np.array([[at in rows.inexact] for at in step.columns.tolist()])
    if inexact.any():  # a cell that is off in its last digit would drop to one end of its run
        sizes = np.abs(edges) + np.median(np.abs(edges), axis=1, keepdims=True)
        cells = snapped(cells, edges, _SLACK * sizes * inexact)
    upward = interpolated(cells, list(edges), [levels] * len(edges))
    downward = interpolated(-cells, list(-edges[:, ::-1]), [levels[::-1]] * len(edges))
    places = X.graph.for_each_row(step.columns).as_index()
    return X.apply("ScatterElements", places, (upward + downward) / 2, axis=1)


def _embedded(step: Part, rows: Rows) -> Value:
    X = rows.X
    scaled = (X - step.centres) / step.spreads
    far = scaled / _FARTHEST
    blocks = [scaled / (1 + far * far).apply("Sqrt")]
    if len(step.ramped):
        blocks.append(clip((X.columns(step.ramped) - step.starts) / step.widths, 0, 1) - 0.5)
    return X.graph.side_by_side(blocks)


def _encoded(step: Part, rows: Rows) -> Value:
    X = rows.X
    coded = [translator_of(coder, _CODERS)(coder, X.columns([at])) for at, coder in step.coders]
    return X.graph.side_by_side([X.columns(step.numbers), *coded] if len(step.numbers) else coded)


def _codes(cells: Value) -> Value:
    """0 for a blank, 1 for a level that training never saw, and then the levels."""
    return cells.is_blank().choose(0, cells + 2)


def _indicators(coder: Part, cells: Value) -> Value:
    matches = _codes(cells).equals(coder.codes).as_number()
    if len(coder.codes) != 2:
        return matches
    return (1 + matches.columns([1]) - matches.columns([0])) / 2


def _level_means(coder: Part, cells: Value) -> Value:
    places = minimum(_codes(cells), coder.means.shape[1] - 1).as_index()
    return cells.graph.apply("GatherND", coder.means.T, places)


def _calendar(coder: Part, seconds: Value) -> Value:
    days = seconds // _DAY
    months, day_of_month = _civil(days)
    last_month = coder.fields.get("last_month")
    trend = seconds / _DAY if last_month is None else minimum(months, last_month)
    parts = [trend, months % 12, day_of_month, (days + 3) % 7, seconds % _DAY / 3_600]
    return seconds.graph.side_by_side(parts[: coder.width])


def _civil(days: Value) -> tuple[Value, Value]:
    """Months since 1970, and days since the month began, by Hinnant's method.

    Its years start in March, so that a leap day comes last, and repeat in eras of 400.
    """
    days += 719_468
    era, day = days // 146_097, days % 146_097
    year = (day - day // 1_460 + day // 36_524 - day // 146_096) // 365
    day -= 365 * year + year // 4 - year // 100
    month = (5 * day + 2) // 153
    return (400 * era + year - 1970) * 12 + month + 2, day - (153 * month + 2) // 5


_STEPS: dict[str, Callable[[Part, Rows], Value]] = {
    "picked": lambda step, rows: rows.X.columns(step.columns),
    "filled": lambda step, rows: rows.X.is_blank().choose(step.fills, rows.X),
    "rescaled": lambda step, rows: (rows.X - step.shift) / step.scale,
    "projected": lambda step, rows: (rows.X - step.centre) @ step.axes.T,
    "ranked": _ranked,
    "embedded": _embedded,
    "encoded": _encoded,
}
_CODERS = {"indicators": _indicators, "level_means": _level_means, "calendar": _calendar}
_TARGET_STEPS: dict[str, Callable[..., Value]] = {
    "same_units": lambda step, y, _: y,
    "target_range": lambda step, y, _: clip(y, step.lowest, step.highest),
    "logarithm": lambda step, y, _: expm1(minimum(y, _LARGEST_LOG)),
    "ratio": lambda step, y, by: y * (by.is_blank() | by.equals(0)).choose(step.typical, by),
    "difference": lambda step, y, by: y + by.is_blank().choose(step.typical, by),
}

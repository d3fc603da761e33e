"""numpy's functions that ONNX lacks, or leaves to the runtime in their details."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from voteql.plugin import Array
from voteql_onnx.graph import Value

TINY = float(np.finfo(float).tiny)


def total(values: Iterable[Value]) -> Value:
    """One at a time, as VoteQL adds them."""
    return reduce(operator.add, values)


def any_of(flags: Iterable[Value]) -> Value:
    return reduce(operator.or_, flags)


def minimum(a: Value, b: Value | float) -> Value:
    """Blank if either is."""
    return ((a < b) | a.is_blank()).choose(a, b)


def maximum(a: Value, b: Value | float) -> Value:
    return ((a > b) | a.is_blank()).choose(a, b)


def clip(x: Value, lowest: float, highest: float) -> Value:
    return minimum(maximum(x, lowest), highest)


def exp(x: Value) -> Value:
    return x.apply("Exp")


def log(x: Value) -> Value:
    return x.apply("Log")


def tanh(x: Value) -> Value:
    return x.apply("Tanh")


def log1p(x: Value) -> Value:
    """Goldberg's form, which makes up for the rounding of 1 + x."""
    rounded = 1 + x
    return rounded.equals(1).choose(x, log(rounded) * (x / (rounded - 1)))


def expm1(x: Value) -> Value:
    return tanh(x / 2) * (exp(x) + 1)


def softmax(scores: Value) -> Value:
    return scores.apply("Softmax", axis=1)


def highest(scores: Value) -> Value:
    """The first column with each row's highest score."""
    return scores.apply("ArgMax", axis=1).as_number()


def one_hot(labels: Value, n_classes: int) -> Value:
    return labels.equals(np.arange(n_classes)).as_number()


def is_among(x: Value, numbers: Sequence[float] | Array) -> Value:
    return x.equals(np.asarray(numbers)).as_number().across("Sum") > 0


def looked_up(table: Array, positions: Value) -> Value:
    """`table[positions]`, for a vector of numbers."""
    return positions.graph.tensor(np.asarray(table, float)).apply("Gather", positions.as_index())


def interpolated(x: Value, knots: Sequence[Array], levels: Sequence[Array]) -> Value:
    """`np.interp` of each column of `x` between its own knots."""
    slopes = []
    for xs, ys in zip(knots, levels, strict=True):
        rises, runs = np.diff(ys), np.diff(xs)
        slopes.append([0, *np.divide(rises, runs, out=np.zeros(len(runs)), where=runs > 0), 0])
    piece = _pieces(x, knots)
    start, height = (_of_piece([[it[0], *it] for it in each], piece) for each in (knots, levels))
    return _of_piece(slopes, piece) * (x - start) + height


def snapped(x: Value, knots: Array, slack: Array) -> Value:
    """A cell that is within the slack of one of its column's knots becomes that knot."""
    piece = _pieces(x, list(knots - slack))
    knot, room = (_of_piece([[it[0], *it] for it in each], piece) for each in (knots, slack))
    return (abs(x - knot) <= room).choose(knot, x)


def _pieces(x: Value, knots: Sequence[Array]) -> Value:
    """Where each cell lies, by one binary search for all the columns.

    A column's piece 0 is below its knots, and its piece i starts at knot i - 1.
    """
    starts = _padded([[-np.inf, *each] for each in knots])
    columns, size = starts.shape
    piece, step = x.graph.value(size * np.arange(columns)), size // 2
    while step:
        piece = (looked_up(starts.ravel(), piece + step) <= x).choose(piece + step, piece)
        step //= 2
    return piece


def _of_piece(by_column: Sequence[list[float]], piece: Value) -> Value:
    return looked_up(_padded(by_column).ravel(), piece)


def _padded(by_column: Sequence[list[float]]) -> Array:
    """To a power of two, with a value that no cell reaches."""
    table = np.full((len(by_column), 2 ** max(map(len, by_column)).bit_length()), np.inf)
    for row, numbers in zip(table, by_column, strict=True):
        row[: len(numbers)] = numbers
    return table

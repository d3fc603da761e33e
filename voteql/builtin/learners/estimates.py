"""What the built-in learners' fits take. The constants were measured together, on one machine.

How hard a table is to learn cannot be known beforehand, so they are those of a middling one.
"""

import math
from itertools import pairwise
from typing import Any

from voteql.plugin import Estimate, Shape

_NANOSECOND = 1e-9
_NODE_BYTES = 32


def _outputs(shape: Shape) -> int:
    return shape.n_classes if shape.n_classes > 2 else 1


def one_pass(shape: Shape, **given: Any) -> Estimate:
    return Estimate(15 * shape.rows * shape.columns * _NANOSECOND)


def linear(shape: Shape, **given: Any) -> Estimate:
    return Estimate((30 + 15 * _outputs(shape)) * shape.rows * shape.columns * _NANOSECOND)


def kernel_machine(shape: Shape, cache_size: float, **given: Any) -> Estimate:
    pairs = shape.rows**2
    seconds = (4 + 0.04 * shape.columns) * pairs * _NANOSECOND
    return Estimate(seconds, 4 * shape.rows * shape.columns, min(cache_size * 2**20, 4 * pairs))


def neighbours(shape: Shape, **given: Any) -> Estimate:
    # With few columns, a k-d tree compares a row with only some of the others.
    compared = min(shape.rows, 20 * 1.6 ** min(shape.columns, 50))
    seconds = (0.5 + 0.03 * shape.columns) * compared * shape.rows / 4 * _NANOSECOND
    return Estimate(seconds, 8 * shape.rows * shape.columns)


def network(shape: Shape, layers: tuple[int, ...], max_iter: int, **given: Any) -> Estimate:
    weights = sum(a * b for a, b in pairwise([shape.columns, *layers, _outputs(shape)]))
    return Estimate((0.09 * weights + 1.4 * sum(layers)) * shape.rows * max_iter * _NANOSECOND)


def tree(shape: Shape, depth: int | None, leaf_rows: int, columns_tried: int) -> Estimate:
    # Classes come apart long before every row has a leaf of its own.
    leaves = shape.rows / max(1.5 * leaf_rows, 8 if shape.n_classes else 1)
    levels = min(math.log2(2 + shape.rows / leaf_rows), depth or math.inf)
    seconds = (8 + 1.5 * columns_tried) * shape.rows * levels * _NANOSECOND
    return Estimate(seconds, 2 * _NODE_BYTES * min(leaves, 2**levels))


def boosted_trees(shape: Shape, n: int, rate: float, leaves: int, patience: int) -> Estimate:
    """`patience` is 0 where it does not stop early."""
    trees = _outputs(shape) * (min(n, 12 / rate + patience) if patience else n)
    leaves = min(leaves, 2 + shape.rows // 10)
    by_rows = (16 + 0.16 * shape.columns) * shape.rows * math.log2(leaves)
    seconds = trees * (by_rows + 250 * leaves * shape.columns) * _NANOSECOND
    return Estimate(seconds, 2 * _NODE_BYTES * trees * leaves)

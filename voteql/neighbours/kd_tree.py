"""Search in few dimensions: a k-d tree of bounding boxes.

Node 1 is the root, and node i has the children 2i and 2i + 1. Leaves fill from the left.

    low, high     (nodes, columns): the box round a node's rows; inside out if it has none
    earliest      (nodes,): its lowest row number, which settles whether a tie could matter
    points        (leaves, columns, LEAF_ROWS): so that a leaf's rows are measured side by side
    members       (leaves, LEAF_ROWS): their row numbers; padding has the number NO_ROW

A box's distance is summed in the same order as a row's, so rounding never lifts it above theirs.
"""

from typing import NamedTuple

import numpy as np

from voteql.core.votes import Array
from voteql.native.compiler import inlined, kernel
from voteql.native.intrinsics import lowest_bit
from voteql.neighbours.heaps import NO_ROW, beats, replace_worst

LEAF_ROWS = 64
_SAMPLED = 32  # rows that choose a node's column


class KDTree(NamedTuple):
    low: Array
    high: Array
    earliest: Array
    points: Array
    members: Array


def build_kd_tree(X: Array) -> KDTree:
    leaves = -(-len(X) // LEAF_ROWS)
    width = 1 << (leaves - 1).bit_length()
    order = np.arange(leaves * LEAF_ROWS)
    span = width * LEAF_ROWS
    while span > LEAF_ROWS:
        whole = len(order) // span * span
        for nodes in (order[:whole].reshape(-1, span), order[None, whole:]):
            if nodes.size > span // 2:
                _split(X, nodes, span // 2)
        span //= 2
    members = order.reshape(leaves, LEAF_ROWS)
    points = np.ascontiguousarray(X.take(members, axis=0, mode="clip").transpose(0, 2, 1))
    members[members >= len(X)] = NO_ROW
    return KDTree(
        _node_extremes(np.minimum, points, np.inf, width),
        _node_extremes(np.maximum, points, -np.inf, width),
        _node_extremes(np.minimum, members, NO_ROW, width),
        points,
        members,
    )


def _split(X: Array, nodes: Array, left: int) -> None:
    """Put first, in each node, the `left` rows that are lowest in its most varied column."""
    rows = np.minimum(nodes, len(X) - 1)
    with np.errstate(over="ignore", invalid="ignore"):
        columns = X[rows[:, :: rows.shape[1] // _SAMPLED].T].var(axis=0).argmax(axis=1)
    values = X.take(rows * X.shape[1] + columns[:, None])
    nodes[:] = np.take_along_axis(nodes, values.argpartition(left, axis=1), axis=1)


def _node_extremes(extreme: np.ufunc, leaves: Array, empty: float, width: int) -> Array:
    nodes = np.full((2 * width, *leaves.shape[1:-1]), empty, leaves.dtype)
    nodes[width : width + len(leaves)] = extreme.reduce(leaves, axis=-1)
    while width > 1:
        level = nodes[width : 2 * width]
        nodes[width // 2 : width] = extreme(level[::2], level[1::2])
        width //= 2
    return nodes


@kernel
def search_kd_tree(
    low: Array,
    high: Array,
    earliest: Array,
    points: Array,
    members: Array,
    power: float,
    queries: Array,
    all_distances: Array,
    all_rows: Array,
) -> int:
    """Offer every row that could matter to each query's heap; return how many were measured."""
    first_leaf, measured = len(low) // 2, 0
    waiting, bounds, sums = np.empty(64, np.int64), np.empty(64), np.empty(LEAF_ROWS)
    for at in range(len(queries)):
        query, distances, rows = queries[at], all_distances[at], all_rows[at]
        waiting[0], bounds[0], depth = 1, 0.0, 1
        while depth:
            depth -= 1
            node = waiting[depth]
            if not beats(bounds[depth], earliest[node], distances[0], rows[0]):
                continue
            if node >= first_leaf:
                _leaf_distances(points, node - first_leaf, query, power, sums)
                _push_leaf(sums, members, node - first_leaf, distances, rows)
                measured += LEAF_ROWS
                continue
            left = _box_distance(low, high, 2 * node, query, power)
            right = _box_distance(low, high, 2 * node + 1, query, power)
            nearer = 2 * node + beats(right, earliest[2 * node + 1], left, earliest[2 * node])
            waiting[depth], bounds[depth] = nearer ^ 1, max(left, right)
            waiting[depth + 1], bounds[depth + 1] = nearer, min(left, right)
            depth += 2
    return measured


@inlined
def _add_gap(total: float, gap: float, power: float) -> float:
    if power == 2:
        return total + gap * gap
    if power == 1:
        return total + gap
    return max(total, gap) if power == np.inf else total + gap**power


@inlined
def _box_distance(low: Array, high: Array, node: int, query: Array, power: float) -> float:
    total, box = 0.0, np.uint64(node)
    for column in range(len(query)):
        gap = max(low[box, column] - query[column], query[column] - high[box, column], 0.0)
        total = _add_gap(total, gap, power)
    return total


@inlined
def _leaf_distances(points: Array, leaf: int, query: Array, power: float, sums: Array) -> None:
    for at in range(LEAF_ROWS):
        sums[at] = 0.0
    for column in range(len(query)):
        values, value = points[leaf, column], query[column]
        for at in range(len(sums)):
            sums[at] = _add_gap(sums[at], abs(value - values[at]), power)


@inlined
def _push_leaf(sums: Array, members: Array, leaf: int, distances: Array, rows: Array) -> None:
    passed, worst = np.int64(0), distances[0]
    for at in range(len(sums)):
        passed |= np.int64(sums[at] <= worst) << at
    while passed:
        at = lowest_bit(passed)
        passed &= passed - 1
        row = members[leaf, at]
        if row != NO_ROW and beats(sums[at], row, distances[0], rows[0]):
            replace_worst(distances, rows, len(rows), sums[at], row)

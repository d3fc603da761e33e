"""Grow trees, depth first. See `workspace` for the layout, and `layout` for the result."""

import math

import numpy as np

from voteql.native.compiler import inlined, kernel
from voteql.trees.array_types import Floats, Integers, Record, Records, signed, unsigned
from voteql.trees.bins import MISSING, MISSING_RANK, BinnedColumns
from voteql.trees.layout import LEFT, RIGHT
from voteql.trees.node_totals import add_leaf, summarise
from voteql.trees.split_search import find_split
from voteql.trees.workspace import BY_VALUE, ENTROPY, GINI, NO_KEY, UNSEEN, Workspace

# A node with less than one row in this many would waste most of each stretch of a column it read.
_SCATTERED = 10


@kernel
def grow_trees(
    binned: BinnedColumns,
    targets: Floats,
    weights: Floats,
    columns: Integers,
    seeds: Integers,
    rule_records: Records,
    work: Workspace,
    starts: Integers,
) -> None:
    """Grow a tree for each row of `weights` and `columns`, end to end in `work.tree`.

    Tree t stops at `starts[t + 1]`. One with bad weights has no nodes.
    """
    for t in range(len(seeds)):
        starts[t + 1] = _grow(
            binned, targets, weights[t], columns[t], seeds[t], rule_records[0], work, starts[t]
        )


@inlined
def _grow(
    binned: BinnedColumns,
    targets: Floats,
    weights: Floats,
    columns: Integers,
    seed: int,
    rules: Record,
    work: Workspace,
    root: int,
) -> int:
    n_rows, total_weight = _list_rows(weights, work.rows)
    if not 0 < total_weight < np.inf:
        return root
    node = work.node[0]
    node.random = seed
    for label in range(len(work.pure_leaf)):
        work.pure_leaf[label] = -1

    n_nodes = root
    _set_task(work.pending[0], 0, n_rows, 0, 0, 0, LEFT)
    n_pending = 1
    while n_pending:
        n_pending -= 1
        task = work.pending[n_pending]
        start, stop, depth = signed(task.start), signed(task.stop), signed(task.depth)
        parent, side, node.n_constant = task.parent, task.side, task.n_constant
        rows = work.rows[start:stop]
        scattered = len(rows) * _SCATTERED < len(binned.codes_by_row)
        table = binned.codes_by_row.T if scattered else binned.codes

        if depth < rules.depth and len(rows) >= rules.min_samples_split:
            pure = not summarise(rows, weights, targets, rules, work)
            divides = not pure and find_split(binned, table, columns, rows, rules, work)
        else:
            pure, divides = _all_equal(rows, targets), False

        if divides and _gains_enough(node, rules, total_weight):
            place = n_nodes
            n_nodes += 1
            middle = start + _partition(binned, table, rows, work, place)
            _set_task(
                work.pending[n_pending], middle, stop, depth + 1, node.n_constant, place, RIGHT
            )
            _set_task(
                work.pending[n_pending + 1], start, middle, depth + 1, node.n_constant, place, LEFT
            )
            n_pending += 2
        else:
            place, n_nodes = add_leaf(rows, weights, targets, pure, rules, work, n_nodes)
        if depth > 0:
            work.tree[parent].links[side] = place - parent

    # Left until now, when the reads that each threshold needs can wait on memory together.
    for place in range(root, n_nodes):
        if work.tree[place].links[LEFT]:
            work.tree[place].number = _threshold(binned, work.tree[place], work.cuts[place])
    return n_nodes


@inlined
def _list_rows(weights: Floats, rows: Integers) -> tuple[int, float]:
    """List the rows that have weight. Their total is NaN if a weight is negative."""
    n_rows, total, negative = 0, 0.0, False
    for row in range(len(weights)):
        rows[unsigned(n_rows)] = row
        n_rows += weights[row] > 0
        negative |= weights[row] < 0
        total += weights[row]
    return n_rows, np.nan if negative else total


@inlined
def _set_task(
    task: Record, start: int, stop: int, depth: int, n_constant: int, parent: int, side: int
) -> None:
    task.start, task.stop, task.depth = start, stop, depth
    task.n_constant, task.parent, task.side = n_constant, parent, side


@inlined
def _all_equal(rows: Integers, targets: Floats) -> bool:
    at = 1
    while at < len(rows) and targets[rows[at]] == targets[rows[0]]:
        at += 1
    return at == len(rows)


@inlined
def _gains_enough(node: Record, rules: Record, total_weight: float) -> bool:
    if rules.min_impurity_decrease == 0:
        return True
    decrease = node.gain * node.weight_unit / total_weight
    if rules.criterion == ENTROPY:
        decrease /= math.log(2)
    elif rules.criterion == GINI and node.paired:
        decrease *= 2
    # A decrease that equals the limit is enough, and gains are rounded down when packed.
    return bool(decrease * (1 + 1e-10) >= rules.min_impurity_decrease)


@inlined
def _partition(
    binned: BinnedColumns, table: Integers, rows: Integers, work: Workspace, place: int
) -> int:
    """Write the node's split and move its left rows to the front. Return how many they are."""
    node, split, cut = work.node[0], work.tree[place], work.cuts[place]
    if node.high == BY_VALUE:
        _mark_sides(binned, rows, node, work.fine_codes)
        n_left, left_weight = _move_rows(work.fine_codes, MISSING, rows, work)
    elif node.by_rank:
        ranks = binned.ranks[node.column]
        n_left, left_weight = _move_rows(ranks, MISSING_RANK, rows, work)
    else:
        n_left, left_weight = _move_rows(table[node.column], MISSING, rows, work)
    split.column, split.output, split.last = node.column, 0, False
    split.number = node.drawn_threshold
    cut.low, cut.high, cut.by_rank = node.low, node.high, node.by_rank
    heavier = LEFT if 2 * left_weight > node.weight else RIGHT
    split.missing_side = heavier if node.missing_side == UNSEEN else node.missing_side
    return n_left


@inlined
def _mark_sides(binned: BinnedColumns, rows: Integers, node: Record, keys: Integers) -> None:
    """Give each row a key of 0 or 1 for its side of the drawn threshold, or MISSING."""
    node.low, n_columns = 0, len(binned.flag_of)
    for row in rows:
        value = binned.cells[unsigned(signed(row) * n_columns + node.column)]
        keys[row] = (value > node.drawn_threshold) + MISSING * (value != value)


@inlined
def _move_rows(keys: Integers, missing: int, rows: Integers, work: Workspace) -> tuple[int, float]:
    """Return how many rows go left, and their weight."""
    low, spill, pairs = work.node[0].low, work.spill, work.pairs
    # Dropping its one bit turns the missing key into the lowest.
    mask = missing - 1 if work.node[0].missing_side == LEFT else -1
    n_left, left_weight = 0, 0.0
    for at in range(len(rows)):
        # Each row is written to both sides and kept by one, so there is no branch to mispredict.
        row = rows[at]
        goes_left = signed(keys[row] & mask <= low)
        rows[unsigned(n_left)] = spill[unsigned(at - n_left)] = row
        n_left += goes_left
        left_weight += pairs[2 * at] * goes_left
    for at in range(len(rows) - n_left):
        rows[unsigned(n_left + at)] = spill[at]
    return n_left, left_weight


@inlined
def _threshold(binned: BinnedColumns, split: Record, cut: Record) -> float:
    """Return the threshold that was drawn, if there is one within the cut, or else the middle."""
    if cut.high == BY_VALUE:
        return float(split.number)
    if cut.high == NO_KEY:
        return np.inf
    if cut.by_rank:
        values = binned.values[binned.first_value[split.column] :]
        low, high = values[cut.low], values[cut.high]
    else:
        edges = binned.edges[binned.first_bin[split.column] :]
        low, high = edges[cut.low, 1], edges[cut.high, 0]
    if low <= split.number < high:
        return float(split.number)
    middle = low / 2 + high / 2
    # Neighbouring floats have nothing between them, and infinities have no middle.
    return float(middle if low <= middle < high else low)

"""Choose a node's split among randomly drawn columns. See `workspace` for the layout.

`columns` is the tree's own list, reordered as it grows. A column that is constant in a node is
moved to the front, where the node's descendants know not to read it again.
"""

import numpy as np

from voteql.native.compiler import inlined
from voteql.native.simd import LANES
from voteql.trees import histograms, small_nodes
from voteql.trees.array_types import Floats, Integers, Record, signed, unsigned
from voteql.trees.bins import MISSING, BinnedColumns
from voteql.trees.gains import best_cut
from voteql.trees.layout import LEFT, RIGHT
from voteql.trees.workspace import SMALL_NODE_ROWS, UNSEEN, Workspace

# A split that removes this share of the impurity leaves nothing but rounding to improve on.
_PERFECT = 1 - 1e-11


@inlined
def find_split(
    binned: BinnedColumns,
    table: Integers,
    columns: Integers,
    rows: Integers,
    rules: Record,
    work: Workspace,
) -> bool:
    """Record the best split in the node, and return whether there is one.

    `table[column, row]` gives the codes, in whichever layout suits the node.
    As in scikit-learn, a constant column uses up one of the `features` draws, but drawing goes
    on until some column varies.
    """
    node = work.node[0]
    node.gain = -1.0
    small = _is_small(len(rows), rules, node)
    by_row = not small and _flags_pay_by_row(binned, len(columns), len(rows), rules, node)
    if by_row:
        histograms.fill_flags(binned, rows, work)

    # columns[:n_constant] are constant, columns[n_constant:n_untried] not yet tried.
    n_constant, n_untried = node.n_constant, len(columns)
    undrawn_constants = n_constant if rules.features < len(columns) else 0
    n_drawn = n_lanes = 0
    while n_constant < n_untried and (n_drawn < rules.features or n_untried == len(columns)):
        n_drawn += 1
        at = n_constant + int(_uniform(node) * (n_untried - n_constant + undrawn_constants))
        if at >= n_untried:
            undrawn_constants -= 1
            continue
        column = columns[at]
        varies, needs_histogram = False, True
        if small:
            varies, needs_histogram = small_nodes.gather(table[column], rows, n_lanes, work)
        if needs_histogram:
            varies = _try_column(binned, column, table[column], rows, by_row, rules, work)
        elif varies:
            work.lane_columns[n_lanes] = column
            n_lanes += 1
            # Any cut of two rows is perfect.
            if n_lanes == LANES or len(rows) == 2:
                small_nodes.try_cuts(n_lanes, len(rows), work)
                n_lanes = 0
        if varies:
            n_untried -= 1
            columns[at], columns[n_untried] = columns[n_untried], column
            if node.gain >= node.impurity * _PERFECT:
                break
        else:
            columns[at], columns[n_constant] = columns[n_constant], column
            n_constant += 1
    if n_lanes:
        small_nodes.try_cuts(n_lanes, len(rows), work)
    node.n_constant = n_constant
    return bool(node.gain >= 0)


@inlined
def _is_small(n_rows: int, rules: Record, node: Record) -> bool:
    """Fewer columns fill fewer lanes, so histograms then win at a smaller size."""
    plain = rules.min_samples_leaf == 1 and not rules.random_thresholds
    return bool(
        plain and node.paired and n_rows * LANES <= SMALL_NODE_ROWS * min(rules.features + 1, LANES)
    )


@inlined
def _uniform(node: Record) -> float:
    """Draw from [0, 1) with SplitMix64."""
    node.random += unsigned(0x9E3779B97F4A7C15)
    bits = node.random
    bits = (bits ^ bits >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> unsigned(27)) * unsigned(0x94D049BB133111EB)
    return float(signed(bits >> unsigned(16))) / (1 << 48)


@inlined
def _flags_pay_by_row(
    binned: BinnedColumns, n_columns: int, n_rows: int, rules: Record, node: Record
) -> bool:
    """Estimate whether summing every flag by row beats reading the drawn ones by column."""
    n_flags = len(binned.rare_code)
    if n_flags == 0:
        return False
    varying_flags = n_columns * n_flags / len(binned.flag_of) - node.n_constant
    by_column = varying_flags * min(rules.features / n_columns, 1.0) * (n_rows + 10)
    rare_per_row = len(binned.rare_flags) / binned.codes.shape[1]
    return bool(n_rows * (rare_per_row + 3) + n_flags * node.width / 16 < by_column)


@inlined
def _try_column(
    binned: BinnedColumns,
    column: int,
    codes: Integers,
    rows: Integers,
    by_row: bool,
    rules: Record,
    work: Workspace,
) -> bool:
    """Offer the column's cuts to the node, and return whether the column varies in it."""
    node, order, counts = work.node[0], work.order, work.counts
    counted = rules.min_samples_leaf > 1
    flag = binned.flag_of[column]
    if flag >= 0:
        rare = signed(binned.rare_code[flag])
        if not by_row:
            histograms.fill_flag(codes, rows, flag, rare, work)
        n_rare = work.flag_counts[flag]
        if n_rare == 0 or n_rare == len(rows):
            return False
        histograms.load_flag(flag, rare, work)
        n_bins = 2
        if counted:
            counts[rare], counts[1 - rare] = n_rare, len(rows) - n_rare
    else:
        n_codes = binned.first_bin[column + 1] - binned.first_bin[column]
        if len(rows) > 2 * (n_codes + 8) * node.width:
            blocks = histograms.fill_dense(codes, rows, n_codes, work)
        else:
            blocks = histograms.fill(
                codes, rows, node, work.pairs, work.slots, work.cells, work.marks
            )
        n_bins = histograms.list_bins(blocks, work.marks, order)
        if counted:
            histograms.count_rows(codes, rows, counts)

    if n_bins > 1:
        _try_cuts(binned.edges[binned.first_bin[column] :], column, n_bins, rules, work)
    histograms.clear(order[1 : n_bins + 1], node, work.cells)
    if counted:
        for at in range(n_bins):
            counts[order[at + 1]] = 0
    return n_bins > 1


@inlined
def _try_cuts(edges: Floats, column: int, n_bins: int, rules: Record, work: Workspace) -> None:
    """Try the bins with MISSING last and then, if it is among them, with MISSING first."""
    node, order = work.node[0], work.order
    has_missing = order[n_bins] == MISSING
    n_known = n_bins - has_missing
    order[0] = MISSING
    lowest, highest = 0, n_bins - 2
    first_pass, last_pass = 0, int(has_missing and n_known > 1)
    threshold = np.nan
    if rules.random_thresholds and n_known > 1:
        threshold, lowest = _draw_cut(edges, order[1 : n_known + 1], _uniform(node))
        highest = lowest
        if has_missing:
            first_pass = last_pass = int(_uniform(node) < 0.5)

    for missing_first in range(first_pass, last_pass + 1):
        bins = order[1 - missing_first : 1 - missing_first + n_bins]
        first, stop = lowest + missing_first, min(highest + missing_first + 1, n_bins - 1)
        if rules.min_samples_leaf > 1:
            first = max(first, _bins_needed(bins, 0, 1, work.counts, rules.min_samples_leaf) - 1)
            on_right = _bins_needed(bins, n_bins - 1, -1, work.counts, rules.min_samples_leaf)
            stop = min(stop, n_bins - on_right)
            if first >= stop:
                continue
        gain, cut = best_cut(
            bins, first, stop, rules.criterion, node, work.cells, work.totals, work.left_totals
        )
        if gain > node.gain:
            node.gain, node.column, node.drawn_threshold = gain, column, threshold
            node.low_code, node.high_code = bins[cut], bins[cut + 1]
            node.missing_side = (LEFT if missing_first else RIGHT) if has_missing else UNSEEN


@inlined
def _bins_needed(bins: Integers, start: int, step: int, counts: Integers, n_rows: int) -> int:
    """Count the bins, from one end, that together hold `n_rows` rows. The node has that many."""
    taken = 0
    while n_rows > 0:
        n_rows -= counts[bins[start + step * taken]]
        taken += 1
    return taken


@inlined
def _draw_cut(edges: Floats, bins: Integers, share: float) -> tuple[float, int]:
    """Return the threshold `share` of the way across the node's values, and the cut it makes."""
    threshold = edges[bins[0], 0] * (1 - share) + edges[bins[-1], 1] * share
    cut = 0
    while cut < len(bins) - 2 and edges[bins[cut + 1], 0] <= threshold:
        cut += 1
    return threshold, cut

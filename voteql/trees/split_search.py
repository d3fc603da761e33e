"""Choose a node's split among randomly drawn columns. See `workspace` for the layout.

`columns` is the tree's own list, reordered as it grows. A column that is constant in a node is
moved to the front, where the node's descendants know not to read it again.
"""

import numpy as np

from voteql.native.compiler import inlined
from voteql.native.simd import LANES
from voteql.trees import histograms, random_cuts, small_nodes, subdivision
from voteql.trees.array_types import Integers, Record, signed
from voteql.trees.bins import MISSING, BinnedColumns, is_coarse
from voteql.trees.gains import best_cut
from voteql.trees.layout import LEFT, RIGHT
from voteql.trees.workspace import NO_KEY, SMALL_NODE_ROWS, UNSEEN, Workspace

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
    if len(binned.cells) and len(columns) == len(binned.flag_of):
        return random_cuts.try_every_column(binned, rows, rules, work)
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
        at = n_constant + int(
            random_cuts.uniform(node) * (n_untried - n_constant + undrawn_constants)
        )
        if at >= n_untried:
            undrawn_constants -= 1
            continue
        column = columns[at]
        codes = table[column]
        varies, needs_histogram = False, True
        if small:
            varies, needs_histogram = small_nodes.load_lane(
                binned, column, codes, rows, n_lanes, work
            )
        elif rules.random_thresholds and binned.flag_of[column] < 0:
            varies = random_cuts.load_lane(binned, column, codes, rows, n_lanes, work)
            needs_histogram = False
        if needs_histogram:
            varies = _try_column(binned, column, codes, rows, by_row, rules, work)
        elif varies:
            n_lanes += 1
            # Any cut of two rows is perfect.
            if n_lanes == LANES or len(rows) == 2:
                _try_lanes(n_lanes, len(rows), rules, work)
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
        _try_lanes(n_lanes, len(rows), rules, work)
    if rules.random_thresholds and node.gain >= 0:
        random_cuts.locate_threshold(binned, node)
    node.n_constant = n_constant
    return bool(node.gain >= 0)


@inlined
def _try_lanes(n_lanes: int, n_rows: int, rules: Record, work: Workspace) -> None:
    if rules.random_thresholds:
        random_cuts.try_cuts(n_lanes, n_rows, rules, work)
    else:
        small_nodes.try_cuts(n_lanes, n_rows, work)


@inlined
def _is_small(n_rows: int, rules: Record, node: Record) -> bool:
    """Fewer columns fill fewer lanes, so histograms then win at a smaller size."""
    plain = rules.min_samples_leaf == 1 and not rules.random_thresholds
    return bool(
        plain and node.paired and n_rows * LANES <= SMALL_NODE_ROWS * min(rules.features + 1, LANES)
    )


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
    node, flag = work.node[0], binned.flag_of[column]
    if flag >= 0:
        n_bins = _flag_histogram(binned, flag, codes, rows, by_row, rules, work)
    else:
        n_codes = binned.first_bin[column + 1] - binned.first_bin[column]
        n_bins = _column_histogram(codes, n_codes, rows, rules, work)

    leads = n_bins > 1 and _try_cuts(column, n_bins, rules, work)
    counted = rules.min_samples_leaf > 1
    if is_coarse(binned, column):
        spans = binned.spans[binned.first_span[column] : binned.first_span[column + 1]]
        subdivided, detailed = False, binned.detailed[column] != 0
        while True:
            n_opened = subdivision.open_bins(n_bins, spans, detailed, leads, len(rows), work)
            if leads and subdivided:
                _restate_in_ranks(node, spans)
            if n_opened == 0:
                break
            ranks = binned.ranks[column]
            n_bins, n_codes = subdivision.subdivide(
                n_bins, n_opened, spans, codes, ranks, rows, counted, work
            )
            codes, spans = work.fine_codes, work.fine_spans[:n_codes]
            subdivided = True
            leads = n_bins > 1 and _try_cuts(column, n_bins, rules, work)

    histograms.clear(work.order[1 : n_bins + 1], node, work.cells)
    if counted:
        for at in range(n_bins):
            work.counts[work.order[at + 1]] = 0
    return n_bins > 1


@inlined
def _restate_in_ranks(node: Record, spans: Integers) -> None:
    """The codes of subdivided bins last only as long as their histogram."""
    node.by_rank, node.low = True, spans[node.low, 1]
    if node.high != NO_KEY:
        node.high = spans[node.high, 0]


@inlined
def _flag_histogram(
    binned: BinnedColumns,
    flag: int,
    codes: Integers,
    rows: Integers,
    by_row: bool,
    rules: Record,
    work: Workspace,
) -> int:
    """Make a flag's histogram, unless it is constant. Return how many bins that has."""
    rare = signed(binned.rare_code[flag])
    if not by_row:
        histograms.fill_flag(codes, rows, flag, rare, work)
    n_rare = work.flag_counts[flag]
    if n_rare == 0 or n_rare == len(rows):
        return 0
    histograms.load_flag(flag, rare, work)
    if rules.min_samples_leaf > 1:
        work.counts[rare], work.counts[1 - rare] = n_rare, len(rows) - n_rare
    return 2


@inlined
def _column_histogram(
    codes: Integers, n_codes: int, rows: Integers, rules: Record, work: Workspace
) -> int:
    """Make any other column's histogram. Return how many of its bins are occupied."""
    node = work.node[0]
    if len(rows) > 2 * (n_codes + 8) * node.width:
        blocks = histograms.fill_dense(codes, rows, n_codes, work)
    else:
        blocks = histograms.fill(codes, rows, node, work.pairs, work.slots, work.cells, work.marks)
    if rules.min_samples_leaf > 1:
        histograms.count_rows(codes, rows, work.counts)
    return histograms.list_bins(blocks, work.marks, work.order)


@inlined
def _try_cuts(column: int, n_bins: int, rules: Record, work: Workspace) -> bool:
    """Try the bins with MISSING last and then, if it is among them, with MISSING first.

    Return whether they gave the node a better split.
    """
    node, order = work.node[0], work.order
    has_missing = order[n_bins] == MISSING
    order[0] = MISSING
    leads = False
    for missing_first in range(2 if has_missing and n_bins > 2 else 1):
        bins = order[1 - missing_first : 1 - missing_first + n_bins]
        first, stop = missing_first, n_bins - 1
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
            node.gain, node.column, node.drawn_threshold = gain, column, np.nan
            node.low, node.by_rank = bins[cut], False
            node.high = NO_KEY if bins[cut + 1] == MISSING else signed(bins[cut + 1])
            node.missing_side = (LEFT if missing_first else RIGHT) if has_missing else UNSEEN
            leads = True
    return leads


@inlined
def _bins_needed(bins: Integers, start: int, step: int, counts: Integers, n_rows: int) -> int:
    """Count the bins, from one end, that together hold `n_rows` rows. The node has that many."""
    taken = 0
    while n_rows > 0:
        n_rows -= counts[bins[start + step * taken]]
        taken += 1
    return taken

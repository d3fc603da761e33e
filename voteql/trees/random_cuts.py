"""Cut columns at random thresholds, as extra trees do, eight at once and with no histograms.

`lane_keys[i * LANES + lane]` is the value of the node's i-th row in that lane, or in a coarse
column the lowest value of its bin. The row goes left unless that is above `lane_results[lane]`.

While a node is searched, a split's `low` and `high` only enclose the column's keys in the node.
`locate_threshold` then closes them in on the threshold, for the winning column alone.
"""

import numpy as np

from voteql.native.compiler import inlined
from voteql.native.simd import LANES, broadcast, load, select_less, store
from voteql.trees.array_types import Floats, Integers, Record, signed, unsigned
from voteql.trees.bins import MISSING, MISSING_RANK, BinnedColumns, is_coarse
from voteql.trees.gains import best_cut, pack_gain, paired_gains, unpack_gain
from voteql.trees.layout import LEFT, RIGHT
from voteql.trees.workspace import BY_VALUE, NO_KEY, UNSEEN, Workspace

# A threshold moves to the edge of its bin, which matters only if the rows span fewer than this.
_ENOUGH_BINS = 8
_JITTER = 1e-11


@inlined
def uniform(node: Record) -> float:
    """Draw from [0, 1) with SplitMix64."""
    node.random += unsigned(0x9E3779B97F4A7C15)
    bits = node.random
    bits = (bits ^ bits >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> unsigned(27)) * unsigned(0x94D049BB133111EB)
    return float(signed(bits >> unsigned(16))) / (1 << 48)


@inlined
def load_lane(
    binned: BinnedColumns, column: int, codes: Integers, rows: Integers, lane: int, work: Workspace
) -> bool:
    """Put a column in a lane. Return whether it varies."""
    split, lane_keys = work.lanes[lane], work.lane_keys[lane:]
    values = binned.edges[binned.first_bin[column] : binned.first_bin[column + 1], 0]
    if len(values) == 0:
        return False
    in_any, in_all = _copy_values(codes, MISSING, values, rows, lane_keys)
    has_missing = in_any >= MISSING
    split.by_rank = in_any - in_all < _ENOUGH_BINS and not has_missing and is_coarse(binned, column)
    if split.by_rank:
        values = binned.values[binned.first_value[column] : binned.first_value[column + 1]]
        ranks = binned.ranks[column]
        in_any, in_all = _copy_values(ranks, MISSING_RANK, values, rows, lane_keys)
    split.column, split.low, split.high = column, in_all, min(in_any, len(values) - 1)
    split.missing_side = RIGHT if has_missing else UNSEEN
    if has_missing:
        for at in range(len(rows)):
            if codes[rows[at]] == MISSING:
                lane_keys[unsigned(at * LANES)] = np.nan
    return in_any != in_all


@inlined
def try_every_column(binned: BinnedColumns, rows: Integers, rules: Record, work: Workspace) -> bool:
    """Record the best split in the node, and return whether there is one.

    Neighbouring columns share the lanes, so that a row's values arrive in one load.
    """
    node, n_columns = work.node[0], len(binned.flag_of)
    zero, one, above, below = broadcast(0.0), broadcast(1.0), broadcast(np.inf), broadcast(-np.inf)
    for first in range(0, n_columns, LANES):
        n_known = zero
        for at in range(len(rows)):
            values = load(binned.cells, signed(rows[at]) * n_columns + first)
            store(work.lane_keys, at * LANES, values)
            n_known = n_known + select_less(
                values, above, one, select_less(below, values, one, zero)
            )
        store(work.lane_results, 0, n_known)
        for lane in range(LANES):
            work.lanes[lane].column = first + lane
            work.lanes[lane].missing_side = RIGHT if work.lane_results[lane] < len(rows) else UNSEEN
        try_cuts(min(n_columns - first, LANES), len(rows), rules, work)
    node.high = BY_VALUE
    return bool(node.gain >= 0)


@inlined
def try_cuts(n_lanes: int, n_rows: int, rules: Record, work: Workspace) -> None:
    """Record the best split of the first `n_lanes` in the node, if it beats the best so far."""
    node, results = work.node[0], work.lane_results
    _draw_thresholds(n_lanes, n_rows, work)
    if node.paired:
        _find_paired_gains(n_rows, work)
    else:
        _find_class_gains(n_lanes, n_rows, rules.criterion, work)
    # The jitter settles a tie at random, in whatever order the columns come.
    best, jitters = -1, int(uniform(node) * (1 << 48))
    for lane in range(n_lanes):
        least = rules.min_samples_leaf
        if least == 1 or least <= _count_right(lane, n_rows, work) <= n_rows - least:
            gain = results[LANES + lane] * (1 + _JITTER * (jitters >> 6 * lane & 63))
            best = max(best, pack_gain(gain, lane) if work.lanes[lane].varies else -1)
    gain, lane = unpack_gain(best)
    if best >= 0 and gain > node.gain:
        split = work.lanes[lane]
        node.gain, node.column, node.drawn_threshold = gain, split.column, split.drawn_threshold
        node.by_rank, node.missing_side = split.by_rank, split.missing_side
        node.low, node.high = split.low, split.high


@inlined
def locate_threshold(binned: BinnedColumns, node: Record) -> None:
    """Make the split's `low` and `high` the keys on either side of its threshold."""
    values = binned.edges[binned.first_bin[node.column] :, 0]
    if node.by_rank:
        values = binned.values[binned.first_value[node.column] :]
    low, high = node.low, node.high
    if binned.flag_of[node.column] >= 0:  # It has one cut, which was tried with no threshold.
        node.drawn_threshold = _draw_threshold(values[low], values[high], node)
    if node.drawn_threshold == np.inf:
        low, high = high, NO_KEY
    while high - low > 1:
        middle = (low + high) >> 1
        below = signed(values[unsigned(middle)] <= node.drawn_threshold)
        # Products, because LLVM would turn a choice into a branch that cannot be predicted.
        low, high = low + (middle - low) * below, middle + (high - middle) * below
    node.low, node.high = low, high


@inlined
def _copy_values(
    keys: Integers, missing: int, values: Floats, rows: Integers, lane_keys: Floats
) -> tuple[int, int]:
    """Return the bits that any key has, and those that all have. Every key lies between the two."""
    in_any, in_all = 0, -1
    for at in range(len(rows)):
        key = signed(keys[rows[at]])
        lane_keys[unsigned(at * LANES)] = values[unsigned(key & missing - 1)]
        in_any |= key
        in_all &= key
    return in_any, in_all


@inlined
def _draw_thresholds(n_lanes: int, n_rows: int, work: Workspace) -> None:
    """Draw each lane's threshold, and the side that its missing rows take."""
    node, keys, results = work.node[0], work.lane_keys, work.lane_results
    lowest, highest = broadcast(np.inf), broadcast(-np.inf)
    for at in range(n_rows):
        values = load(keys, at * LANES)
        lowest = select_less(values, lowest, values, lowest)
        highest = select_less(highest, values, values, highest)
    store(results, 0, lowest)
    store(results, LANES, highest)
    for lane in range(n_lanes):
        split, low, high = work.lanes[lane], results[lane], results[LANES + lane]
        threshold = _draw_threshold(low, high, node) if low < high else np.inf
        split.drawn_threshold = results[lane] = threshold
        split.varies = (low < high) | ((low == high) & (split.missing_side != UNSEEN))
        if split.missing_side == UNSEEN:
            continue
        if low < high and uniform(node) < 0.5:
            split.missing_side = LEFT  # as it stands, since NaN is above nothing
        else:
            for at in range(lane, n_rows * LANES, LANES):
                keys[at] = not keys[at] <= threshold
            results[lane] = 0


@inlined
def _draw_threshold(low: float, high: float, node: Record) -> float:
    share = uniform(node)
    threshold = low * (1 - share) + high * share
    # Rounding or an infinity can put it where every row would go the same way.
    return max(threshold, low) if threshold < high else float(np.nextafter(high, low))


@inlined
def _find_paired_gains(n_rows: int, work: Workspace) -> None:
    """Put each lane's gain in `lane_results[LANES + lane]`."""
    thresholds, pairs = load(work.lane_results, 0), work.pairs
    left_weight = left_sum = zero = broadcast(0.0)
    for at in range(n_rows):
        values, weight = load(work.lane_keys, at * LANES), pairs[unsigned(2 * at)]
        total = pairs[unsigned(2 * at + 1)]
        left_weight = left_weight + select_less(thresholds, values, zero, broadcast(weight))
        left_sum = left_sum + select_less(thresholds, values, zero, broadcast(total))
    weight, mean = work.totals[0], work.totals[1] / work.totals[0]
    store(work.lane_results, LANES, paired_gains(left_weight, left_sum, weight, mean))


@inlined
def _find_class_gains(n_lanes: int, n_rows: int, criterion: int, work: Workspace) -> None:
    """Do the same for any other node, through a histogram of one bin: the left side."""
    node, cells, by_class = work.node[0], work.cells, work.lane_class_weights
    thresholds, zero = load(work.lane_results, 0), broadcast(0.0)
    for slot in range(node.width):
        store(by_class, slot * LANES, zero)
    for at in range(n_rows):
        values, place = load(work.lane_keys, at * LANES), signed(work.slots[at]) * LANES
        left = select_less(thresholds, values, zero, broadcast(work.pairs[2 * at]))
        store(by_class, place, load(by_class, place) + left)
    work.order[0] = 0
    for lane in range(n_lanes):
        for slot in range(node.width):
            cells[slot] = by_class[unsigned(slot * LANES + lane)]
        gain, _ = best_cut(work.order, 0, 1, criterion, node, cells, work.totals, work.left_totals)
        work.lane_results[LANES + lane] = gain
    for slot in range(node.width):
        cells[slot] = 0


@inlined
def _count_right(lane: int, n_rows: int, work: Workspace) -> int:
    count = 0
    for at in range(n_rows):
        count += work.lane_keys[unsigned(at * LANES + lane)] > work.lane_results[lane]
    return count

"""Search a small paired node without histograms, eight columns at once.

`lane_keys[i * LANES + lane]` is the code of the node's i-th row in that lane, or its rank.

Each row stands for the cut just above its own key, whose left side is summed by comparing with
every row. That is quadratic, but has no branch to mispredict, and most of a tree's nodes are small.
"""

import numpy as np

from voteql.native.compiler import inlined
from voteql.native.simd import LANES, broadcast, load, select_less, store
from voteql.trees.array_types import Floats, Integers, signed, unsigned
from voteql.trees.bins import CROWDED_ROWS, MISSING, MISSING_RANK, BinnedColumns, is_coarse
from voteql.trees.gains import pack_gain, paired_gains, unpack_gain
from voteql.trees.workspace import UNSEEN, Workspace


@inlined
def load_lane(
    binned: BinnedColumns, column: int, codes: Integers, rows: Integers, lane: int, work: Workspace
) -> tuple[bool, bool]:
    """Put a column in a lane. Return whether it varies, and whether any row is missing."""
    in_any, in_all = _copy_keys(codes, rows, lane, work.lane_keys)
    if in_any >= MISSING:
        return in_any != in_all, True
    # Ranks are slower to fetch, so they are kept for detail, and for rows crowded into a few bins.
    crowded = (in_any - in_all) * CROWDED_ROWS < len(rows)
    by_rank = is_coarse(binned, column) and (crowded or binned.detailed[column] != 0)
    if by_rank:
        in_any, in_all = _copy_keys(binned.ranks[column], rows, lane, work.lane_keys)
    work.lanes[lane].column, work.lanes[lane].by_rank = column, by_rank
    return in_any != in_all, False


@inlined
def _copy_keys(keys: Integers, rows: Integers, lane: int, lane_keys: Floats) -> tuple[int, int]:
    """Return the bits that any key has, and those that all have. Every key lies between the two."""
    in_any, in_all = 0, -1
    for at in range(len(rows)):
        key = signed(keys[rows[at]])
        lane_keys[unsigned(at * LANES + lane)] = key
        in_any |= key
        in_all &= key
    return in_any, in_all


@inlined
def try_cuts(n_lanes: int, n_rows: int, work: Workspace) -> None:
    """Record the best cut of the first `n_lanes` in the node, if it beats the best so far."""
    node, keys, pairs, results = work.node[0], work.lane_keys, work.pairs, work.lane_results
    weight, mean = work.totals[0], work.totals[1] / work.totals[0]
    zero = broadcast(0.0)
    highest = zero
    for at in range(n_rows):
        key = load(keys, at * LANES)
        highest = select_less(highest, key, key, highest)

    best_gain = best_cut = broadcast(-1.0)
    for candidate in range(n_rows):
        cut = load(keys, candidate * LANES)
        left_weight = left_sum = zero
        for at in range(n_rows):
            key = load(keys, at * LANES)
            left_weight = left_weight + select_less(cut, key, zero, broadcast(pairs[2 * at]))
            left_sum = left_sum + select_less(cut, key, zero, broadcast(pairs[2 * at + 1]))
        gain = paired_gains(left_weight, left_sum, weight, mean)
        gain = select_less(cut, highest, gain, best_gain)
        best_cut = select_less(best_gain, gain, cut, best_cut)
        best_gain = select_less(best_gain, gain, gain, best_gain)
    store(results, 0, best_gain)
    store(results, LANES, best_cut)

    best = 0
    for lane in range(n_lanes):
        best = max(best, pack_gain(results[lane], lane))
    gain, lane = unpack_gain(best)
    if gain > node.gain:
        low, high = signed(results[LANES + lane]), MISSING_RANK
        for at in range(n_rows):
            # The mask wraps the keys up to `low` round to large numbers, with no branch.
            above = signed(keys[unsigned(at * LANES + lane)]) - low - 1
            high = min(high, above & (2 * MISSING_RANK - 1))
        node.gain, node.column, node.drawn_threshold = gain, work.lanes[lane].column, np.nan
        node.low, node.high, node.missing_side = low, low + 1 + high, UNSEEN
        node.by_rank = work.lanes[lane].by_rank

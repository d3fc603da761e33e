"""Search a small paired node without histograms, eight columns at once.

`lane_codes[i * LANES + lane]` is the code of the node's i-th row in column `lane_columns[lane]`.
Each row stands for the cut just above its own code, whose left side is summed by comparing with
every row. That is quadratic, but has no branch to mispredict, and most of a tree's nodes are small.
"""

import numpy as np

from voteql.native.compiler import inlined
from voteql.native.simd import LANES, broadcast, load, select_less, store
from voteql.trees.array_types import Integers, signed, unsigned
from voteql.trees.bins import MISSING
from voteql.trees.gains import LEAST_SHARE, pack_gain, unpack_gain
from voteql.trees.workspace import UNSEEN, Workspace


@inlined
def gather(codes: Integers, rows: Integers, lane: int, work: Workspace) -> tuple[bool, bool]:
    """Copy the rows' codes to a lane. Return whether they vary, and whether any is MISSING."""
    in_any, in_all = 0, -1
    for at in range(len(rows)):
        code = codes[rows[at]]
        work.lane_codes[unsigned(at * LANES + lane)] = code
        in_any |= code
        in_all &= code
    return in_any != in_all, in_any >= MISSING


@inlined
def try_cuts(n_lanes: int, n_rows: int, work: Workspace) -> None:
    """Record the best cut of the first `n_lanes` in the node, if it beats the best so far."""
    node, codes, pairs, results = work.node[0], work.lane_codes, work.pairs, work.lane_results
    weight, mean = broadcast(work.totals[0]), broadcast(work.totals[1] / work.totals[0])
    least, zero = weight * weight * broadcast(LEAST_SHARE), broadcast(0.0)
    highest = zero
    for at in range(n_rows):
        code = load(codes, at * LANES)
        highest = select_less(highest, code, code, highest)

    best_gain = best_cut = broadcast(-1.0)
    for candidate in range(n_rows):
        cut = load(codes, candidate * LANES)
        left_weight = left_sum = zero
        for at in range(n_rows):
            code = load(codes, at * LANES)
            left_weight = left_weight + select_less(cut, code, zero, broadcast(pairs[2 * at]))
            left_sum = left_sum + select_less(cut, code, zero, broadcast(pairs[2 * at + 1]))
        excess = left_sum - left_weight * mean
        gain = excess * excess * weight / (left_weight * (weight - left_weight) + least)
        gain = select_less(cut, highest, select_less(zero, gain, gain, zero), best_gain)
        best_cut = select_less(best_gain, gain, cut, best_cut)
        best_gain = select_less(best_gain, gain, gain, best_gain)
    store(results, 0, best_gain)
    store(results, LANES, best_cut)

    best = 0
    for lane in range(n_lanes):
        best = max(best, pack_gain(results[lane], lane))
    gain, lane = unpack_gain(best)
    if gain > node.gain:
        low, high = signed(results[LANES + lane]), MISSING
        for at in range(n_rows):
            # The mask wraps the codes up to `low` round to large numbers, with no branch.
            above = signed(codes[unsigned(at * LANES + lane)]) - low - 1
            high = min(high, above & (2 * MISSING - 1))
        node.gain, node.column, node.drawn_threshold = gain, work.lane_columns[lane], np.nan
        node.low_code, node.high_code, node.missing_side = low, low + 1 + high, UNSEEN

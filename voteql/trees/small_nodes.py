"""Search a small paired node without histograms, eight columns at once.

`few_codes[i * LANES + lane]` is the code of the node's i-th row in column `few_columns[lane]`.
Each row stands for the cut just above its own code, whose left side is summed by comparing with
every row. That is quadratic, but has no branch to mispredict, and most of a tree's nodes are small.
"""

import numpy as np

from voteql.native.compiler import inlined
from voteql.native.simd import LANES, if_below, load, spread, store
from voteql.trees.array_types import Integers, signed, unsigned
from voteql.trees.bins import MISSING
from voteql.trees.gains import LEAST_SHARE, ranked, unranked
from voteql.trees.workspace import UNSEEN, Workspace


@inlined
def gather(codes: Integers, rows: Integers, lane: int, work: Workspace) -> tuple[bool, bool]:
    """Copy the rows' codes to a lane. Return whether they vary, and whether any is MISSING."""
    in_any, in_all = 0, -1
    for at in range(len(rows)):
        code = codes[rows[at]]
        work.few_codes[unsigned(at * LANES + lane)] = code
        in_any |= code
        in_all &= code
    return in_any != in_all, in_any >= MISSING


@inlined
def offer_cuts(n_lanes: int, n_rows: int, work: Workspace) -> None:
    """Record the best cut of the first `n_lanes` in the node, if it beats the best so far."""
    node, codes, pairs, results = work.node[0], work.few_codes, work.pairs, work.few_results
    weight, mean = spread(work.totals[0]), spread(work.totals[1] / work.totals[0])
    least, zero = weight * weight * spread(LEAST_SHARE), spread(0.0)
    highest = zero
    for at in range(n_rows):
        code = load(codes, at * LANES)
        highest = if_below(highest, code, code, highest)

    best_gain = best_cut = spread(-1.0)
    for candidate in range(n_rows):
        cut = load(codes, candidate * LANES)
        left_weight = left_sum = zero
        for at in range(n_rows):
            code = load(codes, at * LANES)
            left_weight = left_weight + if_below(cut, code, zero, spread(pairs[2 * at]))
            left_sum = left_sum + if_below(cut, code, zero, spread(pairs[2 * at + 1]))
        excess = left_sum - left_weight * mean
        gain = excess * excess * weight / (left_weight * (weight - left_weight) + least)
        gain = if_below(cut, highest, if_below(zero, gain, gain, zero), best_gain)
        best_cut = if_below(best_gain, gain, cut, best_cut)
        best_gain = if_below(best_gain, gain, gain, best_gain)
    store(results, 0, best_gain)
    store(results, LANES, best_cut)

    rank = 0
    for lane in range(n_lanes):
        rank = max(rank, ranked(results[lane], lane))
    gain, lane = unranked(rank)
    if gain > node.gain:
        low, high = signed(results[LANES + lane]), MISSING
        for at in range(n_rows):
            # The mask wraps the codes up to `low` round to large numbers, with no branch.
            above = signed(codes[unsigned(at * LANES + lane)]) - low - 1
            high = min(high, above & (2 * MISSING - 1))
        node.gain, node.column, node.drawn_threshold = gain, work.few_columns[lane], np.nan
        node.low_code, node.high_code, node.missing_side = low, low + 1 + high, UNSEEN

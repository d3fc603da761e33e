"""Find the best place to cut a histogram. See `workspace` for the layout.

Cut `i` sends `bins[: i + 1]` left. Its *gain* is the node's weight times the fall in impurity.
A cut is packed into one integer, the bits of its gain with the lowest replaced by its position:
taking a maximum then needs no branch, and of gains equal up to rounding the first wins.
"""

from voteql.native.compiler import inlined
from voteql.native.intrinsics import bits_float, float_bits
from voteql.native.simd import Vector, broadcast, select_less
from voteql.trees.array_types import Floats, Integers, Record, unsigned
from voteql.trees.node_totals import entropy_term
from voteql.trees.workspace import ENTROPY

_POSITION_MASK = (1 << 13) - 1

# One side's weight is found by subtraction, so below this share of the node it is only rounding.
_LEAST_SHARE = 1e-15


@inlined
def best_cut(
    bins: Integers,
    first: int,
    stop: int,
    criterion: int,
    node: Record,
    cells: Floats,
    totals: Floats,
    left_totals: Floats,
) -> tuple[float, int]:
    """Return the gain and position of the best of the cuts from `first` up to `stop`."""
    if node.paired:
        packed = _best_paired_cut(bins[:stop], first, cells, totals, left_totals)
    else:
        packed = _best_class_cut(bins[:stop], first, criterion, node, cells, totals, left_totals)
    return unpack_gain(packed)


@inlined
def unpack_gain(packed: int) -> tuple[float, int]:
    """Return the gain, rounded down, and the position."""
    return bits_float(packed & ~_POSITION_MASK), ~packed & _POSITION_MASK


@inlined
def pack_gain(gain: float, position: int) -> int:
    packed: int = (float_bits(gain) | _POSITION_MASK) - position
    return packed


@inlined
def paired_gains(left_weight: Vector, left_sum: Vector, weight: float, mean: float) -> Vector:
    """Return the gains of eight cuts of a paired node, from the sums of their left sides."""
    whole, zero = broadcast(weight), broadcast(0.0)
    excess = left_sum - left_weight * broadcast(mean)
    sides = left_weight * (whole - left_weight) + broadcast(weight * weight * _LEAST_SHARE)
    gains = excess * excess * whole / sides
    return select_less(zero, gains, gains, zero)


@inlined
def _best_paired_cut(
    bins: Integers, first: int, cells: Floats, totals: Floats, left_totals: Floats
) -> int:
    weight, mean = totals[0], totals[1] / totals[0]
    least = weight * weight * _LEAST_SHARE
    left_weight = left_sum = 0.0
    left_weights, left_sums = left_totals[: len(bins)], left_totals[len(bins) :]
    for at in range(len(bins)):
        left_weight += cells[2 * bins[at]]
        left_sum += cells[2 * bins[at] + 1]
        left_weights[at], left_sums[at] = left_weight, left_sum
    # Apart from the running sums, this loop can take several cuts at once.
    best = pack_gain(0.0, first)
    for at in range(len(bins)):
        left_weight = left_weights[at]
        excess = left_sums[at] - left_weight * mean
        gain = excess * excess * weight / (abs(left_weight * (weight - left_weight)) + least)
        best = max(best, pack_gain(gain, at) if at >= first else 0)
    return best


@inlined
def _best_class_cut(
    bins: Integers,
    first: int,
    criterion: int,
    node: Record,
    cells: Floats,
    totals: Floats,
    left_totals: Floats,
) -> int:
    weight, width, impurity = node.weight, node.width, node.impurity
    least = weight * _LEAST_SHARE
    for slot in range(width):
        left_totals[slot] = 0
    best = pack_gain(0.0, first)
    for at in range(len(bins)):
        left_weight = left_squares = right_squares = 0.0
        for slot in range(width):
            left = left_totals[slot] + cells[unsigned(bins[at] * width + slot)]
            left_totals[slot] = left
            left_weight += left
            left_squares += left * left
            right_squares += (totals[slot] - left) * (totals[slot] - left)
        if at < first:
            continue
        left_weight, right_weight = max(left_weight, least), max(weight - left_weight, least)
        if criterion == ENTROPY:
            gain = impurity
            for slot in range(width):
                gain += entropy_term(left_totals[slot], left_weight)
                gain += entropy_term(totals[slot] - left_totals[slot], right_weight)
        else:
            gain = impurity - weight + left_squares / left_weight + right_squares / right_weight
        best = max(best, pack_gain(max(gain, 0.0), at))
    return best

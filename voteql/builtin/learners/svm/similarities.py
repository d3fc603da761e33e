"""One row's similarity to every row, in loops that the compiler turns into vector code."""

import math

import numpy as np

from voteql.native.compiler import inlined
from voteql.native.intrinsics import bits_float, float_bits
from voteql.plugin import Array

KernelOptions = tuple[int, float, int, float]  # the kernel's place in KINDS, gamma, degree, coef0

TILE = 512  # rows whose sums stay in the nearest cache
KINDS = ("rbf", "poly", "sigmoid", "linear")
_RBF, _POLY, _SIGMOID = range(3)
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in a float's low bits
_LN2_HIGH = float(np.float32(math.log(2)))  # short, so that its multiples are exact
_LN2_LOW = -1.904654299957768e-09  # ln 2 - _LN2_HIGH
_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@inlined
def fill_similarities(
    columns: Array, norms: Array, options: KernelOptions, row: int, sums: Array, out: Array
) -> None:
    """`columns` is the table transposed, `norms` its rows' squares, and `sums` TILE of scratch."""
    kind, gamma, degree, coef0 = options
    norm = norms[row]
    for start in range(0, len(out), TILE):
        tile, tile_norms = out[start : start + TILE], norms[start : start + TILE]
        for at in range(len(tile)):
            sums[at] = 0.0
        for column in range(len(columns)):
            value = columns[column, row]
            if value != 0:  # most indicators are zero
                values = columns[column, start : start + TILE]
                for at in range(len(tile)):
                    sums[at] += value * values[at]
        if kind == _RBF:
            for at in range(len(tile)):
                tile[at] = _exp(-gamma * (norm + tile_norms[at] - 2 * sums[at]))
        elif kind == _POLY:
            for at in range(len(tile)):
                tile[at] = (gamma * sums[at] + coef0) ** degree
        elif kind == _SIGMOID:
            for at in range(len(tile)):
                tile[at] = math.tanh(gamma * sums[at] + coef0)
        else:
            for at in range(len(tile)):
                tile[at] = sums[at]


@inlined
def _exp(power: float) -> float:
    """For powers up to zero. The library's is a call for each value, which stops vectorising."""
    power = min(max(power, -700.0), 0.0)
    shifted = power * (1 / math.log(2)) + _ROUNDER
    doublings = shifted - _ROUNDER
    rest = power - doublings * _LN2_HIGH - doublings * _LN2_LOW
    total = 0.0
    for coefficient in _SERIES:
        total = total * rest + coefficient
    result: float = total * bits_float((float_bits(shifted) + 1023) << 52)
    return result

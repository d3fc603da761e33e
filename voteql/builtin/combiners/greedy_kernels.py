"""A loss for each member added to a running total, in one pass over (members, rows) of float32.

Memory sets the pace, hence single precision. Sums and products are kept in double precision, in
lanes: row `i` goes to lane `i % _LANES`, so that the loops vectorise in a fixed order.
"""

import numpy as np

from voteql.native.compiler import kernel
from voteql.plugin import Array

_LANES = 256
_FACTORS = 16  # so many numbers from 1e-15 to 1e4 can be multiplied within a float64's range
_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023
_FRACTION, _ONE = 2**_FRACTION_BITS - 1, _EXPONENT_BIAS << _FRACTION_BITS


@kernel
def log_sums(outputs: Array, total: Array, floor: np.float32) -> Array:
    """The log of a product, whose exponent is counted apart, spares a logarithm for each row."""
    sums, rows = np.empty(len(outputs)), len(total)
    products = np.empty(_LANES)
    bits = products.view(np.int64)
    for member in range(len(outputs)):
        products[:], exponent = 1.0, 0
        for first in range(0, rows, _LANES * _FACTORS):
            for start in range(first, min(rows, first + _LANES * _FACTORS), _LANES):
                own, others = outputs[member, start : start + _LANES], total[start : start + _LANES]
                for lane in range(len(own)):
                    products[lane] *= max(own[lane] + others[lane], floor)
            for lane in range(_LANES):
                exponent += (bits[lane] >> _FRACTION_BITS) - _EXPONENT_BIAS
                bits[lane] = bits[lane] & _FRACTION | _ONE
        sums[member] = exponent * np.log(2.0) + np.log(products).sum()
    return sums


@kernel
def absolute_sums(residuals: Array, total: Array) -> Array:
    sums, lanes = np.empty(len(residuals)), np.empty(_LANES)
    for member in range(len(residuals)):
        lanes[:] = 0.0
        for start in range(0, len(total), _LANES):
            own, others = residuals[member, start : start + _LANES], total[start : start + _LANES]
            for lane in range(len(own)):
                lanes[lane] += abs(own[lane] + others[lane])
        sums[member] = lanes.sum()
    return sums

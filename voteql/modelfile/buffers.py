"""Arrays as raw items, with their type and shape kept apart."""

import math
import re
import sys
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from voteql.modelfile import bounds
from voteql.modelfile.bounds import Extent
from voteql.stored import require

_DTYPE = re.compile(r"\|(b1|i1|u1)|<([iu][248]|f[248]|c8|c16|U[1-9][0-9]{0,7})")
_CHUNK_BYTES = 2**18


def describe(array: NDArray[Any]) -> tuple[str, str, NDArray[np.uint8]]:
    """The array's dtype, order and bytes. The order is kept because it affects rounding in BLAS."""
    dtype = array.dtype.newbyteorder("<")
    require(_DTYPE.fullmatch(dtype.str), f"it holds an array of type `{array.dtype}`")
    by_column = not array.flags.c_contiguous and array.strides[0] < array.strides[-1]
    items = np.ascontiguousarray(array.T if by_column else array, dtype)
    return dtype.str, "F" if by_column else "C", items.reshape(-1).view(np.uint8)


def extent(shape: tuple[int, ...], item_bytes: int) -> Extent:
    # An empty array of shape (10**12, 0) takes no room, but a loop over it never ends.
    return bounds.leaf(item_bytes * math.prod(max(length, 1) for length in shape))


def check_items(array: NDArray[Any]) -> None:
    """Refuse bit patterns that are no value of the array's type."""
    if array.dtype.kind == "b":
        require(array.view(np.uint8).max(initial=0) <= 1, "an array of booleans holds other values")
    elif array.dtype.kind == "U":
        points = array.ravel("K").view(np.uint32)
        require(points.max(initial=0) <= sys.maxunicode, "an array of text holds other values")


class ArrayReader:
    """Reads arrays one after another, allocating no more than the stream has left."""

    def __init__(self, stream: IO[bytes], n_bytes: int) -> None:
        self._stream = stream
        self.bytes_left = n_bytes

    def read(self, dtype: str, shape: list[int], order: str) -> NDArray[Any]:
        require(_DTYPE.fullmatch(dtype), "an array has an unknown type")
        require(order in ("C", "F"), "an array has an unknown order")
        require(
            len(shape) <= 64 and all(type(length) is int and length >= 0 for length in shape),
            "an array has an impossible shape",
        )
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        require(n_bytes <= self.bytes_left, "an array is larger than the file")
        self.bytes_left -= n_bytes
        array = np.empty(shape, dtype, "C" if order == "C" else "F")
        target = array.ravel("K").view(np.uint8).data
        for start in range(0, n_bytes, _CHUNK_BYTES):
            piece = target[start : start + _CHUNK_BYTES]
            chunk = self._stream.read(len(piece))
            require(len(chunk) == len(piece), "an array is cut short")
            piece[:] = chunk
        check_items(array)
        return array

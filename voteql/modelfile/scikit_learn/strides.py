"""Keeps the gaps in an estimator's sliced arrays, such as a PCA's components.

BLAS rounds differently on a slice than on a copy of it, and skops stores a copy.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.stored import require

_NOTE = "_voteql_strides"


def note(original: Any, copy: Any) -> None:
    """Add to `copy` the strides of the slices in `original`."""
    slices = {
        name: value.strides
        for name, value in vars(original).items()
        if _is_for_blas(value) and not value.flags.forc
    }
    if slices:
        setattr(copy, _NOTE, slices)


def restore(owner: Any) -> None:
    attributes = vars(owner)
    for name, strides in attributes.pop(_NOTE, {}).items():
        array = attributes[name]
        require(_is_for_blas(array) and len(strides) == array.ndim, "an array has odd strides")
        attributes[name] = _spaced(array, strides)


def _is_for_blas(value: object) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind == "f"
        and value.ndim <= 2
        and value.size > 1
    )


def _spaced(array: NDArray[Any], strides: tuple[int, ...]) -> NDArray[Any]:
    """A copy with the same order, directions and gaps. Each gap is one item, to bound the size."""
    steps = [0] * array.ndim
    span = old_span = array.itemsize
    for axis in sorted(range(array.ndim), key=lambda axis: abs(strides[axis])):
        steps[axis] = span if abs(strides[axis]) == old_span else span + array.itemsize
        span, old_span = steps[axis] * array.shape[axis], abs(strides[axis]) * array.shape[axis]
    forwards: NDArray[Any] = np.ndarray(array.shape, array.dtype, bytearray(span), strides=steps)
    spaced = np.flip(forwards, tuple(axis for axis, stride in enumerate(strides) if stride < 0))
    spaced[...] = array
    return spaced

"""Names for the types that the kernels exchange."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]

# numba reads a structured array's fields as attributes, which no static type describes.
Records: TypeAlias = Any
Record: TypeAlias = Any

# Conversions inside a kernel. An unsigned index spares numba its test for a negative one.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)

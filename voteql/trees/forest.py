"""Fitted trees, and what they predict."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from voteql.trees import storage
from voteql.trees.array_types import Floats
from voteql.trees.layout import LEFT, NODE, PackedTrees, concatenate
from voteql.trees.traversal import add_leaves

_MANY_ROWS = 64
_COLUMNS_PER_TREE = 2


class Forest:
    """An immutable sequence of trees that read `n_columns` columns and give `width` outputs."""

    __slots__ = ("_n_columns", "_trees", "_width")

    def __init__(self, trees: PackedTrees, n_columns: int, width: int) -> None:
        """Trust `trees`. Anything from outside goes through `from_arrays` or `from_nodes`."""
        self._trees = trees
        self._n_columns = n_columns
        self._width = width

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Rebuild what `to_arrays` described. Raises ValueError unless it is safe to walk."""
        return cls(*storage.read(arrays))

    @classmethod
    def from_nodes(cls, trees: Iterable[storage.TreeNodes], n_columns: int, width: int) -> Self:
        """Adopt trees that were grown elsewhere, with the same checks as `from_arrays`."""
        return cls.from_arrays(storage.describe_nodes(trees, n_columns, width))

    @classmethod
    def join(cls, forests: Iterable["Forest"]) -> Self:
        """Put the trees of several forests in one, in order."""
        forests = list(forests)
        shapes = {(forest.n_columns, forest.width) for forest in forests}
        if len(shapes) != 1:
            raise ValueError(f"join needs forests of one (columns, width), got {sorted(shapes)}")
        parts = [forest._trees for forest in forests]
        starts = np.zeros(sum(map(len, forests)) + 1, np.int64)
        sizes = [part.starts[1:] - part.starts[:-1] for part in parts]
        np.cumsum(np.concatenate(sizes), out=starts[1:])
        return cls(PackedTrees(concatenate([part.nodes for part in parts]), starts), *shapes.pop())

    @property
    def n_columns(self) -> int:
        return self._n_columns

    @property
    def width(self) -> int:
        return self._width

    @property
    def n_splits(self) -> int:
        return int(np.count_nonzero(self._trees.nodes["links"][:, LEFT]))

    def __len__(self) -> int:
        return len(self._trees.starts) - 1

    def __repr__(self) -> str:
        return f"<Forest of {len(self)} trees, {self.n_splits} splits>"

    def __reduce__(self) -> tuple[Any, ...]:
        # As it lies in memory: `to_arrays` and its checks can take longer than growing the trees.
        nodes, starts = self._trees
        return _unpickled, (nodes.view(np.uint8), starts, self._n_columns, self._width)

    def first(self, n: int) -> Self:
        """Return the first `n` trees, without copying them."""
        if not 1 <= n <= len(self):
            raise ValueError(f"cannot take the first {n} of {len(self)} trees")
        nodes, starts = self._trees
        trees = PackedTrees(nodes[: starts[n]], starts[: n + 1])
        return type(self)(trees, self._n_columns, self._width)

    def predict(self, X: Floats) -> Floats:
        """Return the mean of the trees' leaf values, as (rows, width)."""
        out = np.zeros((len(X), self._width))
        nodes, starts = self._trees
        add_leaves(*self._flatten(X, len(self)), nodes, starts, out)
        if len(starts) > 2:
            out /= len(starts) - 1
        return out

    def add(self, X: Floats, out: Floats, start: int = 0, stop: int | None = None) -> None:
        """Add the leaf values of trees `start` to `stop` into `out`.

        Each row receives them one tree at a time, so its sum does not depend on the other rows
        or on how the range is cut into calls.
        """
        stop = len(self) if stop is None else stop
        if not 0 <= start <= stop <= len(self):
            raise ValueError(f"cannot add trees {start} to {stop} of {len(self)}")
        shape = (len(X), self._width)
        if out.shape != shape or out.dtype != np.float64 or not out.flags.writeable:
            raise ValueError(f"out must be writable float64 {shape}, got {out.dtype} {out.shape}")
        sums = np.ascontiguousarray(out)
        nodes, starts = self._trees
        add_leaves(*self._flatten(X, stop - start), nodes, starts[start : stop + 1], sums)
        if sums is not out:
            out[:] = sums

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Describe the forest in plain arrays; `storage` documents them."""
        return storage.describe(self._trees, self._n_columns, self._width)

    def _flatten(self, X: Floats, n_trees: int) -> tuple[Floats, int, int, bool]:
        """Return the cells of X as the kernel's one type, its strides, and whether it is plain."""
        X = np.asarray(X, np.float64)
        if X.ndim != 2 or X.shape[1] != self._n_columns:
            raise ValueError(f"the trees read {self._n_columns} columns, got shape {X.shape}")
        # Making sure of a plain table reads all of it, which only many trees and rows repay.
        repays = len(X) >= _MANY_ROWS and n_trees * _COLUMNS_PER_TREE >= self._n_columns
        if X.flags.fnc and not repays:
            cells, row_stride, column_stride = X.ravel("F"), 1, len(X)
        else:
            cells, row_stride, column_stride = X.ravel(), self._n_columns, 1
        if not self._n_columns:
            cells = np.zeros(1)  # A row at a leaf still reads its first cell.
        cells.setflags(write=False)
        return cells, row_stride, column_stride, repays and not np.isnan(cells.max())


def _unpickled(raw: NDArray[Any], starts: NDArray[Any], n_columns: int, width: int) -> Forest:
    # Unpickled arrays can be read-only or unaligned, and each kind would compile anew.
    nodes = np.require(raw.view(NODE), requirements=("A", "W"))
    return Forest(PackedTrees(nodes, starts.copy()), n_columns, width)

"""Rows, prepared for searching by whichever method suits them. Both find the same rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from voteql.core.votes import Array
from voteql.threads import parallel_map

Search = Callable[[Array, Array, Array], Any]  # (queries, their heaps' distances, their rows)

_QUERIES_PER_BLOCK = 128
_PROBES = 16
# Measured break-even points: building the tree, and a row measured in it against by brute force.
_TREE_ROWS = 2048
_TREE_QUERIES_PER_COLUMN = 64
_TREE_COST = 10


class NeighbourIndex:
    """Distances are sums of |difference| ** power, or the largest difference if that is inf."""

    def __init__(self, X: Array, power: float = 2) -> None:
        self._X = _table(X)
        self._power = float(power)

    def nearest(self, queries: Array, k: int) -> tuple[Array, Array]:
        """(queries, k) of row numbers and of distances (by default squared), nearest first."""
        from voteql.neighbours.heaps import sort_heaps

        queries = _table(queries)
        if queries.shape[1] != self._X.shape[1]:
            raise ValueError(f"the rows have {self._X.shape[1]} columns, not {queries.shape[1]}")
        if not 1 <= k <= len(self._X):
            raise ValueError(f"cannot find {k} neighbours among {len(self._X)} rows")
        search = self._tree if self._suits_tree(queries, k) else self._brute_force
        distances, rows = _empty_heaps(len(queries), k)

        def answer(start: int) -> None:
            block = slice(start, start + _QUERIES_PER_BLOCK)
            search(queries[block], distances[block], rows[block])
            sort_heaps(distances[block], rows[block])

        parallel_map(answer, range(0, len(queries), _QUERIES_PER_BLOCK))
        return rows, distances

    def _suits_tree(self, queries: Array, k: int) -> bool:
        rows, columns = self._X.shape
        if self._power != 2:
            return True
        if rows < _TREE_ROWS or len(queries) < _TREE_QUERIES_PER_COLUMN * columns:
            return False
        probes = _table(queries[:: len(queries) // _PROBES])
        measured = self._tree(probes, *_empty_heaps(len(probes), k))
        return bool(measured * _TREE_COST < rows * len(probes))

    @cached_property
    def _tree(self) -> Search:
        from voteql.neighbours.kd_tree import build_kd_tree, search_kd_tree

        return partial(search_kd_tree, *build_kd_tree(self._X), self._power)

    @cached_property
    def _brute_force(self) -> Search:
        from voteql.neighbours.brute_force import BruteForce

        return BruteForce(self._X).search


def _table(X: Array) -> Array:
    """As the one type of array that the kernels are compiled for."""
    table: Array = np.require(X, np.float64, ["C", "A"]).view()
    if table.ndim != 2 or not table.shape[1] or not np.isfinite(table).all():
        raise ValueError("a neighbour search needs rows of finite numbers")
    table.flags.writeable = False
    return table


def _empty_heaps(count: int, k: int) -> tuple[Array, Array]:
    from voteql.neighbours.heaps import NO_ROW

    return np.full((count, k), np.inf), np.full((count, k), NO_ROW)

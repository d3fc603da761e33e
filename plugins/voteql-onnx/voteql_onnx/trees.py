"""A stored forest as `TreeEnsemble` nodes, whose every leaf adds one number to one output."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from onnx import numpy_helper

from voteql.plugin import Array
from voteql_onnx.arithmetic import total
from voteql_onnx.graph import ML, Value
from voteql_onnx.refusal import refusal

_CELLS_PER_ROW = 256  # that one group of trees looks up at once
_LESS_OR_EQUAL = 0


def leaf_sums(forest: Mapping[str, Array], X: Value) -> Value:
    """(rows, outputs): the sum of the leaves that each row reaches."""
    trees, width = _Trees(forest), int(forest["width"][0])
    if (forest["leaf_terms"] == 1).all():
        return trees.ensemble(X, range(len(trees)), forest["output"], forest["value"], width)
    # A leaf has several numbers, so each tree answers with the place of its leaf in a table.
    terms = forest["leaf_terms"].astype(np.int64)
    table = np.zeros((len(terms), width))
    np.add.at(table, (np.repeat(np.arange(len(terms)), terms), forest["output"]), forest["value"])
    table, places = np.unique(table, axis=0, return_inverse=True)
    size = max(1, _CELLS_PER_ROW // width)
    outputs, sums = np.repeat(np.arange(len(trees)) % size, forest["tree_leaves"]), []
    for start in range(0, len(trees), size):
        group = range(start, min(start + size, len(trees)))
        reached = trees.ensemble(X, group, outputs, places.ravel(), len(group))
        sums.append(X.graph.apply("Gather", table, reached.as_index()).across("Sum", keep=False))
    return total(sums)


class _Trees:
    def __init__(self, forest: Mapping[str, Array]) -> None:
        counts = forest["tree_splits"].astype(np.int64)
        links = sum(np.count_nonzero(forest[side] >= 0) for side in ("left", "right"))
        if links > counts.sum() - np.count_nonzero(counts):  # a runtime would copy it for each path
            raise refusal("a tree in which two paths share a split")
        # A tree must have a split, so a lone leaf gets one with itself on both sides.
        lone = (counts.cumsum() - counts)[counts == 0]
        fills = {"column": 0, "threshold": 0.0, "missing_left": False, "left": -1, "right": -1}
        self._splits = {name: np.insert(forest[name], lone, fill) for name, fill in fills.items()}
        self._first_split = np.append(0, np.maximum(counts, 1).cumsum())
        self._first_leaf = np.append(0, forest["tree_leaves"].cumsum(dtype=np.int64))
        self._reads_columns = bool(forest["n_columns"][0])

    def __len__(self) -> int:
        return len(self._first_split) - 1

    def ensemble(self, X: Value, trees: range, outputs: Array, values: Array, width: int) -> Value:
        """`outputs` and `values` have an item for each leaf of the whole forest."""
        first_split = self._first_split[trees.start : trees.stop + 1]
        first_leaf = self._first_leaf[trees.start : trees.stop + 1]
        splits = {name: it[first_split[0] : first_split[-1]] for name, it in self._splits.items()}
        roots = first_split[:-1] - first_split[0]
        own_root = np.repeat(roots, np.diff(first_split))
        own_leaf = np.repeat(first_leaf[:-1], np.diff(first_split))
        children = np.array([splits["left"], splits["right"]], dtype=np.int64)
        is_leaf = children < 0
        leaves, links = (own_leaf + ~children)[is_leaf], own_root + children
        links[is_leaf] = np.arange(len(leaves))
        # Older runtimes take a root for a leaf if its links have one number, even of two kinds.
        # So each link has a leaf of its own, and one that clashes with a split gets a later copy.
        clashes = is_leaf & (links[0] == links[1])
        leaves = np.append(leaves, leaves[links[clashes]])
        links[clashes] = np.arange(len(leaves) - clashes.sum(), len(leaves))
        return (X if self._reads_columns else X.graph.for_each_row(0.0)).apply(
            "TreeEnsemble",
            domain=ML,
            n_targets=width,
            tree_roots=roots.tolist(),
            nodes_featureids=splits["column"].tolist(),
            nodes_splits=numpy_helper.from_array(splits["threshold"]),
            nodes_modes=numpy_helper.from_array(np.full(len(own_root), _LESS_OR_EQUAL, np.uint8)),
            nodes_missing_value_tracks_true=splits["missing_left"].astype(int).tolist(),
            leaf_targetids=outputs[leaves].tolist(),
            leaf_weights=numpy_helper.from_array(values[leaves].astype(np.float64)),
            nodes_truenodeids=links[0].tolist(),
            nodes_trueleafs=is_leaf[0].astype(int).tolist(),
            nodes_falsenodeids=links[1].tolist(),
            nodes_falseleafs=is_leaf[1].astype(int).tolist(),
        )

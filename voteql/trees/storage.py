"""A forest as plain one-dimensional arrays: the form that model files keep.

    n_columns, width     one number each: the columns read and the outputs given
    tree_splits          for each tree, how many splits it has
    tree_leaves          for each tree, how many leaves

    column, threshold    for each split, tree after tree: `X[row, column] <= threshold` goes left
    missing_left         whether NaN goes left
    left, right          the children, numbered within the tree: `i` is its split i, which must
                         come after this one, and `-1 - i` is its leaf i. Splits may share a leaf.

    leaf_terms           for each leaf, tree after tree, how many terms it has
    output, value        for each term, leaf after leaf: it adds `value` to that output

A tree's root is its split 0 or, if it has no splits, its leaf 0. `threshold` and `value` are
float64 and `missing_left` is bool; the rest are integers of any size.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voteql.trees.array_types import Integers
from voteql.trees.layout import LEFT, MAX_LINK, MAX_WIDTH, NODE, RIGHT, PackedTrees

Arrays = dict[str, NDArray[Any]]

_NAMES = (
    *("n_columns", "width", "tree_splits", "tree_leaves"),
    *("column", "threshold", "missing_left", "left", "right"),
    *("leaf_terms", "output", "value"),
)


class TreeNodes(NamedTuple):
    """One tree grown elsewhere. The first five fields have an item for each split, as above.

    `values` is (leaves, width), or (leaves,) if every leaf adds to the one column `output`.
    """

    feature: ArrayLike
    threshold: ArrayLike
    missing_left: ArrayLike
    left: ArrayLike
    right: ArrayLike
    values: ArrayLike
    output: int = 0


def describe(trees: PackedTrees, n_columns: int, width: int) -> Arrays:
    nodes, starts = trees
    is_split, last = nodes["links"][:, LEFT] != 0, nodes["last"] != 0
    splits, terms = np.flatnonzero(is_split), np.flatnonzero(~is_split)
    first_split, leaves_before = splits.searchsorted(starts), _starts(last)
    tree_splits, first_leaf = np.diff(first_split), leaves_before[starts]
    numbers = ~(leaves_before[:-1] - np.repeat(first_leaf[:-1], np.diff(starts)))
    numbers[splits] = np.arange(len(splits)) - np.repeat(first_split[:-1], tree_splits)
    split = nodes.take(splits)
    return {
        "n_columns": np.array([n_columns], np.int64),
        "width": np.array([width], np.int64),
        "tree_splits": _narrow(tree_splits),
        "tree_leaves": _narrow(np.diff(first_leaf)),
        "column": _narrow(split["column"].copy()),
        "threshold": split["number"].copy(),
        "missing_left": split["missing_side"] == LEFT,
        "left": _narrow(numbers[splits + split["links"][:, LEFT]]),
        "right": _narrow(numbers[splits + split["links"][:, RIGHT]]),
        "leaf_terms": _narrow(np.diff(np.flatnonzero(last[terms]), prepend=-1)),
        "output": _narrow(nodes["output"][terms]),
        "value": nodes["number"][terms],
    }


def describe_nodes(trees: Iterable[TreeNodes], n_columns: int, width: int) -> Arrays:
    parts = [_describe_tree(tree, width) for tree in trees]
    _require(bool(parts), "there are no trees")
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return {"n_columns": np.array([n_columns]), "width": np.array([width]), **arrays}


def _describe_tree(tree: TreeNodes, width: int) -> Arrays:
    def whole(numbers: ArrayLike) -> NDArray[Any]:
        return np.asarray(numbers) if np.size(numbers) else np.empty(0, np.int8)

    splits = {
        "column": whole(tree.feature),
        "threshold": np.asarray(tree.threshold, np.float64),
        "missing_left": np.asarray(tree.missing_left, np.bool_),
        "left": whole(tree.left),
        "right": whole(tree.right),
    }
    n_splits = splits["column"].size
    _require(
        all(array.shape == (n_splits,) for array in splits.values()),
        "a tree's split arrays differ in length",
    )
    values = np.asarray(tree.values, np.float64)
    _require(
        values.ndim == 1 or values.shape[1:] == (width,),
        f"leaf values of shape {values.shape} do not fit a width of {width}",
    )
    outputs = np.array([tree.output]) if values.ndim == 1 else np.arange(width)
    return splits | {
        "tree_splits": np.array([n_splits]),
        "tree_leaves": np.array([len(values)]),
        "leaf_terms": np.full(len(values), len(outputs)),
        "output": np.tile(outputs, len(values)),
        "value": values.ravel(),
    }


def read(arrays: Mapping[str, NDArray[Any]]) -> tuple[PackedTrees, int, int]:
    """Check everything that the predictor relies on; return the trees, columns and width.

    Nothing is allocated by a count until an array of that length has been seen.
    """
    _require(set(arrays) == set(_NAMES), f"expected the arrays {', '.join(_NAMES)}")
    n_columns = int(_integers(arrays, "n_columns", 1, 0, MAX_LINK)[0])
    width = int(_integers(arrays, "width", 1, 1, MAX_WIDTH)[0])
    tree_splits = _integers(arrays, "tree_splits", None, 0, MAX_LINK)
    _require(len(tree_splits) > 0, "there are no trees")
    tree_leaves = _integers(arrays, "tree_leaves", len(tree_splits), 1, MAX_LINK)
    first_split, first_leaf = _starts(tree_splits), _starts(tree_leaves)
    first_term = _starts(_integers(arrays, "leaf_terms", first_leaf[-1], 1, width))
    n_splits, n_terms = int(first_split[-1]), int(first_term[-1])

    value = _vector(arrays, "value", n_terms, ("f8",))
    _require(np.isfinite(value).all(), "a leaf value is not finite")
    threshold = _vector(arrays, "threshold", n_splits, ("f8",))
    _require(not np.isnan(threshold).any(), "a threshold is NaN")

    # Each tree is laid out as its splits and then its terms.
    terms_before = first_term[first_leaf]
    starts = _starts(tree_splits.astype(np.int64) + np.diff(terms_before)).astype(np.int64)
    splits = np.arange(n_splits) + np.repeat(terms_before[:-1], tree_splits)
    terms = np.arange(n_terms) + np.repeat(first_split[1:], np.diff(terms_before))
    nodes = np.zeros(starts[-1], NODE)
    nodes["number"][terms] = value
    nodes["output"][terms] = _integers(arrays, "output", n_terms, 0, width - 1)
    nodes["last"][terms[first_term[1:] - 1]] = True
    nodes["number"][splits] = threshold
    nodes["column"][splits] = _integers(arrays, "column", n_splits, 0, n_columns - 1)
    # Through bytes, because a bool read from a file can hold any of 256 values.
    missing_left = _vector(arrays, "missing_left", n_splits, ("b1",)).view(np.uint8)
    nodes["missing_side"][splits] = missing_left == 0

    leaves = terms[first_term[:-1]]
    leaf_base = np.repeat(first_leaf[:-1], tree_splits)
    own_number = np.arange(n_splits, dtype=np.int32) - np.repeat(first_split[:-1], tree_splits)
    split_limit = np.repeat(tree_splits, tree_splits)
    leaf_limit = np.repeat(tree_leaves, tree_splits)
    for side, name in ((LEFT, "left"), (RIGHT, "right")):
        child = _integers(arrays, name, n_splits, -MAX_LINK, MAX_LINK)
        is_leaf = child < 0
        _require(
            (child < split_limit).all() and (~child < leaf_limit).all(),
            f"`{name}` points outside its tree",
        )
        _require((is_leaf | (child > own_number)).all(), f"`{name}` points backwards")
        to_leaf = leaves.take(leaf_base + ~child, mode="clip") - splits
        nodes["links"][:, side][splits] = np.where(is_leaf, to_leaf, child - own_number)
    return PackedTrees(nodes, starts), n_columns, width


def _vector(
    arrays: Mapping[str, NDArray[Any]], name: str, length: int | None, types: tuple[str, ...]
) -> NDArray[Any]:
    array = arrays[name]
    _require(isinstance(array, np.ndarray) and array.ndim == 1, f"`{name}` is not a vector")
    _require(array.dtype.str[1:].startswith(types), f"`{name}` has type {array.dtype}")
    _require(length in (None, len(array)), f"`{name}` has {len(array)} items, not {length}")
    return np.asarray(array)


def _integers(
    arrays: Mapping[str, NDArray[Any]], name: str, length: int | None, low: int, high: int
) -> NDArray[np.int32]:
    array = _vector(arrays, name, length, ("i", "u"))
    _require(
        len(array) == 0 or low <= int(array.min()) <= int(array.max()) <= high,
        f"`{name}` has a value outside {low} to {high}",
    )
    return array.astype(np.int32)


def _starts(counts: NDArray[Any]) -> NDArray[np.int32]:
    _require(counts.sum(dtype=np.int64) <= MAX_LINK, "the forest is too large")
    starts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    return starts


def _narrow(numbers: Integers) -> Integers:
    reach = max(int(numbers.max(initial=0)), ~int(numbers.min(initial=0)))
    return numbers.astype(np.min_scalar_type(~reach), copy=False)


def _require(condition: bool | np.bool_, problem: str) -> None:
    if not condition:
        raise ValueError(f"invalid trees: {problem}")

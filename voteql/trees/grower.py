"""Grow any number of trees from one binned training set."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from voteql.trees import workspace
from voteql.trees.array_types import Floats, Integers, Records
from voteql.trees.bins import BinnedColumns
from voteql.trees.depth_first import grow_trees
from voteql.trees.forest import Forest
from voteql.trees.layout import MAX_LINK, MAX_WIDTH, PackedTrees, concatenate

_CRITERIA = {
    "gini": workspace.GINI,
    "entropy": workspace.ENTROPY,
    "squared_error": workspace.SQUARED_ERROR,
}


@dataclass(frozen=True)
class TreeSettings:
    """The rules a tree grows by. They mean what they do in scikit-learn."""

    criterion: Literal["gini", "entropy", "squared_error"]
    depth: int | None
    min_samples_leaf: int
    min_samples_split: int
    features: int
    random_thresholds: bool
    min_impurity_decrease: float = 0.0

    def __post_init__(self) -> None:
        if self.criterion not in _CRITERIA:
            raise ValueError(f"criterion is one of {', '.join(_CRITERIA)}, got {self.criterion!r}")
        for name, least in (
            ("depth", 0),
            ("min_samples_leaf", 1),
            ("min_samples_split", 2),
            ("features", 1),
            ("min_impurity_decrease", 0),
        ):
            value = getattr(self, name)
            if value is not None and not value >= least:
                raise ValueError(f"{name} must be at least {least}, got {value}")


class TreeGrower:
    """Grows trees for one target. Threads may share it, each growing its own tree."""

    def __init__(
        self, binned: BinnedColumns, y: NDArray[Any], n_classes: int, settings: TreeSettings
    ) -> None:
        """`y` holds class codes below `n_classes`, or values if `n_classes` is 0."""
        if (n_classes == 0) != (settings.criterion == "squared_error"):
            raise ValueError(f"{settings.criterion} does not suit a target of {n_classes} classes")
        if n_classes > MAX_WIDTH:
            raise ValueError(f"trees take at most {MAX_WIDTH:,} classes, got {n_classes:,}")
        self._binned = binned
        self._n_classes = n_classes
        self._targets, target_unit = _checked_targets(y, binned.n_rows, n_classes)
        self._rules = _rules(settings, n_classes, target_unit)
        self._all_columns = np.arange(binned.n_columns, dtype=np.uint32)
        self._per_thread = threading.local()

    def grow(self, weights: Floats, seed: int, columns: Integers | None = None) -> Forest:
        """Grow a tree on the rows of non-zero weight, splitting only on `columns` if given."""
        return self.grow_batch(np.asarray(weights)[None], [seed], [columns])[0]

    def grow_batch(
        self, weights: Floats, seeds: Sequence[int], columns: Sequence[Integers | None]
    ) -> list[Forest]:
        """Do what `grow` does for each row of `weights`, in one call of the kernel.

        Every tree must be allowed the same number of columns.
        """
        binned = self._binned
        weights = np.ascontiguousarray(weights, np.float64).view()
        weights.setflags(write=False)  # so that one compiled kernel takes either kind
        if weights.shape != (len(seeds), binned.n_rows) or len(columns) != len(seeds):
            raise ValueError(f"expected {binned.n_rows} weights a tree, got shape {weights.shape}")
        usable = np.array([self._checked_columns(each) for each in columns])
        states = np.array([int(seed) % 2**63 for seed in seeds], np.int64)
        work, starts = self._workspace(len(seeds)), np.zeros(len(seeds) + 1, np.int64)
        grow_trees(binned, self._targets, weights, usable, states, self._rules, work, starts)

        nodes, trees = concatenate([work.tree[: starts[-1]]]), []
        for start, stop in pairwise(starts.tolist()):
            if start == stop:
                raise ValueError("weights must be finite, none negative and not all zero")
            tree = PackedTrees(nodes[start:stop], np.array((0, stop - start), np.int64))
            trees.append(Forest(tree, binned.n_columns, max(self._n_classes, 1)))
        return trees

    def _checked_columns(self, columns: Integers | None) -> Integers:
        if columns is None:
            return self._all_columns
        distinct = np.unique(columns)
        n_columns = self._binned.n_columns
        if len(distinct) and not (
            distinct.dtype.kind in "iu" and distinct[0] >= 0 and distinct[-1] < n_columns
        ):
            raise ValueError(f"columns must be whole numbers from 0 to {n_columns - 1}")
        return distinct.astype(np.uint32)

    def _workspace(self, n_trees: int) -> workspace.Workspace:
        work: workspace.Workspace | None = getattr(self._per_thread, "work", None)
        n_rows, n_flags = self._binned.n_rows, len(self._binned.rare_code)
        if work is None or len(work.tree) < 2 * n_rows * n_trees:
            work = workspace.allocate(n_rows, self._n_classes, n_flags, n_trees)
            self._per_thread.work = work
        return work


def _checked_targets(y: NDArray[Any], n_rows: int, n_classes: int) -> tuple[Floats, float]:
    """Return the targets as floats, and what they were divided by."""
    targets = np.array(y, np.float64)
    if targets.shape != (n_rows,):
        raise ValueError(f"expected {n_rows} targets, got shape {targets.shape}")
    if not np.isfinite(targets).all():
        raise ValueError("every target must be finite")
    if n_classes:
        if targets.min() < 0 or targets.max() >= n_classes or (targets != targets.round()).any():
            raise ValueError(f"class codes must be whole numbers from 0 to {n_classes - 1}")
        return targets, 1.0
    # A power of two divides exactly, and keeps the squares of any targets within range.
    unit = math.ldexp(0.5, math.frexp(np.abs(targets).max())[1])
    return targets / unit, unit


def _rules(settings: TreeSettings, n_classes: int, target_unit: float) -> Records:
    rules = np.zeros(1, workspace.RULES)
    rules["criterion"] = _CRITERIA[settings.criterion]
    rules["n_classes"] = n_classes
    rules["depth"] = MAX_LINK if settings.depth is None else min(settings.depth, MAX_LINK)
    rules["min_samples_leaf"] = min(settings.min_samples_leaf, MAX_LINK)
    least_to_split = max(settings.min_samples_split, 2 * settings.min_samples_leaf)
    rules["min_samples_split"] = min(least_to_split, MAX_LINK)
    rules["features"] = min(settings.features, MAX_LINK)
    rules["min_impurity_decrease"] = settings.min_impurity_decrease / target_unit / target_unit
    rules["target_unit"] = target_unit
    rules["random_thresholds"] = settings.random_thresholds
    return rules

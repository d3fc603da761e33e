"""LightGBM's fitted trees, in the form that VoteQL's own predictor walks."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from voteql.builtin.learners.layers import answers, check_outputs
from voteql.builtin.learners.lightgbm.units import ColumnRanks
from voteql.plugin import Array, Format, Gives, Stored, parallel_map, require

if TYPE_CHECKING:
    from voteql.trees import Forest

_ROWS_PER_BLOCK = 8192
# Bits of LightGBM's `decision_type`.
_GAPS_GO_LEFT, _SAW_GAPS = 2, 8


@dataclass(frozen=True)
class BoostedTrees(Stored):
    forest: Any  # a `Forest`, whose import would load numba
    gives: Gives
    offset: float  # the output is offset + scale × the sum of the trees
    scale: float
    log_link: bool

    def check(self) -> None:
        require(math.isfinite(self.offset + self.scale), "its units are not finite")
        check_outputs(self.gives, self.forest.width)

    def predict(self, X: Array) -> Array:
        sums = np.zeros((len(X), self.forest.width))
        blocks = [slice(at, at + _ROWS_PER_BLOCK) for at in range(0, len(X), _ROWS_PER_BLOCK)]
        parallel_map(lambda block: self.forest.add(X[block], sums[block]), blocks)
        return answers(self.offset + self.scale * sums, self.gives, self.log_link)


def read_forest(model_text: str, n_columns: int, width: int, ranks: ColumnRanks) -> Forest:
    """The trees in LightGBM's text form, which has only numeric splits here."""
    from voteql.trees import Forest, TreeNodes

    def numbers(name: str, dtype: type) -> list[Array]:
        lines = re.findall(f"\n{name}=(.*)", model_text)
        return [np.fromstring(line, dtype, sep=" ") for line in lines]

    whole = "split_feature decision_type left_child right_child internal_count leaf_count"
    fields = [numbers(name, int) for name in whole.split()]
    fields += [numbers("threshold", float), numbers("leaf_value", float)]
    trees = []
    for at, tree in enumerate(zip(*fields, strict=True)):
        column, kind, left, right, split_rows, leaf_rows, threshold, values = tree
        rows = np.concatenate([split_rows, leaf_rows[::-1]])  # leaf i is child -1 - i
        # LightGBM reads a gap as zero where it met none in training; most rows are a better guide.
        gaps_left = np.where(kind & _SAW_GAPS, kind & _GAPS_GO_LEFT, rows[left] >= rows[right])
        threshold = ranks.unranked(column, threshold)
        trees.append(TreeNodes(column, threshold, gaps_left, left, right, values, at % width))
    return Forest.from_nodes(trees, n_columns, width)


def _dump(fitted: BoostedTrees) -> dict[str, Any]:
    return fitted.state() | {"forest": fitted.forest.to_arrays()}


def _load(state: dict[str, Any]) -> BoostedTrees:
    from voteql.trees import Forest

    require(isinstance(state["forest"], dict), "it has no trees")
    return BoostedTrees.restored(state | {"forest": Forest.from_arrays(state["forest"])})


FORMAT = Format("boosted_trees", BoostedTrees, _dump, _load)

"""Decision trees: one grower and one predictor, compiled with numba.

Code the columns once with `bin_columns`, grow trees from them with a `TreeGrower`, and join the
trees into a `Forest`. Nothing here starts a thread; the kernels release the GIL for the caller's.
"""

from voteql.trees.bins import BinnedColumns, bin_columns
from voteql.trees.forest import Forest
from voteql.trees.grower import TreeGrower, TreeSettings
from voteql.trees.storage import TreeNodes

__all__ = ["BinnedColumns", "Forest", "TreeGrower", "TreeNodes", "TreeSettings", "bin_columns"]

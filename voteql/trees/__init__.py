"""Decision trees: one grower and one predictor, compiled with numba.

Code the columns once with `code_columns`, grow trees from them with a `Grower`, and join the
trees into a `Forest`. Nothing here starts a thread; the kernels release the GIL for the caller's.
"""

from voteql.trees.bins import CodedColumns, code_columns
from voteql.trees.forest import Forest
from voteql.trees.grower import Grower, Growth
from voteql.trees.storage import TreeNodes

__all__ = ["CodedColumns", "Forest", "Grower", "Growth", "TreeNodes", "code_columns"]

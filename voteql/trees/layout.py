"""How trees lie in memory.

A tree is a run of nodes, root first. A *link* is the distance from one node to another, so a tree
means the same wherever it is copied to.

    split   a row follows `links[0]` if `X[row, column] <= number`, `links[1]` if it is greater,
            and `links[missing_side]` if it is NaN
    term    adds `number` to one `output`. Its links and column are 0, so a row that takes another
            step stays where it is.

A leaf is a run of terms that ends with a `last` one. So a pure leaf costs one addition however
many classes there are, and a tree's pure leaves of one class are all the same term.
"""

from typing import NamedTuple

import numpy as np

from voteql.trees.array_types import Integers, Records

LEFT, RIGHT = 0, 1
MAX_LINK = 2**31 - 1
MAX_WIDTH = 2**16

NODE = np.dtype(
    [
        ("number", "f8"),
        ("links", "i4", (2,)),
        ("column", "u4"),
        ("output", "u2"),
        ("missing_side", "u1"),
        ("last", "u1"),
    ],
    align=True,
)


class PackedTrees(NamedTuple):
    """Trees end to end: tree t is `nodes[starts[t] : starts[t + 1]]`."""

    nodes: Records
    starts: Integers


def concatenate(runs: list[Records]) -> Records:
    """Copy runs of nodes as bytes: numpy copies records field by field, ten times more slowly."""
    return np.concatenate([run.view(np.uint8) for run in runs]).view(NODE)

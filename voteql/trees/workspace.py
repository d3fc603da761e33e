"""What the growing kernels read, and the memory they work in.

A node owns a range of `rows`, kept ascending so that a column is read front to back. While it is
being split, its i-th row is also described by

    pairs[2 * i]         the row's weight
    pairs[2 * i + 1]     in a *paired* node, its weight times (target - the first row's target)
    slots[i]             in any other node, its class's place among those in the node

A node is paired under squared error, and under Gini when it holds just two classes, where Gini
is twice the variance of a 0/1 target. A histogram has `node.width` cells for each bin: the sums
of the pairs, or the weight of each class in the node. `totals` has the same cells for the whole
node. `cells`, `marks`, `counts`, `opened` and `class_weights` are all zero between uses.
"""

from typing import NamedTuple

import numpy as np

from voteql.native.intrinsics import MARKS_PER_WORD
from voteql.native.simd import LANES
from voteql.trees.array_types import Floats, Integers, Records
from voteql.trees.bins import MAX_BINS, MISSING
from voteql.trees.layout import NODE

GINI, ENTROPY, SQUARED_ERROR = range(3)

# Beside LEFT and RIGHT: the node has no missing value in the column.
UNSEEN = 2

# In place of a split's `high`: only missing values go right.
NO_KEY = -1
# Likewise: the split has no keys, and rows go by their values and its drawn threshold.
BY_VALUE = -2

# Up to this size a paired node is searched without histograms.
SMALL_NODE_ROWS = 32

RULES = np.dtype(
    [
        ("criterion", "i8"),
        ("n_classes", "i8"),
        ("depth", "i8"),
        ("min_samples_leaf", "i8"),
        ("min_samples_split", "i8"),
        ("features", "i8"),
        ("min_impurity_decrease", "f8"),
        ("target_unit", "f8"),  # what the targets were divided by
        ("random_thresholds", "?"),
    ],
    align=True,
)

SEARCH = np.dtype(
    [
        ("random", "u8"),  # the generator's state, which runs on from node to node
        ("width", "i8"),
        ("weight", "f8"),
        ("weight_unit", "f8"),  # what the weights in `pairs` were divided by
        ("impurity", "f8"),  # times the weight, as a gain is
        ("n_constant", "i8"),  # how many of `columns`, from the front, cannot split this node
        # The best split so far. Keys up to `low` go left, and `high` is the next that is present.
        ("gain", "f8"),
        ("column", "i8"),
        ("low", "i8"),
        ("high", "i8"),
        ("missing_side", "i8"),
        ("drawn_threshold", "f8"),
        ("by_rank", "?"),  # whether those keys are ranks, or else codes
        ("varies", "?"),  # in a lane of `random_cuts`, whether the column has any cut
        ("paired", "?"),
    ],
    align=True,
)

PENDING = np.dtype(
    [(name, "u4") for name in ("start", "stop", "depth", "n_constant", "parent", "side")],
    align=True,
)

# The parts of an opened bin. Each holds `1 << shift` ranks.
SUBDIVISION = np.dtype([(name, "i4") for name in ("first_code", "n_codes", "shift")], align=True)

CUT = np.dtype([("low", "i4"), ("high", "i4"), ("by_rank", "?")], align=True)


class Workspace(NamedTuple):
    """One thread's memory. Most of it is sized for the worst case and never touched."""

    node: Records
    pending: Records  # the stack of nodes still to grow, so that depth costs no recursion
    rows: Integers
    spill: Integers
    pairs: Floats
    slots: Integers
    totals: Floats
    left_totals: Floats  # running sums: one for each class, or two for each bin
    class_weights: Floats
    present: Integers  # the classes in the node, by slot
    slot_of: Integers
    pure_leaf: Integers  # each class's shared term, or -1
    cells: Floats
    marks: Integers  # 1 for each bin that the histogram has a row in
    counts: Integers
    order: Integers  # the marked bins, ascending from index 1
    opened: Integers  # 1 for each bin that is to be subdivided
    subdivisions: Records  # by bin
    coarse_order: Integers  # `order`, as it was before
    fine_codes: Integers  # by row: its code once bins are subdivided
    fine_spans: Integers
    flag_cells: Floats
    flag_counts: Integers
    lane_keys: Floats
    lanes: Records  # each lane's split
    lane_class_weights: Floats
    lane_results: Floats  # two numbers for each lane
    tree: Records  # the nodes of a batch of trees
    cuts: Records  # for each split in `tree`, the keys on either side of it


def allocate(n_rows: int, n_classes: int, n_flags: int, n_trees: int) -> Workspace:
    width = max(n_classes, 2)
    padded_bins = MISSING + MARKS_PER_WORD
    return Workspace(
        node=np.zeros(1, SEARCH),
        pending=np.empty(n_rows + 1, PENDING),
        rows=np.empty(n_rows, np.uint32),
        spill=np.empty(n_rows, np.uint32),
        pairs=np.empty(2 * n_rows),
        slots=np.empty(n_rows, np.uint32),
        totals=np.empty(width),
        left_totals=np.empty(max(width, 2 * padded_bins)),
        class_weights=np.zeros(width),
        present=np.empty(width + 1, np.uint32),
        slot_of=np.empty(width, np.uint32),
        pure_leaf=np.empty(width, np.int64),
        cells=np.zeros((MISSING + 1) * width),
        marks=np.zeros(padded_bins, np.uint8),
        counts=np.zeros(padded_bins, np.uint32),
        order=np.empty(padded_bins, np.uint16),
        opened=np.zeros(MISSING + 1, np.uint8),
        subdivisions=np.empty(MAX_BINS, SUBDIVISION),
        coarse_order=np.empty(padded_bins, np.uint16),
        fine_codes=np.empty(n_rows, np.uint16),
        fine_spans=np.empty((MAX_BINS, 2), np.int32),
        flag_cells=np.empty(n_flags * width),
        flag_counts=np.empty(n_flags, np.uint32),
        lane_keys=np.zeros(max(n_rows, SMALL_NODE_ROWS) * LANES),
        lanes=np.zeros(LANES, SEARCH),
        lane_class_weights=np.empty(width * LANES),
        lane_results=np.zeros(2 * LANES),
        tree=np.empty(2 * n_rows * n_trees, NODE),
        cuts=np.empty(2 * n_rows * n_trees, CUT),
    )

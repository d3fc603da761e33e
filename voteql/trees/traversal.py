"""Send rows down trees. See `layout` for the trees.

Following one row down one tree waits on memory at every step, and mispredicts half its
branches. So a *tile* of rows and trees is walked together, one level in each sweep, with a *lane*
for each (tree, row) pair. Every few sweeps, the lanes that have reached a leaf are dropped.

    places[i]        the node that the i-th remaining lane is at
    origins[i]       where its row starts in the flattened table
    lanes[i]         its number: tree * rows + row, both counted from the tile's corner
    reached[lane]    the node that the lane was last seen at

Many rows make a tile one tree wide; one row makes it many. Trees are taken in groups that fit in
the processor's cache, and a batch of rows passes through one group before the next.
"""

import numpy as np

from voteql.native.compiler import inlined, kernel
from voteql.native.intrinsics import either_nan, highest_bit, prefetch
from voteql.trees.array_types import Floats, Integers, Records, signed, unsigned
from voteql.trees.layout import LEFT

_LANES = 256
_TILE_CELLS = 1 << 14
_BATCH_CELLS = 1 << 18
_GROUP_NODES = 1 << 14
_SWEEPS_BETWEEN_DROPS = 3


@kernel
def add_leaves(
    cells: Floats,
    row_stride: int,
    column_stride: int,
    plain: bool,
    nodes: Records,
    starts: Integers,
    out: Floats,
) -> None:
    """Add to `out`, tree by tree, the leaves that the rows of the flattened table reach.

    A `plain` table is laid out by row and has no NaN, which makes each step a fifth cheaper.
    """
    n_rows, n_trees = len(out), len(starts) - 1
    tile_rows = _LANES
    while tile_rows > 1 and (
        tile_rows >= 2 * n_rows
        or (tile_rows > 16 and tile_rows * len(cells) > _TILE_CELLS * n_rows)
    ):
        tile_rows //= 2
    tile_trees = _LANES // tile_rows

    scratch = np.empty((4, _LANES), np.uint64)
    batch_rows = max(_BATCH_CELLS * n_rows // max(len(cells), 1) // _LANES, 4) * _LANES

    for first_row in range(0, n_rows, batch_rows):
        stop_row, first = min(first_row + batch_rows, n_rows), 0
        while first < n_trees:
            stop = _load_group(nodes, starts, first, tile_trees, stop_row - first_row)
            for row in range(first_row, stop_row, tile_rows):
                for tree in range(first, stop, tile_trees):
                    _add_tile(
                        cells[row * row_stride :],
                        row_stride,
                        column_stride,
                        plain,
                        nodes,
                        starts[tree : min(tree + tile_trees, stop) + 1],
                        out[row : row + tile_rows],
                        scratch,
                    )
            first = stop


@inlined
def _load_group(nodes: Records, starts: Integers, first: int, least: int, n_rows: int) -> int:
    """Return where the group of trees that starts at `first` stops."""
    n_trees = len(starts) - 1
    stop = min(first + least, n_trees)
    while stop < n_trees and starts[stop + 1] - starts[first] <= _GROUP_NODES:
        stop += 1
    # With rows enough to visit much of the group, reading it in order is the quicker way in.
    if 8 * n_rows * (stop - first) > starts[stop] - starts[first]:
        for at in range(starts[first], starts[stop], 2):
            prefetch(nodes, at)
    return stop


@inlined
def _add_tile(
    cells: Floats,
    row_stride: int,
    column_stride: int,
    plain: bool,
    nodes: Records,
    starts: Integers,
    out: Floats,
    scratch: Integers,
) -> None:
    places, origins, lanes, reached = scratch[0], scratch[1], scratch[2], scratch[3]
    n_rows, n_trees = len(out), len(starts) - 1
    for tree in range(n_trees):
        root = starts[tree]
        for row in range(n_rows):
            lane = unsigned(tree * n_rows + row)
            places[lane], origins[lane], lanes[lane] = root, row * row_stride, lane

    n_lanes = n_trees * n_rows
    # Few rows stop above the depth that the trees would have if they were balanced.
    n_sweeps = highest_bit((starts[-1] - starts[0]) // n_trees)
    while n_lanes:
        for _ in range(n_sweeps):
            if plain:
                for at in range(n_lanes):
                    places[at] = _step(cells, origins[at], 1, False, nodes, places[at])
            else:
                for at in range(n_lanes):
                    places[at] = _step(cells, origins[at], column_stride, True, nodes, places[at])
        n_sweeps = _SWEEPS_BETWEEN_DROPS
        kept = unsigned(0)
        for at in range(n_lanes):
            place, lane = places[at], lanes[at]
            reached[lane] = place
            places[kept], origins[kept], lanes[kept] = place, origins[at], lane
            kept += unsigned(nodes[place].links[LEFT] != 0)
        n_lanes = signed(kept)

    for tree in range(n_trees):
        for row in range(n_rows):
            place = reached[unsigned(tree * n_rows + row)]
            while True:
                term = nodes[place]
                out[row, term.output] += term.number
                if term.last:
                    break
                place += unsigned(1)


@inlined
def _step(
    cells: Floats, origin: int, column_stride: int, gaps: bool, nodes: Records, place: int
) -> int:
    node = nodes[place]
    value = cells[origin + node.column * unsigned(column_stride)]
    side = unsigned(value > node.number)
    if gaps and either_nan(value, node.number):
        side = unsigned(node.missing_side)
    return place + unsigned(node.links[side])

"""Sum a node's rows by bin. See `workspace` for the layout, and `bins` for flags.

Each row marks its bin, and sets a bit for that block of 64 bins. The occupied bins are then read
off in order, so nothing is sorted and a small node never visits the bins it left empty.
"""

from voteql.native.compiler import inlined
from voteql.native.intrinsics import add_pair, count_bits, list_bits, lowest_bit, take_marks
from voteql.trees.array_types import Floats, Integers, Record, signed, unsigned
from voteql.trees.bins import MISSING, BinnedColumns
from voteql.trees.workspace import Workspace


@inlined
def add_row(
    cells: Floats, code: int, at: int, paired: bool, width: int, pairs: Floats, slots: Integers
) -> None:
    if paired:
        add_pair(cells, 2 * code, pairs, 2 * at)
    else:
        cells[unsigned(code * width + slots[at])] += pairs[2 * at]


@inlined
def fill(
    codes: Integers,
    rows: Integers,
    node: Record,
    pairs: Floats,
    slots: Integers,
    cells: Floats,
    marks: Integers,
) -> int:
    """Add the rows to `cells` and `marks`. Return a bit for each block that may hold a mark."""
    paired, width = node.paired, node.width
    blocks = 0
    for at in range(len(rows)):
        code = codes[rows[at]]
        add_row(cells, code, at, paired, width, pairs, slots)
        marks[code] = 1
        blocks |= 1 << (code >> 6 & 63)
    return blocks


@inlined
def fill_dense(codes: Integers, rows: Integers, n_codes: int, work: Workspace) -> int:
    """Do what `fill` does where the rows far outnumber the cells, by marking bins afterwards."""
    paired, width, cells = work.node[0].paired, work.node[0].width, work.cells
    for at in range(len(rows)):
        add_row(cells, codes[rows[at]], at, paired, width, work.pairs, work.slots)
    for at in range(n_codes + 1):
        code = at if at < n_codes else MISSING
        occupied = False
        for slot in range(width):
            occupied |= cells[unsigned(code * width + slot)] != 0
        work.marks[code] = occupied
    return ~(-2 << (max(n_codes - 1, 0) >> 6))


@inlined
def list_bins(blocks: int, marks: Integers, order: Integers) -> int:
    """Move the marks into `order`, from index 1 and with MISSING last. Return how many."""
    n_bins = 0
    while blocks:
        block = lowest_bit(blocks)
        blocks &= blocks - 1
        word = take_marks(marks, 64 * block)
        for bit in range(0, 64, 8):
            byte = word >> bit & 255
            list_bits(byte, 64 * block + bit, order, n_bins + 1)
            n_bins += count_bits(byte)
    order[unsigned(n_bins + 1)] = MISSING
    n_bins += marks[MISSING]
    marks[MISSING] = 0
    return signed(n_bins)


@inlined
def count_rows(codes: Integers, rows: Integers, counts: Integers) -> None:
    for at in range(len(rows)):
        counts[codes[rows[at]]] += 1


@inlined
def clear(bins: Integers, node: Record, cells: Floats) -> None:
    width = node.width
    if width == 2:
        for at in range(len(bins)):
            code = bins[at]
            cells[2 * code] = cells[2 * code + 1] = 0
    else:
        for at in range(len(bins)):
            for slot in range(width):
                cells[unsigned(bins[at] * width + slot)] = 0


@inlined
def fill_flags(binned: BinnedColumns, rows: Integers, work: Workspace) -> None:
    """Sum the rare side of every flag, in one pass over the rows."""
    paired, width = work.node[0].paired, work.node[0].width
    cells, counts = work.flag_cells, work.flag_counts
    for at in range(len(counts) * width):
        cells[at] = 0
    for flag in range(len(counts)):
        counts[flag] = 0
    for at in range(len(rows)):
        row = signed(rows[at])
        for entry in range(binned.first_rare_flag[row], binned.first_rare_flag[row + 1]):
            flag = binned.rare_flags[entry]
            add_row(cells, flag, at, paired, width, work.pairs, work.slots)
            counts[flag] += 1


@inlined
def fill_flag(codes: Integers, rows: Integers, flag: int, rare: int, work: Workspace) -> None:
    """Sum the rare side of one flag. Listing its rows first leaves few additions to wait for."""
    paired, width = work.node[0].paired, work.node[0].width
    n_rare = 0
    for at in range(len(rows)):
        work.spill[unsigned(n_rare)] = at
        n_rare += codes[rows[at]] == rare
    work.flag_counts[flag] = n_rare
    for slot in range(width):
        work.flag_cells[unsigned(flag * width + slot)] = 0
    for at in range(n_rare):
        add_row(work.flag_cells, flag, work.spill[at], paired, width, work.pairs, work.slots)


@inlined
def load_flag(flag: int, rare: int, work: Workspace) -> None:
    """Make the two-bin histogram of a flag from the sums of its rare side."""
    width = work.node[0].width
    for slot in range(width):
        rare_sum = work.flag_cells[flag * width + slot]
        work.cells[rare * width + slot] = rare_sum
        work.cells[(1 - rare) * width + slot] = work.totals[slot] - rare_sum
    work.order[1], work.order[2] = 0, 1

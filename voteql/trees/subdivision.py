"""Look inside the bins of a coarse column. See `bins` and `workspace` for the layout.

A bin that is a sliver of the rows on either side of it can hide little: a cut inside it gains
nearly what a cut beside it does. So a node's histogram is searched first as it is, and then those
bins are *opened* that could change the choice. Their rows move to new, finer bins, whose codes
are taken from above the column's own, and the search runs again until no bin is worth opening.

Weighing every bin costs a third of a tree's time, so it is done only for a detailed column, or in a
node that spans few bins.
"""

from voteql.native.compiler import inlined
from voteql.native.intrinsics import highest_bit
from voteql.trees.array_types import Floats, Integers, Record, signed, unsigned
from voteql.trees.bins import CROWDED_ROWS, MAX_BINS, MISSING
from voteql.trees.histograms import add_row
from voteql.trees.workspace import NO_KEY, Workspace

# A bin is opened if its rows, in the most telling order, would gain this share of the best gain so
# far. At 1/2, columns of noise win splits that an exact search gives to a column of codes.
_RIVAL_SHARE = 1 / 16

# A step between two bins is sharp if it holds this share of the impurity that the split leaves,
_SHARP_SHARE = 1 / 256
# and that of this many rows, which noise seldom does.
_SHARP_ROWS = 16

_FEW_BINS = 16
_MANY_BINS = 128
_LEAST_NEW_CODES = 64


@inlined
def open_bins(
    n_bins: int, spans: Integers, detailed: bool, leads: bool, n_rows: int, work: Workspace
) -> int:
    """Mark in `work.opened` the bins to subdivide, and return how many they are.

    If the column `leads`, the node's best split is one of this histogram's.
    """
    node, cells, order = work.node[0], work.cells, work.order
    bins = order[1 : n_bins + 1 - (order[n_bins] == MISSING)]
    room = _spare_codes(len(spans))  # An opened bin needs two of them, at the least.
    if room < 4:
        return 0
    if len(bins) == 1:
        return _open(bins[0], spans, work.opened)
    if n_rows < CROWDED_ROWS * min(len(bins), _MANY_BINS) and node.gain >= 0:
        return 0
    n_opened = 0
    if leads and node.high != NO_KEY and _is_sharp(node, cells, n_rows):
        n_opened = _open(node.low, spans, work.opened) + _open(node.high, spans, work.opened)
    if not detailed and node.gain >= 0 and len(bins) > _FEW_BINS:
        return n_opened

    # A bin of weight w, beside a lighter side of s, can hide a gain near variance * w² / (4s + 2w).
    least = CROWDED_ROWS * node.weight / n_rows if node.gain >= 0 else 0.0
    rival = _RIVAL_SHARE * node.gain * node.weight / node.impurity
    before, known_weight = 0.0, node.weight - _weight(MISSING, node, cells)
    for at in range(len(bins)):
        weight = _weight(bins[at], node, cells)
        side = min(before, known_weight - before - weight)
        # One test that seldom passes, since a test of the weight alone could not be predicted.
        margin = min(weight - least, weight * weight - rival * (4 * side + 2 * weight))
        if margin >= 0 and n_opened < room // 2:
            n_opened += _open(bins[at], spans, work.opened)
        before += weight
    return n_opened


@inlined
def _spare_codes(n_codes: int) -> int:
    """Return how many codes a round may take. It leaves as many for the rounds after it."""
    return (MAX_BINS - n_codes) // 2


@inlined
def _open(code: int, spans: Integers, opened: Integers) -> int:
    if opened[code] or spans[code, 0] == spans[code, 1]:
        return 0
    opened[code] = 1
    return 1


@inlined
def _weight(code: int, node: Record, cells: Floats) -> float:
    if node.paired:
        return float(cells[unsigned(2 * code)])
    weight = 0.0
    for slot in range(node.width):
        weight += cells[unsigned(code * node.width + slot)]
    return weight


@inlined
def _is_sharp(node: Record, cells: Floats, n_rows: int) -> bool:
    """Tell whether the target jumps at the node's split, so that its exact place matters."""
    low_weight, high_weight = _weight(node.low, node, cells), _weight(node.high, node, cells)
    squares = 0.0
    for slot in range(1 if node.paired else 0, node.width):
        low_mean = cells[node.low * node.width + slot] / low_weight
        high_mean = cells[node.high * node.width + slot] / high_weight
        squares += (high_mean - low_mean) * (high_mean - low_mean)
    step = squares * low_weight * high_weight / (low_weight + high_weight)
    return bool(step > (node.impurity - node.gain) * max(_SHARP_SHARE, _SHARP_ROWS / n_rows))


@inlined
def subdivide(
    n_bins: int,
    n_opened: int,
    spans: Integers,
    codes: Integers,
    ranks: Integers,
    rows: Integers,
    counted: bool,
    work: Workspace,
) -> tuple[int, int]:
    """Replace the opened bins of the histogram by finer ones, and return how many bins it has.

    Also return how many codes are in use. From now on `work.fine_codes` and `work.fine_spans`
    stand for `codes` and `spans`. If rows are `counted`, `work.counts` is kept up too.
    """
    new_codes = min(_spare_codes(len(spans)), max(2 * len(rows), _LEAST_NEW_CODES))
    most_parts, n_codes = max(new_codes // n_opened, 2), len(spans)
    bins = work.coarse_order[:n_bins]
    for at in range(n_bins):
        bins[at] = code = work.order[at + 1]
        if code == MISSING:
            continue
        low, high = signed(spans[code, 0]), signed(spans[code, 1])
        work.fine_spans[code, 0], work.fine_spans[code, 1] = low, high
        if work.opened[code]:
            parts = work.subdivisions[code]
            parts.shift = highest_bit((high - low) // most_parts) + 1
            parts.first_code, parts.n_codes = n_codes, (high - low >> parts.shift) + 1
            n_codes += parts.n_codes
    _move_to_parts(codes, ranks, rows, work)
    return _list_parts(bins, counted, work), n_codes


@inlined
def _move_to_parts(codes: Integers, ranks: Integers, rows: Integers, work: Workspace) -> None:
    """Add the rows of opened bins to the parts that hold their ranks."""
    paired, width, fine_codes = work.node[0].paired, work.node[0].width, work.fine_codes
    n_moved = 0
    for at in range(len(rows)):
        fine_codes[rows[at]] = code = codes[rows[at]]
        work.spill[unsigned(n_moved)] = at
        n_moved += work.opened[code]
    for moved in range(n_moved):
        at = work.spill[moved]
        row = rows[at]
        parts, low = work.subdivisions[fine_codes[row]], work.fine_spans[fine_codes[row], 0]
        fine_codes[row] = code = parts.first_code + (signed(ranks[row]) - low >> parts.shift)
        add_row(work.cells, code, at, paired, width, work.pairs, work.slots)
        work.counts[unsigned(code)] += 1


@inlined
def _list_parts(bins: Integers, counted: bool, work: Workspace) -> int:
    """Rewrite `work.order`, with its occupied parts in place of each opened bin."""
    width, order, spans = work.node[0].width, work.order, work.fine_spans
    n_bins = 0
    for at in range(len(bins)):
        code = bins[at]
        if not work.opened[code]:
            n_bins += 1
            order[unsigned(n_bins)] = code
            continue
        parts, first = work.subdivisions[code], n_bins + 1
        for part in range(parts.first_code, parts.first_code + parts.n_codes):
            order[unsigned(n_bins + 1)] = part
            n_bins += work.counts[unsigned(part)] != 0
        for part in order[first : n_bins + 1]:
            work.counts[part] *= counted
            spans[part, 0] = spans[code, 0] + (part - parts.first_code << parts.shift)
            spans[part, 1] = min(spans[part, 0] + (1 << parts.shift) - 1, spans[code, 1])
        work.opened[code] = work.counts[code] = 0
        for slot in range(width):
            work.cells[unsigned(code * width + slot)] = 0
    return n_bins

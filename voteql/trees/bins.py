"""Bin each column once, so that no tree ever sorts.

Layout of `BinnedColumns`:

    codes[column, row]       the number of the row's bin in that column, or MISSING
    codes_by_row[row, column]
                             the same, for nodes whose rows lie far apart. It is empty in a table
                             small enough to stay in the processor's cache.
    edges[first_bin[column] + code]
                             the lowest and highest value in the bin. They are equal in a column
                             of at most MAX_BINS distinct values, where each has its own bin.
    cells[row * columns + column]
                             the table itself, for `random_cuts`, with LANES of padding. It is empty
                             unless it was asked for.

A column with more values is *coarse*: its bins hold several. So that a tree can still cut between
any two of them (see `subdivision`), it also has

    values[first_value[column] + rank]
                             its distinct values, ascending. Any other column has none here.
    ranks[column, row]       the rank of the row's value among them, or MISSING_RANK
    spans[first_span[column] + code]
                             the lowest and highest rank in the bin
    detailed[column]         whether the target varies within its bins, by more than noise

A *flag* is a column of two values and no gaps, as one-hot encoding makes. Flags are also listed
by row, so one pass over a node's rows can serve all of them:

    flag_of[column]          the column's number among the flags, or -1
    rare_code[flag]          the code that fewer rows have
    rare_flags[first_rare_flag[row] : first_rare_flag[row + 1]]
                             the flags in which this row has the rare code
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from voteql.native.compiler import inlined, kernel
from voteql.native.intrinsics import highest_bit
from voteql.native.simd import LANES
from voteql.trees.array_types import Floats, Integers, unsigned

MAX_BINS = 4096
# Each is a single bit, above all that the known values use.
MISSING = MAX_BINS
MISSING_RANK = 2**30

# A coarse column gets about this many bins of each kind.
_EVEN_BINS = 512
_GAP_BINS = 32
# (reach, precision): up to that share of the rows from either end, a bin holds at most this share
# of the rows beyond it.
_TAILS = ((0.002, 0.01), (0.05, 0.04))

# A bin with fewer rows than this can hide no more than noise would gain.
CROWDED_ROWS = 4

_FEW_FLAGS = 128
_CELLS_PER_TASK = 1 << 18
_CACHED_CELLS = 1 << 20

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class BinnedColumns(NamedTuple):
    codes: Integers
    codes_by_row: Integers
    edges: Floats
    first_bin: Integers
    cells: Floats
    values: Floats
    first_value: Integers
    ranks: Integers
    spans: Integers
    first_span: Integers
    detailed: Integers
    flag_of: Integers
    rare_code: Integers
    rare_flags: Integers
    first_rare_flag: Integers

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[1])

    @property
    def n_columns(self) -> int:
        return int(self.codes.shape[0])


class _ColumnBins(NamedTuple):
    edges: Floats
    values: Floats = np.empty(0)
    spans: Integers = np.empty((0, 2), np.int32)
    detailed: bool = False


def bin_columns(X: Floats, y: Floats, map: Map = map, keep_cells: bool = False) -> BinnedColumns:
    """Bin a (rows, columns) table in which NaN means missing. `map` may use threads.

    The target `y` only tells which columns are detailed.
    """
    X = np.asarray(X)
    if X.ndim != 2 or not 0 < len(X) < MISSING_RANK:
        raise ValueError(f"trees need a table with at least one row, got shape {X.shape}")
    n_rows, n_columns = X.shape
    codes = np.empty((n_columns, n_rows), np.uint16)
    ranks = np.empty((n_columns, n_rows), np.uint32)  # Only coarse columns touch their memory.
    targets = np.asarray(y) / (np.abs(y).max() or 1.0)  # so that no square overflows
    step = max(1, _CELLS_PER_TASK // n_rows)

    def bin_block(start: int) -> list[_ColumnBins]:
        block = np.array(X[:, start : start + step].T, np.float64, order="C")
        return [
            _bin_column(cells, targets, codes[at], ranks[at])
            for at, cells in enumerate(block, start)
        ]

    columns = [bins for block in map(bin_block, range(0, n_columns, step)) for bins in block]
    none = _ColumnBins(np.empty((0, 2)))  # so that a table of no columns has something to join
    *arrays, detailed = zip(none, *columns, strict=True)
    edges, values, spans = (_join(parts) for parts in arrays)
    by_row = codes.T[: n_rows if codes.size > _CACHED_CELLS else 0].copy()
    flags = _list_flags(codes, np.diff(edges[1]))
    cells = np.empty(0)
    # Among more flags than this, most that a node read would be constant.
    if keep_cells and len(flags[1]) <= _FEW_FLAGS:
        cells = np.zeros(X.size + LANES)
        cells[: X.size].reshape(X.shape)[:] = X
    has_detail = np.array(detailed[1:], np.uint8)
    return BinnedColumns(codes, by_row, *edges, cells, *values, ranks, *spans, has_detail, *flags)


def _join(parts: tuple[Any, ...]) -> tuple[Any, Integers]:
    """Return the parts end to end, and where each of them stops."""
    return np.concatenate(parts), np.cumsum([len(part) for part in parts], dtype=np.int64)


@inlined
def is_coarse(binned: BinnedColumns, column: int) -> bool:
    return bool(binned.first_value[column + 1] > binned.first_value[column])


def _bin_column(cells: Floats, targets: Floats, codes: Integers, ranks: Integers) -> _ColumnBins:
    """Fill `codes` and, if the column is coarse, `ranks`."""
    low, high = _bin_flag(cells, codes)
    if low < high:
        return _ColumnBins(np.array([[low, low], [high, high]]))
    ordered = np.sort(cells)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    if len(ordered) == 0:
        codes[:] = MISSING
        return _ColumnBins(np.empty((0, 2)))
    cuts: Integers = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    values = np.concatenate([ordered[:1], ordered[cuts]])
    if len(values) <= MAX_BINS:
        edges = np.empty((len(values), 2))
        edges[:, 0] = edges[:, 1] = values
        _find_bins(cells, edges, codes)
        return _ColumnBins(edges)
    lasts = _thin_cuts(ordered, cuts)
    spans = np.column_stack([np.append(0, lasts + 1), np.append(lasts, len(cuts))]).astype(np.int32)
    order = np.argsort(cells)
    _rank_rows(order, cuts, len(ordered), spans, codes, ranks)
    detailed = _has_detail(targets.take(order[: len(ordered)]))
    return _ColumnBins(values.take(spans), values, spans, detailed)


def _has_detail(targets: Floats) -> bool:
    """Tell whether neighbours in a column's order differ otherwise than rows a bin apart do."""
    width = len(targets) // _EVEN_BINS
    # Two distances, since a wave could repeat itself at one.
    lags = 1, width, width * 5 // 8
    near, *far = (np.square(targets[lag:] - targets[:-lag]).mean() for lag in lags)
    # Chance seldom gives three standard errors.
    return any(abs(each - near) > each * 3 / np.sqrt(len(targets)) for each in far)


def _thin_cuts(ordered: Floats, cuts: Integers) -> Integers:
    """Return the indexes of those `cuts`, where a sorted column changes, that start a bin."""
    n_rows = len(ordered)
    even = np.linspace(0, len(cuts) - 1, _EVEN_BINS).astype(np.int64)
    # A rare class often lives at one end of a column, so bins shrink to single rows there.
    steps, start = [], 0.0
    for reach, precision in _TAILS:
        steps.append(np.arange(start, np.log(reach * n_rows), precision))
        start = np.log(reach * n_rows)
    depths = np.exp(np.concatenate(steps)).astype(np.int64)
    tails = cuts.searchsorted(np.concatenate([depths, n_rows - depths]))
    # A value that fills a bin by itself, such as a common zero, shares it with no other.
    common = np.flatnonzero(np.diff(cuts) * _EVEN_BINS >= n_rows)
    # Clusters stay apart wherever the ranks happen to fall.
    gaps = ordered[cuts] / 2 - ordered[cuts - 1] / 2
    widest = np.argpartition(gaps, -_GAP_BINS)[-_GAP_BINS:]
    chosen = np.concatenate([even, tails, common, common + 1, widest])
    return np.unique(np.minimum(chosen, len(cuts) - 1))


@kernel
def _bin_flag(cells: Floats, codes: Integers) -> tuple[float, float]:
    """If the column is a flag, fill `codes` and return its values. If not, return two alike."""
    first = other = cells[0]
    for cell in cells:
        if cell != first:
            other = cell
            break
    low, high = min(first, other), max(first, other)
    n_strays = 0
    for row in range(len(cells)):
        codes[row] = cells[row] == high
        n_strays += (cells[row] != low) & (cells[row] != high)
    return (low, low) if n_strays else (low, high)


@kernel
def _find_bins(cells: Floats, edges: Floats, codes: Integers) -> None:
    """Search by halves, a run of rows in step, so that no load waits for the one before."""
    run, last = 512, len(edges) - 1
    for start in range(0, len(cells), run):
        run_cells, run_codes = cells[start : start + run], codes[start : start + run]
        for row in range(len(run_cells)):
            run_codes[row] = 0
        for bit in range(highest_bit(last), -1, -1):
            for row in range(len(run_cells)):
                # A shift, because LLVM turns any choice between two codes into a branch.
                probe = np.uint64(min(run_codes[row] | 1 << bit, last))
                run_codes[row] |= np.int64(edges[probe, 0] <= run_cells[row]) << bit
        for row in range(len(run_cells)):
            known = run_cells[row] == run_cells[row]
            run_codes[row] = min(run_codes[row], last) if known else MISSING


@kernel
def _rank_rows(
    order: Integers, cuts: Integers, n_known: int, spans: Integers, codes: Integers, ranks: Integers
) -> None:
    """Fill `codes` and `ranks`, given the rows in order and the places where the value changes."""
    rank = code = 0
    for at in range(n_known):
        rank += rank < len(cuts) and cuts[rank] == at
        code += rank > spans[code, 1]
        codes[order[at]], ranks[order[at]] = code, rank
    for row in order[n_known:]:
        codes[row], ranks[row] = MISSING, MISSING_RANK


def _list_flags(codes: Integers, n_bins: Integers) -> tuple[Integers, Integers, Integers, Integers]:
    n_columns, n_rows = codes.shape
    flags = [column for column in np.flatnonzero(n_bins == 2) if codes[column].max() != MISSING]
    flag_of = np.full(n_columns, -1, np.int32)
    flag_of[flags] = np.arange(len(flags))
    rare_code = np.array([2 * np.count_nonzero(codes[at]) <= n_rows for at in flags], np.uint16)
    if not flags:
        return flag_of, rare_code, np.empty(0, np.uint32), np.zeros(1, np.uint64)
    return flag_of, rare_code, *_list_rare_flags(codes, np.array(flags), rare_code)


@kernel
def _list_rare_flags(
    codes: Integers, flags: Integers, rare_code: Integers
) -> tuple[Integers, Integers]:
    """Return `rare_flags` and `first_rare_flag`."""
    n_rows = codes.shape[1]
    firsts = np.zeros(n_rows + 1, np.uint64)
    for flag in range(len(flags)):
        column, rare = codes[flags[flag]], rare_code[flag]
        for row in range(n_rows):
            firsts[row] += unsigned(column[row] == rare)
    for row in range(n_rows):
        firsts[row + 1] += firsts[row]
    # Each row's place runs from the end of its flags down to their start.
    rare_flags = np.empty(firsts[n_rows], np.uint32)
    for flag in range(len(flags) - 1, -1, -1):
        column, rare = codes[flags[flag]], rare_code[flag]
        for row in range(n_rows):
            if column[row] == rare:
                firsts[row] -= unsigned(1)
                rare_flags[firsts[row]] = flag
    return rare_flags, firsts

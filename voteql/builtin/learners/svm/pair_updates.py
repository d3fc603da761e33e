"""The solver's inner loop. Each step moves coefficient from one row to another.

A row's *slope* is the gain from raising its coefficient. The state is one array with a line for:

    COEFFICIENT          signed, from LOW to HIGH; they sum to zero
    RESIDUAL             the row's target less the model's sum for it, without the intercept
    RISE, FALL           add these to the residual for the slope going up, or coming down;
                         they hold the epsilon of regression, and are infinite at a bound
    DIAGONAL, NORM       the row's similarity to itself, and its squared length

Similarities are kept in single precision, as in libsvm, in a cache of whole rows.
"""

import numpy as np

from voteql.builtin.learners.svm.similarities import TILE, KernelOptions, fill_similarities
from voteql.native.compiler import inlined, kernel
from voteql.native.intrinsics import bits_float, float_bits
from voteql.plugin import Array

COEFFICIENT, LOW, HIGH, RESIDUAL, RISE, FALL, DIAGONAL, NORM = range(8)
_FLAT = 1e-12  # the curvature assumed where there is none
_LEAST = -(2**63)
_MAGNITUDE = 2**63 - 1


@kernel
def take_steps(
    state: Array,
    columns: Array,
    options: KernelOptions,
    epsilon: float,
    tolerance: float,
    most: int,
    cache: Array,
    slots: Array,
    owners: Array,
) -> int:
    """Step until no two slopes differ by `tolerance`, or `most` times; return how many."""
    sums, keys = np.empty(TILE), np.empty(state.shape[1], np.int64)
    residual, rise, fall, diagonal = state[RESIDUAL], state[RISE], state[FALL], state[DIAGONAL]
    for step in range(most):
        up = _steepest(residual, rise, keys)
        top = residual[up] + rise[up]
        up_slot = _fetch(state, columns, options, up, -1, cache, slots, owners, sums)
        up_row = cache[up_slot]
        widest = _rate_partners(top, diagonal[up], up_row, residual, fall, diagonal, keys)
        if not widest >= tolerance:
            return step
        down = _last_largest(keys)
        down_row = cache[_fetch(state, columns, options, down, up_slot, cache, slots, owners, sums)]
        curvature = _curvature(diagonal[up], diagonal[down], up_row[down])
        length = (top - (residual[down] + fall[down])) / curvature
        raised, lowered = _move(state, up, down, length, epsilon)
        _update(residual, up_row, raised, down_row, lowered)
    return most


@kernel
def apply_changes(
    state: Array, columns: Array, options: KernelOptions, rows: Array, changes: Array
) -> None:
    """Bring every residual up to date with `changes` to the coefficients of `rows`."""
    sums, similarities = np.empty(TILE), np.empty(state.shape[1], np.float32)
    for at in range(len(rows)):
        fill_similarities(columns, state[NORM], options, rows[at], sums, similarities)
        _update(state[RESIDUAL], similarities, changes[at], similarities, 0.0)


@kernel
def mark_directions(state: Array, epsilon: float) -> None:
    for row in range(state.shape[1]):
        _set(state, row, state[COEFFICIENT, row], epsilon)


@inlined
def _set(state: Array, row: int, value: float, epsilon: float) -> None:
    state[COEFFICIENT, row] = value
    state[RISE, row] = -np.inf if value >= state[HIGH, row] else epsilon if value < 0 else -epsilon
    state[FALL, row] = np.inf if value <= state[LOW, row] else -epsilon if value > 0 else epsilon


@inlined
def _move(state: Array, up: int, down: int, length: float, epsilon: float) -> tuple[float, float]:
    """Go `length`, or as far as a bound or zero, where slopes jump; return the two changes."""
    old_up, old_down = state[COEFFICIENT, up], state[COEFFICIENT, down]
    ceiling = 0.0 if old_up < 0 else state[HIGH, up]
    floor = 0.0 if old_down > 0 else state[LOW, down]
    new_up, new_down, total = old_up + length, old_down - length, old_up + old_down
    if total > ceiling + floor:
        if new_up > ceiling:
            new_up, new_down = ceiling, total - ceiling
    elif new_down < floor:
        new_up, new_down = total - floor, floor
    _set(state, up, new_up, epsilon)
    _set(state, down, new_down, epsilon)
    return new_up - old_up, new_down - old_down


@inlined
def _update(
    residual: Array, first: Array, by_first: float, second: Array, by_second: float
) -> None:
    for row in range(len(residual)):
        residual[row] -= first[row] * by_first + second[row] * by_second


@inlined
def _steepest(residual: Array, rise: Array, keys: Array) -> int:
    for row in range(len(keys)):
        # Integers in the order of the floats: only their maximum becomes vector code.
        bits = float_bits(residual[row] + rise[row])
        keys[row] = bits ^ (bits >> 63 & _MAGNITUDE)
    return _last_largest(keys)


@inlined
def _rate_partners(
    top: float,
    own: float,
    similarities: Array,
    residual: Array,
    fall: Array,
    diagonal: Array,
    keys: Array,
) -> float:
    """Put in `keys` the gain from lowering each row, and return the widest gap in slope."""
    widest = 0
    for row in range(len(keys)):
        gap = top - (residual[row] + fall[row])
        gap = gap if gap > 0 else 0.0
        widest = max(widest, float_bits(gap))
        keys[row] = float_bits(gap * gap / _curvature(own, diagonal[row], similarities[row]))
    gap = bits_float(widest)
    return float(gap)


@inlined
def _curvature(first: float, second: float, between: float) -> float:
    curvature = first + second - 2.0 * between
    return curvature if curvature > 0 else _FLAT


@inlined
def _last_largest(keys: Array) -> int:
    largest, found = _LEAST, 0
    for start in range(0, len(keys), 256):
        run, best = keys[start : start + 256], _LEAST
        for at in range(len(run)):
            best = max(best, run[at])
        if best >= largest:
            largest, found = best, start + len(run) - 1
    while keys[found] != largest:
        found -= 1
    return found


@inlined
def _fetch(
    state: Array,
    columns: Array,
    options: KernelOptions,
    row: int,
    in_use: int,
    cache: Array,
    slots: Array,
    owners: Array,
    sums: Array,
) -> int:
    """The slot that holds the row's similarities. Slots are reused in turn, from `slots[-1]`."""
    if slots[row] < 0 or owners[slots[row]] != row:
        slot = (slots[-1] + 1) % len(cache)
        if slot == in_use:
            slot = (slot + 1) % len(cache)
        slots[row] = slots[-1] = slot
        owners[slot] = row
        fill_similarities(columns, state[NORM], options, row, sums, cache[slot])
    return int(slots[row])

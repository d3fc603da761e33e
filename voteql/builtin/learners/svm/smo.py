"""Sequential minimal optimisation, choosing pairs as libsvm does.

This drives the inner loop, setting aside rows that have settled until the rest are solved.
"""

from dataclasses import dataclass

import numpy as np

from voteql.builtin.learners.svm.kernel import Kernel
from voteql.builtin.learners.svm.pair_updates import (
    COEFFICIENT,
    DIAGONAL,
    FALL,
    HIGH,
    LOW,
    NORM,
    RESIDUAL,
    RISE,
    apply_changes,
    mark_directions,
    take_steps,
)
from voteql.builtin.learners.svm.similarities import KINDS
from voteql.plugin import Array, check_cancelled, note

_STEPS_PER_ROUND = 1000
_WORTH_SHRINKING = 0.4  # the share of rows that may remain


@dataclass(frozen=True)
class SolverSettings:
    epsilon: float
    tolerance: float
    most_steps: int
    shrinking: bool
    cache_bytes: int


def solve(
    kernel: Kernel, targets: Array, low: Array, high: Array, settings: SolverSettings
) -> tuple[Array, float]:
    """A coefficient from `low` to `high` for each of the kernel's vectors, and the intercept."""
    columns = np.array(kernel.vectors.T, float, order="C")
    if kernel.name == "rbf":  # only differences count, and a large offset would drown them
        lowest = columns.min(axis=1, keepdims=True)
        columns -= np.where(abs(lowest) > np.ptp(columns, axis=1, keepdims=True), lowest, 0)
    state = np.zeros((NORM + 1, len(targets)))
    state[LOW], state[HIGH], state[RESIDUAL] = low, high, targets
    with np.errstate(over="ignore"):
        state[NORM] = np.einsum("ij,ij->j", columns, columns)
        state[DIAGONAL] = 1.0 if kernel.name == "rbf" else kernel.of_products(state[NORM].copy())
    if not (np.isfinite(state[NORM]).all() and abs(state[DIAGONAL]).max() < 1e38):
        raise ValueError("the features are too large for this kernel, and need scaling")
    mark_directions(state, settings.epsilon)
    if not _Solver(kernel, settings).run(state, columns, settings.tolerance):
        note("not converged", "stopped short of the optimum: raise `max_iter`, or lower `C`")
    return state[COEFFICIENT], _intercept(state)


class _Solver:
    def __init__(self, kernel: Kernel, settings: SolverSettings) -> None:
        rows = len(kernel.vectors)
        self._options = KINDS.index(kernel.name), kernel.gamma, kernel.degree, kernel.coef0
        self._settings = settings
        self._steps_left = settings.most_steps
        self._memory = np.empty(rows * max(2, min(rows, settings.cache_bytes // (4 * rows))), "f4")

    def run(self, state: Array, columns: Array, tolerance: float) -> bool:
        """Whether the optimum was reached before the steps ran out."""
        rows = state.shape[1]
        cache = self._memory[: min(rows, len(self._memory) // rows) * rows].reshape(-1, rows)
        slots, owners = np.full(rows + 1, -1), np.full(len(cache), -1)
        while most := min(_STEPS_PER_ROUND, self._steps_left):
            check_cancelled()
            problem = state, columns, self._options, self._settings.epsilon, tolerance
            steps = take_steps(*problem, most, cache, slots, owners)
            self._steps_left -= steps
            if steps < most:
                return True
            if self._settings.shrinking and self._run_unsettled(state, columns, tolerance):
                slots.fill(-1)  # the smaller problem took the cache's memory
        return False

    def _run_unsettled(self, state: Array, columns: Array, tolerance: float) -> bool:
        """If few rows could be in a step now, solve for them alone."""
        rising, falling = _slopes(state)
        top, bottom = rising.max(), falling.min()
        unsettled = np.flatnonzero((rising > bottom) | (falling < top))
        if not 1 < len(unsettled) <= _WORTH_SHRINKING * len(rising):
            return False
        part = state.take(unsettled, axis=1)
        # Precision is wasted while the other rows may yet come back.
        self.run(part, columns.take(unsettled, axis=1), max(tolerance, (top - bottom) / 30))
        changes = part[COEFFICIENT] - state[COEFFICIENT, unsettled]
        moved = np.flatnonzero(changes)
        for start in range(0, len(moved), _STEPS_PER_ROUND):
            check_cancelled()
            some = moved[start : start + _STEPS_PER_ROUND]
            apply_changes(state, columns, self._options, unsettled[some], changes[some])
        state[:, unsettled] = part
        return True


def _slopes(state: Array) -> tuple[Array, Array]:
    return state[RESIDUAL] + state[RISE], state[RESIDUAL] + state[FALL]


def _intercept(state: Array) -> float:
    """The slope that the free rows share or, if there are none, the middle of what is possible."""
    rising, falling = _slopes(state)
    free = (state[RISE] == state[FALL]) & (state[COEFFICIENT] != 0)
    slopes = rising[free] if free.any() else np.array([rising.max(), falling.min()])
    slopes = slopes[np.isfinite(slopes)]
    return float(slopes.sum() / max(1, len(slopes)))

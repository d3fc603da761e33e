"""Linear support vector regression, by Ho and Lin's dual coordinate descent as in liblinear.

liblinear itself draws from one generator for the whole process, so its fits cannot overlap.
"""

import math
import warnings

import numpy as np

from voteql.builtin.learners.layers import Layers
from voteql.native.compiler import kernel
from voteql.native.intrinsics import prefetch
from voteql.plugin import Array, Training, check_cancelled

_AHEAD = 4  # rows


def fit_absolute(training: Training, C: float, max_iter: int, tol: float) -> Layers:
    rows, columns = training.X.shape
    # Each row's features, a 1 for the intercept, then its target, cost, squared length and share.
    table = np.zeros((rows, columns + 5))
    table[:, :columns], table[:, columns], table[:, -4] = training.X, 1, training.y
    table[:, -3] = C if training.weights is None else C * training.weights
    table[:, -2] = np.einsum("ij,ij->i", training.X, training.X) + 1
    terms, random = np.zeros(columns + 1), np.random.default_rng(training.seed)
    active, worst, goal = np.arange(rows), math.inf, None
    for _ in range(max_iter):
        check_cancelled()
        random.shuffle(active)
        kept, worst, total = _sweep(table, active, worst, terms)
        active, goal = active[:kept], tol * total if goal is None else goal
        if total <= goal:
            if kept == rows:
                break
            active, worst = np.arange(rows), math.inf  # confirm it on the rows set aside
    else:
        warnings.warn("`linear_svm` stopped short of the optimum: raise `max_iter`", stacklevel=1)
    return Layers.linear(terms[:-1], terms[-1], "values")


@kernel
def _sweep(table: Array, active: Array, bar: float, terms: Array) -> tuple[int, float, float]:
    """Settle each active row's share in turn, and set aside those held at a bound by over `bar`.

    Returns how many stay at the front of `active`, and the largest and total distance from optimal.
    """
    kept, worst, total, width = 0, 0.0, 0.0, len(terms)
    for at in range(len(active)):
        for column in range(0, width + 4, 8):
            prefetch(table[active[min(at + _AHEAD, len(active) - 1)]], column)
        row = table[active[at]]
        error, cost, share = -row[width], row[width + 1], row[width + 3]
        for column in range(width):
            error += terms[column] * row[column]
        held = abs(share) >= cost and error * share <= 0
        if held and abs(error) > bar:
            continue
        active[kept] = active[at]
        kept += 1
        if not held:
            worst, total = max(worst, abs(error)), total + abs(error)
            row[width + 3] = min(max(share - error / row[width + 2], -cost), cost)
            change = row[width + 3] - share
            for column in range(width):
                terms[column] += change * row[column]
    return kept, worst, total

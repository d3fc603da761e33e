"""A metric of labels, at each of many thresholds on the positive class's probability."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from voteql.core.truth import Truth
from voteql.core.votes import Array

_CANDIDATES = 200
_LEAST_PROBABILITY = 1e-6


def best_other(probabilities: Array, positive: int) -> Array:
    """The answer for a row that falls short of the threshold."""
    others = np.delete(np.arange(probabilities.shape[1], dtype=np.int32), positive)
    best: Array = others[probabilities[:, others].argmax(axis=1)]
    return best


def answers_by_threshold(
    truth: Truth, probabilities: Array, thresholds: Array, pooled: bool
) -> Iterator[tuple[Truth, Array]]:
    """What to score at each threshold, from the lowest up, given `truth.positive`.

    If `pooled`, the rows of one cell of the confusion matrix are one weighted row, so that a
    threshold costs the same however many rows there are. The metric must then take weights.
    """
    assert truth.positive is not None
    chance, other = probabilities[:, truth.positive], best_other(probabilities, truth.positive)
    if not pooled:
        for threshold in thresholds:
            yield truth, np.where(chance >= threshold, truth.positive, other)
        return
    pairs, pair = np.unique(truth.y.astype(int) * truth.n_classes + other, return_inverse=True)
    passed = np.searchsorted(thresholds, chance, side="right")  # how many thresholds a row reaches
    shape = len(thresholds) + 1, len(pairs)
    weights = np.bincount(passed * len(pairs) + pair, truth.weights, shape[0] * shape[1])
    by_passed = weights.reshape(shape).astype(float)
    # Summed from both ends, since a difference would not leave an empty cell at exactly 0.
    short, reaching = by_passed.cumsum(axis=0)[:-1], by_passed[::-1].cumsum(axis=0)[::-1][1:]
    actual = np.tile(pairs // truth.n_classes, 2)
    answers = np.concatenate([pairs % truth.n_classes, np.full(len(pairs), truth.positive)])
    for cells in np.hstack([short, reaching]):
        filled = cells > 0
        yield replace(truth, y=actual[filled], weights=cells[filled]), answers[filled]


def best_threshold(truth: Truth, probabilities: Array, merit: Callable[[Array], Array]) -> float:
    """The threshold of most `merit`, once that is smoothed: a lone peak is mostly luck."""
    is_positive = truth.y == truth.positive
    rarer = min(np.count_nonzero(is_positive), np.count_nonzero(~is_positive))
    if not rarer:
        return 0.5
    chances = np.clip(probabilities[:, truth.positive], _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    logits = np.log(chances / (1 - chances))
    # From below every row to above them all, since one answer for all may be the best.
    grid = np.linspace(logits.min() - 0.01, logits.max() + 0.01, _CANDIDATES)
    thresholds = 1 / (1 + np.exp(-grid))
    merits = merit(thresholds)
    known = np.isfinite(merits)
    if not known.any():
        return 0.5
    bandwidth = 0.7 * min(float(logits.std()), 1.5) * rarer**-0.2 + 1e-9
    kernel = np.exp(-0.5 * np.square((grid[known, None] - grid[known]) / bandwidth))
    smooth = (kernel * merits[known]).sum(axis=1) / kernel.sum(axis=1)
    leading = np.flatnonzero(smooth >= smooth.max() - 1e-9 * abs(smooth.max()))
    return float(thresholds[known][leading[len(leading) // 2]])

"""From class scores to a winner: ties and rejection."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from voteql.core.aggregation import TOLERANCE, across_classes
from voteql.core.decision import Decision
from voteql.core.votes import Array

Ties = Literal["random", "first", "soft", "reject"]
Draw = Callable[[Array], Array]  # the positions of tied rows -> a number in [0, 1) for each


def pick_winners(
    scores: Array, draw: Draw | None = None, preference: Array | None = None
) -> tuple[Array, Array]:
    """Each row's best class, and whether it was tied.

    A tie goes to the higher `preference`, then to the `draw`; without one, to the lowest class.
    """
    leading = _leading(np.ascontiguousarray(scores.T))
    small = np.min_scalar_type(len(leading))
    tied = leading.view(np.uint8).sum(axis=0, dtype=small) > 1
    ranks = np.arange(len(leading), 0, -1, dtype=small)[:, None]
    winners = len(leading) - (leading * ranks).max(axis=0)
    if (draw or preference is not None) and tied.any():
        rows = np.flatnonzero(tied)
        contenders = leading.take(rows, axis=1)
        if preference is not None:
            contenders &= _leading(np.where(contenders, preference[rows].T, 0))
        counts = contenders.view(np.uint8).sum(axis=0, dtype=small)
        to_skip = (draw(rows) * counts).astype(small) if draw else np.zeros_like(counts)
        winners[rows] = _nth_contender(contenders, to_skip)
    return winners.astype(np.int32), tied


def _leading(by_class: Array) -> Array:
    top = by_class.max(axis=0)
    leading: Array = by_class >= (top if top.dtype.kind in "ui" else top - TOLERANCE * abs(top))
    return leading


def _nth_contender(contenders: Array, to_skip: Array) -> Array:
    seen, position = np.zeros_like(to_skip), np.zeros_like(to_skip)
    for contender in contenders:
        seen += contender
        position += seen <= to_skip
    return position


def has_quorum(scores: Array, total: Array | float, quorum: float) -> Array:
    """Where some class has strictly more than the share `quorum` of all the weight."""
    enough: Array = across_classes(np.maximum, scores) > total * quorum * (1 + TOLERANCE)
    return enough


def confident(confidence: Array, threshold: float) -> Array:
    return confidence >= threshold * (1 - TOLERANCE)


def reject_below(decision: Decision, threshold: float) -> Decision:
    assert decision.confidence is not None
    return replace(
        decision, rejected=decision.rejected | ~confident(decision.confidence, threshold)
    )

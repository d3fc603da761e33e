"""How well a model's bounds held the target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from voteql.core.decision import Decision
from voteql.core.truth import Truth
from voteql.core.votes import Array


@dataclass(frozen=True)
class BoundScores:
    level: float
    coverage: float  # the share of answered rows whose target is within their bounds
    width: float  # the mean
    # Bounds of one width hold on average too, but fail where the target is hard to predict.
    lowest_fifth: float  # the coverage among the lowest predictions
    highest_fifth: float


def within_bounds(truth: Truth, decision: Decision) -> tuple[Array, Array] | None:
    """For each row, whether its bounds hold the target, and their width."""
    if decision.lower is None or decision.upper is None or not len(truth.y):
        return None
    held = (decision.lower <= truth.y) & (truth.y <= decision.upper)
    return held, decision.upper - decision.lower


def bound_scores(truth: Truth, decision: Decision, level: float) -> BoundScores | None:
    answered = np.flatnonzero(~decision.rejected)
    truth, decision = truth.take(answered), decision.take(answered)
    if (found := within_bounds(truth, decision)) is None:
        return None
    held, widths = found
    order, fifth = np.argsort(decision.prediction, kind="stable"), max(1, len(held) // 5)
    ends = (truth.take(rows).mean(held[rows]) for rows in (order[:fifth], order[-fifth:]))
    return BoundScores(level, truth.mean(held), truth.mean(widths), *ends)

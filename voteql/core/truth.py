"""What a model's answers are scored against."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from voteql.core.votes import Array

Costs = tuple[tuple[float, ...], ...]  # by the actual class, and then by the answer


@dataclass(frozen=True)
class Truth:
    """The right answers. `y` goes past `n_classes` for labels that training never saw."""

    y: Array
    weights: Array | None
    n_classes: int  # 0 in regression
    positive: int | None  # None averages over the classes
    costs: Costs | None = None

    def take(self, rows: Array | slice) -> Truth:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, y=self.y[rows], weights=weights)

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def mean(self, by_row: Array) -> float:
        if self.weights is None:
            return float(by_row.sum() / len(by_row))
        return float((by_row * self.weights).sum() / self.weights.sum())

    def by_score(self, label: int, scores: Array) -> tuple[Array, Array]:
        """The weight of one class, and of the others, at each distinct score from the highest."""
        order = np.argsort(scores)[::-1]
        ranked = scores[order]
        starts = np.flatnonzero(np.concatenate(([True], ranked[1:] != ranked[:-1])))
        weights = self.row_weights[order]
        positives = weights * (self.y[order] == label)
        return np.add.reduceat(positives, starts), np.add.reduceat(weights - positives, starts)

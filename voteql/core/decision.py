"""What comes out of a model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from voteql.core.votes import Array


@dataclass(frozen=True)
class Decision:
    """A model's answer for each row. `prediction` means nothing where `rejected` is set."""

    prediction: Array
    scores: Array | None  # (rows, classes): probabilities, shares of the vote, or margins
    rejected: Array
    tied: Array
    classes: Array | None = None  # the labels of the columns of `scores`, in public results

    @staticmethod
    def of(prediction: Array, scores: Array | None = None) -> Decision:
        nowhere = np.zeros(len(prediction), dtype=bool)
        return Decision(prediction, scores, nowhere, nowhere)

    @property
    def confidence(self) -> Array | None:
        """The winner's probability, or its share of all the weight."""
        return None if self.scores is None else self.scores.max(axis=1)

    def take(self, rows: Array | slice) -> Decision:
        scores = None if self.scores is None else self.scores[rows]
        return Decision(self.prediction[rows], scores, self.rejected[rows], self.tied[rows])

    @staticmethod
    def join(parts: list[Decision]) -> Decision:
        if len(parts) == 1:
            return parts[0]
        scores = [part.scores for part in parts if part.scores is not None]
        return Decision(
            np.concatenate([part.prediction for part in parts]),
            np.concatenate(scores) if len(scores) == len(parts) else None,
            np.concatenate([part.rejected for part in parts]),
            np.concatenate([part.tied for part in parts]),
        )

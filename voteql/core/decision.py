"""What comes out of a model, and the ways of putting several together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voteql.core.aggregation import TOLERANCE, one_hot
from voteql.core.votes import Array, Gives


@dataclass(frozen=True)
class Decision:
    """A model's answer for each row. `prediction` means nothing where `rejected` is set.

    Every field but `classes` has an entry for each row, and all that is here carries any such one.
    """

    prediction: Array  # need not be the class with the top score
    scores: Array | None  # (rows, classes): probabilities, shares of the vote, or margins
    rejected: Array
    tied: Array
    classes: Array | None = None  # the labels of the columns of `scores`, in public results
    lower: Array | None = None  # the bounds, under `interval`
    upper: Array | None = None

    @staticmethod
    def of(prediction: Array, scores: Array | None = None) -> Decision:
        nowhere = np.zeros(len(prediction), dtype=bool)
        return Decision(prediction, scores, nowhere, nowhere)

    @property
    def confidence(self) -> Array | None:
        """The winner's probability, or its share of all the weight."""
        if self.scores is None:
            return None
        winners = self.prediction
        if self.classes is not None:
            winners = (winners[:, None] == self.classes).argmax(axis=1)
        confidence: Array = self.scores[np.arange(len(winners)), winners]
        return confidence

    def arrays(self) -> dict[str, Array]:
        """The fields that it has for each row."""
        return {name: it for name, it in vars(self).items() if it is not None and name != "classes"}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], classes: Array | None = None) -> Decision:
        return cls(**{"scores": None, **arrays}, classes=classes)  # type: ignore[arg-type]

    def take(self, rows: Array | slice) -> Decision:
        taken = {name: array[rows] for name, array in self.arrays().items()}
        return self.from_arrays(taken, self.classes)

    @staticmethod
    def join(parts: Sequence[Decision]) -> Decision:
        if len(parts) == 1:
            return parts[0]
        joined = {name: np.concatenate(arrays) for name, arrays in _common_fields(parts).items()}
        return parts[0].from_arrays(joined, parts[0].classes)


def _common_fields(parts: Sequence[Decision]) -> dict[str, list[Array]]:
    each = [part.arrays() for part in parts]
    shared = [name for name in each[0] if all(name in arrays for arrays in each)]
    return {name: [arrays[name] for arrays in each] for name in shared}


def highest(scores: Array) -> Array:
    two = scores.shape[1] == 2  # argmax is slow along so short an axis
    best: Array = scores[:, 1] > scores[:, 0] if two else scores.argmax(axis=1)
    return best.astype(np.int32)


def merged(parts: Sequence[tuple[Array, Decision, Gives]], rows: int, n_classes: int) -> Decision:
    """One decision from those for some rows each; a later part overwrites an earlier one.

    Scores are from 0 to 1: a part without such is a lone voter, with all the weight. Any other
    field that a part lacks is blank on its rows.
    """
    whole = {"prediction": np.zeros(rows, dtype=np.int32 if n_classes else float)}
    for at, part, gives in parts:
        arrays = part.arrays()
        if n_classes and (part.scores is None or gives in ("labels", "margins")):
            arrays["scores"] = one_hot(part.prediction, n_classes)
        for name in arrays.keys() - whole.keys():
            whole[name] = np.full((rows, *arrays[name].shape[1:]), _blank(arrays[name]))
        for name, array in whole.items():
            array[at] = arrays.get(name, _blank(array))
    return parts[0][1].from_arrays(whole)


def _blank(array: Array) -> bool | float:
    return False if array.dtype == bool else np.nan


def averaged(decisions: Sequence[Decision], n_classes: int, top_score_wins: bool) -> Decision:
    """The mean of several fits of one model. A flag is set where any of them set it.

    Unless `top_score_wins`, they vote on each row where one of them passed over its top score.
    """
    fields = _common_fields(decisions)
    mean = decisions[0].from_arrays(
        {
            name: np.any(arrays, axis=0) if arrays[0].dtype == bool else _mean(arrays)
            for name, arrays in fields.items()
        }
    )
    mean = replace(mean, tied=np.zeros_like(mean.tied))
    if not n_classes:
        return mean
    ballots = np.sum([one_hot(labels, n_classes) for labels in fields["prediction"]], axis=0)
    if mean.scores is None:
        return replace(mean, prediction=highest(ballots))
    winners = highest(mean.scores)
    if not top_score_wins:
        passed_over = np.any([_passes_over_top(each) for each in decisions], axis=0)
        winners = np.where(passed_over, highest(ballots), winners)
    return replace(mean, prediction=winners)


def _mean(arrays: list[Array]) -> Array:
    # One at a time: numpy's own sum would round differently for a single row.
    return sum(arrays[1:], arrays[0]) / len(arrays)


def _passes_over_top(decision: Decision) -> Array:
    assert decision.scores is not None
    below: Array = decision.confidence < decision.scores.max(axis=1) * (1 - TOLERANCE)
    return below

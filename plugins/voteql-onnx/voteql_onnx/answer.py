"""A model's answers within the graph, and the ways of choosing among several."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from voteql.plugin import Gives
from voteql_onnx.arithmetic import one_hot
from voteql_onnx.graph import Value

TOLERANCE = 1e-9  # relative; scores as near as this are tied


@dataclass(frozen=True)
class Answer:
    """VoteQL's `Decision`, and where the graph may depart from it.

    VoteQL draws a tie from the bits of the row, which a graph cannot read. It takes the first
    class instead, and follows that choice through every model that builds on it.
    """

    prediction: Value  # a value, or the index of a class
    scores: Value | None
    rejected: Value
    tied: Value
    drawn: Value  # the prediction is a draw, and the scores are sure
    swayed: Value  # a member's draw may have changed any of the fields
    lower: Value | None = None
    upper: Value | None = None

    @staticmethod
    def of(prediction: Value, scores: Value | None = None) -> Answer:
        never = prediction.graph.never
        return Answer(prediction, scores, never, never, never, never)

    def confidence(self) -> Value:
        assert self.scores is not None
        return self.scores.apply("GatherElements", self.prediction.as_index(), axis=1)

    def as_ballot(self, n_classes: int) -> Answer:
        """With all the weight on its prediction."""
        scores = one_hot(self.prediction, n_classes)
        return replace(self, scores=scores, swayed=self.swayed | self.drawn)

    def with_shares(self, gives: Gives, n_classes: int) -> Answer:
        lone_voter = self.scores is None or gives in ("labels", "margins")
        return self.as_ballot(n_classes) if n_classes and lone_voter else self


def either(flag: Value, if_set: Answer, otherwise: Answer) -> Answer:
    """A field that only one of them has is blank on the other's rows."""
    fields: dict[str, Value | None] = {}
    for name, a in vars(if_set).items():
        b = getattr(otherwise, name)
        if name in ("rejected", "tied", "drawn", "swayed"):
            fields[name] = (flag & a) | (~flag & b)
        elif a is None and b is None:
            fields[name] = None
        else:
            fields[name] = flag.choose(np.nan if a is None else a, np.nan if b is None else b)
    return Answer(**fields)  # type: ignore[arg-type]

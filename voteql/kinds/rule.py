"""The jobs that learn from out-of-fold decisions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from voteql.core.decision import Decision
from voteql.core.metrics import METRICS, Truth
from voteql.core.risk import safe_threshold
from voteql.core.tally import join_votes
from voteql.core.votes import Array, Gives
from voteql.data.frame import Frame
from voteql.data.splits import Splitter
from voteql.kinds.common.aggregator import Vote, as_votes
from voteql.kinds.learner import highest
from voteql.notes import note
from voteql.plan.nodes import Learning
from voteql.plugin.training import HeldOut

_WEIGHTS = "weights"
_OWN = "own."


def gathered(parts: Sequence[Decision], order: Array) -> Decision:
    return Decision.join(list(parts)).take(order)


def learn(
    learning: Learning, gives: tuple[Gives, ...], decisions: Sequence[Decision], frame: Frame
) -> dict[str, Array]:
    rule, n_classes, y = learning.use.definition, len(frame.labels), frame.y
    votes = join_votes(tuple(as_votes(each, learning.reads, n_classes) for each in decisions))
    votes = replace(votes, features=frame.X if rule.features else None)
    truth = Truth(y, frame.weights, n_classes, learning.positive)

    def held_out(metric: str) -> HeldOut:
        return HeldOut(votes, gives, y, frame.weights, metric, partial(_loss, metric, truth))

    stand_in = held_out(learning.stand_in) if learning.stand_in else None
    learned = rule.fit(
        replace(held_out(learning.metric), stand_in=stand_in), **learning.use.options
    )
    arrays = {_OWN + name: np.asarray(array) for name, array in learned.arrays.items()}
    if learned.weights is None:
        return arrays
    weights = np.asarray(learned.weights, dtype=float)
    if weights.shape != (len(decisions),) or not (
        weights.min() >= 0 and 0 < weights.sum() < np.inf
    ):
        raise ValueError(f"`{rule.name}` must give each member a weight from 0, and not all 0")
    return arrays | {_WEIGHTS: weights / weights.sum()}


def _loss(name: str, truth: Truth, outputs: Array) -> float:
    metric = METRICS[name]
    value = metric.compute(truth, highest(outputs) if metric.needs == "labels" else outputs)
    if math.isnan(value):
        return math.inf
    return -value if metric.higher_is_better else value


def taught(vote: Vote, learned: dict[str, Array]) -> Vote:
    arrays = {name.removeprefix(_OWN): it for name, it in learned.items() if name != _WEIGHTS}
    weights = tuple(map(float, learned.get(_WEIGHTS, vote.weights)))
    return replace(vote, weights=weights, arrays=arrays)


def find_threshold(risk: float, decision: Decision, frame: Frame) -> dict[str, Array]:
    assert decision.confidence is not None
    rows = np.flatnonzero(~decision.rejected)
    units = Splitter(frame.table, frame.rows[rows], False, 0).units if len(rows) else None
    wrong = (decision.prediction != frame.y)[rows]
    weights = None if frame.weights is None else frame.weights[rows]
    threshold = safe_threshold(decision.confidence[rows], wrong, risk, weights, units)
    if threshold is None:
        why = f"no threshold could be shown to keep its error under {risk:g}"
        note("no safe threshold", f"rejects every row: {why}")
    return {"threshold": np.array(math.inf if threshold is None else threshold)}

"""The jobs of one learner or generator. Where sizes nest, the largest fit serves them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from voteql.core.decision import Decision
from voteql.data.frame import Frame
from voteql.engine.generating import FitModel, grow
from voteql.kinds.common.aggregator import Vote
from voteql.kinds.common.pipe import fit_learner
from voteql.kinds.generator import Generated
from voteql.kinds.learner import Fitted, Leaf
from voteql.notes import note
from voteql.plan import nodes

_Answer = tuple[Decision, str | None]  # and why it has fewer members than were asked for


def fit(node: Any, sizes: Sequence[int], frame: Frame, fit_model: FitModel) -> Leaf | Generated:
    node = node.sized(max(sizes)) if sizes else node
    if isinstance(node, nodes.Learner):
        return fit_learner(node, frame)
    generated = grow(node, frame, fit_model)
    if generated.stopped and not sizes:
        note("stopped early", generated.stopped)
    return generated


def decide(model: Fitted, frame: Frame) -> Decision:
    return model.decide(frame)


def decide_each(model: Leaf | Generated, frame: Frame, sizes: Sequence[int]) -> dict[int, _Answer]:
    decisions = model.decide_each(frame, sizes)
    return {size: (it, _shortfall(model, size)) for size, it in zip(sizes, decisions, strict=True)}


def pick(answers: dict[int, _Answer], size: int) -> Decision:
    decision, shortfall = answers[size]
    if shortfall:
        note("stopped early", shortfall)
    return decision


def finished(model: Leaf | Generated, size: int | None, vote: Vote | None) -> Fitted:
    """The model of one size, which settles ties as `vote` does."""
    if size is not None:
        if shortfall := _shortfall(model, size):
            note("stopped early", shortfall)
        model = model.first(size)
    if isinstance(model, Generated) and vote:
        return replace(model, vote=replace(vote, weights=model.vote.weights), seen=())
    return model


def out_of_bag(model: Generated, frame: Frame, size: int | None) -> Decision:
    return model.out_of_bag(frame, size or len(model))


def _shortfall(model: Leaf | Generated, size: int) -> str | None:
    return model.stopped if isinstance(model, Generated) and size > len(model) else None

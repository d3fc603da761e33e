"""The job that fits a generator, and the member that its `grow` is handed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from voteql.core.aggregation import weighted_sum
from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.data.frame import Frame
from voteql.digests import salted
from voteql.kinds.common.aggregator import Vote
from voteql.kinds.common.pipe import training_of
from voteql.kinds.generator import Generated
from voteql.kinds.learner import Columns, Fitted, Leaf, Piped
from voteql.plan.nodes import Generator, Learner, Node
from voteql.plugin.training import Refit, Training

FitModel = Callable[[Node, Frame, int], Fitted]  # (model, training rows, salt for its seeds)


@dataclass(frozen=True)
class _Made:
    model: Fitted
    seen: Array | None


class _Member:
    def __init__(self, node: Generator, frame: Frame, fit_model: FitModel) -> None:
        self._node, self._frame, self._fit_model = node, frame, fit_model
        member = node.member
        self.learner: Any = None
        self._refit: Refit | None = None
        if isinstance(member, Learner) and not member.steps and not member.scales_target:
            learner = member.use.definition
            if learner.prepare and learner.sees_all_classes and learner.takes_weights:
                self.learner, self._seed = learner, member.use.seed
                self._refit = learner.prepare(self.training, **member.use.options)

    @cached_property
    def training(self) -> Training:
        return training_of(self._frame, self._node.use.seed)

    @property
    def takes_weights(self) -> bool:
        return not self._node.member.weightless

    def random(self, index: int) -> np.random.Generator:
        return np.random.default_rng([self._node.use.seed, index])

    def fit(
        self,
        index: int,
        *,
        counts: Array | None = None,
        weights: Array | None = None,
        columns: Array | None = None,
    ) -> _Made:
        frame, salt = self._frame, salted(self._node.use.seed, index)
        weights = frame.weights if weights is None else weights
        seen = None
        if counts is not None and self._node.use.definition.out_of_bag:
            seen = np.packbits(counts > 0)
        if self.takes_weights and counts is not None:
            weights, counts = counts.astype(float) if weights is None else counts * weights, None
        if self._refit:
            weights = np.ones(len(frame)) if weights is None else weights
            predictor = self._refit(weights, salted(self._seed, salt), columns)
            return _Made(Leaf(predictor, self._node.member.gives, len(frame.labels)), seen)
        if columns is not None:
            features = tuple(frame.features[at] for at in columns)
            frame = replace(frame, X=frame.X[:, columns], features=features)
        if counts is not None:
            frame = frame.take(np.repeat(np.arange(len(frame)), counts))
        elif weights is not None and not weights.all():
            frame, weights = frame.take(np.flatnonzero(weights)), weights[weights != 0]
        frame = replace(frame, weights=weights if self.takes_weights else None)
        model = self._fit_model(self._node.member, frame, salt)
        return _Made(model if columns is None else Piped((Columns(columns),), model), seen)

    def predict(self, fitted: _Made) -> Decision:
        return fitted.model.decide(self._frame)


def vote_of(node: Generator, n_classes: int) -> Vote:
    options, gives = node.use.options, node.member.gives
    # One fit serves every size and pipe, so those cannot bear on its draws.
    shared = replace(node if node.count is None else node.sized(1), steps=())
    salt = salted(node.use.seed, int(shared.key[:8], 16))
    return Vote(node.use.name, options, node.reads, n_classes, node.ties, salt, member_gives=gives)


def grow(node: Generator, frame: Frame, fit_model: FitModel) -> Generated:
    member = _Member(node, frame, fit_model)
    committee = node.use.definition.grow(member, **node.use.options)
    models = tuple(made.model for made in committee.members)
    weights = np.ones(len(models)) if committee.weights is None else committee.weights
    vote = replace(vote_of(node, len(frame.labels)), weights=tuple(map(float, weights)))
    seen = tuple(made.seen for made in committee.members if made.seen is not None)
    generated = Generated(vote, models, None, committee.stopped, seen)
    plain_mean = vote.rule.combine is weighted_sum and committee.weights is None
    if plain_mean and node.reads == "scores" and member.learner and member.learner.join:
        joined = member.learner.join([leaf.predictor for leaf in models])
        return replace(generated, members=(), joined=joined)
    return generated

"""Small jobs that put other jobs' values together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Gives
from voteql.core.winners import reject_below
from voteql.kinds import stack as ensembles
from voteql.kinds.common.aggregator import Vote
from voteql.kinds.common.pipe import transformers_of
from voteql.kinds.learner import Fitted
from voteql.plan.nodes import Use


def item(values: Sequence[Any], index: int) -> Any:
    return values[index]


def rejecting(decision: Decision, found: Mapping[str, Any]) -> Decision:
    return reject_below(decision, float(found["threshold"]))


def rejecter(model: Fitted, found: Mapping[str, Any]) -> Fitted:
    return ensembles.Rejecting(model, float(found["threshold"]))


def falling_back(
    first: Decision, second: Decision, gives: tuple[Gives, Gives], n_classes: int
) -> Decision:
    return ensembles.filled(first, second.take(np.flatnonzero(first.rejected)), gives, n_classes)


def voted(vote: Vote, members: Sequence[Any], names: Sequence[str], steps: Sequence[Any]) -> Fitted:
    kept = [at for at, weight in enumerate(vote.weights) if weight]
    vote = replace(vote, weights=tuple(vote.weights[at] for at in kept))
    members, names = tuple(members[at] for at in kept), tuple(names[at] for at in kept)
    return ensembles.Voted(vote, members, names, transformers_of(steps))


def stack(
    use: Use, n_classes: int, members: Sequence[Fitted], meta: Fitted, steps: Sequence[Any] | None
) -> Fitted:
    transformers = None if steps is None else transformers_of(steps)
    return ensembles.Stacked(use.name, use.options, n_classes, tuple(members), meta, transformers)

"""`boost`: AdaBoost as SAMME and SAMME.R (Zhu, Zou, Rosset and Hastie), and as R2 (Drucker).

A row on which a member abstains counts as one that it got wrong.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from voteql.plugin import (
    Array,
    Committee,
    Decision,
    Generator,
    Gives,
    Member,
    Option,
    OptionError,
    Options,
    Rule,
    Task,
    check_cancelled,
    count_votes,
    limits,
    options,
    softmax,
    weighted_log_sum,
    weighted_median,
)

_EPSILON = float(np.finfo(float).eps)
_LEAST_SHARE = 1e-30  # of the weight: no row drops out for good, even in single precision
_PERFECT = "its last member fits the training rows perfectly"
_USELESS = "a further member does no better than chance"


class _Round(NamedTuple):
    member_weight: float  # in the vote
    growth: Array | None = None  # the logarithm of each row's change in weight
    stop: str | None = None


def _samme(y: Array, classes: Array, rate: float, weights: Array, answer: Decision) -> _Round:
    wrong = (answer.prediction != y) | answer.rejected
    error = float(weights @ wrong)
    if error <= 0:
        return _Round(1.0, stop=_PERFECT)
    if error >= 1 - 1 / len(classes) - 1e-12:
        return _Round(0.0, stop=_USELESS)
    member_weight = rate * math.log((1 - error) / error * (len(classes) - 1))
    return _Round(member_weight, member_weight * wrong)


def _samme_r(y: Array, classes: Array, rate: float, weights: Array, answer: Decision) -> _Round:
    assert answer.scores is not None
    if (answer.prediction == y).all() and not answer.rejected.any():
        return _Round(1.0, stop=_PERFECT)
    logs = np.log(np.maximum(answer.scores, _EPSILON))
    over_classes = np.isin(np.arange(logs.shape[1]), classes) / len(classes)
    growth = rate * (logs @ over_classes - logs[np.arange(len(y)), y])
    if np.ptp(growth) < 1e-12:
        return _Round(0.0, stop=_USELESS)
    return _Round(1.0, growth)


def _r2(y: Array, rate: float, weights: Array, answer: Decision) -> _Round:
    losses = np.where(answer.rejected, 0, np.abs(answer.prediction - y))
    losses = np.where(answer.rejected, 1, losses / (losses.max() or 1))
    if not losses.any():
        return _Round(1.0, stop=_PERFECT)
    error = float(weights @ losses)
    if error >= 0.5:
        return _Round(0.0, stop="a further member's mean error is half of its largest, or more")
    member_weight = rate * math.log((1 - error) / error)
    return _Round(member_weight, member_weight * losses)


def _grow(member: Member, n: int, rate: float, kind: str) -> Committee:
    training = member.training
    rows = len(training.y)
    score_round: Callable[[Array, Decision], _Round] = partial(_r2, training.y, rate)
    if training.labels:
        method = _samme_r if kind == "real" else _samme
        score_round = partial(method, training.y, np.unique(training.y), rate)
    weights = np.ones(rows) if training.weights is None else training.weights
    members: list[Any] = []
    member_weights: list[float] = []
    for index in range(n):
        check_cancelled()
        weights = weights / weights.sum()
        if training.labels and member.takes_weights:
            # A mean of one, so that a penalised learner is as free as it is alone.
            fitted = member.fit(index, weights=weights * rows)
        else:
            counts = member.random(index).multinomial(rows, weights)
            fitted = member.fit(index, counts=counts, weights=np.ones(rows))
        outcome = score_round(weights, member.predict(fitted))
        if outcome.member_weight or not members:
            members.append(fitted)
            member_weights.append(outcome.member_weight or 1.0)
        if outcome.growth is None:
            rounds = "1 round" if len(members) == 1 else f"{len(members)} rounds"
            return Committee(
                members, np.array(member_weights), f"stopped after {rounds}: {outcome.stop}"
            )
        weights = weights * np.exp(outcome.growth - outcome.growth.max())
        np.maximum(weights, _LEAST_SHARE * weights.sum(), out=weights)
    return Committee(members, np.array(member_weights))


def _samme_probabilities(votes: Array, weight: Array) -> Array:
    classes = votes.shape[1]
    return softmax(votes / weight[:, None] * (classes / (classes - 1) ** 2))


def _samme_r_probabilities(logs: Array, weight: Array) -> Array:
    return softmax(logs / weight[:, None])


_RULES = {
    "discrete": Rule(
        name="boost",
        summary="SAMME",
        reads="labels",
        combine=count_votes,
        additive=True,
        finish=_samme_probabilities,
    ),
    "real": Rule(
        name="boost",
        summary="SAMME.R",
        combine=partial(weighted_log_sum, floor=_EPSILON),
        additive=True,
        finish=_samme_r_probabilities,
    ),
    "values": Rule(name="boost", summary="AdaBoost.R2", combine=weighted_median),
}


def _rule(gives: Gives, given: Options) -> Rule:
    return _RULES["values" if gives == "values" else given["kind"]]


def _check(task: Task, gives: Gives, given: Options) -> None:
    if task == "regression" and given["kind"] == "real":
        raise OptionError("kind", "`kind=real` is for classification, and the task is regression")


BOOST = Generator(
    name="boost",
    summary="AdaBoost: each member attends to the rows that the earlier ones got wrong",
    options=(
        Option("n", options.whole(1, limits.GENERATED_MEMBERS), 50, "the most members"),
        Option("rate", options.POSITIVE, 1.0, "how far each round moves the rows' weights"),
        Option("kind", options.one_of("discrete", "real"), "discrete", "SAMME, or SAMME.R"),
        options.SEED,
    ),
    grow=_grow,
    rule=_rule,
    check=_check,
    nested="n",
    resamples_weights=True,
    takes_rejecting_member=False,
)

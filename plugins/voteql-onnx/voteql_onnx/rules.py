"""The rules that turn members' votes into class scores, or into one value a row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from voteql.plugin import Array, Part
from voteql_onnx.answer import TOLERANCE
from voteql_onnx.arithmetic import (
    TINY,
    any_of,
    interpolated,
    log,
    maximum,
    minimum,
    softmax,
    total,
)
from voteql_onnx.graph import Value
from voteql_onnx.refusal import refusal

_EPSILON = float(np.finfo(float).eps)
_CALIBRATION_FLOOR = 1e-4


@dataclass(frozen=True)
class Ballots:
    """For each member: (rows, classes) of scores or its values, and its weight on each row."""

    values: Sequence[Value]
    weights: Sequence[Value]  # zero where it abstains

    def cast(self) -> Value:
        """The weight on each row, or 1 where nobody voted."""
        cast = total(self.weights)
        return (cast > 0).choose(cast, 1)

    def summed(self) -> Value:
        return total(it * weight for it, weight in zip(self.values, self.weights, strict=True))

    def mean(self) -> Value:
        return self.summed() / self.cast()

    def summed_logs(self, floor: float) -> Value:
        return replace(self, values=[log(maximum(it, floor)) for it in self.values]).summed()


@dataclass(frozen=True)
class Rule:
    combine: Callable[[Ballots, Part], Value]  # it is also given the stored vote
    gives_shares: bool = False  # of all the weight, in place of scores that sum to 1
    quorum: float | None = None
    standing: Callable[[Value, Part], Value] = lambda scores, _: scores  # picks the winner


def rule_of(vote: Part) -> Rule:
    name, gives = vote.name, vote.member_gives
    if name == "boost":
        return _BOOST["values" if gives == "values" else vote.options["kind"]]
    if name == "bag":
        name = vote.options["by"] or {"values": "mean", "probabilities": "soft"}.get(gives, "hard")
    if name not in _RULES:
        raise refusal(f"`{name}`")
    return _RULES[name]


def _median(ballots: Ballots, vote: Part) -> Value:
    """The middle by weight; halfway between two values when the weight splits evenly."""
    graph = ballots.values[0].graph
    last = graph.integers([2])

    def stacked(members: Sequence[Value]) -> Value:
        return graph.apply("Concat", *(it.apply("Unsqueeze", last) for it in members), axis=2)

    values, count = stacked(ballots.values), graph.integers([len(ballots.values)])
    weights = stacked([graph.for_each_row(it) for it in ballots.weights])
    weights = weights.apply("Expand", values.apply("Shape"))
    rising, order = graph.apply_for(2, "TopK", values, count, axis=2, largest=0)
    reached = weights.apply("GatherElements", order, axis=2).apply("CumSum", graph.integers(2))
    half = reached.across("Max", axis=2) / 2

    def first(flags: Value) -> Value:
        place = flags.as_number().apply("ArgMax", axis=2)
        return rising.apply("GatherElements", place, axis=2).apply("Squeeze", last)

    return (first(reached >= half * (1 - TOLERANCE)) + first(reached > half * (1 + TOLERANCE))) / 2


def _extreme(ballots: Ballots, pick: Callable[[Value, Value], Value], neutral: float) -> Value:
    voted = [weight > 0 for weight in ballots.weights]
    values = [it.choose(value, neutral) for it, value in zip(voted, ballots.values, strict=True)]
    return any_of(voted).choose(reduce(pick, values), 0)


def _learned_mean(ballots: Ballots, vote: Part) -> Value:
    if vote.options.get("calibrate"):
        return softmax(vote.arrays["slope"] * log(ballots.mean() + _CALIBRATION_FLOOR))
    return ballots.summed() if vote.n_classes else ballots.mean()


def _calibrated(ballots: Ballots, vote: Part) -> Value:
    scores, line = ballots.values[0], vote.arrays["line"]
    if vote.arrays["of_probabilities"]:
        scores = log(scores + _CALIBRATION_FLOOR)
    return softmax(scores * line[0] + line[1:])


def _rank(ballots: Ballots, vote: Part) -> Value:
    knots = vote.arrays["knots"]
    quantiles = [_quantiles(*pair) for pair in zip(ballots.values, knots, strict=True)]
    mean = replace(ballots, values=quantiles).mean()
    if vote.n_classes:
        return mean
    levels = (np.arange(knots.shape[1]) + 0.5) / knots.shape[1]
    return interpolated(mean, [levels], [knots.mean(axis=0)])


def _quantiles(outputs: Value, knots: Array) -> Value:
    """Equal knots share the middle of their ranks."""
    columns = knots.reshape(len(knots), -1).T
    found = [np.unique(it, return_index=True, return_counts=True) for it in columns]
    levels = [(first + counts / 2) / len(knots) for _, first, counts in found]
    return interpolated(outputs, [distinct for distinct, _, _ in found], levels)


def _samme(ballots: Ballots, vote: Part) -> Value:
    return softmax(ballots.mean() * (vote.n_classes / (vote.n_classes - 1) ** 2))


_HARD = Rule(lambda ballots, _: ballots.summed(), gives_shares=True)
_RULES = {
    "hard": _HARD,
    "plurality": _HARD,
    "majority": replace(_HARD, quorum=0.5),
    "soft": Rule(lambda ballots, _: ballots.summed()),
    "mean": Rule(lambda ballots, _: ballots.mean()),
    "median": Rule(_median),
    "min": Rule(lambda ballots, _: _extreme(ballots, minimum, np.inf)),
    "max": Rule(lambda ballots, _: _extreme(ballots, maximum, -np.inf)),
    "product": Rule(lambda ballots, _: softmax(ballots.summed_logs(TINY))),
    "best": Rule(_learned_mean),
    "greedy": Rule(_learned_mean),
    "weighted": Rule(_learned_mean),
    "calibrate": Rule(_calibrated),
    "rank": Rule(_rank, standing=lambda mean, vote: vote.arrays["shares"] / (1 - mean)),
}
_BOOST = {
    "discrete": Rule(_samme),
    "real": Rule(lambda ballots, _: softmax(ballots.summed_logs(_EPSILON) / ballots.cast())),
    "values": Rule(_median),
}

"""A vote: from members' answers, by way of a rule, to a winner, a tie or a rejection."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voteql.plugin import Part
from voteql_onnx.answer import TOLERANCE, Answer
from voteql_onnx.arithmetic import any_of, highest
from voteql_onnx.graph import Value
from voteql_onnx.rules import Ballots, rule_of


def voted(vote: Part, answers: Sequence[Answer]) -> Answer:
    graph = answers[0].prediction.graph
    voters = [(it, weight) for it, weight in zip(answers, vote.weights, strict=True) if weight]
    weights = [it.rejected.choose(0, weight) for it, weight in voters]
    counted = [it if vote.reads == "scores" else _as_counted(it, vote) for it, _ in voters]
    ballots = Ballots([_cast(it) for it in counted], weights)
    silent = ~any_of(~it.rejected for it in counted)
    preference = None
    leaning = [(it.scores, weight) for (it, _), weight in zip(voters, weights, strict=True)]
    if vote.ties == "soft" and (known := [each for each in leaning if each[0] is not None]):
        preference = Ballots(*zip(*known, strict=True)).summed()
    whole = ballots.cast() if vote.of_votes_cast else graph.value(sum(vote.weights))
    answer = decided(vote, rule_of(vote).combine(ballots, vote), whole, silent, preference)
    return replace(answer, swayed=any_of(it.swayed for it in counted))


def _as_counted(answer: Answer, vote: Part) -> Answer:
    return answer.as_ballot(vote.n_classes) if vote.n_classes else answer


def _cast(answer: Answer) -> Value:
    return answer.rejected.choose(0, answer.prediction) if answer.scores is None else answer.scores


def decided(
    vote: Part, scores: Value, whole: Value, silent: Value, preference: Value | None = None
) -> Answer:
    """`whole` is all the weight, and `silent` marks the rows on which nobody voted."""
    if not vote.n_classes:
        return replace(Answer.of(silent.choose(np.nan, scores)), rejected=silent)
    rule = rule_of(vote)
    contenders = _leading(rule.standing(scores, vote))
    if rule.quorum is not None:
        enough = scores.across("Max") > whole * rule.quorum * (1 + TOLERANCE)
        return replace(Answer.of(highest(contenders), scores / whole), rejected=~enough)
    tied = (contenders.across("Sum") > 1) & ~silent
    if preference is not None:
        contenders *= _leading(contenders * preference)
    shares = scores / whole if rule.gives_shares else _normalised(scores)
    answer = replace(Answer.of(highest(contenders), shares), rejected=silent, tied=tied)
    if vote.ties == "reject":
        return replace(answer, rejected=silent | tied)
    if vote.ties == "first":
        return answer
    return replace(answer, drawn=(contenders.across("Sum") > 1) & ~silent)


def _leading(scores: Value) -> Value:
    """1 for each class that has the top score, and 0 for the rest."""
    top = scores.across("Max")
    return (scores >= top - TOLERANCE * abs(top)).as_number()


def _normalised(scores: Value) -> Value:
    """Equal shares where a row is all zero."""
    scores = (scores.across("Sum") > 0).choose(scores, 1)
    return scores / scores.across("Sum")

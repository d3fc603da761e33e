"""Each kind of fitted model, under the name of its stored format."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from voteql.plugin import Array, Gives, Part
from voteql_onnx.answer import TOLERANCE, Answer, either
from voteql_onnx.arithmetic import (
    TINY,
    any_of,
    highest,
    log,
    looked_up,
    maximum,
    minimum,
    one_hot,
    total,
)
from voteql_onnx.expressions import holds
from voteql_onnx.graph import Value
from voteql_onnx.predictors import Output, predicted
from voteql_onnx.refusal import refusal, translator_of
from voteql_onnx.rows import Rows
from voteql_onnx.rules import rule_of
from voteql_onnx.steps import in_own_units, transformed
from voteql_onnx.tally import decided, voted
from voteql_onnx.trees import leaf_sums

_DOUBT = 0.01  # keeps a stack's logits finite


def answered(model: Part, rows: Rows) -> Answer:
    return translator_of(model, _KINDS)(model, rows)


def _learner(learner: Part, rows: Rows) -> Answer:
    if learner.predictor is None:  # its training rows had one class
        output = Output(rows.X.graph.for_each_row(1.0))
    else:
        output = predicted(learner.predictor, rows.X)
    if learner.gives == "values":
        return Answer.of(output.numbers * learner.scale + learner.shift)
    labels = highest(output.numbers) if output.labels is None else output.labels
    answer = Answer.of(labels, None if learner.gives == "labels" else output.numbers)
    if learner.classes is None:
        return answer
    return _aligned(answer, learner.classes, learner.n_classes, learner.gives)


def _saved(saved: Part, rows: Rows) -> Answer:
    answer = replace(answered(saved.model, rows.guests[saved.guest]), lower=None, upper=None)
    return (
        _aligned(answer, saved.places, saved.n_classes, saved.gives) if saved.n_classes else answer
    )


def _aligned(answer: Answer, places: Array, n_classes: int, gives: Gives) -> Answer:
    """`places` has each of the model's classes among the table's, or -1 if the table lacks it."""
    graph, known = answer.prediction.graph, places >= 0
    labels = looked_up(places, answer.prediction)
    unknown = graph.never if known.all() else labels < 0
    if not known.all():
        answer = replace(answer, swayed=answer.swayed | answer.drawn)
    if answer.scores is None:
        return replace(answer, prediction=maximum(labels, 0), rejected=answer.rejected | unknown)
    floor = answer.scores.across("Min") - 1 if gives == "margins" else graph.for_each_row(0.0)
    sources = np.full(n_classes, len(places))
    sources[places[known]] = np.flatnonzero(known)
    scores = graph.side_by_side([answer.scores, floor]).columns(sources)
    if gives != "margins" and not known.all():
        scores += TINY * (sources < len(places))
        scores /= scores.across("Sum")
    return replace(answer, prediction=unknown.choose(highest(scores), labels), scores=scores)


def _column(voter: Part, rows: Rows) -> Answer:
    cells = rows.voters[voter.column]
    blank = cells.is_blank()
    if voter.gives in ("values", "labels"):
        answer = Answer.of(cells if voter.gives == "values" else blank.choose(0, cells))
    else:
        chance = blank.choose(0.5, cells)
        pair = [1 - chance, chance] if voter.positive else [chance, 1 - chance]
        scores = cells.graph.side_by_side(pair)
        answer = Answer.of(highest(scores), scores)
    return replace(answer, rejected=blank)


def _class_columns(voter: Part, rows: Rows) -> Answer:
    columns = [rows.voters[name] for name in voter.by_class]
    blank = ~(total(columns) > 0)
    scores = blank.choose(1 / len(columns), rows.X.graph.side_by_side(columns) / total(columns))
    return replace(Answer.of(highest(scores), scores), rejected=blank)


def _piped(pipe: Part, rows: Rows) -> Answer:
    return answered(pipe.model, transformed(rows, pipe.transformers))


def _rule(rule: Part, rows: Rows) -> Answer:
    rule_of(rule.vote)  # so that an unknown rule is refused before its members are
    answers = [answered(member, rows) for member in rule.members]
    result = voted(rule.vote, answers)
    if len(answers) > 1 or rule.vote.ties != "random":
        return result
    # With nobody to disagree with, a member keeps its own way of settling a tie.
    (only,) = answers
    own = result.tied.choose(only.prediction, result.prediction)
    drawn = result.tied & only.drawn
    return replace(result, prediction=own, tied=result.tied & only.tied, drawn=drawn)


def _generator(generator: Part, rows: Rows) -> Answer:
    vote, trees, graph = generator.vote, generator.joined, rows.X.graph
    if trees is None:
        return voted(vote, [answered(member, rows) for member in generator.members])
    sums = translator_of(trees, {"trees": leaf_sums})(trees.arrays, rows.X)
    size = graph.value(len(vote.weights))
    return decided(vote, sums if vote.n_classes else sums / size, size, graph.never)


def _fold_average(average: Part, rows: Rows) -> Answer:
    answers = [answered(model, rows) for model in average.models]

    def mean(name: str) -> Value | None:
        values = [getattr(answer, name) for answer in answers]
        return None if None in values else total(values) / len(values)

    result = replace(
        Answer.of(total(it.prediction for it in answers) / len(answers), mean("scores")),
        rejected=any_of(it.rejected for it in answers),
        swayed=any_of(it.swayed for it in answers),
        lower=mean("lower"),
        upper=mean("upper"),
    )
    if not average.n_classes:
        return result
    winners = highest(total(one_hot(it.prediction, average.n_classes) for it in answers))
    by_vote = rows.X.graph.always
    if result.scores is not None:
        by_vote = ~by_vote if average.top_score_wins else any_of(map(_passes_over_top, answers))
        winners = by_vote.choose(winners, highest(result.scores))
    return replace(result, prediction=winners, drawn=by_vote & any_of(it.drawn for it in answers))


def _passes_over_top(answer: Answer) -> Value:
    assert answer.scores is not None
    return answer.confidence() < answer.scores.across("Max") * (1 - TOLERANCE)


def _stack(stack: Part, rows: Rows) -> Answer:
    if stack.name not in ("stack", "blend"):
        raise refusal(f"`{stack.name}`")
    blocks, swayed = [], rows.X.graph.never
    for at, member in enumerate(stack.members):
        answer = answered(member, rows)
        if stack.n_classes and answer.scores is None:
            answer = answer.as_ballot(stack.n_classes)
        outputs = answer.prediction if answer.scores is None else answer.scores
        if stack.n_classes == 2:
            outputs = outputs.columns([1])
        if at in stack.logits:
            outputs = log((outputs + _DOUBT) / (1 - outputs + _DOUBT))
        blocks.append(answer.rejected.choose(np.nan, outputs))
        swayed |= answer.swayed
    if stack.transformers is not None:
        blocks.append(transformed(rows, stack.transformers).X)
    result = answered(stack.meta, rows.seen_as(rows.X.graph.side_by_side(blocks)))
    return replace(result, swayed=result.swayed | swayed)


def _route(route: Part, rows: Rows) -> Answer:
    if route.name != "route":
        raise refusal(f"`{route.name}`")
    *branches, result = (
        answered(member, rows).with_shares(gives, route.n_classes)
        for member, gives in zip(route.members, route.gives, strict=True)
    )
    for condition, branch in zip(route.conditions[::-1], branches[::-1], strict=True):
        result = either(holds(condition, rows.conditions), branch, result)
    return result


def _fallback(clause: Part, rows: Rows) -> Answer:
    first, second = (
        answered(model, rows).with_shares(gives, clause.n_classes)
        for model, gives in zip((clause.model, clause.fallback), clause.gives, strict=True)
    )
    result = either(first.rejected, second, first)
    rejected = first.rejected & second.rejected
    return replace(result, rejected=rejected, swayed=result.swayed | first.swayed)


def _reject(clause: Part, rows: Rows) -> Answer:
    answer = answered(clause.model, rows)
    confident = answer.confidence() >= clause.threshold * (1 - TOLERANCE)
    return replace(answer, rejected=answer.rejected | ~confident)


def _threshold(clause: Part, rows: Rows) -> Answer:
    answer, policy, never = answered(clause.model, rows), clause.policy, rows.X.graph.never
    scores = answer.scores
    assert scores is not None
    if policy.threshold is None:
        costs = total(scores.columns([at]) * np.array(it) for at, it in enumerate(policy.costs))
        labels = highest(-costs)
    else:
        place = rows.X.graph.for_each_row(policy.positive).as_index()
        others = scores.apply("ScatterElements", place, rows.X.graph.for_each_row(-1.0), axis=1)
        reached = scores.columns([policy.positive]) >= policy.threshold * (1 - TOLERANCE)
        labels = reached.choose(policy.positive, highest(others))
    return replace(answer, prediction=labels, tied=never, drawn=never)


def _interval(clause: Part, rows: Rows) -> Answer:
    answer, spread = answered(clause.model, rows), clause.spread
    blocks = [answer.rejected.choose(0, answer.prediction)]
    if clause.transformers is not None:
        blocks.append(transformed(rows, clause.transformers).X)
    sizes = answered(clause.error_model, rows.seen_as(rows.X.graph.side_by_side(blocks))).prediction
    reach = spread.factor * (maximum(sizes, 0) + spread.least_size).apply("Pow", spread.power)
    values = answer.rejected.choose(np.nan, answer.prediction)
    lower = values - reach
    if spread.never_negative:
        lower = (values >= 0).choose(maximum(lower, 0), lower)
    return replace(answer, lower=lower, upper=values + reach)


def _target_step(step: Part, rows: Rows) -> Answer:
    def backward(values: Value) -> Value:
        return in_own_units(step.units.transformer, values, rows.conditions.get(step.units.column))

    answer = answered(step.model, rows)
    answer = replace(answer, prediction=backward(answer.prediction))
    if answer.lower is None or answer.upper is None:
        return answer
    ends = backward(answer.lower), backward(answer.upper)  # a negative divisor swaps them
    return replace(answer, lower=minimum(*ends), upper=maximum(*ends))


_KINDS: dict[str, Callable[[Part, Rows], Answer]] = {
    "leaf": _learner,
    "saved": _saved,
    "column_voter": _column,
    "class_columns_voter": _class_columns,
    "piped": _piped,
    "voted": _rule,
    "generated": _generator,
    "averaged": _fold_average,
    "stacked": _stack,
    "routed": _route,
    "with_fallback": _fallback,
    "rejecting": _reject,
    "with_threshold": _threshold,
    "with_interval": _interval,
    "target_step": _target_step,
}

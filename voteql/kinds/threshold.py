"""`threshold`: another answer from the same probabilities."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from voteql.core.decision import Decision
from voteql.core.thresholds import best_other, best_threshold
from voteql.core.truth import Costs, Truth
from voteql.core.votes import Array
from voteql.core.winners import confident
from voteql.data.frame import Frame
from voteql.data.schema import Schema
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import InnerSplit, RowSet
from voteql.errors import mistake
from voteql.kinds.common.clause import ClauseCall, FittedClause, HeldOutClauseNode, already_has
from voteql.kinds.common.config import Config
from voteql.kinds.common.node import Node
from voteql.kinds.common.requirements import require_output
from voteql.kinds.rule import RuleNode
from voteql.language import syntax
from voteql.language.values import check_word, literal
from voteql.plugin import options
from voteql.plugin.formats import Format
from voteql.plugin.metric import Metric
from voteql.registry import registry
from voteql.stored import Stored, require


def check_clause(clause: syntax.Clause) -> None:
    value = clause.values[0]
    if value.kind != "number":
        check_word(value, "kind of threshold", ["learned", "costs"])
    elif not options.PART.accepts(literal(value)):
        cure = "give a probability between 0 and 1, such as 0.2; or `learned`, or `costs`"
        raise mistake(f"`threshold` cannot be `{value.text}`", cure, value.span)


def add_clause(node: Node, call: ClauseCall) -> Node:
    clause, context = call.written, call.context
    if isinstance(node, ThresholdNode) and node.is_default:
        node = replace(node.model, text=node.text, span=node.span, origin=node.origin)
    if has_threshold(node):
        raise already_has(node, clause)
    require_output("`threshold`", "probabilities", [node])
    kind, metric = clause.values[0].text, None
    if kind == "costs" and context.costs is None:
        cure = 'add a line such as `costs {"bad": 10, "good": 1}`'
        raise mistake("`threshold costs` needs the cost of each mistake", cure, clause.span)
    if kind == "costs":
        policy = Policy(costs=context.costs)
    elif kind == "learned":
        metric = _label_metric(call)
        policy = Policy(_positive(call), costs=context.costs if metric.uses_costs else None)
    else:
        policy = Policy(_positive(call), float(kind))
    return ThresholdNode(
        model=_aimed_at_probabilities(node),
        policy=policy,
        metric=Config(metric, {}, 0) if metric else None,
        split=InnerSplit(call.seed) if metric else None,
        gives=node.gives,
        text=f"{node.text} {clause.span.text}",
    )


def _aimed_at_probabilities(node: Node) -> Node:
    """A rule that learns for the spec's metric of labels would judge answers that are not given."""
    training = node.training if isinstance(node, RuleNode) else None
    if training and training.stand_in and registry()[training.metric].reads == "labels":
        smooth = replace(training, metric=training.stand_in, stand_in=None, costs=None)
        return replace(node, training=smooth)  # type: ignore[call-arg]
    return node


def has_threshold(node: Node) -> bool:
    return any(isinstance(layer, ThresholdNode) for layer in node.layers)


def _positive(call: ClauseCall) -> int:
    schema = call.context.schema
    if schema is None:
        return 0
    if schema.positive is None:
        message = f"a threshold is for one class, and there are {len(schema.classes)}"
        cure = "name it with `positive LABEL`, or write `threshold costs`"
        raise mistake(message, cure, call.written.span)
    return schema.positive


def _label_metric(call: ClauseCall) -> Metric:
    context = call.context
    named = context.metrics or (registry()["accuracy" if context.costs is None else "cost"],)
    if metric := next((each for each in named if each.reads == "labels"), None):
        return metric
    message = "`threshold learned` serves a metric that reads labels, and the spec names none"
    raise mistake(message, "add one, such as `f1`, to `metrics`", call.written.span)


@dataclass(frozen=True)
class Policy(Stored):
    """Answer `positive` from the threshold up; or, with no threshold, the cheapest class."""

    positive: int | None = None
    threshold: float | None = None
    costs: Costs | None = None

    def apply(self, decision: Decision) -> Decision:
        scores = np.asarray(decision.scores)
        if self.threshold is None or self.positive is None:
            # Class by class, so that a row's sums are the same in any batch.
            expected = np.zeros_like(scores)
            for chance, costs in zip(scores.T, np.asarray(self.costs), strict=True):
                expected += np.outer(chance, costs)
            answers = expected.argmin(axis=1)
        else:
            reached = confident(scores[:, self.positive], self.threshold)
            answers = np.where(reached, self.positive, best_other(scores, self.positive))
        nowhere = np.zeros(len(scores), dtype=bool)
        return replace(decision, prediction=answers.astype(np.int32), tied=nowhere)


@dataclass(frozen=True, eq=False, kw_only=True)
class ThresholdNode(HeldOutClauseNode):
    tag = "Threshold"

    policy: Policy
    metric: Config[Metric] | None  # what a learned threshold serves
    is_default: bool = field(default=False, compare=False)  # a recipe's, which a clause replaces

    @property
    def rivals(self) -> tuple[Node, ...]:
        """Each under this clause too, or the threshold's gain would pass for the ensemble's."""
        if not self.model.compared_with:
            return self.compared_with
        written = "learned" if self.metric else self.policy.threshold or "costs"
        # A learned rule's own inner folds, whose fits are there already.
        split = self.split and (self.model.layers[-1].inner_split or self.split)
        return tuple(
            replace(
                self, model=it, split=split, text=f"{it.text} threshold {written}", piped=it.piped
            )
            if it.gives == "probabilities" and not has_threshold(it)
            else it
            for it in self.compared_with
        )

    def fitted_policy(self, builder: JobBuilder, train: RowSet) -> Job | Policy:
        if self.metric is None:
            return self.policy
        decision, rows = self.held_out_decision(builder, train)
        return builder.add("lazy", self, _learn, self.policy, self.metric, decision, rows.job)

    def learned_numbers(self, builder: JobBuilder, train: RowSet) -> dict[str, Job]:
        if self.metric is None:
            return {}
        policy = self.fitted_policy(builder, train)
        return {"threshold": builder.add("light", self, getattr, policy, "threshold")}

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        arguments = self.fitted_policy(builder, train), self.model.decide(builder, train, test)
        return builder.add("light", self, Policy.apply, *arguments)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        arguments = self.model.fit(builder, train), self.fitted_policy(builder, train)
        return builder.add("light", self, FittedThreshold, *arguments)


def _learn(policy: Policy, metric: Config[Metric], decision: Decision, frame: Frame) -> Policy:
    answered = np.flatnonzero(~decision.rejected)
    truth = Truth(frame.y, frame.weights, len(frame.labels), policy.positive, policy.costs)
    truth, probabilities = truth.take(answered), np.asarray(decision.scores)[answered]

    def merit(thresholds: Array) -> Array:
        scores = metric.definition.by_threshold(truth, probabilities, thresholds)
        return metric.definition.direction * scores

    return Policy(policy.positive, best_threshold(truth, probabilities, merit))


@dataclass(frozen=True)
class FittedThreshold(FittedClause):
    policy: Policy

    def decide(self, frame: Frame) -> Decision:
        return self.policy.apply(self.model.decide(frame))

    def outline(self, node: Node) -> dict[str, Any]:
        threshold = self.policy.threshold
        return super().outline(node) | ({} if threshold is None else {"threshold": threshold})

    def remarks(self, schema: Schema) -> list[str]:
        if self.policy.threshold is None or self.policy.positive is None:
            return []
        label, threshold = schema.classes[self.policy.positive], self.policy.threshold
        return [f"the threshold for `{label}` is a probability of {threshold:.3g}"]

    def check_against(self, schema: Schema) -> None:
        policy, classes = self.policy, len(schema.classes)
        if policy.threshold is None or policy.positive is None:
            require(np.shape(policy.costs or ()) == (classes, classes), "its costs are unsound")
        else:
            sound = 0 <= policy.positive < classes and 0 <= policy.threshold <= 1
            require(sound, "its threshold is unsound")


FORMATS = (Format.of("with_threshold", FittedThreshold), Format.of("policy", Policy))

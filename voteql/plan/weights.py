"""The clause `weights`: given ones, or `weights learned`."""

from __future__ import annotations

from dataclasses import replace

from voteql.data.roles import WILDCARD
from voteql.errors import counted, mistake
from voteql.kinds.common.clause import ClauseCall, already_has
from voteql.kinds.common.config import combiner_config
from voteql.kinds.common.node import Node
from voteql.kinds.common.requirements import refuse_rejecting
from voteql.kinds.crowd import CrowdNode
from voteql.kinds.rule import RuleNode
from voteql.kinds.target_step import TargetStepNode
from voteql.language import syntax
from voteql.language.values import check_word, literal
from voteql.plan.combiners import rule_training
from voteql.plan.names import installed
from voteql.plan.preparation import Upstream
from voteql.plan.scope import Scope
from voteql.plan.signature import LEARNING
from voteql.plugin.definitions import Rule
from voteql.registry import registry

_WEIGHER = "weighted"


def check_clause(clause: syntax.Clause) -> None:
    if _is_learned(clause):
        check_word(clause.values[0], "kind of weights", ["learned"])
        return
    weights, span = _weights(clause), clause.span
    if negative := sum(weight < 0 for weight in weights):
        verb = "is" if negative == 1 else "are"
        message = f"weights cannot be negative, and {negative} of these {len(weights)} {verb}"
        raise mistake(message, "give 0 to leave a member out", span)
    if not any(weights):
        message = (
            f"all {len(weights)} weights are zero" if weights[1:] else "the only weight is zero"
        )
        raise mistake(message, "give one a weight above 0", span)
    if not all(1e-100 < weight < 1e100 for weight in weights if weight):
        raise mistake("these weights are too extreme", "keep them within 1e±100", span)


def add_clause(node: Node, call: ClauseCall) -> Node:
    clause = call.written
    if isinstance(node, TargetStepNode):
        return replace(node, model=add_clause(node.model, call))
    if not isinstance(node, RuleNode) or not isinstance(rule := node.config.definition, Rule):
        cure = "they follow a fixed rule such as `soft(…)`, before any `reject` or `else`"
        raise mistake(f"`{node.text}` takes no weights", cure, clause.span)
    if node.training or set(node.weights) != {1}:
        raise already_has(node, clause)
    unweighted = mistake(
        f"`{rule.name}` does not weigh its members", "use only weights of 1 and 0", clause.span
    )
    if _is_learned(clause):
        if not rule.weighted:
            raise unweighted
        config = combiner_config(registry()[_WEIGHER], call.options.values, node.config.seed)
        refuse_rejecting("weights learned", node.members)
        node = node.with_dense_members() if isinstance(node, CrowdNode) else node
        return replace(
            node, training=rule_training(call.context, config, node.members, call.options)
        )
    if call.context.schema is None and any(WILDCARD in name for name in node.columns):
        return node  # only the table can say how many members a pattern makes
    _check_count(clause, len(node.members))
    weights = _weights(clause)
    if not rule.weighted and len(set(weights) - {0}) > 1:
        raise unweighted
    return replace(node, weights=weights)


def split_learning_options(claused: syntax.Claused) -> tuple[syntax.Model, syntax.Call | None]:
    """Under `weights learned`, a fixed rule also takes a trained rule's options.

    Gives the model without those, and its call with only those.
    """
    model = claused.model
    call = model.model if isinstance(model, syntax.Pipe) else model
    if not isinstance(call, syntax.Call) or not any(map(_is_learned, claused.clauses)):
        return model, None
    names = [option.name for option in LEARNING]
    taken = tuple(each for each in call.options if each.key and each.key.text in names)
    rest = replace(call, options=tuple(each for each in call.options if each not in taken))
    model = replace(model, model=rest) if isinstance(model, syntax.Pipe) else rest
    return model, replace(call, options=taken)


def check_count_as_written(
    scope: Scope, model: syntax.Model, clause: syntax.Clause, upstream: Upstream
) -> None:
    """Counts the members even where one of them has a mistake."""
    if _is_learned(clause) or not isinstance(model, syntax.Call):
        return
    if scope.context.schema is None and WILDCARD in model.span.source.text:
        return
    if model.members and isinstance(installed(model.name.text), Rule):
        breadths = [scope.breadth(member, upstream) for member in model.members]
        if None not in breadths:
            _check_count(clause, sum(filter(None, breadths)))


def _check_count(clause: syntax.Clause, members: int) -> None:
    if (given := len(clause.values)) != members:
        verb = "is" if given == 1 else "are"
        message = f"there {verb} {counted(given, 'weight')} for {counted(members, 'member')}"
        cure = "give one for each member; a sweep counts once for each value"
        raise mistake(message, cure, clause.span)


def _is_learned(clause: syntax.Clause) -> bool:
    return clause.keyword == "weights" and clause.values[0].kind == "word"


def _weights(clause: syntax.Clause) -> tuple[float, ...]:
    return tuple(float(literal(value)) for value in clause.values)

"""`weights`, `ties`, `reject` and `else`. A clause that would change nothing is a mistake."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

from voteql.core.winners import Ties
from voteql.errors import Span, VoteQLError, counted, mistake
from voteql.language import syntax
from voteql.mistakes import Mistakes
from voteql.plan import combiners, nodes
from voteql.plan.members import refuse_rejecting, require_output
from voteql.plan.names import installed
from voteql.plan.nodes import Inner, Node
from voteql.plan.preparation import Supply
from voteql.plan.scope import Context, Scope, Variant
from voteql.plan.settings import check_word
from voteql.plan.signature import LEARNING, Bound, Signature, check_sweep, literal
from voteql.plugin import definitions, options
from voteql.registry import registry

_ORDER = ("weights", "ties", "reject")
_WEIGHER = "weighted"


def resolve_clauses(scope: Scope, claused: syntax.Claused, supply: Supply) -> list[Variant]:
    context, mistakes = scope.context, Mistakes()
    model, taken = _split_learning_options(claused)
    sound: dict[str, syntax.Clause] = {}
    for clause in claused.clauses:
        with mistakes.noted():
            if clause.keyword in sound:
                raise mistake(f"`{clause.keyword}` is given twice", "keep one", clause.span)
            _check_alone(context, clause)
            sound[clause.keyword] = clause
    with mistakes.noted():
        _check_count_as_written(scope, model, sound.get("weights"), supply)
    bounds = [Bound({}, {}, ())]
    with mistakes.noted():
        if taken:
            bounds = Signature(taken.name, LEARNING).bind(taken.options, context.schema)
    ordered = [sound[keyword] for keyword in _ORDER if keyword in sound]
    with mistakes.noted():
        models = scope.resolve(model, supply)
        check_sweep(len(models) * len(bounds), claused.span)
        variants = [
            Variant(_with_clauses(context, node, ordered, bound, supply.seed), picks + bound.picks)
            for (node, picks), bound in itertools.product(models, bounds)
        ]
    with mistakes.noted():
        fallbacks = scope.resolve(claused.fallback, supply) if claused.fallback else []
    mistakes.raise_any()
    if claused.fallback is None:
        return variants
    check_sweep(len(variants) * len(fallbacks), claused.span)
    return [
        Variant(_with_fallback(node, fallback), picks + more)
        for (node, picks), (fallback, more) in itertools.product(variants, fallbacks)
    ]


def _call_in(model: syntax.Model) -> syntax.Call | None:
    last = model.model if isinstance(model, syntax.Pipe) else model
    return last if isinstance(last, syntax.Call) else None


def _split_learning_options(claused: syntax.Claused) -> tuple[syntax.Model, syntax.Call | None]:
    """Under `weights learned`, a fixed rule also takes a trained rule's options.

    Gives the model without those, and its call with only those.
    """
    model, call = claused.model, _call_in(claused.model)
    if not call or not any(map(_is_learned, claused.clauses)):
        return model, None
    names = [option.name for option in LEARNING]
    taken = tuple(each for each in call.options if each.key and each.key.text in names)
    rest = replace(call, options=tuple(each for each in call.options if each not in taken))
    model = replace(model, model=rest) if isinstance(model, syntax.Pipe) else rest
    return model, replace(call, options=taken)


def _is_learned(clause: syntax.Clause) -> bool:
    return clause.keyword == "weights" and clause.values[0].kind == "word"


def _check_alone(context: Context, clause: syntax.Clause) -> None:
    """The checks that need no model."""
    first = clause.values[0]
    if _is_learned(clause):
        check_word(first, "kind of weights", ["learned"])
    elif clause.keyword == "weights":
        _check_weights(_weights(clause), clause.span)
    else:
        context.check_task(f"`{clause.keyword}`", definitions.CLASSIFICATION, clause.span)
    if clause.keyword == "ties":
        check_word(first, "way to settle ties", get_args(Ties))
    if clause.keyword == "reject":
        kind, level = check_word(first, "kind of rejection", ["below", "risk"]), clause.values[1]
        allowed, example = (options.SHARE, 0.8) if kind == "below" else (options.PART, 0.05)
        if not allowed.accepts(literal(level)):
            cure = f"give {allowed.description}, such as {example}"
            raise mistake(f"`reject {kind}` cannot be `{level.text}`", cure, level.span)


def _weights(clause: syntax.Clause) -> tuple[float, ...]:
    return tuple(float(literal(value)) for value in clause.values)


def _check_weights(weights: tuple[float, ...], span: Span) -> None:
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


def _check_count_as_written(
    scope: Scope, model: syntax.Model, weights: syntax.Clause | None, supply: Supply
) -> None:
    """Counts the members even where one of them has a mistake."""
    if weights is None or _is_learned(weights) or not isinstance(model, syntax.Call):
        return
    if model.members and isinstance(installed(model.name.text), definitions.Rule):
        breadths = [scope.breadth(member, supply) for member in model.members]
        if None not in breadths:
            _check_count(weights, sum(filter(None, breadths)))


def _check_count(clause: syntax.Clause, members: int) -> None:
    if (given := len(clause.values)) != members:
        verb = "is" if given == 1 else "are"
        message = f"there {verb} {counted(given, 'weight')} for {counted(members, 'member')}"
        cure = "give one for each member; a sweep counts once for each value"
        raise mistake(message, cure, clause.span)


def _with_clauses(
    context: Context, node: Node, clauses: list[syntax.Clause], bound: Bound, seed: int
) -> Node:
    mistakes = Mistakes()
    for clause in clauses:
        with mistakes.noted():
            if clause.keyword == "weights":
                node = _weighted(context, node, clause, bound)
            elif clause.keyword == "ties":
                node = _tied(node, clause)
            else:
                node = _rejecting(context, node, clause, seed)
    mistakes.raise_any()
    return node


def _weighted(context: Context, node: Node, clause: syntax.Clause, bound: Bound) -> Node:
    if not isinstance(node, nodes.Rule) or not isinstance(node.use.definition, definitions.Rule):
        cure = "they follow a fixed rule such as `soft(…)`, before any `reject` or `else`"
        raise mistake(f"`{node.text}` takes no weights", cure, clause.span)
    if node.learning or set(node.weights) != {1}:
        raise _already(node, clause)
    rule = node.use.definition
    unweighted = mistake(
        f"`{rule.name}` does not weigh its members", "use only weights of 1 and 0", clause.span
    )
    if _is_learned(clause):
        if not rule.weighted:
            raise unweighted
        use = combiners.combiner_use(registry()[_WEIGHER], bound.values, node.use.seed)
        refuse_rejecting("weights learned", node.members)
        return replace(node, learning=combiners.learning(context, use, node.members, bound))
    _check_count(clause, len(node.members))
    weights = _weights(clause)
    if not rule.weighted and len(set(weights) - {0}) > 1:
        raise unweighted
    return replace(node, weights=weights)


def _tied(node: Node, clause: syntax.Clause) -> Node:
    ties: Any = clause.values[0].text
    if not isinstance(node, nodes.Rule | nodes.Generator):
        cure = "`ties` follows a vote such as `hard(…)`, before any `reject` or `else`"
        raise mistake(f"`{node.text}` has no ties to settle", cure, clause.span)
    if node.ties != "random" and not node.opaque:
        raise _already(node, clause)
    rule = node.use if isinstance(node, nodes.Rule) else node.rule
    if rule.definition.quorum is not None:
        cure = "add `else MODEL` to answer those rows, or vote with `hard`"
        raise mistake(f"`{rule.name}` rejects every tied row", cure, clause.span)
    if ties == "soft":
        if rule.name == "soft":
            message = "`ties soft` cannot settle a tie of `soft` itself"
            raise mistake(message, "use `ties first` or `ties reject`", clause.span)
        require_output("`ties soft`", "probabilities", node.parts, "use `ties first`")
    return replace(node, ties=ties)


def _already(node: Node, clause: syntax.Clause) -> VoteQLError:
    cure = "name the model without that clause, and add it where it is wanted"
    return mistake(f"`{node.text}` has `{clause.keyword}` already", cure, clause.span)


def _rejecting(context: Context, node: Node, clause: syntax.Clause, seed: int) -> Node:
    kind, level = clause.values[0].text, float(clause.values[1].text)
    require_output("`reject`", "probabilities", list(_sources_of_confidence(node)))
    classes = context.shape.n_classes if context.schema else 0
    if kind == "below" and node.gives == "probabilities" and 0 < level * classes <= 1:
        context.notes.append(
            f"`{clause.span.text}` rejects no row: the likeliest of {classes} classes "
            f"has a probability of at least 1/{classes}"
        )
    inner = Inner(seed) if kind == "risk" else None
    text = f"{node.text} {clause.span.text}"
    return nodes.Reject(model=node, level=level, inner=inner, gives=node.gives, text=text)


def _sources_of_confidence(node: Node) -> Iterator[Node]:
    """The models that may answer a row alone, and so need probabilities to be less than sure."""
    by_ballot = isinstance(node, nodes.Rule) and node.reads == "ballots"
    picks_one = by_ballot and getattr(node.uses[-1].definition, "chooses", False)
    if node.gives != "shares":
        yield node
    elif picks_one or isinstance(node, nodes.Route | nodes.Else):
        for part in node.parts:
            yield from _sources_of_confidence(part)


def _with_fallback(node: Node, fallback: Node) -> Node:
    if not (node.rejects or node.abstains):
        cure = "add `reject below 0.8`, vote with `majority`, or leave out the `else`"
        raise mistake(f"`{node.text}` rejects no rows for `else` to answer", cure, fallback.span)
    return nodes.Else(model=node, fallback=fallback, gives=nodes.shared_gives((node, fallback)))

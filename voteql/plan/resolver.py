"""Written models to nodes: the names that a spec gives, and the limits on what it expands to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from voteql import limits
from voteql.errors import OverLimit, Span, VoteQLError, mistake
from voteql.kinds.common.context import Context, too_large
from voteql.kinds.common.node import Node
from voteql.kinds.crowd import CrowdVoterNode
from voteql.language import syntax
from voteql.language.parser import too_deep
from voteql.language.values import Pick, labels_of
from voteql.plan import clauses, combiners, learners, names, pipes
from voteql.plan.preparation import Upstream
from voteql.plan.scope import Variant
from voteql.plan.signature import check_sweep, spliced


@dataclass(frozen=True)
class _Named:
    statement: syntax.Statement
    position: int


class Resolver:
    """Resolves one spec, or one recipe's text. A name means the last statement before it."""

    def __init__(
        self, spec: syntax.Spec, context: Context, depth: int = 0, recipe: Span | None = None
    ) -> None:
        self.context = context
        self._statements = spec.statements
        self._named: dict[str, _Named] = {}
        for position, statement in enumerate(spec.statements):
            if statement.name:
                self._named.setdefault(statement.name.text, _Named(statement, position))
        self._position = 0
        self._depth = depth
        self._recipe = recipe  # where the user wrote the recipe that this is the text of
        self._estimators = {} if recipe else context.guests.estimators
        self._known: dict[object, list[Variant] | VoteQLError] = {}

    def statement(self, position: int, upstream: Upstream) -> list[Variant]:
        statement = self._statements[position]
        name = statement.name
        if name and (first := self._named[name.text]).position != position:
            cure = f"rename it, or the one on line {first.statement.model.span.line}"
            raise mistake(f"the name `{name.text}` is given twice", cure, name.span)
        outer, self._position = self._position, position
        try:
            variants = self.resolve(statement.model, upstream)
        finally:
            self._position = outer
        if statement.reported:
            check_sweep(len(variants), statement.model.span)
        if name is None:
            return variants
        named = []
        for node, picks in variants:
            chosen = labels_of(picks)
            text = f"{name.text}[{chosen}]" if chosen else name.text
            named.append(Variant(replace(node, text=text), picks))
        return named

    def resolve(self, model: syntax.Model, upstream: Upstream) -> list[Variant]:
        """One node; or one for each value of a sweep that no combiner has taken as members."""
        key = model, upstream.identity
        if key not in self._known:
            self._depth += 1
            try:
                self._known[key] = self._within_limits(model, upstream)
            except OverLimit:
                raise
            except VoteQLError as error:
                self._known[key] = error
            finally:
                self._depth -= 1
        if isinstance(known := self._known[key], VoteQLError):
            raise VoteQLError(*known.diagnostics)
        return known

    def _within_limits(self, model: syntax.Model, upstream: Upstream) -> list[Variant]:
        if self._depth > 2 * limits.NESTING_DEPTH:
            raise too_deep(model.span)
        variants = self._resolve(model, upstream)
        models = sum(not isinstance(variant.node, CrowdVoterNode) for variant in variants)
        self.context.spend(models, model.span)
        check_sweep(models, model.span)
        if sum(variant.node.size for variant in variants) > limits.PLAN_MODELS:
            raise too_large(model.span)
        if any(variant.node.depth > limits.NESTING_DEPTH for variant in variants):
            raise too_deep(model.span)
        return variants

    def _resolve(self, model: syntax.Model, upstream: Upstream) -> list[Variant]:
        match model:
            case syntax.Group():
                return self.resolve(model.model, upstream)
            case syntax.Name() if self._is_named(model.name.text):
                return self._reference(model, upstream)
            case syntax.Name() if model.name.text in self._estimators:
                variants = learners.resolve_estimator(self, model, upstream)
            case syntax.Name():
                variants = learners.resolve_learner(self, model, upstream)
            case syntax.Pipe():
                variants = pipes.resolve_pipe(self, model, upstream)
            case syntax.Call():
                variants = combiners.resolve_call(self, model, upstream)
            case syntax.Claused():
                variants = clauses.resolve_clauses(self, model, upstream)
        return [
            Variant(self.placed(node, model, spliced(model.span, picks), upstream.piped), picks)
            for node, picks in variants
        ]

    def placed(self, node: Node, model: syntax.Model, text: str, piped: str = "") -> Node:
        origin = model if isinstance(model, syntax.Name) and not self._recipe else node.origin
        return replace(node, text=text, piped=piped, span=self._recipe or model.span, origin=origin)

    def expand(self, recipe: syntax.Spec, span: Span, upstream: Upstream, context: Context) -> Node:
        inner = Resolver(recipe, context, self._depth + 1, self._recipe or span)
        node = inner.statement(len(recipe.statements) - 1, upstream)[0].node
        self.context.resolved = context.resolved  # which may be a copy
        return node

    def breadth(self, model: syntax.Model, upstream: Upstream) -> int | None:
        try:
            return len(self.resolve(model, upstream))
        except OverLimit:
            raise
        except VoteQLError:
            uses = [part for part in syntax.walk(model) if isinstance(part, syntax.Name)]
            swept = "{" in model.span.text or ".." in model.span.text
            unsure = swept or any(use.name.text in self._named for use in uses)
            return None if unsure else 1

    def _is_named(self, name: str) -> bool:
        return name in self._named and self._named[name].position < self._position

    def _reference(self, use: syntax.Name, upstream: Upstream) -> list[Variant]:
        if use.options:
            cure = "set its options where it is defined"
            raise mistake(
                f"`{use.name.text}` is a named model, and takes no options", cure, use.span
            )
        variants = []
        for node, picks in self.statement(self._named[use.name.text].position, upstream):
            whole = Pick(use.span, node.text, labels_of(picks))
            node = replace(node, span=self._recipe or use.span, piped=upstream.piped)
            variants.append(Variant(node, (whole,) if picks else ()))
        return variants

    def find(self, name: syntax.Value, role: str) -> Any:
        if name.text in self._named and name.text != names.RAW and not names.installed(name.text):
            early = "is used before it is defined", "define it on an earlier line"
            misused = f"is a named model, not a {role}", "use it as a member, with no brackets"
            problem, cure = misused if self._is_named(name.text) else early
            raise mistake(f"`{name.text}` {problem}", cure, name.span)
        return names.find(name, role, self.context, self._named)

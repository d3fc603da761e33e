"""What reaches a model through the pipes round it, and the steps added to meet its needs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from voteql.data.schema import Schema, find_name
from voteql.errors import Span, mistake
from voteql.kinds.common.config import Config
from voteql.kinds.common.pipe import Steps
from voteql.plugin import options
from voteql.plugin.definitions import Needs, Step
from voteql.registry import registry

_PROVIDERS = {"no_text": "words", "numbers": "encode", "no_gaps": "impute", "scaled": "scale"}


@dataclass(frozen=True)
class Upstream:
    seed: int
    facts: frozenset[str]  # the needs that the columns meet already
    columns: frozenset[str] | None  # those of the table that can still be picked; None for all
    steps: Steps = ()
    raw: bool = False
    piped: str = ""
    untouched: bool = True  # no step that the spec names, and no stack, has changed the columns

    @property
    def identity(self) -> tuple[object, ...]:
        steps = tuple(step.key for step in self.steps)
        return self.seed, self.facts, self.columns, steps, self.raw, self.untouched

    def prepared_for(self, needs: Needs, seed: int) -> Upstream:
        scaled = needs.scaled and not self.raw
        no_gaps = needs.no_gaps or scaled
        numbers = needs.numbers or no_gaps
        wanted = needs.no_text or numbers, numbers, no_gaps, scaled
        upstream = self
        for is_wanted, (fact, name) in zip(wanted, _PROVIDERS.items(), strict=True):
            if is_wanted and fact not in upstream.facts:
                upstream = upstream._with(by_default(name, seed, automatic=True))
        return upstream

    def reaches(self, column: str) -> bool:
        return self.columns is None or find_name(column, self.columns) is not None

    def through(self, step: Config[Step], seed: int, span: Span) -> Upstream:
        if "no_text" in self.facts and "no_text" in step.definition.provides:
            cure = "put it before other steps; if no column is read as text, write `text COLUMN`"
            raise mistake(f"no text reaches `{step.name}`", cure, span)
        columns = self.columns
        for option in step.definition.options:
            if option.kind is options.COLUMNS:
                columns = frozenset(step.options[option.name])
                if lost := [name for name in columns if not self.reaches(name)]:
                    message = f"the column `{min(lost)}` does not reach this step"
                    raise mistake(message, "pick columns before they are left out or mixed", span)
        upstream = self.prepared_for(step.definition.needs, seed)._with(step)
        columns = columns if step.definition.keeps_names else frozenset()
        return replace(upstream, columns=columns, untouched=False)

    def _with(self, step: Config[Step]) -> Upstream:
        # A step that makes columns of its own may make them on any scale.
        facts = self.facts if step.definition.keeps_names else self.facts - {"scaled"}
        return replace(self, steps=(*self.steps, step), facts=facts | {*step.definition.provides})


def facts_of(schema: Schema | None) -> frozenset[str]:
    """The needs that a table meets as it is."""
    if schema is None:
        return frozenset()
    kinds = {each.kind for each in schema.features}
    met = {"no_text": "text" not in kinds, "numbers": kinds <= {"number", "text"}}
    return frozenset(fact for fact, holds in met.items() if holds)


def by_default(name: str, seed: int, automatic: bool = False) -> Config[Any]:
    definition = registry()[name]
    return Config(definition, definition.defaults, seed, automatic)

"""A learner, step or combiner with a value for each of its options."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

from voteql.digests import digest, salted
from voteql.plugin.definitions import Definition, Stacker, TrainedRule
from voteql.plugin.options import LOGITS, REQUIRED
from voteql.registry import registry
from voteql.stored import require

Defined = TypeVar("Defined", bound=Definition)
Defined_co = TypeVar("Defined_co", bound=Definition, covariant=True)
_READ_BY_ENGINE = ("cv", "refit", "holdout", "passthrough", "metric", "seed")


@dataclass(frozen=True, eq=False)
class Config(Generic[Defined_co]):
    definition: Defined_co
    options: dict[str, Any]
    seed: int
    automatic: bool = False  # a step that the planner added

    @property
    def name(self) -> str:
        return self.definition.name

    @cached_property
    def key(self) -> str:
        later = {it.name: it.default for it in self.definition.options if it.later}
        options = {
            name: value
            for name, value in self.options.items()
            if name not in later or value != later[name]
        }
        return digest(self.name, options, self.seed)

    def salted(self, salt: int | None) -> Self:
        """With the seed of member `salt` of a generator."""
        return self if salt is None else replace(self, seed=salted(self.seed, salt))


def combiner_config(definition: Defined, values: Mapping[str, Any], seed: int) -> Config[Defined]:
    """With the default of each option that `values` lacks, and none of the engine's own."""
    taken = set(_READ_BY_ENGINE if isinstance(definition, TrainedRule | Stacker) else ["seed"])
    if LOGITS in definition.options:  # and not a plugin's own option of that name
        taken.add(LOGITS.name)
    values = {**definition.defaults, **values}
    own = {name: value for name, value in values.items() if name not in taken}
    return Config(definition, own, seed if values.get("seed") is None else values["seed"])


def check_installed(name: str, options: Mapping[str, Any], *kinds: type[Definition]) -> None:
    """For a model file: the installed combiner is of that kind, and takes those options."""
    definition = registry()[name]
    require(isinstance(definition, kinds), f"`{name}` is another kind of thing")
    declared = {option.name: option for option in definition.options}
    for key, value in options.items():
        option = declared.get(key)
        known = option and (value == option.default or option.kind.accepts(value))
        require(known, f"the installed `{name}` does not take that `{key}`")
    for key, value in combiner_config(definition, options, 0).options.items():
        require(value is not REQUIRED, f"the installed `{name}` needs `{key}`")

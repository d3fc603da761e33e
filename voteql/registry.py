"""The names of the language, gathered from plugins."""

from __future__ import annotations

import importlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib import metadata
from typing import TYPE_CHECKING, Any

import pluggy

import voteql
from voteql.errors import listing, mistake
from voteql.plugin import hooks
from voteql.plugin.definitions import Definition
from voteql.plugin.formats import Format
from voteql.plugin.metric import Metric

if TYPE_CHECKING:
    import click

BUILT_IN = "voteql"
_BUILT_IN_MODULES = (
    "voteql.builtin.learners",
    "voteql.builtin.learners.trees",
    "voteql.builtin.steps",
    "voteql.builtin.combiners",
    "voteql.builtin.metrics",
)
_NAMING_HOOKS = ("voteql_learners", "voteql_steps", "voteql_combiners", "voteql_metrics")
# (the plugin's name, its version, its module's name, a function that imports it)
_Source = tuple[str, str, str, Callable[[], Any]]
_log = logging.getLogger("voteql")


@dataclass(frozen=True)
class Plugin:
    name: str
    version: str
    module: Any
    home: str | None  # the module whose source decides what it does, if one does


@dataclass(frozen=True)
class Entry:
    definition: Definition
    plugin: Plugin


class Registry:
    def __init__(self, sources: Iterable[_Source], borrowed: Iterable[Any] = ()) -> None:
        """`borrowed` plugins are not installed; their names hide any earlier claim."""
        self.plugins: list[Plugin] = []
        self.broken: dict[str, str] = {}
        self.formats: list[tuple[Format, Plugin]] = []
        self._claims: dict[str, list[Entry]] = {}
        self._manager = pluggy.PluginManager("voteql")
        self._manager.add_hookspecs(hooks)
        for name, version, home, load in sources:
            try:
                self._add(Plugin(name, version, load(), home))
            except (Exception, SystemExit) as failure:
                if name == BUILT_IN:
                    raise
                self.broken[name] = cause = _cause(failure)
                _log.warning("the plugin `%s` is broken and was skipped (%s)", name, cause)
        for plugin in borrowed:
            self._add(_described(plugin), hides=True)

    def _add(self, plugin: Plugin, hides: bool = False) -> None:
        """All that the plugin offers, or nothing if any of it fails."""
        if self._manager.is_registered(plugin.module):
            return
        try:
            self._manager.register(plugin.module, f"{plugin.name}:{len(self.plugins)}")
            self._manager.check_pending()
            definitions = [each for hook in _NAMING_HOOKS for each in self._ask(plugin, hook)]
            _check_answers(definitions, Definition, "a learner, step, combiner or metric")
            formats = self._ask(plugin, "voteql_formats")
            _check_answers(formats, Format, "a format")
        except BaseException:
            if self._manager.is_registered(plugin.module):
                self._manager.unregister(plugin.module)
            raise
        self.plugins.append(plugin)
        self.formats += [(each, plugin) for each in formats]
        for definition in definitions:
            for name in (definition.name, *definition.aliases):
                earlier = [] if hides else self._claims.get(name, [])
                self._claims[name] = [*earlier, Entry(definition, plugin)]

    def _ask(self, plugin: Plugin, hook: str) -> list[Any]:
        # One plugin at a time, so that each answer and each failure has an owner.
        return [
            answer
            for implementation in getattr(self._manager.hook, hook).get_hookimpls()
            if implementation.plugin is plugin.module
            for answer in implementation.function() or ()
        ]

    def _ask_late(self, hook: str, expected: type, noun: str) -> Iterator[tuple[Any, Plugin]]:
        """A plugin's other names may be in use by now, so a failure spares those."""
        for plugin in self.plugins:
            try:
                answers = self._ask(plugin, f"voteql_{hook}")
                _check_answers(answers, expected, noun)
            except (Exception, SystemExit) as failure:
                if plugin.name == BUILT_IN:
                    raise
                message = "the %s of the plugin `%s` failed (%s); its other names still work"
                _log.warning(message, hook, plugin.name, _cause(failure))
                continue
            yield from ((answer, plugin) for answer in answers)

    @cached_property
    def catalogue(self) -> dict[str, list[Entry]]:
        claims: dict[str, list[Entry]] = {}
        for learner, plugin in self._ask_late("catalogue", Definition, "a learner"):
            claims.setdefault(learner.name, []).append(Entry(learner, plugin))
        return claims

    @cached_property
    def commands(self) -> list[tuple[click.Command, Plugin]]:
        import click

        return list(self._ask_late("commands", click.Command, "a click command"))

    def find_command(self, name: str) -> click.Command | None:
        claims = [(command, plugin) for command, plugin in self.commands if command.name == name]
        _check_one_owner(name, [plugin for _, plugin in claims])
        return claims[0][0] if claims else None

    @property
    def entries(self) -> list[Entry]:
        """Each definition once, without the catalogue."""
        return [
            entry
            for name, claims in self._claims.items()
            for entry in claims
            if name == entry.definition.name
        ]

    @property
    def metrics(self) -> dict[str, Metric]:
        found = (entry.definition for entry in self.entries)
        return {each.name: each for each in found if isinstance(each, Metric)}

    @property
    def clashes(self) -> list[str]:
        return [name for name, claims in self._claims.items() if len(claims) > 1]

    def knows(self, name: str) -> bool:
        return name in self._claims

    def find(self, name: str) -> Entry | None:
        claims = self._claims.get(name) or self.catalogue.get(name)
        if not claims:
            return None
        _check_one_owner(name, [claim.plugin for claim in claims])
        return claims[0]

    def __getitem__(self, name: str) -> Any:
        entry = self.find(name)
        if entry is None:
            raise mistake(f"no installed plugin provides `{name}`", "`voteql list` shows them all")
        return entry.definition


def _check_one_owner(name: str, plugins: list[Plugin]) -> None:
    if len(plugins) > 1:
        owners = listing(plugin.name for plugin in plugins)
        raise mistake(f"the name `{name}` is claimed by {owners}", "uninstall one of them")


def _check_answers(answers: list[Any], expected: type, description: str) -> None:
    for answer in answers:
        if not isinstance(answer, expected):
            raise TypeError(f"{answer!r} is not {description}")


def _cause(failure: BaseException) -> str:
    return f"{type(failure).__name__}: {failure}"


def _installed() -> Iterator[_Source]:
    for module in _BUILT_IN_MODULES:
        yield BUILT_IN, voteql.__version__, module, partial(importlib.import_module, module)
    for point in sorted(metadata.entry_points(group="voteql"), key=lambda point: point.name):
        name, version = (point.dist.name, point.dist.version) if point.dist else (point.name, "")
        yield name, version, point.value.partition(":")[0].strip(), point.load


@dataclass(frozen=True, eq=False)
class _Lone:
    """A plugin of one definition. Any naming hook serves, since its class says what it is."""

    definition: Definition

    @hooks.hookimpl
    def voteql_learners(self) -> list[Definition]:
        return [self.definition]


def _described(plugin: Any) -> Plugin:
    if isinstance(plugin, Definition):
        return Plugin(plugin.name, "", _Lone(plugin), None)
    name = getattr(plugin, "__name__", type(plugin).__name__)
    return Plugin(name, "", plugin, name if sys.modules.get(name) is plugin else None)


def definitions_of(plugin: Any) -> list[Definition]:
    """What a plugin, installed or not, adds to the language."""
    return [entry.definition for entry in Registry((), [plugin]).entries]


_borrowed: list[tuple[Any, ...]] = []


@cache
def registry() -> Registry:
    return Registry(_installed(), [plugin for plugins in _borrowed for plugin in plugins])


@contextmanager
def using(*plugins: Any) -> Iterator[None]:
    """Use plugins that are not installed, in this whole process, until the block ends.

    Each is a module or object with hooks, or one definition. Its names hide installed ones.
    """
    _borrowed.append(plugins)
    registry.cache_clear()
    try:
        registry()  # raises, if one is broken
        yield
    finally:
        _borrowed[:] = [each for each in _borrowed if each is not plugins]
        registry.cache_clear()

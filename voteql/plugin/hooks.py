"""The hooks that plugins implement, the built-in ones included."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

from voteql.plugin.definitions import Combiner, Learner, ModelFile, Recipe, Step, TargetStep, Voter
from voteql.plugin.formats import Format
from voteql.plugin.metric import Metric

if TYPE_CHECKING:
    import click

hookimpl = pluggy.HookimplMarker("voteql")
_hookspec = pluggy.HookspecMarker("voteql")


@_hookspec
def voteql_learners() -> Iterable[Learner | Recipe | Voter | ModelFile]:
    """Return learners."""
    raise NotImplementedError


@_hookspec
def voteql_steps() -> Iterable[Step | TargetStep]:
    """Return steps for pipes."""
    raise NotImplementedError


@_hookspec
def voteql_combiners() -> Iterable[Combiner]:
    """Return rules, trained rules and generators."""
    raise NotImplementedError


@_hookspec
def voteql_metrics() -> Iterable[Metric]:
    """Return metrics."""
    raise NotImplementedError


@_hookspec
def voteql_catalogue() -> Iterable[Learner]:
    """Return learners that are slow to list; called only for a name that nothing else has."""
    raise NotImplementedError


@_hookspec
def voteql_formats() -> Iterable[Format]:
    """Return the formats that store this plugin's fitted objects in a model file."""
    raise NotImplementedError


@_hookspec
def voteql_commands() -> Iterable[click.Command]:
    """Return commands for `voteql`; called only for a command that is not built in."""
    raise NotImplementedError

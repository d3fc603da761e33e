"""A conformance check for plugin authors. docs/plugins.md says what it holds them to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from voteql.plugin.definitions import Definition, ModelFile, Voter
from voteql.plugin.metric import Metric
from voteql.registry import definitions_of, using
from voteql.testing import metrics, models, rules
from voteql.testing.trials import Trial

__all__ = ["check_definition", "check_plugin", "using"]

_MODEL_CHECKS = (models.it_runs, *rules.CHECKS, *models.CHECKS)
_CLASS_COUNTS = {"classification": (2, 3), "regression": (0,)}


def check_plugin(plugin: Any, specs: Mapping[str, str] | None = None) -> None:
    """Check all that a module, or an object with hooks, defines. It need not be installed.

    `specs` gives, by name, a model to check in place of the plainest one that uses the name.
    Raises AssertionError with every fault found.
    """
    specs, definitions = specs or {}, definitions_of(plugin)
    if not definitions:
        raise AssertionError("the plugin defines nothing: mark its hooks with `@hookimpl`")
    if unknown := specs.keys() - {definition.name for definition in definitions}:
        raise ValueError(f"`specs` names {sorted(unknown)}, which the plugin does not define")
    with using(plugin):
        _report([fault for it in definitions for fault in _faults(it, specs.get(it.name))])


def check_definition(definition: Definition, spec: str | None = None) -> None:
    """Check one definition. Its formats must be installed, or come from `using`."""
    with using(definition):
        _report(list(_faults(definition, spec)))


def _faults(definition: Definition, spec: str | None) -> Iterator[str]:
    if isinstance(definition, Voter | ModelFile):
        return  # it is only a name, with no code of its own
    checks = metrics.CHECKS if isinstance(definition, Metric) else _MODEL_CHECKS
    failed = set()
    for classes in (count for task in definition.tasks for count in _CLASS_COUNTS[task]):
        trial = Trial(definition, spec, classes)
        for check in checks:
            try:
                if check not in failed or check is checks[0]:
                    check(trial)
            except Exception as failure:
                if check not in failed:
                    yield f"{trial}: {check.__name__.replace('_', ' ')}: {_cause(failure)}"
                failed.add(check)
                if check is checks[0]:
                    break  # the rest would only fail in the same way


def _cause(failure: Exception) -> str:
    kind = "" if isinstance(failure, AssertionError) else f"{type(failure).__name__}: "
    return f"{kind}{failure}"


def _report(faults: list[str]) -> None:
    if faults:
        raise AssertionError("\n".join(["these checks failed:", *faults]))

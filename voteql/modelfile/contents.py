"""A trained model as a model file. docs/model-files.md describes the manifest."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from voteql.data.schema import Schema
from voteql.engine.provenance import versions
from voteql.errors import VoteQLError, listing, mistake
from voteql.files import StrPath, replacing
from voteql.fitted import formats
from voteql.fitted.formats import TEXT, checked_fields, of_type, optional, tuple_of
from voteql.kinds.common.fitted import answerers, walk
from voteql.kinds.generator import Generated
from voteql.kinds.learner import ColumnVoter, Fitted
from voteql.kinds.stack import Routed, Stacked, Voted
from voteql.modelfile import probes, read_archive, write_archive
from voteql.modelfile.container import Manifest, reporting_damage
from voteql.plugin.formats import Format
from voteql.registry import BUILT_IN, Plugin, registry
from voteql.stored import require
from voteql.trained import Trained

_PAYLOAD: dict[str, formats.Check] = {
    "fitted": formats.MODEL,
    "gives": formats.GIVES,
    "rejects": of_type(bool),
    "labels": optional(of_type(np.ndarray, list)),
    "member_names": tuple_of(TEXT),
    "rejected_label": optional(np.isscalar),
    "probes": of_type(dict),
}


def write_model(trained: Trained, path: StrPath) -> None:
    payload = {name: getattr(trained, name) for name in _PAYLOAD if name != "probes"}
    payload["probes"] = probes.record(trained.fitted, trained.schema)
    if trained.labels is not None and trained.labels.dtype == object:
        payload["labels"] = trained.labels.tolist()

    foreign = False

    def manifest(format_names: set[str]) -> Manifest:
        nonlocal foreign
        plugins = _plugins(trained.fitted, format_names)
        foreign = bool(plugins) or "estimator" in format_names
        return {
            "name": trained.name,
            "spec": trained.spec,
            "model": trained.outline,
            "schema": trained.schema.to_json(),
            "versions": versions(),
            "plugins": plugins,
        }

    with replacing(path) as file:
        if not Path(file.name).is_file():
            # A device may claim to seek and not do it, which a zip's writer cannot survive.
            write_archive(buffer := BytesIO(), manifest, payload, _formats())
            file.write(buffer.getbuffer())
            return
        write_archive(file, manifest, payload, _formats())
        if foreign:
            file.flush()
            _check_reopens(file.name, path)


def _check_reopens(draft: str, path: StrPath) -> None:
    """Others' code may not survive a round trip: find out while any older file is in place."""
    try:
        read_model(draft)
    except VoteQLError as error:
        cause = error.diagnostics[0].message.replace(draft, str(path))
        cure = "use another learner, or report this to the author of the part that is named"
        raise mistake(f"cannot save the model, as it would not open again: {cause}", cure) from None


def read_model(path: StrPath) -> Trained:
    manifest, payload = read_archive(path, lambda manifest: _formats_for(manifest, path))
    with reporting_damage(path):
        fields = checked_fields(payload, _PAYLOAD)
        recorded, labels = fields.pop("probes"), fields.pop("labels")
        require(TEXT(manifest["name"]) and TEXT(manifest["spec"]), "its spec is not text")
        trained = Trained(
            name=manifest["name"],
            spec=manifest["spec"],
            schema=_schema(manifest["schema"]),
            labels=np.array(labels, dtype=object) if isinstance(labels, list) else labels,
            outline=manifest["model"],
            **fields,
        )
        _check_agreement(trained)
        if not probes.still_holds(recorded, trained.fitted, trained.schema):
            raise _changed(manifest, path)
    return trained


def _schema(stored: Any) -> Schema:
    try:
        return Schema.from_json(stored)
    except VoteQLError as error:
        raise ValueError(error.diagnostics[0].message) from None


def _formats() -> list[Format]:
    return [*(steps.checked(format) for format, _ in registry().formats), *formats.FORMATS]


def _combiners(model: Fitted) -> Iterator[str]:
    """The definitions that a prediction looks up by name."""
    for part in walk(model):
        if isinstance(part, Voted | Generated):
            yield from (part.vote.name, part.vote.rule.name)
        elif isinstance(part, Stacked | Routed):
            yield part.name


def _plugins(model: Fitted, format_names: set[str]) -> dict[str, Any]:
    needs: list[tuple[Plugin, str, str]] = [
        (plugin, "formats", it.name) for it, plugin in registry().formats if it.name in format_names
    ]
    for name in sorted(set(_combiners(model))):
        if registry().knows(name) and (entry := registry().find(name)):
            needs.append((entry.plugin, "combiners", name))
    plugins: dict[str, Any] = {}
    for plugin, kind, name in needs:
        if plugin.name != BUILT_IN:
            blank = {"version": plugin.version, "combiners": [], "formats": []}
            plugins.setdefault(plugin.name, blank)[kind].append(name)
    return plugins


def _formats_for(manifest: Manifest, path: StrPath) -> list[Format]:
    available = _formats()
    names = {format.name for format in available}
    with reporting_damage(path):
        for plugin, needs in manifest["plugins"].items():
            missing = [name for name in needs["combiners"] if not registry().knows(name)]
            missing += [name for name in needs["formats"] if name not in names]
            if missing:
                raise _missing_plugin(path, plugin, needs["version"], missing)
    return available


def _missing_plugin(path: StrPath, plugin: str, version: str, missing: list[str]) -> VoteQLError:
    state = "is not installed"
    if plugin in registry().broken:
        state = f"is broken ({registry().broken[plugin]})"
    elif any(each.name == plugin for each in registry().plugins):
        state = "is installed in a version without that"
    return mistake(
        f"{path} needs {listing(missing)} from the plugin `{plugin}`, which {state}",
        f"install `{plugin}` {version}".strip(),
    )


def _check_agreement(trained: Trained) -> None:
    schema, labels = trained.schema, trained.labels
    n_classes = len(schema.classes)
    require(
        (schema.task == "regression") == (trained.gives == "values") == (labels is None),
        "its parts disagree about the task",
    )
    require(
        labels is None or (labels.shape == (n_classes,) and all(map(np.isscalar, labels))),
        "its labels do not match its classes",
    )
    require(all(schema.inputs), "a column has no name")
    voters = {column.name for column in schema.voters}
    for part in walk(trained.fitted):
        counted = getattr(getattr(part, "vote", part), "n_classes", n_classes)
        require(counted == n_classes, "its parts disagree about the classes")
        require(not isinstance(part, ColumnVoter) or part.column in voters, "a voter is unknown")
    named = len(trained.member_names) == len(answerers(trained.fitted))
    require(named, "its members and their names differ in number")


def _changed(manifest: Manifest, path: StrPath) -> VoteQLError:
    now = versions() | {plugin.name: plugin.version for plugin in registry().plugins}
    then = manifest["versions"] | {name: it["version"] for name, it in manifest["plugins"].items()}
    changes = [
        f"{name} {version} (now {now.get(name) or 'absent'})"
        for name, version in then.items()
        if version != now.get(name, "")
    ]
    problem = f"{path} no longer gives the predictions that it gave when it was saved"
    if not changes:
        return mistake(f"{problem}, so it may be damaged", "copy it again, or fit the model again")
    return mistake(problem, f"fit the model again, or go back to {', '.join(changes)}")

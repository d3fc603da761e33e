"""A trained model as a model file. docs/model-files.md describes the manifest."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from voteql import kinds
from voteql.core.votes import Array, Gives
from voteql.data.schema import Schema
from voteql.engine.provenance import versions
from voteql.errors import VoteQLError, listing, mistake
from voteql.files import StrPath, replacing
from voteql.kinds.common.fitted import Fitted
from voteql.modelfile import read_archive, write_archive
from voteql.modelfile.container import Manifest, reporting_damage
from voteql.modelfile.migrations import migrated
from voteql.modelfile.probes import Probes, record, still_holds
from voteql.plugin.formats import Format
from voteql.registry import BUILT_IN, Plugin, registry
from voteql.stored import Stored, require
from voteql.trained import TrainedModel


@dataclass(frozen=True)
class _Payload(Stored):
    """What a trained model holds beyond its manifest."""

    fitted: Fitted
    gives: Gives
    rejects: bool
    labels: Array | tuple[Any, ...] | None  # a tuple where they are of mixed types
    member_names: tuple[str, ...]
    rejected_label: Any
    probes: Probes

    def check(self) -> None:
        label = self.rejected_label
        require(label is None or np.isscalar(label), "`rejected_label` is invalid")
        named = len(self.member_names) == len(self.fitted.answerers())
        require(named, "its members and their names differ in number")


def write_model(trained: TrainedModel, path: StrPath) -> None:
    trained, labels = trained.settled(), trained.labels
    payload = {
        "fitted": trained.fitted,
        "gives": trained.gives,
        "rejects": trained.rejects,
        "labels": tuple(labels.tolist())
        if labels is not None and labels.dtype == object
        else labels,
        "member_names": trained.member_names,
        "rejected_label": trained.rejected_label,
        "probes": asdict(record(trained.fitted, trained.schema)),
    }
    foreign = False

    def manifest(format_names: set[str]) -> Manifest:
        nonlocal foreign
        plugins = _plugins(trained.fitted, format_names)
        foreign = bool(plugins) or not format_names.isdisjoint({"estimator", "own_estimator"})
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
            write_archive(buffer := BytesIO(), manifest, payload, all_formats())
            file.write(buffer.getbuffer())
            return
        write_archive(file, manifest, payload, all_formats())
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


def read_model(path: StrPath) -> TrainedModel:
    manifest, payload = read_archive(path, lambda manifest: _formats_for(manifest, path))
    with reporting_damage(path):
        manifest = migrated(manifest)
        fields = _Payload.restored(payload).state()
        probes, labels = fields.pop("probes"), fields.pop("labels")
        require({type(manifest["name"]), type(manifest["spec"])} == {str}, "its spec is not text")
        trained = TrainedModel(
            name=manifest["name"],
            spec=manifest["spec"],
            schema=Schema.restored(manifest["schema"]),
            labels=np.array(labels, dtype=object) if isinstance(labels, tuple) else labels,
            outline=manifest["model"],
            **fields,
        )
        _check_agreement(trained)
        if not still_holds(probes, trained.fitted, trained.schema):
            raise _changed(manifest, path)
    return trained


def all_formats() -> list[Format]:
    return [*(format for format, _ in registry().formats), *kinds.formats()]


def _plugins(model: Fitted, format_names: set[str]) -> dict[str, Any]:
    needs: list[tuple[Plugin, str, str]] = [
        (plugin, "formats", it.name) for it, plugin in registry().formats if it.name in format_names
    ]
    for name in sorted({name for part in model.walk() for name in part.combiner_names()}):
        if registry().knows(name) and (entry := registry().find(name)):
            needs.append((entry.plugin, "combiners", name))
    plugins: dict[str, Any] = {}
    for plugin, kind, name in needs:
        if plugin.name != BUILT_IN:
            blank = {"version": plugin.version, "combiners": [], "formats": []}
            plugins.setdefault(plugin.name, blank)[kind].append(name)
    return plugins


def _formats_for(manifest: Manifest, path: StrPath) -> list[Format]:
    available = all_formats()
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


def _check_agreement(trained: TrainedModel) -> None:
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
    for part in trained.fitted.walk():
        part.check_against(schema)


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

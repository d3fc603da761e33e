"""Which code a result came from, so that a change to any of it misses the cache.

Code that cannot be vouched for gets a random name, which no entry has.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import logging
import os
import re
import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path

import voteql
from voteql.digests import digest
from voteql.engine.jobs import Owner
from voteql.registry import BUILT_IN, Entry, registry

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "lightgbm", "polars")
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
# Parsing would take a hundred times as long, and a line of prose that matches does no harm.
_IMPORT = re.compile(rb"^[ \t]*(?:from +(\w+)[\w.]* +import|import +([\w., ]+))", re.MULTILINE)


class Provenance:
    """For one run. A model answers only for its own plugins, so a new one spoils nothing else."""

    def __init__(self) -> None:
        self._base = digest(sys.version, versions(), own_digest() or _unknown("VoteQL"))
        self._by_owner: dict[str, str] = {}
        self._by_name: dict[str, str] = {}

    def __call__(self, owner: Owner | None) -> str:
        if owner is None:
            return self._base
        if owner.key not in self._by_owner:
            plugins = [self._of(definition.name) for definition in owner.definitions]
            self._by_owner[owner.key] = digest(self._base, plugins)
        return self._by_owner[owner.key]

    def _of(self, name: str) -> str:
        if name not in self._by_name:
            entry = plugin_entry(name)
            self._by_name[name] = self._of_plugin(entry) if entry else ""
        return self._by_name[name]

    def _of_plugin(self, entry: Entry) -> str:
        plugin = entry.plugin
        if plugin.home is None:
            return secrets.token_hex()
        packages = _reached(plugin.home, entry.definition.modules)
        parts = [self._environment, *map(source_digest, packages)]
        return digest(plugin.home, parts) if all(parts) else _unknown(f"`{plugin.name}`")

    @cached_property
    def _environment(self) -> str | None:
        """Every installed distribution, since a plugin may reach any of them through another."""
        stats = {path.name: path.stat() for path in _distributions()}
        if any(map(_is_new, stats.values())):
            return None
        return digest({name: stat.st_mtime_ns for name, stat in stats.items()})


def plugin_entry(name: str) -> Entry | None:
    """The entry of a name that a plan uses, unless it is built in."""
    known = registry()
    # A generator's private rule is unknown too, and must not cost the loading of the catalogue.
    entry = known.find(name) if known.knows(name) or "catalogue" in vars(known) else None
    return entry if entry and entry.plugin.name != BUILT_IN else None


def own_digest() -> str | None:
    """VoteQL's source; None if it or one of its libraries has changed under this process."""
    prefixes = tuple(f"{name.replace('-', '_')}-" for name in LIBRARIES)
    libraries = (path for path in _distributions() if path.name.startswith(prefixes))
    return None if any(_is_new(it.stat()) for it in libraries) else source_digest(voteql.__name__)


def source_digest(module: str) -> str | None:
    """The files of the module's whole package; None unless they are the code that is running."""
    content, files = hashlib.sha256(), _files(module.partition(".")[0])
    try:
        for name, path in files:
            content.update(
                name.encode(errors="replace") + hashlib.sha256(path.read_bytes()).digest()
            )
            if _is_new(path.stat()):
                return None
    except OSError:
        return None
    return content.hexdigest() if files else None


@cache
def versions() -> dict[str, str]:
    return {"voteql": voteql.__version__} | {name: _version_of(name) for name in LIBRARIES}


def _version_of(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return ""


def _unknown(what: str) -> str:
    logging.getLogger("voteql").warning(
        "the cache is not used for %s: its code or libraries changed after this process began, "
        "or cannot be read",
        what,
    )
    return secrets.token_hex()


def _is_new(stat: os.stat_result) -> bool:
    now = time.time()
    return any(voteql.IMPORTED_AT < moment <= now for moment in (stat.st_mtime, stat.st_ctime))


def _distributions() -> Iterator[Path]:
    for folder in sys.path:
        with contextlib.suppress(OSError):
            entries = list(os.scandir(folder or "."))
            yield from (Path(it) for it in entries if it.name.endswith(("dist-info", "egg-info")))


def _places(package: str) -> list[Path]:
    """A package's folders, or a module's file."""
    if module := sys.modules.get(package):
        folders, file = getattr(module, "__path__", None), getattr(module, "__file__", None)
    elif spec := importlib.util.find_spec(package):
        folders, file = spec.submodule_search_locations, spec.has_location and spec.origin
    else:
        return []
    return [Path(place) for place in folders or [file] if place]


def _files(package: str) -> list[tuple[str, Path]]:
    """Each file, under a name that is the same wherever the package is installed."""
    found = []
    for place in _places(package):
        if not place.is_dir():
            found.append((package, place))
        for folder, inner, names in os.walk(place, followlinks=True):
            inner[:] = [name for name in inner if name != "__pycache__" and name[0] != "."]
            prefix = Path(folder).relative_to(place).as_posix()
            found += [(f"{prefix}/{it}", Path(folder, it)) for it in names if it[0] != "."]
    # Only a wheel has the grammar inside the package, and keys are made after parsing.
    return sorted(each for each in found if not each[0].endswith("/voteql.lark"))


def _reached(home: str, declared: Iterable[str]) -> list[str]:
    """A plugin's package, and those that it imports from outside the folders that pip fills."""
    packages = [home.partition(".")[0]]
    named = {module.partition(".")[0] for module in declared}
    for package in packages:
        for _, path in _files(package):
            named.update(_imports(path))
        for name in sorted(named - {voteql.__name__, *packages, *sys.stdlib_module_names}):
            if any(_INSTALL_FOLDERS.isdisjoint(it.parts) for it in _places(name)):
                packages.append(name)
    return packages


def _imports(path: Path) -> Iterator[str]:
    if path.suffix != ".py":
        return
    with contextlib.suppress(OSError):
        for package, several in _IMPORT.findall(path.read_bytes()):
            yield from re.findall(r"(?:^|,) *(\w+)", (package or several).decode())

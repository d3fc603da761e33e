"""Outputs kept between runs: one file of plain arrays for each, named by its job's key."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import re
import secrets
import time
from collections.abc import Container, Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from voteql.core.decision import Decision
from voteql.engine.calls import JobResult
from voteql.errors import RunError, mistake
from voteql.files import draft_file
from voteql.notes import Note

DEFAULT_MEGABYTES = 2_000
_OURS = re.compile(r"[0-9a-f]{32}\.(npz|\w+\.part)")
_ABANDONED_SECONDS = 3_600
_MOST_FAILED_READS = 8  # each makes the run plan again, so after these it stops reading
_log = logging.getLogger("voteql")


class Damaged(Exception):
    """An entry that was there when the run was planned cannot be read."""


def default_folder() -> Path:
    return Path(os.environ.get("VOTEQL_CACHE_DIR") or platformdirs.user_cache_dir("voteql"))


class Cache:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or default_folder()
        megabytes = os.environ.get("VOTEQL_CACHE_MB") or str(DEFAULT_MEGABYTES)
        if not megabytes.isdecimal():
            raise mistake(f"VOTEQL_CACHE_MB is `{megabytes}`", "set it to a whole number")
        self.limit = int(megabytes) * 10**6
        self._damaged: set[str] = set()
        self._promised: set[str] = set()  # the entries that the run's plan counts on
        self._failed_reads = 0
        self._written = 0  # bytes, since the last eviction
        self._grown = False
        self._writable = True

    def __contains__(self, key: str) -> bool:
        if key in self._damaged or self._failed_reads >= _MOST_FAILED_READS:
            return False
        with contextlib.suppress(OSError):
            if _is_mine(self._path(key).stat()):
                self._promised.add(key)
                return True
        return False

    def load(self, key: str) -> JobResult:
        done = self._read(key)
        if done is None:
            self._failed_reads += 1
            # Damage is rarely to one file, and each discovery costs the run a fresh start.
            others = [each for each in self._promised.copy() if self._read(each) is None]
            self._damaged.update([key, *others])
            raise Damaged
        with contextlib.suppress(OSError):
            os.utime(self._path(key))
        return done

    def _read(self, key: str) -> JobResult | None:
        try:
            with self._path(key).open("rb") as file, np.load(file, allow_pickle=False) as entry:
                arrays = dict(entry)
            story = json.loads(arrays.pop("story").tobytes())
            # Zip's checksums miss an array that is left out, or read only in part.
            if (story["key"], story["layout"]) != (key, _layout(arrays)):
                return None
        except Exception:
            return None
        value = Decision.from_arrays(arrays) if story["decision"] else arrays
        return JobResult(value, story["seconds"], frozenset(Note(*it) for it in story["notes"]))

    def store(self, key: str, done: JobResult) -> None:
        """Keep a decision, or a map of arrays."""
        is_decision = isinstance(done.value, Decision)
        arrays = done.value.arrays() if is_decision else done.value
        size = sum(array.nbytes for array in arrays.values())
        plain = not any(array.dtype.hasobject for array in arrays.values())
        if not (self._writable and plain) or size > self.limit:
            return
        story = {"key": key, "decision": is_decision, "seconds": done.seconds}
        text = json.dumps(
            story | {"notes": sorted(map(astuple, done.notes)), "layout": _layout(arrays)}
        ).encode()
        try:
            self._write(key, {**arrays, "story": np.frombuffer(text, np.uint8)})
        except OSError as failure:
            self._writable = False
            _log.warning("the cache %s cannot be written (%s)", self.folder, failure.strerror)
        else:
            self._damaged.discard(key)
            self._grown = True
        self._written += size + len(text)
        if self._written > self.limit // 10:
            self._evict(sparing=self._promised)

    def _write(self, key: str, arrays: dict[str, Any]) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (
            draft_file(self.folder / f"{key}.{secrets.token_hex(4)}.part", 0o600) as draft,
            contextlib.suppress(FileNotFoundError),  # the cache was cleared meanwhile
        ):
            with draft.open("r+b") as file:
                np.savez(file, allow_pickle=False, **arrays)
            draft.replace(self._path(key))

    def entries(self) -> list[tuple[Path, os.stat_result]]:
        """Only files of the cache's own naming, since the folder may hold other things."""
        found = []
        with contextlib.suppress(OSError):
            for entry in os.scandir(self.folder):
                with contextlib.suppress(OSError):
                    if _OURS.fullmatch(entry.name):
                        found.append((Path(entry), entry.stat()))
        return found

    def trim(self) -> None:
        """Call when a run ends, to bring the folder back under its limit."""
        if self._grown:
            self._evict(sparing=())
        self._promised, self._grown = set(), False

    def _evict(self, sparing: Container[str]) -> None:
        """Remove the entries used longest ago."""
        self._written = kept = 0
        for path, stat in sorted(self.entries(), key=lambda entry: -entry[1].st_mtime):
            kept += stat.st_size
            abandoned = path.suffix == ".part" and time.time() - stat.st_mtime > _ABANDONED_SECONDS
            if (kept > self.limit and path.stem not in sparing) or abandoned:
                with contextlib.suppress(OSError):
                    path.unlink()

    def clear(self) -> int:
        entries = self.entries()
        try:
            for path, _ in entries:
                path.unlink(missing_ok=True)
        except OSError as failure:
            raise RunError(f"cannot clear {self.folder}: {failure.strerror}") from None
        return len(entries)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.npz"


def _layout(arrays: Mapping[str, Any]) -> dict[str, str]:
    return {name: f"{array.dtype.str}{array.shape}" for name, array in arrays.items()}


def _is_mine(stat: os.stat_result) -> bool:
    return not hasattr(os, "getuid") or stat.st_uid == os.getuid()

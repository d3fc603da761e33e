"""Compiled code on disk: a folder for each version of the source, and a file for each kernel.

numba's own cache watches only the kernel's file, not those of the functions that it inlines. It
also writes an index before the code and reuses file names, so that after a failed write the index
names old code. Here a file's path says all that the code was made from, and there is no index.

This module and `compiler` use numba's private names, which is why numba's version is capped.
"""

import contextlib
import functools
import hashlib
import inspect
import logging
import pickle
import secrets
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, config, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime.nrt import rtsys

_FOLDER_PREFIX = "voteql-kernels-"


class KernelCache(caching.NullCache):
    """One kernel's cache. Without a usable folder, the kernel is still compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Read on import, so that a later edit cannot lend its version to the code in memory.
        packages = Path(inspect.getfile(function)).parent, Path(__file__).parent
        self._version = _digest([_source_digest(package) for package in packages])

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self._folder is not None:
            # A file can be absent, or damaged and then fail to unpickle in any way.
            with contextlib.suppress(Exception):
                file = self._folder / self._file_name(sig, target_context.codegen())
                parts = pickle.loads(file.read_bytes())
                # numba's own method first imports all that compiling needs, which is far slower.
                rtsys.initialize(target_context)
                return CompileResult._rebuild(target_context, *parts)
        _announce(kept=self._folder is not None)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if self._folder is None or cres.library.has_dynamic_globals:
            return
        for folder in self._folder.parent.glob(f"{_FOLDER_PREFIX}*"):
            if folder != self._folder:
                shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(OSError):  # A full disk must not fail the fit.
            file = self._folder / self._file_name(sig, cres.codegen)
            _write_whole(file, serialize.dumps(cres._reduce()))

    @functools.cached_property
    def _folder(self) -> Path | None:
        """Where numba would look: NUMBA_CACHE_DIR, beside the source, or the user's cache."""
        try:
            locator = caching.CompileResultCacheImpl(self._function).locator
        except RuntimeError:
            return None
        return Path(locator.get_cache_path(), _FOLDER_PREFIX + self._version)

    def _file_name(self, signature: Any, codegen: Any) -> str:
        checks_bounds = config.BOUNDSCHECK  # type: ignore[attr-defined]
        compiler = sys.version, numba.__version__, codegen.magic_tuple(), checks_bounds
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        return f"{self._function.__name__}-{_digest((name, signature, compiler))}.nbc"


def _write_whole(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{secrets.token_hex(4)}.part")
    try:
        draft.write_bytes(content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@functools.cache
def _source_digest(package: Path) -> str:
    sources = (path.read_bytes() for path in sorted(package.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()


@functools.cache
def _announce(kept: bool) -> None:
    """Say, once in a process, why it is about to pause."""
    outlook = (
        "later runs reuse it" if kept else "set NUMBA_CACHE_DIR to a writable folder to keep it"
    )
    logging.getLogger("voteql").info(
        "compiling fast code for this machine, which takes a few seconds; %s", outlook
    )

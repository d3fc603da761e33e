"""Decorators that compile functions with numba, once for each installation."""

import contextlib
import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, config
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_njit: Any = numba.njit


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: on first use, without the GIL, cached on disk.

    Division follows numpy, so dividing by zero raises nothing. numba compiles under one
    process-wide lock, so threads that arrive together share a single compilation.
    """
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if not config.DISABLE_JIT:  # type: ignore[attr-defined]
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate or return an array.

    That rule lets it skip numba's atomic reference counting, which would dominate short loops.
    """
    compiled = _njit(
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)
    return cast(Function, compiled)


class _KernelCache(caching.NullCache):
    """numba's disk cache, made optional: without a usable folder the kernel is still compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _disk(self) -> Any:
        try:
            disk = caching.FunctionCache(self._function)
            # numba watches only the kernel's own file, not those of the functions it inlines.
            files = inspect.getfile(self._function), __file__
            disk._cache_file._source_stamp = [_digest(Path(file).parent) for file in files]
        except (RuntimeError, OSError):
            return caching.NullCache()
        # Nor does it tell code with bounds checks from code without.
        return caching.NullCache() if config.BOUNDSCHECK else disk  # type: ignore[attr-defined]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        kept = not isinstance(self._disk, caching.NullCache)
        try:
            # numba's own method first imports all that compiling needs, which takes far longer.
            rtsys.initialize(target_context)
            loaded = self._disk._load_overload(sig, target_context) if kept else None
        except Exception:  # A damaged cache file can fail to unpickle in any way.
            loaded = None
            with contextlib.suppress(OSError):
                self._disk.flush()
        if loaded is None:
            _announce(kept)
        return loaded

    def save_overload(self, sig: Any, cres: Any) -> None:
        with contextlib.suppress(Exception):  # A full disk must not fail the fit.
            self._disk.save_overload(sig, cres)


@functools.cache
def _digest(folder: Path) -> bytes:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).digest()


@functools.cache
def _announce(kept: bool) -> None:
    """Say, once in a process, why it is about to pause."""
    outlook = (
        "later runs reuse it" if kept else "set NUMBA_CACHE_DIR to a writable folder to keep it"
    )
    logging.getLogger("voteql").info(
        "compiling fast code for this machine, which takes a few seconds; %s", outlook
    )

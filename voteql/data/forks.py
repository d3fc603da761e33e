"""A forked process inherits Polars' thread pool without its threads, and would wait for ever.

Casting, gathering and copying a series need no pool, so data frames are read with those alone.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from voteql.errors import RunError

_THREADS = Path("/proc/self/task")
_IMPORTED_IN = os.getpid()
_NAMING_SECONDS = 0.01


def has_polars_threads() -> bool:
    return _has_threads(os.getpid())


def require_polars_threads(action: str) -> None:
    """Call this before anything that runs a Polars query, or reads or writes a file with it."""
    if not has_polars_threads():
        raise RunError(
            f"cannot {action} in a forked process, where Polars has lost its threads; start the "
            'process with `spawn`, as in `multiprocessing.get_context("spawn")`, or pass it a '
            "data frame"
        )


@cache
def _has_threads(process: int) -> bool:
    import polars as pl

    if not _THREADS.is_dir():
        return process == _IMPORTED_IN
    before = set(_THREADS.iterdir())
    pl.thread_pool_size()  # starts the pool, unless this process or its parent already has
    if set(_THREADS.iterdir()) - before and len(before) == 1:
        return True
    # A thread that has just started takes a moment to name itself.
    for _ in range(50):
        for thread in _THREADS.iterdir():
            with suppress(OSError):  # it has ended
                if (thread / "comm").read_bytes().startswith(b"polars-"):
                    return True
        time.sleep(_NAMING_SECONDS)
    return False

"""LightGBM through its C interface: its Python package takes over a second to import."""

from __future__ import annotations

import ctypes
import runpy
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_double, c_int, c_int64, c_void_p
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from voteql.plugin import Array

_FINDER = metadata.distribution("lightgbm").locate_file("lightgbm/libpath.py")
_LIBRARY = ctypes.CDLL(runpy.run_path(str(_FINDER))["_find_lib_path"]()[0])
_LIBRARY.LGBM_GetLastError.restype = ctypes.c_char_p
_OPENMP = ThreadpoolController().select(user_api="openmp")
_FLOAT32, _FLOAT64 = 0, 1
_FIXED = {
    "verbosity": -1,
    # Leaves it to OpenMP's limit for the calling thread. Any other number is a setting of the
    # whole process, which overlapping fits would trample.
    "num_threads": 0,
    # Together, these add every sum in one order, whatever the number of threads.
    "deterministic": True,
    "force_col_wise": True,
    "is_enable_sparse": False,
}


class Rows(NamedTuple):
    X: Array
    y: Array
    weights: Array | None


class Booster:
    def __init__(self, handle: c_void_p) -> None:
        self._handle = handle

    def add_round(self) -> None:
        _call("BoosterUpdateOneIter", self._handle, byref(c_int()))

    def rounds(self) -> int:
        """Not counting those that found no split."""
        _call("BoosterGetCurrentIteration", self._handle, byref(count := c_int()))
        return count.value

    def watched_loss(self) -> float:
        _call("BoosterGetEval", self._handle, 1, byref(c_int()), byref(loss := c_double()))
        return loss.value

    def text(self, rounds: int) -> str:
        needed = c_int64(2**20)
        while True:
            buffer = ctypes.create_string_buffer(needed.value)
            arguments = c_int64(len(buffer)), byref(needed), buffer
            _call("BoosterSaveModelToString", self._handle, 0, rounds, 0, *arguments)
            if needed.value <= len(buffer):
                return buffer.value.decode()


@contextmanager
def new_booster(
    parameters: Mapping[str, Any], trained: Rows, watched: Rows | None, threads: int
) -> Iterator[Booster]:
    settings = " ".join(f"{name}={value}" for name, value in {**parameters, **_FIXED}.items())
    with _OPENMP.limit(limits=threads), ExitStack() as cleanup:
        trained_set = _dataset(trained, settings, None, cleanup)
        watched_set = _dataset(watched, settings, trained_set, cleanup) if watched else None
        _call("BoosterCreate", trained_set, settings.encode(), byref(handle := c_void_p()))
        cleanup.callback(_call, "BoosterFree", handle)
        if watched_set:
            _call("BoosterAddValidData", handle, watched_set)
        yield Booster(handle)


def _dataset(rows: Rows, settings: str, like: c_void_p | None, cleanup: ExitStack) -> c_void_p:
    X, handle = np.ascontiguousarray(rows.X, np.float64), c_void_p()
    table = X.ctypes, _FLOAT64, *X.shape, True
    _call("DatasetCreateFromMat", *table, settings.encode(), like, byref(handle))
    cleanup.callback(_call, "DatasetFree", handle)
    for name, values in ((b"label", rows.y), (b"weight", rows.weights)):
        if values is not None:
            single = np.ascontiguousarray(values, np.float32)
            _call("DatasetSetField", handle, name, single.ctypes, len(single), _FLOAT32)
    return handle


def _call(name: str, *arguments: Any) -> None:
    if getattr(_LIBRARY, f"LGBM_{name}")(*arguments):
        raise ValueError(f"LightGBM failed: {_LIBRARY.LGBM_GetLastError().decode().strip()}")

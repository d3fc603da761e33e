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


def _load_library() -> ctypes.CDLL:
    finder = metadata.distribution("lightgbm").locate_file("lightgbm/libpath.py")
    try:
        # A private name, and so pyproject.toml caps LightGBM's version.
        return ctypes.CDLL(runpy.run_path(str(finder))["_find_lib_path"]()[0])
    except OSError as failure:
        needed = "LightGBM needs the OpenMP library, `libgomp1` on Debian or `libomp` on macOS"
        raise ImportError(f"{needed} ({failure})") from failure


_LIBRARY = _load_library()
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


class Samples(NamedTuple):
    X: Array
    y: Array
    weights: Array | None

    def take(self, rows: Array) -> Samples:
        weights = None if self.weights is None else self.weights[rows]
        return Samples(self.X.take(rows, axis=0), self.y[rows], weights)


class Booster:
    def __init__(self, handle: c_void_p) -> None:
        self._handle = handle

    def add_round(self) -> None:
        _call("BoosterUpdateOneIter", self._handle, byref(c_int()))

    def rounds(self) -> int:
        """Not counting those that found no split."""
        _call("BoosterGetCurrentIteration", self._handle, byref(count := c_int()))
        return count.value

    def validation_loss(self) -> float:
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
    parameters: Mapping[str, Any], train: Samples, validation: Samples | None, threads: int
) -> Iterator[Booster]:
    settings = " ".join(f"{name}={value}" for name, value in {**parameters, **_FIXED}.items())
    with _OPENMP.limit(limits=threads), ExitStack() as cleanup:
        train_set = _dataset(train, settings, None, cleanup)
        validation_set = _dataset(validation, settings, train_set, cleanup) if validation else None
        _call("BoosterCreate", train_set, settings.encode(), byref(handle := c_void_p()))
        cleanup.callback(_call, "BoosterFree", handle)
        if validation_set:
            _call("BoosterAddValidData", handle, validation_set)
        yield Booster(handle)


def _dataset(rows: Samples, settings: str, like: c_void_p | None, cleanup: ExitStack) -> c_void_p:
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

"""Decorators that compile functions with numba, once for each installation."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import config

from voteql.native.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_njit: Any = numba.njit


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: on first use, without the GIL, cached on disk.

    Division follows numpy, so dividing by zero raises nothing. numba compiles under one
    process-wide lock, so threads that arrive together share a single compilation.
    """
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if not config.DISABLE_JIT:  # type: ignore[attr-defined]
        compiled._cache = KernelCache(function)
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

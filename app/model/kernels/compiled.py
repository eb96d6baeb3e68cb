"""How the model's functions are compiled and spread over cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numba import config, njit
from numpy.typing import NDArray

from app.model.kernels.sources import CACHE_LOCATORS

Floats: TypeAlias = NDArray[np.float64]
# One row of a structured array. Compiled code reads and writes its fields as attributes.
Record: TypeAlias = Any
Records: TypeAlias = NDArray[Any]

_MOST_THREADS = 8

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Piece = TypeVar("_Piece")
_Result = TypeVar("_Result")


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. No fastmath: results must repeat to the last bit."""
    config.CACHE_LOCATOR_CLASSES = CACHE_LOCATORS  # type: ignore[attr-defined]
    return cast(_Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def inner(function: _Function) -> _Function:
    """Compile a function that only kernels call, and that allocates nothing.

    With no Python wrapper and no reference counts, it compiles and runs faster.
    """
    options: dict[str, Any] = {
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
        "forceinline": True,
        "_nrt": False,
    }
    return cast(_Function, njit(error_model="numpy", **options)(function))


def inlined(function: _Function) -> _Function:
    """For a function that returns records in a tuple, which numba can only do by pasting it in."""
    return cast(_Function, njit(inline="always")(function))


def width(dtype: np.dtype[np.void]) -> int:
    """The number of floats in a record."""
    return dtype.itemsize // 8


def floats(*names: str) -> list[tuple[Any, ...]]:
    """Fields for a record. Little-endian, because records are stored as they are."""
    return [(name, "<f8") for name in names]


def in_parallel(work: Callable[[_Piece], _Result], pieces: Sequence[_Piece]) -> list[_Result]:
    """Results come back in order, so that sums over them do not depend on the core count."""
    if len(pieces) < 2:
        return [work(piece) for piece in pieces]
    with ThreadPoolExecutor(min(len(pieces), _core_count())) as pool:
        return list(pool.map(work, pieces))


def _core_count() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_THREADS)

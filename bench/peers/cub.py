"""CUB's device-wide reduction and selection, from cub.cu. The first use builds it with nvcc of CUDA 13."""

from __future__ import annotations

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy

SCRATCH_BYTES = 64 << 20


@functools.cache
def library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder) / "cub.so"
        options = ["-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
        subprocess.run(["nvcc", *options, Path(__file__).with_suffix(".cu"), "-o", built], check=True)
        return ctypes.CDLL(str(built))


def bound(name: str, *arguments: Any) -> Callable[[], None]:
    """A call with its arguments converted beforehand. It keeps the arrays among them alive."""
    arguments = cupy.empty(SCRATCH_BYTES, cupy.uint8), ctypes.c_size_t(SCRATCH_BYTES), *arguments
    converted = [ctypes.c_void_p(each.data.ptr) if hasattr(each, "data") else each for each in arguments]

    def call(kept: Any = arguments) -> None:
        if status := getattr(library(), name)(*converted):
            raise RuntimeError(f"CUB's {name} failed with status {status}")

    return call


def minmax_of_rows(a: Any) -> Callable[[], tuple[Any, Any]]:
    """The results are allocated beforehand, and NaN is not looked for."""
    both = cupy.empty((len(a), 2), a.dtype)
    call = bound(f"minmax_{a.dtype}", a, len(a), a.strides[0], both)
    results = both[:, 0], both[:, 1]

    def run() -> tuple[Any, Any]:
        call()
        return results

    return run


def changes(before: Any, after: Any) -> Callable[[], list[Any]]:
    """The results are allocated beforehand, with room for every voxel."""
    lists = [cupy.empty(before.size, dtype) for dtype in (cupy.int64, cupy.uint8, cupy.uint8)]
    count = cupy.empty((), cupy.int64)
    call = bound("changes_uint8", before, after, before.size, *lists, count)

    def run() -> list[Any]:
        call()
        found = int(count)
        return [each[:found] for each in lists]

    return run

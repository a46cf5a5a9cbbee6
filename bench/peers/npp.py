"""NPP's row and column filters, called through ctypes on CuPy arrays."""

from __future__ import annotations

import ctypes
import functools
from pathlib import Path
from typing import Any

import cupy

BORDER_REPLICATE = 2


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("multiprocessors", ctypes.c_int),
        ("threads_per_multiprocessor", ctypes.c_int),
        ("threads_per_block", ctypes.c_int),
        ("shared_memory_per_block", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("stream_flags", ctypes.c_uint),
        ("reserved", ctypes.c_int),
    )


@functools.cache
def library() -> ctypes.CDLL:
    name = f"libnppif.so.{cupy.cuda.runtime.runtimeGetVersion() // 1000}"
    in_toolkit = Path(cupy.cuda.get_cuda_path() or "", "lib64", name)
    return ctypes.CDLL(str(in_toolkit) if in_toolkit.exists() else name)


@functools.cache
def default_stream() -> StreamContext:
    device = cupy.cuda.Device().id
    facts = cupy.cuda.runtime.getDeviceProperties(device)
    names = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock major minor"
    return StreamContext(None, device, *(facts[name] for name in names.split()))


def separable_filter(image: Any, taps: Any) -> Any:
    """A dense float32 image convolved along rows and then columns, with its edges repeated."""
    size = Pair(image.shape[1], image.shape[0])
    for direction in ("Row", "Column"):
        result = cupy.empty_like(image)
        status = getattr(library(), f"nppiFilter{direction}Border_32f_C1R_Ctx")(
            ctypes.c_void_p(image.data.ptr),
            image.strides[0],
            size,
            Pair(0, 0),
            ctypes.c_void_p(result.data.ptr),
            result.strides[0],
            size,
            ctypes.c_void_p(taps.data.ptr),
            taps.size,
            taps.size // 2,
            BORDER_REPLICATE,
            default_stream(),
        )
        if status != 0:
            raise RuntimeError(f"NPP's {direction} filter returned {status}")
        image = result
    return image

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from blobs import noise
from harness import Case, Peer, Trial


def random_array(library: Any, shape: tuple[int, int], dtype: str) -> Any:
    if dtype == "float32":
        return library.random.default_rng(0).random(shape, dtype=np.float32)
    return noise((shape[0], shape[1] * np.dtype(dtype).itemsize), library, 0).view(dtype)


def least_bytes(a: Any, axis: int) -> int:
    return int(a.nbytes + 2 * a.nbytes // a.shape[axis])


def agrees(ours: Any, theirs: Any) -> bool:
    import cupy

    return all(cupy.array_equal(x, cupy.from_dlpack(y)) for x, y in zip(ours, theirs, strict=True))


def on_gpu(shape: tuple[int, int], dtype: str, axis: int) -> Trial:
    import cupy
    import torch

    import cub

    a = random_array(cupy, shape, dtype)
    tensor = torch.from_dlpack(a)

    peers = {
        "PyTorch": Peer(lambda: torch.aminmax(tensor, dim=axis), agrees),
        "CuPy": Peer(lambda: (a.min(axis), a.max(axis)), agrees),
    }
    if axis == 1:  # CUB has no reduction of columns
        peers["CUB"] = Peer(cub.minmax_of_rows(a), agrees)
    return Trial(least_bytes(a, axis), lambda: vp.minmax(a, axis), peers)


def projections() -> Trial:
    """PyTorch has no minimum of uint16, so the data is cut to the 15 bits that int16 holds too."""
    import cupy
    import torch

    a = random_array(cupy, (100, 2048 * 2048), "uint16").reshape(100, 2048, 2048) >> 1
    tensor = torch.from_dlpack(a.view(np.int16))

    def with_torch() -> tuple[Any, ...]:
        (lo, argmin), (hi, argmax) = tensor.min(0), tensor.max(0)
        return lo, hi, argmin, argmax

    peers = {
        "PyTorch": Peer(with_torch, agrees),
        "CuPy": Peer(lambda: (a.min(0), a.max(0), a.argmin(0), a.argmax(0)), agrees),
    }
    return Trial(a.nbytes + 20 * a[0].size, lambda: vp.minmax(a, 0, positions=True), peers)


def on_cpu(shape: tuple[int, int], dtype: str, axis: int) -> Trial:
    import cv2

    a = random_array(np, shape, dtype)
    peers = {
        "NumPy": Peer(lambda: (a.min(axis), a.max(axis)), np.array_equal),
        "OpenCV": Peer(
            lambda: [cv2.reduce(a, axis, how).ravel() for how in (cv2.REDUCE_MIN, cv2.REDUCE_MAX)],
            np.array_equal,
        ),
    }
    return Trial(least_bytes(a, axis), lambda: vp.minmax(a, axis), peers)


GPU_CASES = [
    Case("minmax/f32-rows", "minmax 16384² f32, rows", partial(on_gpu, (16384, 16384), "float32", 1), 1.05),
    Case(
        "minmax/f32-columns",
        "minmax 16384² f32, columns",
        partial(on_gpu, (16384, 16384), "float32", 0),
        1.05,
    ),
    Case("minmax/u8-rows", "minmax 32768² u8, rows", partial(on_gpu, (32768, 32768), "uint8", 1), 1.15),
    Case(
        "minmax/i16-columns",
        "minmax 32768 × 16384 i16, columns",
        partial(on_gpu, (32768, 16384), "int16", 0),
        1.15,
    ),
    Case(
        "minmax/f32-short-rows", "minmax 2²⁴ × 16 f32, rows", partial(on_gpu, (2**24, 16), "float32", 1), 1.2
    ),
    Case("minmax/f32-long-rows", "minmax 4 × 2²⁶ f32, rows", partial(on_gpu, (4, 2**26), "float32", 1), 1.05),
    Case(
        "minmax/u8-three-columns", "minmax 2²⁸ × 3 u8, columns", partial(on_gpu, (2**28, 3), "uint8", 0), 1.3
    ),
    Case(
        "minmax/u8-odd-columns",
        "minmax 8191 × 8193 u8, columns",
        partial(on_gpu, (8191, 8193), "uint8", 0),
        target_ms=0.045,
    ),
    Case("minmax/u16-positions", "minmax 100 × 2048² u16, axis 0, positions", projections, target_ms=0.4),
    Case(
        "minmax/latency", "minmax 512² f32, rows", partial(on_gpu, (512, 512), "float32", 1), target_ms=0.025
    ),
]

CPU_CASES = [
    Case("minmax/f32-rows", "minmax 8192² f32, rows", partial(on_cpu, (8192, 8192), "float32", 1), 1.3),
    Case("minmax/f32-columns", "minmax 8192² f32, columns", partial(on_cpu, (8192, 8192), "float32", 0), 1.3),
    Case("minmax/u8-rows", "minmax 8192 × 32768 u8, rows", partial(on_cpu, (8192, 32768), "uint8", 1), 1.3),
    Case(
        "minmax/f32-short-rows", "minmax 2²² × 16 f32, rows", partial(on_cpu, (2**22, 16), "float32", 1), 2.5
    ),
    Case("minmax/u8-channels", "minmax 2²⁴ × 3 u8, rows", partial(on_cpu, (2**24, 3), "uint8", 1), 7.8),
]

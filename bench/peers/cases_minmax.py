from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial


def random_array(library: Any, shape: tuple[int, int], dtype: str) -> Any:
    generator = library.random.default_rng(0)
    if dtype == "float32":
        return generator.random(shape, dtype=np.float32)
    words = generator.integers(
        0, 2**32 - 1, shape[0] * shape[1] * np.dtype(dtype).itemsize // 4, dtype=np.uint32
    )
    return words.view(dtype).reshape(shape)


def least_bytes(a: Any, axis: int) -> int:
    return int(a.nbytes + 2 * a.nbytes // a.shape[axis])


def on_gpu(shape: tuple[int, int], dtype: str, axis: int) -> Trial:
    import cupy
    import torch

    a = random_array(cupy, shape, dtype)
    tensor = torch.from_dlpack(a)

    def agrees(ours: Any, theirs: Any) -> bool:
        return all(cupy.array_equal(x, cupy.from_dlpack(y)) for x, y in zip(ours, theirs, strict=True))

    peers = {
        "PyTorch": Peer(lambda: torch.aminmax(tensor, dim=axis), agrees),
        "CuPy": Peer(lambda: (a.min(axis), a.max(axis)), agrees),
    }
    return Trial(least_bytes(a, axis), lambda: vp.minmax(a, axis), peers)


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
]

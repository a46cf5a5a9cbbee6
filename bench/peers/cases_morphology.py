from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial


def noise(library: Any, shape: tuple[int, ...], dtype: str) -> Any:
    return library.random.default_rng(0).integers(0, 2**16 - 1, shape, dtype=np.uint16).astype(dtype)


def footprint_of(rank: int, size: int | None, radius: int | None) -> Any:
    if radius is None:
        return np.ones([size] * rank, bool)
    return ((np.indices([2 * radius + 1] * rank) - radius) ** 2).sum(0) <= radius**2


def same(ours: Any, theirs: Any) -> bool:
    return bool((ours == theirs).all())


def on_gpu(shape: tuple[int, ...], dtype: str, size: int | None = None, radius: int | None = None) -> Trial:
    import cupy
    from cucim.skimage import morphology
    from cupyx.scipy import ndimage

    a = noise(cupy, shape, dtype)
    footprint = cupy.asarray(footprint_of(a.ndim, size, radius))
    peers = {
        "CuPy": Peer(lambda: ndimage.maximum_filter(a, size, None if size else footprint), same),
        "cuCIM": Peer(lambda: morphology.dilation(a, footprint), same),
    }
    return Trial(2 * a.nbytes, lambda: vp.maximum_filter(a, size, radius=radius), peers)


def on_cpu(shape: tuple[int, ...], size: int | None = None, radius: int | None = None) -> Trial:
    import cv2
    import diplib
    from scipy import ndimage

    a = noise(np, shape, "uint16")
    footprint = footprint_of(a.ndim, size, radius)
    element = diplib.SE(size, "rectangular") if size else diplib.SE(diplib.Image(footprint))
    peers = {"DIPlib": Peer(lambda: np.asarray(diplib.Dilation(a, element)), same)}
    if a.ndim == 2:
        peers["OpenCV"] = Peer(lambda: cv2.dilate(a, footprint.view(np.uint8)), same)
    if size:
        peers["SciPy"] = Peer(lambda: ndimage.maximum_filter(a, size), same)
    return Trial(2 * a.nbytes, lambda: vp.maximum_filter(a, size, radius=radius), peers)


IMAGE, VOLUME = (8192, 8192), (512, 512, 512)
GPU_CASES = [
    Case(f"maximum/{name}", f"maximum_filter {title}", partial(on_gpu, *arguments), target_ms=target)
    for name, title, arguments, target in [
        ("f32-size-3", "8192² f32, 3²", (IMAGE, "float32", 3), 0.2),
        ("f32-size-51", "8192² f32, 51²", (IMAGE, "float32", 51), 0.4),
        ("volume-size-3", "512³ f32, 3³", (VOLUME, "float32", 3), 0.45),
        ("volume-size-51", "512³ f32, 51³", (VOLUME, "float32", 51), 1.0),
        ("u16-radius-5", "8192² u16, radius 5", (IMAGE, "uint16", None, 5), 0.35),
        ("u16-radius-25", "8192² u16, radius 25", (IMAGE, "uint16", None, 25), 2.0),
    ]
]

CPU_CASES = [
    Case(f"maximum/{name}", f"maximum_filter {title}", partial(on_cpu, *arguments))
    for name, title, arguments in [
        ("u16-size-3", "4096² u16, 3²", ((4096, 4096), 3)),
        ("u16-size-51", "4096² u16, 51²", ((4096, 4096), 51)),
        ("volume-size-3", "256³ u16, 3³", ((256, 256, 256), 3)),
        ("volume-size-51", "256³ u16, 51³", ((256, 256, 256), 51)),
        ("u16-radius-5", "4096² u16, radius 5", ((4096, 4096), None, 5)),
        ("u16-radius-25", "4096² u16, radius 25", ((4096, 4096), None, 25)),
        ("volume-radius-5", "256³ u16, radius 5", ((256, 256, 256), None, 5)),
    ]
]

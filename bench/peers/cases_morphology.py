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
    import pyclesperanto as cle
    from cucim.skimage import morphology
    from cupyx.scipy import ndimage

    a = noise(cupy, shape, dtype)
    footprint = cupy.asarray(footprint_of(a.ndim, size, radius))
    pushed = cle.push(a.get())
    if size:
        radii = {f"radius_{axis}": size // 2 * (i < a.ndim) for i, axis in enumerate("xyz")}
        dilate = partial(cle.maximum_filter, pushed, **radii)
    else:
        dilate = partial(cle.dilation, pushed, cle.push(footprint.get().astype(dtype)))
    peers = {
        "pyclesperanto": Peer(dilate, lambda ours, theirs: same(ours.get(), cle.pull(theirs))),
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


def gpu_case(
    name: str, title: str, target_ms: float, shape: tuple[int, ...], dtype: str, **options: int
) -> Case:
    trial = partial(on_gpu, shape, dtype, **options)
    return Case(f"maximum/{name}", f"maximum_filter {title}", trial, target_ms=target_ms)


def cpu_case(name: str, title: str, shape: tuple[int, ...], **options: int) -> Case:
    return Case(f"maximum/{name}", f"maximum_filter {title}", partial(on_cpu, shape, **options))


GPU_CASES = [
    gpu_case("f32-size-3", "8192² f32, 3²", 0.2, (8192, 8192), "float32", size=3),
    gpu_case("f32-size-51", "8192² f32, 51²", 0.4, (8192, 8192), "float32", size=51),
    gpu_case("volume-size-3", "512³ f32, 3³", 0.45, (512, 512, 512), "float32", size=3),
    gpu_case("volume-size-51", "512³ f32, 51³", 1.0, (512, 512, 512), "float32", size=51),
    gpu_case("u16-radius-5", "8192² u16, radius 5", 0.35, (8192, 8192), "uint16", radius=5),
    gpu_case("u16-radius-25", "8192² u16, radius 25", 2.0, (8192, 8192), "uint16", radius=25),
]

CPU_CASES = [
    cpu_case("u16-size-3", "4096² u16, 3²", (4096, 4096), size=3),
    cpu_case("u16-size-51", "4096² u16, 51²", (4096, 4096), size=51),
    cpu_case("volume-size-3", "256³ u16, 3³", (256, 256, 256), size=3),
    cpu_case("volume-size-51", "256³ u16, 51³", (256, 256, 256), size=51),
    cpu_case("u16-radius-5", "4096² u16, radius 5", (4096, 4096), radius=5),
    cpu_case("u16-radius-25", "4096² u16, radius 25", (4096, 4096), radius=25),
    cpu_case("volume-radius-5", "256³ u16, radius 5", (256, 256, 256), radius=5),
]

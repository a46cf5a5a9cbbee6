from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial

Shape = tuple[int, ...]

IMAGE, VOLUME = (8192, 8192), (512, 512, 512)
CPU_IMAGE, CPU_VOLUME = (4096, 4096), (256, 256, 256)
LEVELS = [0.01, 0.998]


def cells(library: Any, shape: Shape, dtype: str, is_flat: bool = False) -> Any:
    """A noisy ground with an eighth of the samples brighter. If flat, all but one in a thousand are equal."""
    generator, patches = library.random.default_rng(0), math.prod(shape) // 16
    bell = sum(generator.random((patches, 16), dtype=np.float32) for _ in range(3)) / 3
    a = library.where(generator.random((patches, 1)) < 1 / 8, 1000 + 3000 * bell, 200 + 200 * bell)
    if is_flat:
        a[generator.random(a.shape, dtype=np.float32) > 0.001] = 300
    return (a * (0.06 if dtype == "uint8" else 1)).astype(dtype).reshape(shape)


def is_near(ours: Any, theirs: Any) -> bool:
    """Peers round their sums in other ways, so their threshold may be a bin away, on the same plateau."""
    return math.isclose(ours, float(theirs), rel_tol=0.05)


def threshold_on_gpu(shape: Shape, is_flat: bool = False) -> Trial:
    import cupy
    from cucim.skimage import filters

    a = cells(cupy, shape, "float32", is_flat)
    return Trial(
        a.nbytes, lambda: vp.threshold(a), {"cuCIM": Peer(lambda: filters.threshold_otsu(a), is_near)}
    )


def quantiles_on_gpu(shape: Shape) -> Trial:
    import cupy

    a = cells(cupy, shape, "float32")
    peers = {"CuPy": Peer(lambda: cupy.quantile(a, LEVELS), lambda *both: bool(cupy.allclose(*both)))}
    return Trial(a.nbytes, lambda: vp.quantiles(a, LEVELS), peers)


def threshold_on_cpu(shape: Shape, dtype: str) -> Trial:
    import cv2
    from skimage import filters

    a = cells(np, shape, dtype)
    peers = {"scikit-image": Peer(lambda: filters.threshold_otsu(a), lambda ours, theirs: ours == theirs)}
    if dtype != "float32":  # which OpenCV does not take. It also writes a mask
        rows = a.reshape(-1, shape[-1])
        peers["OpenCV"] = Peer(lambda: cv2.threshold(rows, 0, 1, cv2.THRESH_OTSU)[0], is_near)
    return Trial(a.nbytes, lambda: vp.threshold(a), peers)


def quantiles_on_cpu(shape: Shape) -> Trial:
    a = cells(np, shape, "float32")
    peers = {"NumPy": Peer(lambda: np.quantile(a, LEVELS), np.allclose)}
    return Trial(a.nbytes, lambda: vp.quantiles(a, LEVELS), peers)


def histogram_on_cpu(shape: Shape) -> Trial:
    import cv2

    a = cells(np, shape, "uint8")
    peers = {
        "NumPy": Peer(lambda: np.bincount(a.ravel(), minlength=256), np.array_equal),
        "OpenCV": Peer(lambda: cv2.calcHist([a], [0], None, [256], [0, 256]).ravel(), np.array_equal),
    }
    return Trial(a.nbytes, lambda: vp.histogram(a, range=(0, 256))[0], peers)


GPU_CASES = [
    Case("threshold/f32", "threshold 8192² f32, Otsu", partial(threshold_on_gpu, IMAGE), target_ms=0.2),
    Case("threshold/f32-3d", "threshold 512³ f32, Otsu", partial(threshold_on_gpu, VOLUME), target_ms=0.35),
    Case(
        "threshold/f32-flat",
        "threshold 8192² f32, nearly all equal",
        partial(threshold_on_gpu, IMAGE, is_flat=True),
        target_ms=0.2,
    ),
    Case("quantiles/f32", "quantiles 8192² f32, two", partial(quantiles_on_gpu, IMAGE), target_ms=0.3),
    Case("quantiles/f32-3d", "quantiles 512³ f32, two", partial(quantiles_on_gpu, VOLUME), target_ms=0.55),
]

CPU_CASES = [
    Case("threshold/f32", "threshold 4096² f32, Otsu", partial(threshold_on_cpu, CPU_IMAGE, "float32")),
    Case("threshold/u16", "threshold 4096² u16, Otsu", partial(threshold_on_cpu, CPU_IMAGE, "uint16")),
    Case("threshold/u8-3d", "threshold 256³ u8, Otsu", partial(threshold_on_cpu, CPU_VOLUME, "uint8")),
    Case("quantiles/f32", "quantiles 4096² f32, two", partial(quantiles_on_cpu, CPU_IMAGE)),
    Case("histogram/u8", "histogram 4096² u8", partial(histogram_on_cpu, CPU_IMAGE)),
]

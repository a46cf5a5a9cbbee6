from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial


def noise(library: Any, shape: tuple[int, ...]) -> Any:
    return library.random.default_rng(0).integers(0, 2**16 - 1, shape, dtype=np.uint16)


def agree_inside(size: int, ours: Any, theirs: Any) -> bool:
    """Peers have borders of their own."""
    inside = (slice(size // 2, -(size // 2)),) * ours.ndim
    return bool((ours[inside] == theirs[inside]).all())


def on_gpu(shape: tuple[int, ...], size: int) -> Trial:
    import cupy
    import pyclesperanto as cle
    from cucim.skimage import filters
    from cupyx.scipy import ndimage

    a = noise(cupy, shape)
    box = cupy.ones((size,) * a.ndim, bool)
    agrees = partial(agree_inside, size)
    peers = {"cuCIM": Peer(lambda: filters.median(a, box), agrees)}
    if size <= 5:
        peers["CuPy"] = Peer(lambda: ndimage.median_filter(a, size), agrees)
        pushed, reach = cle.push(a.get()), size // 2
        peers["pyclesperanto"] = Peer(
            lambda: cle.median(pushed, radius_x=reach, radius_y=reach, radius_z=reach * (a.ndim - 2)),
            lambda ours, theirs: agrees(ours.get(), cle.pull(theirs)),
        )
    return Trial(2 * a.nbytes, lambda: vp.median_filter(a, size), peers)


def on_cpu(shape: tuple[int, ...], size: int) -> Trial:
    import cv2
    import diplib
    from scipy import ndimage

    a = noise(np, shape)
    agrees = partial(agree_inside, size)
    box = diplib.Kernel(size, "rectangular")
    if a.ndim == 2 and size <= 5:  # all that OpenCV has for uint16
        peers = {"OpenCV": Peer(lambda: cv2.medianBlur(a, size), agrees)}
    else:
        peers = {
            "DIPlib": Peer(lambda: np.asarray(diplib.MedianFilter(a, box)), agrees),
            "SciPy": Peer(lambda: ndimage.median_filter(a, size), agrees),
        }
    return Trial(2 * a.nbytes, lambda: vp.median_filter(a, size), peers)


GPU_CASES = [
    Case("median/u16-3x3", "median 8192² u16, 3²", partial(on_gpu, (8192, 8192), 3), target_ms=0.15),
    Case("median/u16-5x5", "median 8192² u16, 5²", partial(on_gpu, (8192, 8192), 5), target_ms=0.6),
    Case("median/u16-15x15", "median 8192² u16, 15²", partial(on_gpu, (8192, 8192), 15), target_ms=20),
    Case("median/u16-cube-3", "median 512³ u16, 3³", partial(on_gpu, (512, 512, 512), 3), target_ms=1.5),
]

CPU_CASES = [
    Case("median/u16-3x3", "median 4096² u16, 3²", partial(on_cpu, (4096, 4096), 3)),
    Case("median/u16-5x5", "median 4096² u16, 5²", partial(on_cpu, (4096, 4096), 5)),
    Case("median/u16-15x15", "median 2048² u16, 15²", partial(on_cpu, (2048, 2048), 15)),
    Case("median/u16-cube-3", "median 256³ u16, 3³", partial(on_cpu, (256, 256, 256), 3)),
    Case("median/u16-cube-5", "median 256³ u16, 5³", partial(on_cpu, (256, 256, 256), 5)),
]

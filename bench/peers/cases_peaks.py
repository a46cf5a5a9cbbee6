"""Peers break ties in other ways, so theirs agrees if it finds every one of our peaks."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from blobs import blobs
from harness import Case, Peer, Trial

Shape = tuple[int, ...]
DISTANCE = 5


def has_ours(ours: Any, maxima: Any) -> bool:
    return bool(maxima[tuple(ours.T)].all())


def by_maximum_filter(library: Any, ndimage: Any, a: Any) -> Peer:
    """The usual recipe, which keeps every sample of a plateau."""

    def find() -> Any:
        maxima = (a == ndimage.maximum_filter(a, 2 * DISTANCE + 1)) & (a > a.min())
        return maxima, library.argwhere(maxima)

    return Peer(find, lambda ours, theirs: has_ours(ours, theirs[0]))


def by_clesperanto(a: Any) -> Peer:
    """The same recipe, as far as a mask. Its `detect_maxima` looks only at the nearest neighbours."""
    import pyclesperanto as cle

    pushed = cle.push(a)
    reach = {"radius_x": DISTANCE, "radius_y": DISTANCE, "radius_z": DISTANCE * (a.ndim - 2)}

    def find() -> Any:
        maxima = cle.equal(pushed, cle.maximum_filter(pushed, **reach))
        return cle.binary_and(maxima, cle.greater_constant(pushed, scalar=0))

    return Peer(find, lambda ours, theirs: has_ours(ours.get(), cle.pull(theirs)))


def on_gpu(shape: Shape) -> Trial:
    import cupy
    from cupyx.scipy import ndimage

    a = vp.distance(blobs(shape, cupy))
    peers = {"CuPy": by_maximum_filter(cupy, ndimage, a), "pyclesperanto": by_clesperanto(a.get())}
    return Trial(a.nbytes, lambda: vp.peaks(a, DISTANCE), peers)


def on_cpu(shape: Shape) -> Trial:
    from scipy import ndimage
    from skimage.morphology import local_maxima

    def has_nearly_all(ours: Any, maxima: Any) -> bool:
        """It drops a plateau that touches a higher sample anywhere, even beyond our window."""
        return bool(maxima[tuple(ours.T)].mean() > 0.9)

    a = vp.distance(blobs(shape))
    peers = {
        "scikit-image": Peer(lambda: local_maxima(a), has_nearly_all),
        "SciPy": by_maximum_filter(np, ndimage, a),
    }
    return Trial(a.nbytes, lambda: vp.peaks(a, DISTANCE), peers)


GPU_CASES = [
    Case("peaks/blobs-image", "peaks 8192² f32, 5 apart", partial(on_gpu, (8192, 8192)), target_ms=0.4),
    Case("peaks/blobs-volume", "peaks 512³ f32, 5 apart", partial(on_gpu, (512, 512, 512)), target_ms=1.0),
]

CPU_CASES = [
    Case("peaks/blobs-image", "peaks 4096² f32, 5 apart", partial(on_cpu, (4096, 4096))),
    Case("peaks/blobs-volume", "peaks 256³ f32, 5 apart", partial(on_cpu, (256, 256, 256))),
]

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from blobs import blobs
from harness import Case, Peer, Trial

Shape = tuple[int, ...]


def rare_zeros(shape: Shape, library: Any) -> Any:
    """One in a million."""
    mask = library.ones(shape, bool)
    places = np.random.default_rng(0).integers(0, mask.size, mask.size // 10**6)
    mask.ravel()[library.asarray(places)] = False
    return mask


def agrees(ours: Any, theirs: Any) -> bool:
    return bool((abs(ours - theirs) <= 1e-4 * ours).all())


def distance_on_gpu(make: Callable[..., Any], shape: Shape) -> Trial:
    import cupy
    from cucim.core.operations import morphology
    from cupyx.scipy import ndimage

    mask = make(shape, cupy)
    peers = {
        "cuCIM": Peer(lambda: morphology.distance_transform_edt(mask), agrees),
        "CuPy": Peer(lambda: ndimage.distance_transform_edt(mask, float64_distances=False), agrees),
    }
    return Trial(5 * mask.size, lambda: vp.distance(mask), peers)


def distance_on_cpu(make: Callable[..., Any], shape: Shape) -> Trial:
    import cv2
    import edt
    from scipy import ndimage

    mask = make(shape, np)
    peers = {
        "edt": Peer(lambda: edt.edt(mask, parallel=cv2.getNumThreads()), agrees),
        "SciPy": Peer(lambda: ndimage.distance_transform_edt(mask), agrees),
    }
    if mask.ndim == 2:
        exact = partial(cv2.distanceTransform, mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        peers["OpenCV"] = Peer(exact, agrees)
    return Trial(5 * mask.size, lambda: vp.distance(mask), peers)


def agrees_but_for_ties(ours: Any, theirs: Any) -> bool:
    return bool(((ours <= theirs) & ((ours == 0) == (theirs == 0))).all())


def expansion_on_gpu(shape: Shape, distance: int) -> Trial:
    import cupy
    from cucim.skimage import segmentation
    from cupyx.scipy import ndimage

    labels = ndimage.label(blobs(shape, cupy))[0]
    peers = {"cuCIM": Peer(lambda: segmentation.expand_labels(labels, distance), agrees_but_for_ties)}
    return Trial(2 * labels.nbytes, lambda: vp.expand_labels(labels, distance), peers)


def expansion_on_cpu(shape: Shape, distance: int) -> Trial:
    from scipy import ndimage
    from skimage import segmentation

    labels = ndimage.label(blobs(shape))[0]
    peers = {"scikit-image": Peer(lambda: segmentation.expand_labels(labels, distance), agrees_but_for_ties)}
    return Trial(2 * labels.nbytes, lambda: vp.expand_labels(labels, distance), peers)


def cases(
    distance: Callable[..., Trial], expansion: Callable[..., Trial], shape: Shape, targets: tuple[Any, Any]
) -> list[Case]:
    rank = len(shape)
    size = f"{shape[0]}{'²' if rank == 2 else '³'}"
    reach = 10 if rank == 2 else 5
    return [
        Case(
            f"distance/blobs-{rank}d",
            f"distance {size}, blobs",
            partial(distance, blobs, shape),
            target_ms=targets[0],
        ),
        Case(
            f"distance/rare-zeros-{rank}d",
            f"distance {size}, one zero in a million",
            partial(distance, rare_zeros, shape),
            target_ms=targets[1],
        ),
        Case(
            f"expand_labels/blobs-{rank}d",
            f"expand_labels {size} i32, by {reach}",
            partial(expansion, shape, reach),
        ),
    ]


GPU_CASES = [
    *cases(distance_on_gpu, expansion_on_gpu, (8192, 8192), (0.45, 2.2)),
    *cases(distance_on_gpu, expansion_on_gpu, (512, 512, 512), (1.1, 3)),
]

CPU_CASES = [
    *cases(distance_on_cpu, expansion_on_cpu, (4096, 4096), (None, None)),
    *cases(distance_on_cpu, expansion_on_cpu, (256, 256, 256), (None, None)),
]

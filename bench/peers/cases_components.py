from __future__ import annotations

import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from blobs import blobs, speckle
from harness import Case, Peer, Trial

Shape = tuple[int, ...]
Maker = Callable[[Shape, Any], Any]

IMAGE, VOLUME = (8192, 8192), (512, 512, 512)
CPU_IMAGE, CPU_VOLUME = (4096, 4096), (256, 256, 256)


def is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def same_components(library: Any, ours: Any, theirs: Any) -> bool:
    """For peers that number them in another order."""
    theirs = library.asarray(theirs).astype(np.int64)
    ours_for = library.zeros(int(theirs.max()) + 1, ours.dtype)
    ours_for[theirs] = ours
    count = int(library.count_nonzero(ours_for))
    return bool(ours_for[0] == 0 and count == ours.max() and (ours_for[theirs] == ours).all())


def label_on_gpu(make: Maker, shape: Shape, connectivity: int) -> Trial:
    import cupy
    from cucim.skimage import measure
    from cupyx.scipy import ndimage

    mask = make(shape, cupy)
    structure = ndimage.generate_binary_structure(mask.ndim, connectivity)
    agrees = partial(same_components, cupy)
    peers = {
        "CuPy": Peer(lambda: ndimage.label(mask, structure)[0], agrees),
        "cuCIM": Peer(lambda: measure.label(mask, connectivity=connectivity), agrees),
    }
    if is_installed("bkeccl") and connectivity == mask.ndim:
        from bkeccl import ccl

        peers["bkeccl"] = Peer(lambda: ccl(mask, dimensionality=f"{mask.ndim}D")[0], agrees)
    if is_installed("pyclesperanto") and make is blobs:
        import pyclesperanto as cle

        pushed = cle.push(mask.get().view(np.uint8))
        neighbours = "box" if connectivity > 1 else "sphere"
        peers["pyclesperanto"] = Peer(
            lambda: cle.connected_component_labeling(pushed, connectivity=neighbours),
            lambda ours, theirs: agrees(ours, cle.pull(theirs)),
        )
    return Trial(5 * mask.size, lambda: vp.label(mask, connectivity=connectivity)[0], peers)


def label_on_cpu(make: Maker, shape: Shape, connectivity: int) -> Trial:
    import cc3d
    import cv2
    from scipy import ndimage

    mask = make(shape, np)
    structure = ndimage.generate_binary_structure(mask.ndim, connectivity)
    neighbours = int(structure.sum()) - 1
    agrees = partial(same_components, np)
    peers = {
        "cc3d": Peer(lambda: cc3d.connected_components(mask, connectivity=neighbours), agrees),
        "SciPy": Peer(lambda: ndimage.label(mask, structure)[0], np.array_equal),
    }
    if mask.ndim == 2:
        peers["OpenCV"] = Peer(
            lambda: cv2.connectedComponents(mask.view(np.uint8), connectivity=neighbours)[1], agrees
        )
    return Trial(5 * mask.size, lambda: vp.label(mask, connectivity=connectivity)[0], peers)


def fill_on_gpu(shape: Shape) -> Trial:
    import cupy
    from cupyx.scipy import ndimage

    mask = blobs(shape, cupy)
    peers = {"CuPy": Peer(lambda: ndimage.binary_fill_holes(mask), cupy.array_equal)}
    return Trial(2 * mask.size, lambda: vp.fill_holes(mask), peers)


def fill_on_cpu(shape: Shape) -> Trial:
    import cv2
    from scipy import ndimage

    mask = blobs(shape)

    def flood_from_outside() -> Any:
        framed = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
        cv2.floodFill(framed, None, (0, 0), 2)
        return framed[1:-1, 1:-1] != 2

    peers = {"SciPy": Peer(lambda: ndimage.binary_fill_holes(mask), np.array_equal)}
    if mask.ndim == 2:
        peers["OpenCV"] = Peer(flood_from_outside, np.array_equal)
    if is_installed("diplib"):
        import diplib

        peers["DIPlib"] = Peer(lambda: diplib.FillHoles(mask, 1), np.array_equal)
    return Trial(2 * mask.size, lambda: vp.fill_holes(mask), peers)


def gpu_case(name: str, title: str, target_ms: float, trial: Callable[..., Trial], *arguments: Any) -> Case:
    return Case(name, title, partial(trial, *arguments), target_ms=target_ms)


GPU_CASES = [
    gpu_case("label/blobs-2d", "label 8192² blobs", 0.35, label_on_gpu, blobs, IMAGE, 1),
    gpu_case("label/blobs-3d", "label 512³ blobs", 0.75, label_on_gpu, blobs, VOLUME, 1),
    gpu_case("label/speckle-2d", "label 8192² speckle", 1.0, label_on_gpu, speckle, IMAGE, 1),
    gpu_case("label/speckle-3d", "label 512³ speckle", 4, label_on_gpu, speckle, VOLUME, 1),
    gpu_case(
        "label/all-neighbours-2d", "label 8192² blobs, 8 neighbours", 0.45, label_on_gpu, blobs, IMAGE, 2
    ),
    gpu_case(
        "label/all-neighbours-3d", "label 512³ blobs, 26 neighbours", 1.1, label_on_gpu, blobs, VOLUME, 3
    ),
    gpu_case("fill_holes/blobs-2d", "fill_holes 8192² blobs", 0.5, fill_on_gpu, IMAGE),
    gpu_case("fill_holes/blobs-3d", "fill_holes 512³ blobs", 1.5, fill_on_gpu, VOLUME),
]

CPU_CASES = [
    Case("label/blobs-2d", "label 4096² blobs", partial(label_on_cpu, blobs, CPU_IMAGE, 1)),
    Case("label/blobs-3d", "label 256³ blobs", partial(label_on_cpu, blobs, CPU_VOLUME, 1)),
    Case("label/speckle-3d", "label 256³ speckle", partial(label_on_cpu, speckle, CPU_VOLUME, 1)),
    Case("fill_holes/blobs-2d", "fill_holes 4096² blobs", partial(fill_on_cpu, CPU_IMAGE)),
    Case("fill_holes/blobs-3d", "fill_holes 256³ blobs", partial(fill_on_cpu, CPU_VOLUME)),
]

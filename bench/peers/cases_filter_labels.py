from __future__ import annotations

import inspect
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from blobs import blobs
from harness import Case, Peer, Trial

MIN_SIZE = 50


def trial(library: Any, shape: tuple[int, ...], peer: str, morphology: Any) -> Trial:
    """The peers remove small objects, but leave gaps between the ids."""
    labels = vp.label(blobs(shape, library))[0]

    def agrees(ours: Any, theirs: Any) -> bool:
        return bool(library.array_equal(ours != 0, theirs != 0))

    remove = morphology.remove_small_objects
    is_recent = "max_size" in inspect.signature(remove).parameters
    limit = {"max_size": MIN_SIZE - 1} if is_recent else {"min_size": MIN_SIZE}
    peers = {peer: Peer(lambda: remove(labels, **limit), agrees)}
    return Trial(2 * labels.nbytes, lambda: vp.filter_labels(labels, min_size=MIN_SIZE)[0], peers)


def on_gpu(shape: tuple[int, ...]) -> Trial:
    import cupy
    from cucim.skimage import morphology

    return trial(cupy, shape, "cuCIM", morphology)


def on_cpu(shape: tuple[int, ...]) -> Trial:
    from skimage import morphology

    return trial(np, shape, "scikit-image", morphology)


GPU_CASES = [
    Case("filter_labels/blobs", "filter_labels 8192², by size", partial(on_gpu, (8192, 8192)), target_ms=0.5),
    Case(
        "filter_labels/blobs-3d",
        "filter_labels 512³, by size",
        partial(on_gpu, (512, 512, 512)),
        target_ms=0.9,
    ),
]

CPU_CASES = [Case("filter_labels/blobs", "filter_labels 4096², by size", partial(on_cpu, (4096, 4096)))]

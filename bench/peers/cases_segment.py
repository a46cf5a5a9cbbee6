from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from blobs import blobs
from cases_components import is_installed
from harness import Case, Peer, Trial

Shape = tuple[int, ...]

TILE = 512
RADIUS = 11
COLUMNS = "label", "area", "centroid", "bbox", "intensity_mean", "intensity_min", "intensity_max"


def nuclei(side: int) -> Any:
    """Of many shapes and brightnesses, some touching, with the noise of counting photons."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[:TILE, :TILE]
    light = np.zeros((TILE, TILE))
    centres = np.empty((0, 2))
    while len(centres) < 150:
        centre = random.uniform(2 * RADIUS, TILE - 2 * RADIUS, 2)
        if (np.linalg.norm(centres - centre, axis=1) < 2 * RADIUS).any():
            continue
        centres = np.vstack([centres, centre])
        stretch = random.uniform(0.85, 1.15)
        from_edge = np.hypot((y - centre[0]) * stretch, (x - centre[1]) / stretch) - RADIUS
        light = np.maximum(light, random.uniform(150, 400) * (1 - np.tanh(0.75 * from_edge)))
    return np.tile(random.poisson(100 + light).astype(np.uint16), (side // TILE, side // TILE))


def our_job(image: Any) -> int:
    return len(vp.label_stats(vp.segment(image).labels, image, background=0)["label"])


def finds_about_as_many(ours: int, theirs: int) -> bool:
    """The methods differ, and one with no watershed leaves some nuclei joined."""
    return abs(ours - theirs) < 0.25 * ours


def usual_steps(image: Any, library: Any, ndimage: Any, skimage: Any) -> int:
    """Smooth, Otsu, fill holes, distance, peaks, a watershed if the library has one, and the table."""
    smooth = ndimage.gaussian_filter(image.astype(np.float32), 1)
    mask = ndimage.binary_fill_holes(smooth > skimage.filters.threshold_otsu(smooth))
    depth = ndimage.distance_transform_edt(mask)
    if hasattr(skimage.segmentation, "watershed"):
        centres = skimage.feature.peak_local_max(depth, min_distance=7)
        markers = library.zeros(mask.shape, np.int32)
        markers[tuple(centres.T)] = library.arange(1, len(centres) + 1)
        labels = skimage.segmentation.watershed(-depth, markers, mask=mask)
    else:
        # cuCIM's peak_local_max takes seconds for this many peaks, so it gets the quicker recipe.
        library.argwhere(mask & (depth == ndimage.maximum_filter(depth, 15)))
        labels = ndimage.label(mask)[0]
    return len(skimage.measure.regionprops_table(labels, image, COLUMNS)["label"])


def job_on_gpu(side: int) -> Trial:
    import cupy
    from cupyx.scipy import ndimage

    host = nuclei(side)
    image = cupy.asarray(host)

    def with_cucim() -> int:
        from cucim import skimage

        return usual_steps(image, cupy, ndimage, skimage)

    peers = {"cuCIM, with no watershed": Peer(with_cucim, finds_about_as_many)}
    if side <= 2048:
        import pyclesperanto as cle

        pushed = cle.push(host)

        def with_clesperanto() -> int:
            labels = cle.voronoi_otsu_labeling(pushed, spot_sigma=5, outline_sigma=1)
            return len(cle.statistics_of_labelled_pixels(pushed, labels)["label"])

        peers["pyclesperanto"] = Peer(with_clesperanto, finds_about_as_many)
    return Trial(6 * image.size, partial(our_job, image), peers)


def job_on_cpu(side: int) -> Trial:
    import skimage
    from scipy import ndimage

    image = nuclei(side)
    peers = {"scikit-image": Peer(partial(usual_steps, image, np, ndimage, skimage), finds_about_as_many)}
    return Trial(6 * image.size, partial(our_job, image), peers)


def agrees_but_for_ties(ours: Any, theirs: Any) -> bool:
    return bool((ours != theirs).sum() < 0.05 * np.count_nonzero(ours))


def splitting_blobs(shape: Shape, on_gpu: bool) -> Trial:
    library: Any = np
    if on_gpu:
        import cupy as library  # type: ignore[no-redef]

    mask = blobs(shape, library)
    land = -vp.distance(mask)
    centres = vp.peaks(-land, 5)
    markers = library.zeros(shape, np.int32)
    markers[tuple(centres.T)] = library.arange(1, len(centres) + 1)
    peers = {}
    if not on_gpu:
        from skimage.segmentation import watershed

        peers["scikit-image"] = Peer(partial(watershed, land, markers, mask=mask), agrees_but_for_ties)
    if not on_gpu and is_installed("bioimage_cpp"):
        from bioimage_cpp import segmentation

        flood = partial(segmentation.watershed, land, markers, mask=mask)
        peers["bioimage-cpp"] = Peer(flood, agrees_but_for_ties)
    return Trial(13 * mask.size, partial(vp.watershed, land, markers, mask=mask), peers)


GPU_CASES = [
    Case(
        "watershed/blobs",
        "watershed 8192², blobs",
        partial(splitting_blobs, (8192, 8192), True),
        target_ms=2.5,
    ),
    Case(
        "watershed/blobs-3d",
        "watershed 512³, blobs",
        partial(splitting_blobs, (512, 512, 512), True),
        target_ms=6,
    ),
    Case("segment/small", "segment and label_stats 2048² u16", partial(job_on_gpu, 2048)),
    Case("segment/large", "segment and label_stats 8192² u16", partial(job_on_gpu, 8192)),
]

CPU_CASES = [
    Case("watershed/blobs", "watershed 4096², blobs", partial(splitting_blobs, (4096, 4096), False)),
    Case("watershed/blobs-3d", "watershed 256³, blobs", partial(splitting_blobs, (256, 256, 256), False)),
    Case("segment/large", "segment and label_stats 4096² u16", partial(job_on_cpu, 4096)),
]

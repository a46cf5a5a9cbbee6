from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from blobs import blobs
from harness import Case, Peer, Trial
from label_images import ragged_labels, wavy_labels

PLANES = 225
LABELS = 4096
FRAMES = 4096
CELLS = (16, 16, 16)
COLUMNS = ("sum", "mean", "variance", "min", "max")


def on_host(array: Any) -> Any:
    if hasattr(array, "cpu"):
        array = array.cpu()
    return array.get() if hasattr(array, "get") else np.asarray(array)


def are_close(ours: Any, theirs: Any) -> bool:
    """Most peers add in float32."""
    return bool(np.allclose(on_host(ours), on_host(theirs), rtol=5e-3, atol=0))


def sums_agree(ours: Any, theirs: Any) -> bool:
    return are_close(ours[1], theirs)


def tables_agree(ours: Any, theirs: Any) -> bool:
    return all(are_close(ours[name], column) for name, column in theirs.items())


def sums_trial(values: Any, labels: Any, count: int, peers: dict[str, Peer]) -> Trial:
    return Trial(
        values.nbytes + labels.nbytes + 8 * count * PLANES, lambda: vp.label_sums(values, labels), peers
    )


def stats_trial(values: Any, labels: Any, peers: dict[str, Peer]) -> Trial:
    return Trial(values.nbytes + labels.nbytes, lambda: vp.label_stats(labels, values, stats=COLUMNS), peers)


def sums_on_gpu(cells: tuple[int, int] | None, planes_fastest: bool = False) -> Trial:
    import cupy
    import cupyx.scipy.sparse
    import torch

    frame = (1080, 1920)
    labels = ragged_labels(frame, 32, 2, cupy) if cells is None else wavy_labels(frame, cells, cupy)
    count, pixels = int(labels.max()) + 1, labels.size
    stored = cupy.random.default_rng(0).random(
        (pixels, PLANES) if planes_fastest else (PLANES, pixels), dtype=np.float32
    )
    if planes_fastest:
        values = stored.reshape(*labels.shape, PLANES).transpose(2, 0, 1)
    else:
        values = stored.reshape(PLANES, *labels.shape)
    by_pixel = stored if planes_fastest else stored.T
    tensor, index = torch.from_dlpack(stored), torch.from_dlpack(labels.ravel())

    def index_add() -> Any:
        if planes_fastest:
            return tensor.new_zeros(count, PLANES).index_add_(0, index, tensor)
        return tensor.new_zeros(PLANES, count).index_add_(1, index, tensor).T

    def one_hot_product() -> Any:
        return (cupy.arange(count)[:, None] == labels.ravel()).astype(np.float32) @ by_pixel

    def sparse_product() -> Any:
        entries = (cupy.ones(pixels, np.float32), (labels.ravel(), cupy.arange(pixels, dtype=np.int32)))
        return cupyx.scipy.sparse.csr_matrix(entries, shape=(count, pixels)) @ by_pixel

    peers = {"PyTorch index_add": Peer(index_add, sums_agree)}
    if count < PLANES:
        peers["CuPy one-hot product"] = Peer(one_hot_product, sums_agree)
    else:
        peers["CuPy sparse product"] = Peer(sparse_product, sums_agree)
    return sums_trial(values, labels, count, peers)


def regionprops_peer(
    measure: Any, labels: Any, values: Any, properties: list[str], checked: tuple[str, str]
) -> Peer:
    """cuCIM's or scikit-image's table. ``checked`` is their name and ours for one column."""
    theirs, ours = checked
    return Peer(
        lambda: measure.regionprops_table(labels, values, properties=["label", *properties]),
        lambda table, found: are_close(table[ours][1:], found[theirs]),
    )


def diplib_peer(labels: Any, values: Any, features: list[str], checked: str) -> Peer:
    """``checked`` is our name for the first feature."""
    import diplib

    images = diplib.Image(labels.view(np.uint32), None), diplib.Image(values, None)
    return Peer(
        lambda: np.asarray(diplib.MeasurementTool.Measure(*images, features, connectivity=1)),
        lambda table, found: are_close(table[checked][1:], found[:, 0]),
    )


def objects(shape: tuple[int, ...], columns: str, on_gpu: bool) -> Trial:
    """The labelled blobs, with uint16 values. Only we measure the background too."""
    if on_gpu:
        import cupy as library
        from cucim.skimage import measure
        from cupyx.scipy import ndimage
    else:
        import numpy as library
        from scipy import ndimage
        from skimage import measure

    labels, _ = ndimage.label(blobs(shape, library))
    values = library.random.default_rng(0).integers(0, 2**16, shape, dtype=np.uint32).astype(np.uint16)
    name = "cuCIM" if on_gpu else "scikit-image"
    peers, stats = {}, None
    if columns == "blobs":
        properties = [
            "area",
            "centroid",
            "bbox",
            *(f"intensity_{each}" for each in ("mean", "std", "min", "max")),
        ]
        peers[name] = regionprops_peer(measure, labels, values, properties, ("intensity_mean", "mean"))
        features, checked = (
            ["Mean", "StandardDeviation", "MinVal", "MaxVal", "Size", "Center", "Minimum", "Maximum"],
            "mean",
        )
    elif columns == "shape":
        in_a_plane = ["eccentricity", "orientation"] * (len(shape) == 2)
        stats = ["diameter", "axis_lengths", "touches_border", "surface", *in_a_plane]
        properties = ["equivalent_diameter_area", "inertia_tensor_eigvals", "bbox", *in_a_plane]
        properties += ["perimeter_crofton"] * (len(shape) == 2)
        peers[name] = regionprops_peer(measure, labels, None, properties, (properties[0], "diameter"))
        features, checked = (
            ["Size", "Inertia", "Minimum", "Maximum", "Perimeter" if len(shape) == 2 else "SurfaceArea"],
            "count",
        )
    else:
        stats = ["median"]  # cuCIM has none
    if not on_gpu:
        peers["DIPlib"] = diplib_peer(labels, values, features, checked)
    return Trial(values.nbytes + labels.nbytes, lambda: vp.label_stats(labels, values, stats=stats), peers)


def film(on_gpu: bool) -> Trial:
    labels = wavy_labels((FRAMES, 64, 64), (1, 4, 4)) + 1
    values = np.random.default_rng(0).integers(0, 2**16, labels.shape, dtype=np.uint16)
    peers = {}
    if on_gpu:
        import cupy

        labels, values = cupy.asarray(labels), cupy.asarray(values)
    else:
        features = ["Mean", "StandardDeviation", "MinVal", "MaxVal", "Size", "Center", "Minimum", "Maximum"]
        frames = [diplib_peer(*frame, features, "mean") for frame in zip(labels, values, strict=True)]
        peers["DIPlib, frame by frame"] = Peer(
            lambda: np.concatenate([frame.run() for frame in frames]),
            lambda table, found: are_close(table["mean"], found[:, 0]),
        )
    return Trial(values.nbytes + labels.nbytes, lambda: vp.label_stats(labels, values, axes=(1, 2)), peers)


def stats_on_gpu(is_noise: bool) -> Trial:
    import cupy
    from cucim.skimage import measure

    shape = (512, 512, 512)
    generator = cupy.random.default_rng(0)
    values = generator.random(shape, dtype=np.float32)
    labels = (
        generator.integers(0, LABELS, shape, dtype=np.int32) if is_noise else wavy_labels(shape, CELLS, cupy)
    )
    properties = ["area", *(f"intensity_{each}" for each in ("mean", "std", "min", "max"))]
    peer = regionprops_peer(measure, labels, values, properties, ("intensity_mean", "mean"))
    return stats_trial(values, labels, {"cuCIM": peer})


def grid_on_cpu(cells: tuple[int, int], column: str) -> Trial:
    import scipy.ndimage

    labels = np.arange(math.prod(cells), dtype=np.int32).reshape(cells)
    labels = labels.repeat(1024 // cells[0], 0).repeat(1024 // cells[1], 1)
    values = np.random.default_rng(0).random(labels.shape, dtype=np.float32)
    ids = np.arange(labels.max() + 1)
    peer = Peer(lambda: {column: getattr(scipy.ndimage, column)(values, labels, ids)}, tables_agree)
    return Trial(
        values.nbytes + labels.nbytes, lambda: vp.label_stats(labels, values, stats=column), {"SciPy": peer}
    )


def scattered_sums() -> Trial:
    generator = np.random.default_rng(0)
    labels = generator.integers(0, 65536, (2048, 2048), np.int32)
    values = generator.random(labels.shape, np.float32)
    peers = {"NumPy bincount": Peer(lambda: np.bincount(labels.ravel(), values.ravel()), sums_agree)}
    return Trial(values.nbytes + labels.nbytes, lambda: vp.label_sums(values, labels), peers)


def sums_on_cpu() -> Trial:
    import scipy.sparse

    cells = (17, 30)
    labels = wavy_labels((540, 960), cells)
    count, pixels = math.prod(cells), labels.size
    values = np.random.default_rng(0).random((PLANES, *labels.shape), dtype=np.float32)
    planes = values.reshape(PLANES, pixels)

    def sparse_product() -> Any:
        entries = (np.ones(pixels, np.float32), (labels.ravel(), np.arange(pixels)))
        return scipy.sparse.csr_array(entries, shape=(count, pixels)) @ planes.T

    def bincount() -> Any:
        index = labels.ravel().astype(np.intp)
        return np.stack([np.bincount(index, plane) for plane in planes], axis=1)

    peers = {
        "SciPy sparse product": Peer(sparse_product, sums_agree),
        "NumPy bincount": Peer(bincount, sums_agree),
    }
    return sums_trial(values, labels, count, peers)


def stats_on_cpu() -> Trial:
    import scipy.ndimage
    import SimpleITK

    labels = wavy_labels((256, 512, 512), CELLS)
    values = np.random.default_rng(0).random(labels.shape, dtype=np.float32)
    images = SimpleITK.GetImageFromArray(values), SimpleITK.GetImageFromArray(labels)

    def with_itk() -> dict[str, Any]:
        itk = SimpleITK.LabelStatisticsImageFilter()
        itk.UseHistogramsOff()
        itk.Execute(*images)
        calls = (itk.GetSum, itk.GetMean, itk.GetVariance, itk.GetMinimum, itk.GetMaximum)
        return {name: [call(i) for i in range(LABELS)] for name, call in zip(COLUMNS, calls, strict=True)}

    peers = {
        "ITK": Peer(with_itk, tables_agree),
        "SciPy, the mean alone": Peer(
            lambda: {"mean": scipy.ndimage.mean(values, labels, np.arange(LABELS))}, tables_agree
        ),
    }
    return stats_trial(values, labels, peers)


SUMS = "label_sums 225 × 1080 × 1920 f32"
FILM = "label_stats of 4096 frames of 64² u16, 16 labels in each"
TITLES = {"blobs": "default columns", "median": "the median", "shape": "all shape columns"}


def objects_case(name: str, shape: tuple[int, ...], target_ms: float | None = None) -> Case:
    """The cases with a target are the GPU's."""
    kind = name.partition("-")[0]
    title = f"label_stats {shape[0]}{'²³'[len(shape) - 2]} blobs u16, {TITLES[kind]}"
    return Case(
        f"label_stats/{name}",
        title,
        partial(objects, shape, kind, target_ms is not None),
        target_ms=target_ms,
    )


GPU_CASES = [
    objects_case("blobs-2d", (8192, 8192), 1.0),
    objects_case("blobs-2048", (2048, 2048), 0.15),
    objects_case("blobs-3d", (512, 512, 512), 0.7),
    objects_case("median-2d", (8192, 8192), 3),
    objects_case("median-2048", (2048, 2048), 0.5),
    objects_case("shape-2d", (8192, 8192), 2.0),
    objects_case("shape-3d", (512, 512, 512), 1.4),
    Case("label_stats/film", FILM, partial(film, True)),
    Case("label_sums/ragged", f"{SUMS}, 2040 ragged labels", partial(sums_on_gpu, None), target_ms=0.65),
    Case("label_sums/12-labels", f"{SUMS}, 12 labels", partial(sums_on_gpu, (3, 4)), 1.5),
    Case("label_sums/2040-labels", f"{SUMS}, 2040 labels", partial(sums_on_gpu, (34, 60)), 1.5),
    Case(
        "label_sums/planes-fastest",
        f"{SUMS}, 2040 labels, planes fastest",
        partial(sums_on_gpu, (34, 60), True),
        1.5,
    ),
    Case(
        "label_stats/4096-labels",
        "label_stats 512³ f32, 4096 labels, six columns",
        partial(stats_on_gpu, False),
        3,
    ),
    Case(
        "label_stats/noise", "label_stats 512³ f32, 4096 labels drawn at random", partial(stats_on_gpu, True)
    ),
]

CPU_CASES = [
    objects_case("blobs-2d", (4096, 4096)),
    objects_case("blobs-3d", (256, 256, 256)),
    objects_case("shape-2d", (4096, 4096)),
    objects_case("shape-3d", (256, 256, 256)),
    Case("label_stats/film", FILM, partial(film, False)),
    Case(
        "label_stats/mean-65536",
        "label_stats 1024² f32, the mean of 65,536 labels",
        partial(grid_on_cpu, (256, 256), "mean"),
    ),
    Case(
        "label_stats/median-65536",
        "label_stats 1024² f32, the median of 65,536 labels",
        partial(grid_on_cpu, (256, 256), "median"),
    ),
    Case(
        "label_stats/median-128",
        "label_stats 1024² f32, the median of 128 labels",
        partial(grid_on_cpu, (8, 16), "median"),
    ),
    Case("label_sums/scattered", "label_sums 2048² f32, 65,536 labels drawn at random", scattered_sums),
    Case("label_sums/510-labels", "label_sums 225 × 540 × 960 f32, 510 labels", sums_on_cpu, 2),
    Case("label_stats/4096-labels", "label_stats 256 × 512² f32, 4096 labels, six columns", stats_on_cpu, 4),
]

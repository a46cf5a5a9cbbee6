from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial
from label_images import wavy_labels

PLANES = 225
LABELS = 4096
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


def sums_on_gpu(cells: tuple[int, int], planes_fastest: bool = False) -> Trial:
    import cupy
    import cupyx.scipy.sparse
    import torch

    labels = wavy_labels((1080, 1920), cells, cupy)
    count, pixels = math.prod(cells), labels.size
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


def stats_on_gpu(is_noise: bool) -> Trial:
    import cupy
    import cupyx.scipy.ndimage
    import torch

    shape = (512, 512, 512)
    generator = cupy.random.default_rng(0)
    values = generator.random(shape, dtype=np.float32)
    labels = (
        generator.integers(0, LABELS, shape, dtype=np.int32) if is_noise else wavy_labels(shape, CELLS, cupy)
    )
    tensor, flat_labels = torch.from_dlpack(values.ravel()), torch.from_dlpack(labels.ravel())

    def with_torch() -> dict[str, Any]:
        index = flat_labels.long()
        count = torch.bincount(flat_labels, minlength=LABELS)
        total = tensor.new_zeros(LABELS).index_add_(0, index, tensor)
        squares = tensor.new_zeros(LABELS).index_add_(0, index, tensor * tensor)
        return {
            "count": count,
            "sum": total,
            "mean": total / count,
            "variance": squares / count - (total / count) ** 2,
            "min": tensor.new_full((LABELS,), math.inf).scatter_reduce_(0, index, tensor, "amin"),
            "max": tensor.new_full((LABELS,), -math.inf).scatter_reduce_(0, index, tensor, "amax"),
        }

    # CuPy 14.2 gives 0 as the minimum and maximum of label 0, so its labels start at 1.
    from_one = labels + 1

    def with_cupy() -> dict[str, Any]:
        ndimage, ids = cupyx.scipy.ndimage, cupy.arange(1, LABELS + 1)
        calls = (ndimage.sum_labels, ndimage.mean, ndimage.variance, ndimage.minimum, ndimage.maximum)
        return {name: call(values, from_one, ids) for name, call in zip(COLUMNS, calls, strict=True)}

    peers = {"PyTorch": Peer(with_torch, tables_agree)}
    if not is_noise:
        peers["CuPy"] = Peer(with_cupy, tables_agree)
    return stats_trial(values, labels, peers)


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
GPU_CASES = [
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
    Case("label_sums/510-labels", "label_sums 225 × 540 × 960 f32, 510 labels", sums_on_cpu, 2),
    Case("label_stats/4096-labels", "label_stats 256 × 512² f32, 4096 labels, six columns", stats_on_cpu, 4),
]

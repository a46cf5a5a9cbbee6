"""Every function on a worker process, with chunks of NumPy or of CuPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import voxpace as vp
from libraries import LIBRARIES

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
vd = pytest.importorskip("voxpace.dask")

CALLS = {
    "gaussian": lambda m, a, labels: m.gaussian(a, 1),
    "wide gaussian with a mask": lambda m, a, labels: m.gaussian(a, 6, mask=labels > 0),
    "hessian_eigenvalues": lambda m, a, labels: m.hessian_eigenvalues(a, 1),
    "opening": lambda m, a, labels: m.opening(a, 3),
    "median_filter": lambda m, a, labels: m.median_filter(a, 3),
    "distance": lambda m, a, labels: m.distance(labels),
    "fill_holes": lambda m, a, labels: m.fill_holes(labels),
    "label": lambda m, a, labels: m.label(labels),
    "filter_labels": lambda m, a, labels: m.filter_labels(labels, min_size=30),
    "histogram": lambda m, a, labels: m.histogram(a, 16),
    "threshold": lambda m, a, labels: m.threshold(a, "li", mask=labels > 0),
    "peaks": lambda m, a, labels: m.peaks(a, 2),
    "minmax": lambda m, a, labels: m.minmax(a, 0, positions=True),
    "label_sums": lambda m, a, labels: m.label_sums(a, labels),
    "label_stats": lambda m, a, labels: m.label_stats(labels, a, stats=["mean", "bbox", "surface"]),
}


@pytest.fixture(scope="module", params=["numpy", "cupy"])
def chunk_library(request):
    return LIBRARIES[request.param]()


@pytest.fixture(scope="module")
def client(chunk_library, tmp_path_factory):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    settings = {"array.chunk-size": "1B", "temporary-directory": str(tmp_path_factory.mktemp("worker"))}
    with dask.config.set(settings), distributed.Client(n_workers=1, threads_per_worker=2, **loopback) as made:
        yield made


@pytest.fixture(scope="module")
def scene():
    values = vp.gaussian(np.random.default_rng(0).uniform(1, 2, (40, 36, 30)).astype(np.float32), 1)
    return values, vp.label(values > 1.53)[0]


def chunks_of(array, library):
    return da.from_array(array, (20, 18, 30)).map_blocks(
        library.from_numpy, meta=library.from_numpy(array[:0])
    )


def parts(result):
    if isinstance(result, dict):
        return list(result.values())
    return result if isinstance(result, tuple) else [result]


@pytest.mark.parametrize("name", CALLS)
def test_matches_the_whole(client, chunk_library, scene, name):
    (found,) = dask.compute(CALLS[name](vd, *(chunks_of(array, chunk_library) for array in scene)))
    for part, expected in zip(parts(found), parts(CALLS[name](vp, *scene)), strict=True):
        if np.shape(expected)[-3:] == scene[0].shape:
            assert isinstance(part, chunk_library.array_type)
        on_host = chunk_library.to_numpy(part) if isinstance(part, chunk_library.array_type) else part
        assert_allclose(on_host, expected, rtol=1e-5, atol=2e-5)

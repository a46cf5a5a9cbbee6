"""What the drivers do for any operation."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import ndimage

import voxpace as vp
from chunkings import chunkings

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
vd = pytest.importorskip("voxpace.dask")
run_filter = pytest.importorskip("voxpace.dask._filter_driver").run_filter

SHAPE = (30, 41)
WHOLE_LINE = 2**63 - 1


@pytest.fixture(autouse=True, scope="module")
def _small_blocks():
    with dask.config.set({"array.chunk-size": "1B", "scheduler": "synchronous"}):
        yield


def image():
    return np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8)


def declared(result, *reach):
    """Stands for a C++ filter that is not separable."""
    return SimpleNamespace(
        result=result, components=0, reach=[SimpleNamespace(halo=h, wraps=w, alignment=1) for h, w in reach]
    )


@given(chunkings(SHAPE), st.tuples(*[st.sampled_from([0, 1, 4])] * 2), st.sampled_from(["wrap", "constant"]))
def test_a_filter_gets_the_halos_that_it_declares(chunks, radius, mode):
    def median(a, radius, device=None):
        return ndimage.median_filter(a, [2 * each + 1 for each in radius], mode=mode)

    def declare(dtype, shape, radius):
        return declared(dtype, *[(each, mode == "wrap") for each in radius])

    lazy = run_filter(median, declare, da.from_array(image(), chunks), "auto", radius=iter(radius))
    assert_array_equal(lazy.compute(), median(image(), radius), strict=True)


@pytest.mark.parametrize(
    ("function", "reach"),
    [
        (lambda a, device=None: a.cumsum(0, np.int32), [(WHOLE_LINE, False), (0, False)]),
        (lambda a, device=None: -a.astype(np.int32), []),
    ],
    ids=["whole lines", "no neighbours"],
)
def test_a_filter_may_need_whole_lines_or_no_neighbours(function, reach):
    a = da.from_array(image(), 7)
    lazy = run_filter(function, lambda *_: declared("int32", *reach), a, "auto")
    assert (lazy.dtype, lazy.chunks) == (np.int32, a.chunks)
    assert_array_equal(lazy.compute(), function(image()), strict=True)


def test_options_are_read_at_the_call():
    a, sigma, ids = da.from_array(image(), 20), np.array([1.0, 0.0]), [3]
    smooth, table = vd.gaussian(a, sigma), vd.label_stats(a, ids=ids)
    sigma[:], ids[0] = 2, 4
    assert_array_equal(smooth.compute(), vp.gaussian(image(), (1, 0)))
    assert table.compute()["label"].tolist() == [3]


def test_operations_of_both_shapes_share_one_read_of_each_chunk():
    reads = []
    a = da.ones((40, 40), chunks=20).map_blocks(lambda c: reads.append(1) or c, meta=np.empty((0, 0)))
    dask.compute(vd.gaussian(a, 1), vd.minmax(a, 0), vd.label_stats(a), vd.label_sums(a, a))
    assert len(reads) == 4

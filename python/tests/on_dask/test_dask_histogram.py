import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

import voxpace as vp
from chunkings import chunkings

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
vd = pytest.importorskip("voxpace.dask")


@st.composite
def samples(draw):
    """An array and its mask, in memory and in chunks."""
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=30))
    generator = np.random.default_rng(draw(st.integers(0, 99)))
    a = np.array(generator.gamma(2, 10, shape), draw(st.sampled_from(["?", "u1", "i2", "i8", "f4", "f8"])))
    if a.size > 2 and a.dtype.kind == "f":
        a.flat[:2] = np.nan, draw(st.sampled_from([1, 1e7]))
    mask = draw(st.none() | st.just(np.array(generator.random(shape[draw(st.integers(0, 1)) :]) < 0.7)))
    lazy_a, lazy_mask = (x if x is None else da.from_array(x, draw(chunkings(x.shape))) for x in (a, mask))
    return (a, mask), (lazy_a, lazy_mask)


@given(samples(), st.sampled_from([{}, {"bins": 5, "range": (3, 40.5)}, {"bins": [0, 1, 10, 20]}]))
def test_histogram_matches_the_whole(case, options):
    (a, mask), (lazy_a, lazy_mask) = case
    lazy = vd.histogram(lazy_a, mask=lazy_mask, **options)
    for part, actual, expected in zip(
        lazy, dask.compute(*lazy), vp.histogram(a, mask=mask, **options), strict=True
    ):
        assert (part.shape, part.dtype) == (expected.shape, expected.dtype)
        assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("method", ["otsu", "li", "triangle"])
@settings(max_examples=20)
@given(samples())
def test_threshold_matches_the_whole(method, case):
    (a, mask), (lazy_a, lazy_mask) = case
    lazy, expected = vd.threshold(lazy_a, method, mask=lazy_mask), vp.threshold(a, method, mask=mask)
    assert_array_equal(lazy.compute(), expected)
    assert lazy.dtype == lazy.compute().dtype


def test_chunks_are_read_again_rather_than_kept(device):
    reads = []

    def read(chunk):
        reads.append(chunk[0])
        return chunk

    a = da.arange(40, chunks=10, dtype="f4").map_blocks(read, meta=np.float32([]))
    lazy = vd.threshold(a, device=device)
    assert not reads
    assert lazy.compute() == vp.threshold(np.arange(40, dtype="f4"))
    assert sorted(reads[:4]) == sorted(reads[4:]) == [0, 10, 20, 30]
    assert (a > lazy).sum().compute() == np.sum(np.arange(40) > lazy.compute())


def test_bad_arguments_fail_at_once():
    a = da.ones((4, 4), chunks=2)
    for call, words in [
        (lambda: vd.threshold(a, "yen"), "method"),
        (lambda: vd.histogram(a, 0), "bins"),
        (lambda: vd.histogram(a, mask=np.ones(3)), "mask"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()

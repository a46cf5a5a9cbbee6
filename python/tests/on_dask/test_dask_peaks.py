import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import voxpace as vp
from chunkings import chunkings

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
vd = pytest.importorskip("voxpace.dask")


@settings(max_examples=100)
@given(
    data=st.data(),
    shape=st.sampled_from([(60, 70), (3, 30, 40), (200,), (0, 5), ()]),
    dtype=st.sampled_from([np.float32, np.uint8, bool]),
    min_distance=st.sampled_from([0, 1, 3, 50]),
    threshold=st.sampled_from([None, None, 0.5]),
    has_mask=st.booleans(),
)
def test_peaks_are_those_of_the_call_in_memory(data, shape, dtype, min_distance, threshold, has_mask):
    random = np.random.default_rng(0)
    # Rare bumps on a ground that rises along the first axis, so blocks and images differ in floor.
    ground = np.indices(shape)[0] // 2 if shape else 0
    a = np.asarray(ground + (random.random(shape) < 0.01) * random.integers(1, 4, shape), dtype)
    if dtype == np.float32:
        a[random.random(shape) < 0.05] = np.nan
    mask = np.asarray(random.random(shape) < 0.9) if has_mask else None
    options = {"threshold": threshold, "axes": data.draw(st.sampled_from([None, -1])) if shape else None}
    with dask.config.set({"array.chunk-size": "1B", "scheduler": "synchronous"}):
        lazy_mask = da.from_array(mask, data.draw(chunkings(shape))) if has_mask else None
        lazy = vd.peaks(
            da.from_array(a, data.draw(chunkings(shape))), min_distance, mask=lazy_mask, **options
        )
        assert_array_equal(lazy.compute(), vp.peaks(a, min_distance, mask=mask, **options), strict=True)


@pytest.mark.parametrize("shape", [(20, 30), (3, 1, 30), (20, 1), ()])
def test_masks_are_broadcast(shape):
    random = np.random.default_rng(0)
    film, mask = random.random((3, 20, 30)), np.asarray(random.random(shape) < 0.8)
    lazy, lazy_mask = da.from_array(film, (2, 7, 11)), da.from_array(mask, 4)
    assert_array_equal(vd.peaks(lazy, mask=lazy_mask).compute(), vp.peaks(film, mask=mask))
    assert_array_equal(vd.histogram(lazy, mask=lazy_mask)[0].compute(), vp.histogram(film, mask=mask)[0])

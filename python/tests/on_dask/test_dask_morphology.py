import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import voxpace as vp
import voxpace.dask
from chunkings import chunkings

IMAGE = np.random.default_rng(0).integers(0, 1000, (40, 50), np.uint16)


@given(
    st.sampled_from(["minimum_filter", "maximum_filter", "opening", "closing", "top_hat"]),
    st.sampled_from([IMAGE, IMAGE > 900]),
    chunkings(IMAGE.shape),
    st.sampled_from(["reflect", "mirror", "nearest", "wrap", "constant"]),
    st.sampled_from(
        [
            {"size": (2, 3)},
            {"size": (1000, 2)},
            {"radius": 1, "spacing": (0.5, 1)},
            {"footprint": np.uint8([1, 1, 0, 0, 0]), "axes": 0},
        ]
    ),
)
def test_equals_the_call_in_memory(name, a, chunks, mode, options):
    lazy = getattr(voxpace.dask, name)(da.from_array(a, chunks), mode=mode, **options)
    assert lazy.dtype == a.dtype
    assert_array_equal(lazy.compute(), getattr(vp, name)(a, mode=mode, **options), strict=True)


def test_bad_options_are_refused_before_any_work():
    with pytest.raises(ValueError, match="origin"):
        voxpace.dask.minimum_filter(da.from_array(IMAGE), 3, origin=5)


def test_a_footprint_may_be_a_dask_array():
    a, footprint = np.random.default_rng(0).random((9, 9)), np.eye(3)
    lazy = voxpace.dask.minimum_filter(da.from_array(a, 4), footprint=da.from_array(footprint, 2))
    np.testing.assert_array_equal(lazy.compute(), vp.minimum_filter(a, footprint=footprint))

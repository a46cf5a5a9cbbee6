import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import voxpace as vp
from chunkings import chunkings

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
vd = pytest.importorskip("voxpace.dask")

SHAPE = (23, 17)
MODES = st.sampled_from(["reflect", "mirror", "nearest", "wrap", "constant"])
WINDOWS = [
    {"size": 3},
    {"size": (4, 7), "origin": (-2, 3)},
    {"size": (50, 2)},
    {"radius": 2, "spacing": (1, 0.5)},
    {"footprint": np.eye(3, 5), "origin": 1},
]


@given(chunkings(SHAPE), st.sampled_from(WINDOWS), st.tuples(MODES, MODES))
def test_equals_the_call_in_memory(chunks, window, mode):
    a = np.random.default_rng(0).integers(0, 1000, SHAPE, np.uint16)
    # Otherwise an array this small would become one block.
    with dask.config.set({"array.chunk-size": "1B", "scheduler": "synchronous"}):
        result = vd.median_filter(da.from_array(a, chunks), mode=mode, cval=500, **window).compute()
    assert_array_equal(result, vp.median_filter(a, mode=mode, cval=500, **window), strict=True)


def test_a_huge_window_is_refused_before_any_work():
    with pytest.raises(ValueError, match="too large"):
        vd.median_filter(da.zeros((10, 10), chunks=5), 10**6)

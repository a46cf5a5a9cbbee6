import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import voxpace as vp
from chunkings import chunkings

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
vd = pytest.importorskip("voxpace.dask")


@given(
    data=st.data(),
    name=st.sampled_from(["gradient_magnitude", "laplace", "hessian_eigenvalues"]),
    shape=st.sampled_from([(150, 200), (2, 90, 70), (60, 3, 100), (0, 5)]),
    sigma=st.sampled_from([1, 2, 6]),
    mode=st.sampled_from(["reflect", "wrap", "constant"]),
)
def test_features_are_those_of_the_call_in_memory(data, name, shape, sigma, mode):
    a = np.random.default_rng(0).uniform(-1, 1, shape)
    chunks = data.draw(chunkings(shape))
    options = {"mode": mode, "cval": 0.5, "axes": data.draw(st.sampled_from([None, (0, -1)]))}
    expected = getattr(vp, name)(a, sigma, **options)
    with dask.config.set({"array.chunk-size": "1B", "scheduler": "synchronous"}):
        lazy = getattr(vd, name)(da.from_array(a, chunks), sigma, **options)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert_allclose(lazy.compute(), expected, rtol=0, atol=2e-7 / sigma)

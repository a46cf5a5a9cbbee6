import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

import voxpace as vp
from chunkings import chunkings

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
vd = pytest.importorskip("voxpace.dask")


@given(
    st.data(), hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=9), st.sampled_from([1, -7777])
)
def test_any_chunking_matches_the_whole(device, data, shape, step):
    generator = np.random.default_rng(data.draw(st.integers(0, 99)))
    labels = np.array(generator.integers(0, 2 + np.prod(shape) // 3, shape) * step, np.int32)
    options = {
        "min_size": data.draw(st.none() | st.integers(0, 3)),
        "max_size": data.draw(st.none() | st.integers(3, 5)),
        "clear_border": data.draw(st.booleans()),
        "relabel": data.draw(st.booleans()),
        "axes": data.draw(st.none() | hnp.valid_tuple_axes(labels.ndim)),
    }
    lazy = vd.filter_labels(da.from_array(labels, data.draw(chunkings(shape))), device=device, **options)
    filtered, count = dask.compute(*lazy)
    expected, expected_count = vp.filter_labels(labels, **options)
    assert_array_equal(filtered, expected, strict=True)
    assert count == expected_count


def test_bad_arguments_fail_at_once():
    with pytest.raises(ValueError, match="axis 2"):
        vd.filter_labels(da.ones((4, 4), int, chunks=2), axes=2)

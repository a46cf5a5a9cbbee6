import pickle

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


@given(st.data(), hnp.arrays(np.float32, hnp.array_shapes(max_dims=3, max_side=7)), st.booleans())
def test_any_chunking_matches_the_whole(device, data, a, positions):
    options = {
        "axis": data.draw(st.none() | hnp.valid_tuple_axes(a.ndim)),
        "nan": data.draw(st.sampled_from(["propagate", "omit"])),
        "positions": positions,
    }
    lazy = vd.minmax(da.from_array(a, data.draw(chunkings(a.shape))), device=device, **options)
    for part, actual, expected in zip(lazy, dask.compute(*lazy), vp.minmax(a, **options), strict=True):
        assert (part.shape, part.dtype) == (expected.shape, expected.dtype)
        assert_array_equal(actual, expected, strict=True)


def test_each_chunk_is_read_once():
    reads = []
    a = da.ones(40, chunks=2).map_blocks(lambda chunk: reads.append(1) or chunk, meta=np.empty(0))
    assert dask.compute(*vd.minmax(a, positions=True)) == (1, 1, 0, 0)
    assert len(reads) == 20


def test_bad_arguments_are_refused_before_anything_is_computed():
    with pytest.raises(ValueError, match="axis 1"):
        vd.minmax(da.ones(4), 1)
    with pytest.raises(ValueError, match=r"\(0, 5\) is empty"):
        vd.minmax(da.ones((0, 5)), 0)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        vd.minmax(da.ones(4)[da.ones(4) > 0])


def test_a_context_travels_to_workers_unless_it_is_tied_to_this_process():
    assert pickle.loads(pickle.dumps(vp.Context("cpu", threads=1))).device.id == "cpu"
    with pytest.raises(TypeError, match="progress"):
        pickle.dumps(vp.Context(progress=print))

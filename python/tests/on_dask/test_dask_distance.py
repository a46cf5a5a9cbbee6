import dask
import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import voxpace as vp
import voxpace.dask as vd
from chunkings import chunkings


def rare_zeros(shape, count, seed=0):
    mask = np.ones(shape, bool)
    mask.flat[np.random.default_rng(seed).integers(0, max(mask.size, 1), count if mask.size else 0)] = False
    return mask


@given(st.data(), hnp.array_shapes(min_dims=0, max_dims=4, max_side=12), st.sampled_from([40, 400, 10**8]))
def test_any_chunks_give_the_result_in_memory(data, shape, chunk_size):
    mask = rare_zeros(shape, data.draw(st.integers(0, 5)))
    axes = [axis for axis in range(len(shape)) if data.draw(st.integers(0, 4))]
    spacing = [data.draw(st.sampled_from([0.5, 1, 3])) for _ in axes]
    array = da.from_array(mask, data.draw(chunkings(shape)))
    with dask.config.set({"array.chunk-size": chunk_size}):
        found = vd.distance(array, axes=axes, spacing=spacing)
    np.testing.assert_array_equal(
        found.compute(scheduler="sync"), vp.distance(mask, axes=axes, spacing=spacing)
    )


@pytest.mark.parametrize("chunk_size", ["8KiB", "128MiB"])
@pytest.mark.parametrize(("chunks", "tolerance"), [((10, 20, 15), 0), ((1, 40, 50), 5e-7)])
def test_irregular_spacing(device, chunk_size, chunks, tolerance):
    mask, spacing = rare_zeros((30, 40, 50), 6), (2.1, 0.37, 0.61)
    array = da.from_array(mask, chunks)
    with dask.config.set({"array.chunk-size": chunk_size}):
        found = vd.distance(array, spacing=spacing, device=device)
    assert found.chunks == array.chunks
    np.testing.assert_allclose(found, vp.distance(mask, spacing=spacing), rtol=tolerance)


class MostHeld(Callback):
    """The most bytes that the scheduler has held at once."""

    bytes = 0

    def _posttask(self, key, result, graph, state, worker):
        self.bytes = max(self.bytes, sum(getattr(value, "nbytes", 0) for value in state["cache"].values()))


@pytest.mark.parametrize(
    ("shape", "chunks"),
    [((64, 64, 1024), 32), ((1024, 48, 48), (8, 48, 48)), ((1024, 1024), 64), ((2**20,), 2**14)],
)
def test_holds_a_small_part_of_the_array(shape, chunks):
    mask = da.random.default_rng(0).random(shape, chunks=chunks) > 1e-5
    with dask.config.set({"array.chunk-size": "256KiB"}):
        found = vd.distance(mask)
    with MostHeld() as held:
        largest = found.max().compute(scheduler="sync")
    assert largest == vp.distance(mask.compute()).max()
    assert held.bytes < found.nbytes / 4


def test_empty_arrays_and_errors_need_no_compute():
    assert vd.distance(da.ones((0, 3), chunks=2)).compute().dtype == np.float32
    with pytest.raises(ValueError, match="spacing"):
        vd.distance(da.ones((4, 4), chunks=2), spacing=0)
    with pytest.raises(TypeError, match="mask"):
        vd.distance(da.ones((4, 4), dtype=complex))

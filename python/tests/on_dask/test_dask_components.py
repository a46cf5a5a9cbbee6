import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import voxpace as vp
from chunkings import chunkings

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
callbacks = pytest.importorskip("dask.callbacks")
zarr = pytest.importorskip("zarr")
vd = pytest.importorskip("voxpace.dask")


@given(array_shapes(min_dims=0, max_dims=3, max_side=9), st.integers(0, 999), st.data())
def test_any_chunks_give_the_results_of_the_call_in_memory(shape, seed, data):
    a = np.random.default_rng(seed).choice(
        data.draw(st.sampled_from([[0, 0, 0, 1], [0, 1, 2], [0, 3, 3, 3]])), shape
    )
    a = np.asarray(a, order=data.draw(st.sampled_from("CF")))
    axes = data.draw(st.none() | st.lists(st.sampled_from(range(a.ndim)), unique=True)) if shape else None
    most = max(a.ndim if axes is None else len(axes), 1)
    options = {"connectivity": data.draw(st.integers(1, most)), "axes": axes}
    by_value = data.draw(st.booleans())
    chunks = da.from_array(a, data.draw(chunkings(shape)))

    labels, count, filled = dask.compute(
        *vd.label(chunks, by_value=by_value, **options), vd.fill_holes(chunks, **options), scheduler="sync"
    )
    expected, expected_count = vp.label(a, by_value=by_value, **options)
    np.testing.assert_array_equal(labels, expected, strict=True)
    assert count == expected_count
    np.testing.assert_array_equal(filled, vp.fill_holes(a, **options), strict=True)


def test_a_diagonal_crosses_the_corners_of_chunks(device):
    identity = da.eye(4, chunks=2)
    assert vd.label(identity, device=device)[1].compute() == 4
    labels, count = dask.compute(*vd.label(identity, connectivity=2, device=device))
    assert (labels.tolist(), count) == (np.eye(4).tolist(), 1)


def test_a_store_is_labelled_and_measured_with_few_chunks_in_memory(tmp_path):
    volume = vp.gaussian(np.random.default_rng(0).random((96, 64, 64), np.float32), 2)
    image = da.from_zarr(zarr.create_array(tmp_path / "volume.zarr", data=volume, chunks=(16, 16, 16)))
    chunks_held = []

    def count_chunks(key, result, graph, state, worker):
        chunks_held.append(
            sum(getattr(each, "shape", ()) == (16, 16, 16) for each in state["cache"].values())
        )

    labels, _ = vd.label(image > 0.52)
    with callbacks.Callback(posttask=count_chunks):
        table = vd.label_stats(labels, image, stats=["count", "max"]).compute(scheduler="sync")
    expected = vp.label_stats(vp.label(volume > 0.52)[0], volume, stats=["count", "max"])
    assert len(expected["label"]) > 50
    for name, column in expected.items():
        np.testing.assert_array_equal(table[name], column)
    assert 0 < max(chunks_held) <= image.npartitions // 8


def test_a_second_operation_does_not_repeat_the_first_ones_reduction():
    reads = []
    mask = da.arange(8, chunks=2).map_blocks(lambda a: reads.append(a) or a % 4 == 1, meta=np.zeros(0, bool))
    assert vd.label(vd.fill_holes(mask))[0].compute().tolist() == [0, 1, 1, 1, 1, 1, 0, 0]
    assert len(reads) == 3 * mask.npartitions


def test_faces_are_dropped_once_their_neighbours_have_been_seen():
    sizes = []
    with callbacks.Callback(
        posttask=lambda key, result, *_: sizes.append((key[0], len(pickle.dumps(result))))
    ):
        vd.label(da.ones((64, 100, 100), bool, chunks=(1, 100, 100)))[1].compute(scheduler="sync")
    face = 100 * 100 * 4
    assert face < max(size for name, size in sizes if "merge" in name) < 3 * face


def test_a_type_too_small_for_the_count_is_refused_when_that_is_known():
    labels, count = vd.label(da.arange(600, chunks=100) % 2, dtype=np.uint8)
    for lazy in (labels, count):
        with pytest.raises(ValueError, match=r"300 components.*uint8"):
            lazy.compute()


def test_the_default_type_holds_any_count():
    assert vd.label(da.zeros((2**15, 2**15), bool, chunks=2**13))[0].dtype == np.int32
    assert vd.label(da.zeros((2**16, 2**16), bool, chunks=2**14))[0].dtype == np.int64


def test_an_input_that_changes_between_the_passes_is_refused():
    reads = itertools.count()
    changing = da.zeros(8, chunks=8).map_blocks(lambda _: np.arange(8) == next(reads), meta=np.zeros(0, bool))
    with pytest.raises(ValueError, match="input has changed"):
        vd.label(changing)[0].compute()


def test_empty_arrays_and_bad_arguments_need_no_computing():
    labels, count = dask.compute(*vd.label(da.zeros((0, 3))))
    assert (labels.shape, labels.dtype, count, count.dtype) == ((0, 3), np.int32, 0, np.int64)
    assert vd.fill_holes(da.zeros((0, 3))).compute().dtype == bool
    with pytest.raises(ValueError, match="connectivity"):
        vd.label(da.zeros((4, 4)), connectivity=3)
    with pytest.raises(TypeError, match="dtype"):
        vd.label(da.zeros((4, 4)), dtype=float)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

import voxpace as vp
from chunkings import chunkings
from test_labels import EVERYTHING

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
vd = pytest.importorskip("voxpace.dask")

MERGEABLE = [name for name in EVERYTHING if name != "median"]


@st.composite
def images(draw):
    """Labels and values with many ties, then each as a Dask array in its own chunks, or as it was."""
    shape = draw(
        hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=6)
        | hnp.array_shapes(min_side=3, max_dims=2)
    )
    all_axes = draw(st.sampled_from([(), (), (3,), (2, 2), (0,)])) + shape
    random = np.random.default_rng(draw(st.integers(0, 99)))
    labels = np.asarray(random.integers(-1, 4, shape, np.int32))
    values = np.asarray(
        random.choice(np.float32([1, 2, 3.5, 7, np.nan]), all_axes, p=[0.3, 0.3, 0.2, 0.18, 0.02])
    )
    lazy = [
        da.from_array(a, draw(chunkings(a.shape))) if draw(st.integers(0, 4)) else a for a in (labels, values)
    ]
    options = {
        "ids": draw(st.none() | st.lists(st.integers(-2, 4), max_size=3)),
        "nan": draw(st.sampled_from(["propagate", "omit"])),
    }
    return labels, values, *lazy, options


def assert_same_table(actual, expected):
    assert list(actual) == list(expected)
    for name, column in expected.items():
        assert_allclose(actual[name], column, rtol=1e-12, err_msg=name, strict=True)


@given(images(), st.none() | st.just(0))
def test_stats_match_the_whole_for_any_chunking(device, image, background):
    labels, values, lazy_labels, lazy_values, options = image
    options |= {"stats": MERGEABLE, "background": background, "spacing": 0.5}
    (table,) = dask.compute(vd.label_stats(lazy_labels, lazy_values, device=device, **options))
    assert_same_table(table, vp.label_stats(labels, values, **options))


@given(images(), st.data())
def test_shapes_and_batches_match_the_whole_for_any_chunking(image, data):
    labels, values, lazy_labels, lazy_values, options = image
    some_axes = st.permutations(range(labels.ndim)).flatmap(
        lambda axes: st.sampled_from([axes[:1], axes[:2]])
    )
    axes = data.draw(st.none() | some_axes)
    rank = labels.ndim if axes is None else len(axes)
    stats = ["std", "axis_lengths", "touches_border", "argmax", "bbox"]
    stats += ["diameter", "surface"] * (rank > 0) + ["eccentricity", "orientation"] * (rank == 2)
    options |= {"stats": stats, "axes": axes, "spacing": [0.5, 2, 3][: labels.ndim]}
    if values.ndim > labels.ndim and data.draw(st.booleans()):
        values, lazy_values = np.moveaxis(values, 0, -1), np.moveaxis(lazy_values, 0, -1)
        options["channel_axis"] = -1
    table = vd.label_stats(lazy_labels, lazy_values, **options).compute()
    assert_same_table(table, vp.label_stats(labels, values, **options))


@given(images(), st.data())
def test_sums_match_the_whole_for_any_chunking(device, image, data):
    labels, values, lazy_labels, lazy_values, options = image
    options["border"] = data.draw(st.integers(0, max(min(labels.shape, default=1) - 1, 0) // 2))
    found = dask.compute(*vd.label_sums(lazy_values, lazy_labels, device=device, **options))
    for actual, expected in zip(found, vp.label_sums(values, labels, **options), strict=True):
        assert_array_equal(actual, expected, strict=True)


def test_an_empty_array_may_have_several_chunks():
    labels = da.from_array(np.zeros(0, np.int32), chunks=((0, 0, 0),))
    values = np.zeros((2, 0), np.float32)
    assert_same_table(vd.label_stats(labels, values).compute(), vp.label_stats(labels.compute(), values))
    assert vd.label_sums(values, labels).compute()[1].shape == (0, 2)


def counted(array, reads):
    return array.map_blocks(lambda chunk: reads.append(1) or chunk, meta=array._meta)


def test_each_chunk_is_read_once_and_only_when_needed():
    label_reads, value_reads = [], []
    labels = counted(da.arange(40, chunks=8) // 10, label_reads)
    values = counted(da.ones((3, 40), chunks=(1, 5)), value_reads)
    lazy = vd.label_stats(labels, values), vd.label_sums(values, labels)
    assert not label_reads + value_reads
    table, (_, sums) = dask.compute(*lazy)
    assert table["sum"].tolist() == sums.tolist() == [[10] * 3] * 4
    assert (len(label_reads), len(value_reads)) == (5, 24)
    assert vd.label_stats(labels, values, stats="bbox").compute()["bbox"][-1].tolist() == [30, 40]
    assert len(value_reads) == 24


def test_many_chunks_are_merged_in_a_tree():
    lazy = vd.label_stats(da.arange(600, chunks=2) % 7)
    assert max(map(len, lazy.dask.get_all_dependencies().values())) <= 8
    assert_same_table(lazy.compute(), vp.label_stats(np.arange(600) % 7))


def test_only_the_whole_integer_sum_has_to_fit():
    most = np.iinfo(np.int64).max
    values = da.from_array(np.array([most, most, -most, 1]), 2)
    assert vd.label_sums(values, [4, 4, 4, 5]).compute()[1].tolist() == [most, 1]
    assert vd.label_stats([4, 4, 4, 5], values).compute()["sum"].tolist() == [most, 1]
    with pytest.raises(ValueError, match="label 4 overflows"):
        vd.label_sums(values, [4, 5, 5, 4]).compute()


def test_zarr_arrays_and_prepared_labels_are_taken(tmp_path):
    zarr = pytest.importorskip("zarr")
    labels = np.arange(60, dtype=np.uint64).reshape(6, 10) // 7 + np.uint64(2**63)
    values = np.arange(120, dtype=np.uint16).reshape(2, 6, 10)
    stored_labels = zarr.array(labels, chunks=(4, 3), store=tmp_path / "labels")
    stored_values = zarr.array(values, chunks=(1, 3, 4), store=tmp_path / "values")
    expected = vp.label_stats(labels, values, background=2**63)
    for given_labels in (stored_labels, vp.Labels(labels)):
        table = vd.label_stats(given_labels, stored_values, background=2**63).compute()
        assert_array_equal(table["label"], expected["label"], strict=True)
        assert_same_table(table, expected)


def test_calls_with_different_options_can_be_computed_together():
    labels = da.arange(4, chunks=2)
    tables = dask.compute(vd.label_stats(labels, ids=iter([1])), vd.label_stats(labels, ids=[2]))
    assert [table["label"].tolist() for table in tables] == [[1], [2]]


@pytest.mark.parametrize(
    ("function", "arguments", "error", "words"),
    [
        ("label_stats", {"stats": ["mean", "median"]}, ValueError, "median"),
        ("label_stats", {"quantiles": [0.5]}, ValueError, "quantiles"),
        ("label_stats", {"values": np.ones((4, 5, 3))}, ValueError, "channel_axis=-1"),
        ("label_stats", {"axes": [2]}, ValueError, "axis"),
        ("label_stats", {"stats": "mean", "values": None}, ValueError, "mean.*needs values"),
        ("label_stats", {"spacing": [1, 2, 3]}, ValueError, r"spacing.*\(4, 5\)"),
        ("label_stats", {"values": np.ones((4, 6))}, ValueError, r"\(4, 6\).*\(4, 5\)"),
        ("label_stats", {"labels": np.ones((4, 5), complex)}, TypeError, "labels"),
        ("label_stats", {"device": "tpu"}, ValueError, "tpu"),
        ("label_sums", {"border": 2}, ValueError, r"border 2.*\(4, 5\)"),
        ("label_sums", {"nan": "skip"}, ValueError, "skip"),
        ("label_sums", {"ids": [0.5]}, ValueError, "ids"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_computed(function, arguments, error, words):
    with pytest.raises(error, match=words):
        getattr(vd, function)(**{"labels": da.ones((4, 5), chunks=2), "values": da.ones((4, 5)), **arguments})

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import voxpace as vp

EVERYTHING = [
    "sum",
    "mean",
    "variance",
    "min",
    "max",
    "median",
    "argmin",
    "argmax",
    "centroid",
    "center_of_mass",
    "bbox",
    "volume",
]


@st.composite
def labelled_values(draw, leading=((),)):
    shape = draw(hnp.array_shapes(max_dims=3, max_side=9))
    labels = draw(hnp.arrays(np.int32, shape, elements=st.integers(1, 5)))
    all_axes = draw(st.sampled_from(leading)) + shape
    values = 1 + np.random.default_rng(draw(st.integers(0, 9))).permutation(np.prod(all_axes)).astype(
        np.float32
    )
    return labels, values.reshape(all_axes, order=draw(st.sampled_from("CF")))


@given(labelled_values(leading=[(), (2,), (3, 4)]))
def test_sums_match_numpy(device, case):
    labels, values = case
    ids, sums = vp.label_sums(values, labels, device=device)
    assert_array_equal(ids, np.unique(labels).astype(np.int64), strict=True)
    assert_array_equal(
        sums, np.array([values[..., labels == i].sum(-1, np.float64) for i in ids]), strict=True
    )


@given(labelled_values())
def test_stats_match_scipy(device, case):
    labels, values = case
    table = vp.label_stats(labels, values, stats=EVERYTHING, device=device)
    ids = np.unique(labels)
    arguments = values.astype(np.float64), labels, ids
    with np.errstate(invalid="ignore"):  # SciPy divides by the counts of absent ids too
        expected = {
            "label": ids,
            "count": np.bincount(labels.ravel())[ids],
            "sum": ndimage.sum_labels(*arguments),
            "mean": ndimage.mean(*arguments),
            "variance": ndimage.variance(*arguments),
            "min": ndimage.minimum(*arguments),
            "max": ndimage.maximum(*arguments),
            "median": ndimage.median(*arguments),
            "argmin": np.ravel_multi_index(np.transpose(ndimage.minimum_position(*arguments)), labels.shape),
            "argmax": np.ravel_multi_index(np.transpose(ndimage.maximum_position(*arguments)), labels.shape),
            "centroid": ndimage.center_of_mass(np.ones(labels.shape), labels, ids),
            "center_of_mass": ndimage.center_of_mass(*arguments),
            "bbox": [
                [s.start for s in box] + [s.stop for s in box] for box in ndimage.find_objects(labels) if box
            ],
        }
    for name, column in expected.items():
        assert_allclose(table[name], column, rtol=1e-12, err_msg=name)


def test_arrays_come_back_as_they_came_and_tables_on_the_host(library):
    labels, values = library.from_numpy(np.array([3, 1, 3])), library.from_numpy(np.array([1.0, 2.0, 4.0]))
    for given_labels in (labels, vp.Labels(labels)):
        ids, sums = vp.label_sums(values, given_labels)
        assert isinstance(sums, library.array_type)
        assert_array_equal([library.to_numpy(ids), library.to_numpy(sums)], [[1, 3], [2, 5]])
        table = vp.label_stats(given_labels, values, ids=ids)
        assert_array_equal(table["mean"], np.array([2, 2.5]), strict=True)


def test_sums_are_written_to_out(device):
    labels, values = np.array([3, 1, 3], np.int32), np.float32([[1, 2, 4], [10, 20, 40]])
    courses = np.zeros((2, 2))
    out = courses.T
    ids, sums = vp.label_sums(values, labels, out=out, device=device)
    assert sums is out
    assert_array_equal(ids, [1, 3])
    assert_array_equal(courses, [[2, 5], [20, 50]])
    for wrong, error in [(np.zeros((3, 2)), ValueError), (np.zeros((2, 2), np.int64), TypeError)]:
        with pytest.raises(error, match="out"):
            vp.label_sums(values, labels, out=wrong, device=device)
        assert not wrong.any()


def test_sums_can_be_float32(device):
    labels, values = np.array([3, 1, 3], np.int32), np.float32([[1e8, 1], [2, 3], [-1e8, 0.1]])
    expected = np.float32([[2, 3], [0, 1 + np.float64(np.float32(0.1))]])
    for options in [{"dtype": np.float32}, {"out": np.empty((2, 2), np.float32)}]:
        _, sums = vp.label_sums(values, labels, channel_axis=-1, device=device, **options)
        assert_array_equal(sums, expected, strict=True)


def test_prepared_labels_are_a_snapshot(device):
    labels = np.array([4, 4, 8], np.int32)
    prepared = vp.Labels(labels, device=device)
    labels[:] = 0
    prepared.ids[:] = 0
    assert_array_equal(vp.label_sums(np.ones(3, np.float32), prepared, device="cpu"), [[4, 8], [2, 1]])


def test_columns_have_the_promised_types():
    labels = np.array([1.0, 1.0, 2.0])
    for dtype, of_sum, of_min in [
        ("u1", "i8", "f8"),
        ("i8", "i8", "i8"),
        ("u8", "u8", "u8"),
        ("f4", "f8", "f8"),
    ]:
        table = vp.label_stats(labels, np.ones(3, dtype), ids=np.unique(labels))
        assert [table[name].dtype for name in ("label", "sum", "min", "mean")] == ["i8", of_sum, of_min, "f8"]


def test_any_byte_but_zero_is_true(device):
    mask = np.repeat(np.array([0, 255, 1, 0], np.uint8), 16).view(bool)  # Pillow gives 255
    assert_array_equal(vp.label_sums(mask, mask, device=device), [[0, 1], [0, 32]])
    table = vp.label_stats(mask, mask, stats="max", background=False, device=device)
    assert {name: column.tolist() for name, column in table.items()} == {
        "label": [1],
        "count": [32],
        "max": [1],
    }
    part = vp.label_sums_partial(mask, mask, origin=[0], whole_shape=[64], ids=[True], device=device)
    assert_array_equal(part.finish(), [[1], [32]])


def test_ids_may_need_all_64_bits():
    labels = np.array([2**64 - 1, 5, 2**63], np.uint64)
    assert vp.label_stats(labels, background=2**63)["label"].tolist() == [5, 2**64 - 1]
    assert vp.label_sums([1, 2, 3], vp.Labels(labels), ids=[2**64 - 1, 6])[1].tolist() == [1, 0]


def test_flatten_names_every_index():
    table = vp.label_stats([[1, 2]], [[[1, 2]], [[3, 4]]], stats=["mean", "center_of_mass"], spacing=2)
    flat = vp.flatten(table)
    assert list(flat)[2:] == ["mean_0", "mean_1", *(f"center_of_mass_{i}_{j}" for i in "01" for j in "01")]
    assert flat["center_of_mass_1_1"].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"labels": [[0.5, 1]]}, ValueError, "whole.*0.5"),
        ({"labels": [["a", "b"]]}, TypeError, "labels"),
        ({"values": [1, 2, 3]}, ValueError, r"\(3.*\(1, 2\)"),
        ({"stats": ["mode"]}, ValueError, "mode"),
        ({"stats": ["area"]}, ValueError, "area.*ask for 'volume'"),
        ({"stats": ["perimeter"]}, ValueError, "perimeter.*ask for 'surface'"),
        ({"stats": [1]}, TypeError, "stats"),
        ({"ids": [1.5]}, ValueError, "ids.*1.5"),
        ({"ids": ["1"]}, TypeError, "ids"),
        ({"background": 2**70}, ValueError, "background"),
        ({"spacing": [1, 2, 3]}, ValueError, "spacing"),
        ({"spacing": 0}, ValueError, "spacing"),
    ],
)
def test_bad_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        vp.label_stats(**{"labels": [[1, 2]], "values": [[1, 2]], **arguments})

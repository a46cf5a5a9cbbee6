import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage
from skimage import measure

import voxpace as vp


def structure(ndim, connectivity, axes):
    """SciPy's, with no neighbours along the other axes."""
    full = ndimage.generate_binary_structure(ndim, connectivity)
    for axis in set(range(ndim)) - set(axes):
        np.moveaxis(full, axis, 0)[[0, 2]] = False
    return full


@st.composite
def masks(draw, least_side=1):
    shape = draw(array_shapes(max_dims=4, min_side=least_side, max_side=12))
    mask = np.random.default_rng(draw(st.integers(0, 999))).random(shape) < draw(
        st.sampled_from([0.2, 0.5, 0.8])
    )
    return mask.transpose(draw(st.permutations(range(mask.ndim))))


@given(masks(), st.data())
def test_label_gives_scipys_ids_in_any_memory_order(device, mask, data):
    axes = data.draw(st.lists(st.sampled_from(range(mask.ndim)), min_size=1, unique=True))
    connectivity = data.draw(st.integers(1, len(axes)))
    labels, count = vp.label(mask, connectivity=connectivity, axes=axes, device=device)
    expected, expected_count = ndimage.label(mask, structure(mask.ndim, connectivity, axes))
    np.testing.assert_array_equal(labels, expected, strict=True)
    assert type(count) is int
    assert count == expected_count


@pytest.mark.parametrize("connectivity", [1, 2, 3])
def test_by_value_gives_scikit_images_ids(device, connectivity):
    values = np.random.default_rng(0).integers(0, 6, (20, 30, 9), np.int16).repeat(3, axis=2)
    labels, _ = vp.label(values, connectivity=connectivity, by_value=True, device=device)
    np.testing.assert_array_equal(labels, measure.label(values, connectivity=connectivity))


def test_nan_is_foreground_and_equals_itself():
    values = np.array([np.nan, -np.nan, 1, -0.0, 1])
    assert vp.label(values)[0].tolist() == [1, 1, 1, 0, 2]
    assert vp.label(values, by_value=True)[0].tolist() == [1, 1, 2, 0, 3]


@given(masks(), st.data())
def test_fill_holes_agrees_with_scipy(device, mask, data):
    axes = data.draw(st.lists(st.sampled_from(range(mask.ndim)), min_size=1, unique=True))
    connectivity = data.draw(st.integers(1, len(axes)))
    filled = vp.fill_holes(mask, connectivity=connectivity, axes=axes, device=device)
    expected = ndimage.binary_fill_holes(mask, structure(mask.ndim, connectivity, axes))
    np.testing.assert_array_equal(filled, expected, strict=True)


def test_arrays_stay_on_their_device(device):
    ring = vp.to_device(np.pad(np.pad([[0]], 1, constant_values=1), 1), device)
    labels, count = vp.label(vp.fill_holes(ring))
    assert (type(labels), labels.device, count) == (vp.Array, ring.device, 1)
    assert np.asarray(labels).sum() == 9


def test_out_may_be_the_input():
    a = np.uint8([7, 0, 7, 7])
    labels, count = vp.label(a, out=a)
    assert labels is a
    assert (a.tolist(), count) == ([1, 0, 2, 2], 2)
    mask = a > 0
    assert vp.fill_holes(mask, out=mask) is mask
    assert mask.all()


def test_empty_arrays_have_no_components():
    labels, count = vp.label(np.zeros((0, 3)), dtype=np.uint8)
    assert (labels.shape, labels.dtype, count) == ((0, 3), np.uint8, 0)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"connectivity": 8}, ValueError, "connectivity must be from 1 to 2.* 8"),
        ({"connectivity": 2**40}, ValueError, "connectivity"),
        ({"connectivity": 1.5}, TypeError, "connectivity"),
        ({"axes": (0, 0)}, ValueError, "axis"),
        ({"dtype": float}, TypeError, "dtype.*float64"),
        ({"dtype": np.uint8}, ValueError, "400 components.*uint8"),
        ({"out": np.zeros((40, 40), np.int32), "dtype": np.int64}, TypeError, "out must hold int64"),
    ],
)
def test_bad_arguments_are_named(options, error, words):
    dots = np.zeros((40, 40), bool)
    dots[::2, ::2] = True
    with pytest.raises(error, match=words):
        vp.label(dots, **options)


@pytest.mark.parametrize("function", [vp.label, vp.fill_holes])
def test_a_result_too_large_for_memory_is_refused_before_any_work(function):
    context = vp.Context("cpu", progress=lambda done: done > 0 and pytest.fail("the work began"))
    with pytest.raises(MemoryError, match="bytes"):
        function(np.broadcast_to(True, (2**24, 2**23)), device=context)

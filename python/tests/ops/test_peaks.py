import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import ndimage

import voxpace as vp


def by_scipy(a, radius, threshold=None, mask=None):
    """With no ties, a peak equals the maximum of its window."""
    a = np.where(np.isnan(a) | (False if mask is None else ~mask), -np.inf, a)
    floor = a[a > -np.inf].min(initial=np.inf) if threshold is None else threshold
    highest = ndimage.maximum_filter(a, 2 * np.asarray(radius) + 1, mode="constant", cval=-np.inf)
    return np.argwhere((a == highest) & (a > floor))


@given(
    shape=st.lists(st.integers(1, 30), min_size=1, max_size=3),
    radius=st.integers(0, 8),
    threshold=st.sampled_from([None, 0.8]),
    order=st.sampled_from("CF"),
)
def test_matches_scipy_with_nan_and_a_mask(shape, radius, threshold, order):
    random = np.random.default_rng(0)
    a = np.asarray(np.where(random.random(shape) < 0.1, np.nan, random.random(shape)), order=order)
    mask = random.random(shape) < 0.8
    assert_array_equal(
        vp.peaks(a, radius, threshold=threshold, mask=mask), by_scipy(a, radius, threshold, mask)
    )


def test_places_stay_on_the_device(device):
    a = np.random.default_rng(0).random((50, 60), np.float32)
    places = vp.peaks(vp.to_device(a, device), (2, 4))
    assert (places.device, places.dtype) == (device, np.int64)
    assert_array_equal(places, by_scipy(a, (2, 4)))


def test_other_axes_are_a_batch():
    film = np.random.default_rng(0).random((3, 20, 30))
    film[1] = 2
    expected = [(frame, *place) for frame in (0, 2) for place in by_scipy(film[frame], 2)]
    assert_array_equal(vp.peaks(film, 2, axes=(1, 2)), expected)


def test_min_distance_is_in_the_unit_of_spacing():
    a = np.random.default_rng(0).random((20, 40))
    assert_array_equal(vp.peaks(a, 3, spacing=(2, 0.5)), by_scipy(a, (1, 6)))


def test_a_mask_may_be_of_any_type():
    assert_array_equal(vp.peaks([1, 0, 3, 2], mask=np.int32([256, 1, 0, -1])), [[0], [3]])


@pytest.mark.parametrize("shape", [(20, 30), (3, 1, 30), (20, 1)])
@pytest.mark.parametrize("dtype", [bool, np.float32])
def test_a_mask_is_broadcast(device, shape, dtype):
    random = np.random.default_rng(0)
    film, mask = random.random((3, 20, 30), np.float32), random.random(shape) < 0.7
    assert_array_equal(vp.peaks(film, mask=mask.astype(dtype), device=device), by_scipy(film, 1, mask=mask))


def test_the_threshold_is_compared_as_in_numpy():
    a = np.float32([0.1, 0, 0.2])
    assert_array_equal(vp.peaks(a, threshold=0.1), [[2]])
    assert_array_equal(vp.peaks(a, threshold=np.float64(0.1)), [[0], [2]])
    assert_array_equal(vp.peaks(np.uint8([0, 0]), threshold=-(10**30)), [[0]])


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"min_distance": "2"}, TypeError, "min_distance must be a number"),
        ({"min_distance": np.nan}, ValueError, "min_distance must be 0 or more"),
        ({"threshold": "otsu"}, TypeError, "threshold must be a number"),
        ({"mask": np.ones(2, bool)}, ValueError, "mask has shape"),
    ],
)
def test_bad_options_are_named(options, error, words):
    with pytest.raises(error, match=words):
        vp.peaks(np.zeros((2, 3)), **options)

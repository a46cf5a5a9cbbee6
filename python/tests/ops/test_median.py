import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from scipy import ndimage

import voxpace as vp

# NumPy's names for SciPy's borders.
PADDING = {
    "reflect": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "constant": "constant",
}
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def noise(rng, shape, dtype):
    """SciPy takes integers through float64, so they stay below 2⁵³."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(size=shape).astype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    limits = np.iinfo(dtype)
    return rng.integers(max(limits.min, -(2**53)), min(limits.max, 2**53), shape, dtype, endpoint=True)


def random_case(seed, dtypes, longest):
    rng = np.random.default_rng(seed)
    rank = rng.integers(1, 4)
    shape = rng.integers(1, [200, 30, 10][rank - 1], rank)
    extents = rng.integers(1, np.minimum(longest * shape, [80, 20, 7][rank - 1]), endpoint=True)
    footprint = rng.random(extents) < rng.choice([0.5, 1])
    footprint.flat[rng.integers(footprint.size)] = True
    origin = rng.integers(-(extents // 2), (extents - 1) // 2, endpoint=True).tolist()
    options = {"footprint": footprint, "mode": str(rng.choice(list(PADDING))), "cval": 1, "origin": origin}
    return noise(rng, shape, rng.choice(dtypes)), options


def sorted_windows(a, footprint, mode, cval, origin):
    before = np.array(footprint.shape) // 2 + origin
    widths = np.transpose([before, np.array(footprint.shape) - 1 - before])
    padded = np.pad(a, widths, PADDING[mode], **({"constant_values": cval} if mode == "constant" else {}))
    return np.sort(sliding_window_view(padded, footprint.shape)[..., footprint])[..., footprint.sum() // 2]


def scipys(a, footprint, origin, **options):
    """With a second axis, as SciPy's routine for lines does not take every footprint and origin."""
    return ndimage.median_filter(a[None], footprint=footprint[None], origin=[0, *origin], **options)[0]


def cases_for(device, longest):
    """Each size of type is another kernel to compile."""
    count, dtypes = (300, DTYPES) if device == "cpu" else (12, ["i2", "u2"])
    return (random_case(seed, dtypes, longest) for seed in range(count))


def test_equals_scipy_with_windows_up_to_twice_the_array(device):
    for a, options in cases_for(device, 2):
        assert_array_equal(vp.median_filter(a, device=device, **options), scipys(a, **options), strict=True)


def test_borders_repeat_under_far_longer_windows(device):
    for a, options in cases_for(device, 80):
        assert_array_equal(vp.median_filter(a, device=device, **options), sorted_windows(a, **options))


@pytest.mark.parametrize("size", [1, 2, 3, 5, 15, (3, 8)])
def test_a_size_is_a_box(size):
    a = noise(np.random.default_rng(0), (300, 257), "u2")
    assert_array_equal(vp.median_filter(a, size), ndimage.median_filter(a, size))


def test_a_radius_is_in_the_unit_of_spacing():
    a = noise(np.random.default_rng(0), (9, 20, 21), "f4")
    z, y, x = np.ogrid[-1:2, -4:5, -4:5]
    ball = (2 * z) ** 2 + (0.5 * y) ** 2 + (0.5 * x) ** 2 <= 4
    assert_array_equal(
        vp.median_filter(a, radius=2, spacing=(2, 0.5, 0.5)), ndimage.median_filter(a, footprint=ball)
    )


@pytest.mark.parametrize("size", [3, 31])
@pytest.mark.parametrize("axes", [(0, 1), (0,), (2, 0)])
@pytest.mark.parametrize("order", "CF")
def test_other_axes_are_a_batch(size, axes, order):
    a = np.asarray(
        noise(np.random.default_rng(0), (40, 30, 17), "u1")[..., : 3 if size == 3 else 17], order=order
    )
    result = vp.median_filter(a, size, axes=axes)
    assert_array_equal(result, ndimage.median_filter(a, size, axes=axes))
    assert result.flags.f_contiguous == (order == "F")


@pytest.mark.parametrize("size", [3, 301])
def test_64_bit_integers_keep_every_bit(size):
    small = np.random.default_rng(0).integers(0, 100, 400, np.uint64)
    high = np.uint64(2**64 - 101)
    assert_array_equal(vp.median_filter(small + high, size), ndimage.median_filter(small, size) + high)


def test_nan_propagates(device):
    assert_array_equal(
        vp.median_filter([1, 2, np.nan, 8, 9], 3, device=device), [1, np.nan, np.nan, np.nan, 9]
    )


def test_returns_the_kind_of_array_that_it_takes(library):
    a = noise(np.random.default_rng(0), (20, 30), "i2")
    result = vp.median_filter(library.from_numpy(a), 3)
    assert isinstance(result, library.array_type)
    assert_array_equal(library.to_numpy(result), ndimage.median_filter(a, 3))


def test_out_may_be_the_input():
    a = noise(np.random.default_rng(0), (20, 30), "i2")
    expected = ndimage.median_filter(a, 3)
    assert vp.median_filter(a, 3, out=a) is a
    assert_array_equal(a, expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "one of size, radius and footprint"),
        ({"size": 0}, ValueError, "size must be at least 1, not 0"),
        ({"size": 2.5}, TypeError, "size must be an integer"),
        ({"size": 3, "origin": 2}, ValueError, "origin must be from -1 to 1"),
        ({"footprint": np.zeros((3, 3))}, ValueError, "footprint .* holds no sample"),
        ({"size": 10**9}, ValueError, r"too large: it spans \(1000000000, 1000000000\) samples"),
        ({"radius": 256}, ValueError, r"too large: it spans \(513, 513\) samples"),
    ],
)
def test_a_bad_window_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        vp.median_filter(np.zeros((4, 4)), **options)

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal
from skimage import filters

import voxpace as vp

DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
METHODS = ["otsu", "li", "triangle"]


def spread_out(dtype, generator, size=3000):
    """Samples of a random scale and offset, some of them whole."""
    if np.dtype(dtype).kind == "f":
        scale = 10 ** generator.uniform(-6, 6)
        a = (generator.normal(generator.uniform(-30, 30), 1, size) * scale).astype(dtype)
        return np.round(a) if scale > 10 and generator.random() < 0.5 else a
    limits = np.iinfo(dtype)
    shift = int(generator.integers(0, limits.bits - 2))
    return generator.integers(limits.min >> shift, limits.max >> shift, size, dtype, endpoint=True)


def cells(dtype, generator, size=20000):
    """A dim ground and a brighter minority."""
    top = {"i1": 50, "u1": 200}.get(dtype, generator.choice([1000, 20000]))
    a = np.where(
        generator.random(size) < 0.2, generator.normal(0.6, 0.12, size), generator.gamma(3, 0.03, size)
    )
    a = np.clip(a, 0, 1.2) * top - (top // 4 if dtype[0] != "u" else 0)
    return (a / generator.choice([1, 1e4]) if dtype[0] == "f" else a).astype(dtype)


def widened(values):
    """On Windows, NumPy's histogram overflows on int32."""
    return values.astype(np.int64) if getattr(values, "dtype", None) == np.int32 else values


def assert_as_numpy(a, bins, device="cpu", **options):
    wide = {"range": tuple(map(widened, options["range"]))} if "range" in options else {}
    reference = np.histogram(widened(a), bins, **options | wide)
    for actual, expected in zip(vp.histogram(a, bins, device=device, **options), reference, strict=True):
        assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_counts_and_edges_are_numpys(dtype):
    generator = np.random.default_rng(0)
    for bins in [1, 2, 10, 255, 256, 1000] * 4:
        a = spread_out(dtype, generator)
        low, high = np.sort(generator.choice(np.unique(a), 2, replace=False))
        assert_as_numpy(a, bins)
        assert_as_numpy(a, bins, range=(low, high))
        assert_as_numpy(a, bins, range=(low.item(), high.item()))
        assert_as_numpy(a, bins, range=(float(low) - 0.3 * abs(float(low)), np.float64(high)))
        assert_as_numpy(a, np.sort(generator.choice(a, bins + 1)))
        assert_as_numpy(a, np.sort(generator.choice(a, bins + 1)) * 1.01)
        on_edges = np.histogram_bin_edges(a, bins)[:-1].astype(dtype)
        assert_as_numpy(np.concatenate([a, on_edges]), bins)


@pytest.mark.parametrize(
    "a", [np.float32([]), np.uint8([]), np.uint8([255] * 3), np.float32(-2), np.float64([0, -0.0])]
)
def test_an_empty_range_is_widened_as_in_numpy(a):
    assert_as_numpy(a, 7)
    assert_as_numpy(a, 7, range=(3, 3))


def test_a_range_of_large_integers_is_exact():
    a = 2**60 + np.arange(-5, 10**6 + 5, 5)
    assert_as_numpy(a, 4, range=(2**60, 2**60 + 10**6 - 10))


def test_nan_and_masked_samples_are_left_out(device):
    generator = np.random.default_rng(1)
    a, mask = cells("f4", generator).reshape(4, 50, 100), generator.random((50, 100)) < 0.5
    a[:, ::7, 3] = np.nan
    kept = a[mask & ~np.isnan(a)]
    counts, edges = vp.histogram(a, mask=mask, device=device)
    assert_array_equal(counts, np.histogram(kept, 256)[0])
    assert_array_equal(edges, np.histogram(kept, 256)[1])
    assert vp.threshold(a, mask=mask * 0.5, device=device) == filters.threshold_otsu(kept)
    assert vp.quantiles(a, 0.3, mask=mask, nan="omit", device=device) == np.quantile(kept.astype("f8"), 0.3)
    assert np.isnan(vp.quantiles(a, 0.3, mask=mask, device=device))
    assert math.isnan(vp.threshold(a, mask=np.zeros(100, bool), device=device))


def test_one_mask_serves_all_the_colours_of_a_picture(device):
    generator = np.random.default_rng(1)
    a, mask = generator.random((40, 50, 3), "f4"), generator.random((40, 50)) < 0.5
    counts, _ = vp.histogram(a, mask=mask[..., None], device=device)
    assert_array_equal(counts, np.histogram(a[mask], 256)[0])


@given(
    hnp.arrays(
        st.sampled_from(["?", "i1", "u2", "i4", "f4", "f8"]), st.integers(1, 50), elements=st.integers(0, 1)
    )
    | hnp.arrays("f8", st.integers(1, 50), elements=st.floats(-1e300, 1e300))
    | hnp.arrays(st.sampled_from(["i1", "u2", "i4"]), hnp.array_shapes()),
    hnp.arrays("f8", hnp.array_shapes(min_dims=0, max_dims=2), elements=st.floats(0, 1)),
)
def test_quantiles_are_numpys(a, q):
    assert_array_equal(vp.quantiles(a, q), np.quantile(a.astype("f8"), q), strict=True)


def test_thousands_of_quantiles():
    a, q = np.random.default_rng(2).normal(size=100000), np.linspace(1, 0, 5001)
    assert_array_equal(vp.quantiles(a, q), np.quantile(a, q))


@pytest.mark.parametrize("dtype", DTYPES)
def test_thresholds_are_scikit_images(dtype):
    generator = np.random.default_rng(3)
    for _ in range(8):
        a = cells(dtype, generator)
        assert vp.threshold(a) == filters.threshold_otsu(a)
        assert vp.threshold(a, "triangle") == filters.threshold_triangle(a)
        tolerance = np.ptp(a) * (2e-5 if dtype[0] == "f" else 1e-12)
        assert_allclose(vp.threshold(a, "li"), filters.threshold_li(a), rtol=0, atol=tolerance)


def test_li_takes_few_values_outliers_and_wide_integers():
    generator = np.random.default_rng(4)
    for a in (np.float32([0, 0, 0, 1]), cells("u1", generator).astype("f8"), cells("i8", generator) * 2**30):
        assert_allclose(vp.threshold(a, "li"), filters.threshold_li(a.astype("f8")), rtol=1e-3)
    a = generator.random(2_000_000)
    a[0] = 1e5
    finer_step = 2.0**-13  # the levels of the first count are 2**-3 apart
    assert abs(vp.threshold(a, "li") - filters.threshold_li(a, tolerance=1e-9)) < 2 * finer_step


@pytest.mark.parametrize("method", METHODS)
def test_equal_samples_give_an_empty_foreground(method):
    for value in (np.uint8(7), np.float32(1e10), np.True_, np.uint64(2**64 - 1)):
        assert vp.threshold(np.full(5, value), method) == value


def test_results_are_of_the_inputs_kind(device):
    a = vp.to_device(np.float32([4, 1, 3, 2]), device)
    counts, edges = vp.histogram(a, 2, range=vp.minmax(a))
    median = vp.quantiles(a, 0.5)
    assert {type(each) for each in (counts, edges, median)} == {vp.Array}
    assert (np.asarray(counts).tolist(), np.asarray(median).tolist()) == ([2, 2], 2.5)
    assert np.asarray(a > vp.threshold(a)).tolist() == [True, False, True, False]
    out = np.empty((1, 2))
    assert vp.quantiles(a, [[0, 1]], out=out) is out
    assert out.tolist() == [[1, 4]]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda a: vp.histogram(a, "auto"), TypeError, "bins"),
        (lambda a: vp.histogram(a, 2.5), TypeError, "bins"),
        (lambda a: vp.histogram(a, 10**12, range=(0, 1)), ValueError, "bins"),
        (lambda a: vp.histogram(a, [2, 1]), ValueError, "ascend"),
        (lambda a: vp.histogram(a, range=3), TypeError, "range"),
        (lambda a: vp.histogram(a, range=(0, np.nan)), ValueError, "range"),
        (lambda a: vp.histogram(a, range=(0, 1e300)), ValueError, "range"),
        (lambda a: vp.histogram(a, mask=[1, 0]), ValueError, r"mask.*\(2,\).*\(3,\)"),
        (lambda a: vp.quantiles(a, [50]), ValueError, "q must be from 0 to 1, but holds 50"),
        (lambda a: vp.quantiles(a, "half"), TypeError, "q"),
        (lambda a: vp.quantiles(a, [0.5], out=np.empty(2)), ValueError, "out"),
        (lambda a: vp.threshold(a, "yen"), ValueError, "method.*yen"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call(np.float32([1, 2, 3]))

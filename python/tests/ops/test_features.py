import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import voxpace as vp

FEATURES = [vp.gradient_magnitude, vp.laplace, vp.hessian_eigenvalues]


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(dtype)


def hessian_eigenvalues(a, sigma, **options):
    hessian = np.empty((*a.shape, a.ndim, a.ndim))
    for i, j in itertools.product(range(a.ndim), repeat=2):
        order = np.bincount([i, j], minlength=a.ndim)
        hessian[..., i, j] = ndimage.gaussian_filter(a, sigma, order=order, **options)
    return np.moveaxis(np.linalg.eigvalsh(hessian)[..., ::-1], -1, 0)


PEERS = {
    vp.gradient_magnitude: ndimage.gaussian_gradient_magnitude,
    vp.laplace: ndimage.gaussian_laplace,
    vp.hessian_eigenvalues: hessian_eigenvalues,
}


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
@pytest.mark.parametrize(("shape", "sigma"), [((40, 50), 2), ((9, 20, 30), (1.2, 2, 4)), ((30, 40), 10)])
@pytest.mark.parametrize("feature", FEATURES)
def test_matches_scipy_without_truncation(feature, shape, sigma, mode):
    a = noise(*shape, dtype=np.float64)
    expected = PEERS[feature](a, sigma, mode=mode, truncate=12)
    assert_allclose(feature(a, sigma, mode=mode), expected, rtol=0, atol=2e-7 / np.min(sigma))


def test_results_stay_on_the_device(device):
    a = noise(40, 50)
    result = vp.hessian_eigenvalues(vp.to_device(a, device), 1.1)
    assert (result.device, result.shape, result.dtype) == (device, (2, 40, 50), np.float32)
    assert_allclose(result, hessian_eigenvalues(a.astype(float), 1.1, truncate=12), rtol=0, atol=3e-4)


@pytest.mark.parametrize("feature", FEATURES)
def test_other_axes_are_a_batch(feature):
    photo = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    channels = np.stack([feature(photo[..., c], 2) for c in range(3)], axis=-1)
    assert_array_equal(feature(photo, 2, axes=(0, 1)), channels)
    assert_array_equal(feature(photo, (2, 2, 0)), channels)


def test_lengths_are_in_the_unit_of_spacing():
    a = noise(20, 30, dtype=np.float64)
    spacing = np.array([2, 0.5])
    terms = [ndimage.gaussian_filter(a, 3 / spacing, order=order, truncate=12) for order in [(2, 0), (0, 2)]]
    assert_allclose(vp.laplace(a, 3, spacing=spacing), terms[0] / 4 + terms[1] * 4, rtol=0, atol=1e-7)


def test_each_eigenvalue_has_the_memory_order_of_the_input():
    assert vp.hessian_eigenvalues(np.asfortranarray(noise(20, 30)), 1)[1].flags.f_contiguous


def test_out_may_be_the_input_or_of_the_other_float_type():
    a = noise(20, 30)
    wide = vp.laplace(a, 2, out=np.empty(a.shape))
    assert_array_equal(wide, vp.laplace(a.astype(float), 2))
    assert vp.laplace(a, 2, out=a) is a
    assert_allclose(a, wide, rtol=0, atol=3e-4 / 4)


@pytest.mark.parametrize("sigma", [2, 5, 8])
def test_nan_spoils_what_it_does_in_scipy(sigma):
    a = noise(90, 80)
    a[10, 70] = np.nan
    assert_array_equal(np.isnan(vp.laplace(a, sigma)), np.isnan(ndimage.gaussian_laplace(a, sigma)))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"sigma": "2"}, TypeError, "sigma must be a number"),
        ({"sigma": np.nan}, ValueError, "sigma must be finite"),
        ({"sigma": 1, "mode": "edge"}, ValueError, "not 'edge'"),
        ({"sigma": 1, "axes": 4}, ValueError, "axis 4"),
        ({"sigma": 1}, ValueError, "2 or 3 axes"),
    ],
)
def test_bad_options_are_named(options, error, words):
    with pytest.raises(error, match=words):
        vp.hessian_eigenvalues(noise(2, 3, 4, 5), **options)

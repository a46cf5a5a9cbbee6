import os
import subprocess
import sys

import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import morphology

import voxpace as vp

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(dtype)


def exact(a, sigma, **options):
    return ndimage.gaussian_filter(np.asarray(a, np.float64), sigma, truncate=12, **options)


@settings(max_examples=15)
@given(
    shape=st.tuples(st.integers(1, 80), st.integers(1, 300)),
    sigma=st.tuples(*[st.sampled_from([2, 5, 60])] * 2),
    order=st.tuples(*[st.integers(0, 2)] * 2),
    mode=st.tuples(*[st.sampled_from(MODES)] * 2),
)
def test_matches_scipy_without_truncation(device, shape, sigma, order, mode):
    a = noise(*shape)
    result = vp.gaussian(a, sigma, order=order, mode=mode, device=device)
    tolerance = sum(3e-4 if each else 1.5e-5 for each in order) / np.prod(np.power(sigma, order))
    assert result.dtype == np.float32
    assert_allclose(result, exact(a, sigma, order=order, mode=mode), rtol=0, atol=tolerance)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("sigma", "order", "truncate"), [(0.5, 2, None), (1.3, 1, 2.5), (40, 0, 3)])
def test_direct_matches_scipy(device, mode, sigma, order, truncate):
    a = noise(70, dtype=np.float64)
    options = {"order": order, "mode": mode, "cval": 0.25}
    expected = ndimage.gaussian_filter(a, sigma, truncate=truncate or 4, **options)
    result = vp.gaussian(a, sigma, method="direct", truncate=truncate, device=device, **options)
    assert_allclose(result, expected, rtol=0, atol=1e-13)


def test_nonfinite_samples_spoil_what_they_do_in_scipy(device):
    a = noise(60, 70)
    a[5, 5], a[40, 60], a[45, 50] = np.nan, np.inf, -np.inf
    result, expected = vp.gaussian(a, 2, device=device), ndimage.gaussian_filter(a, 2)
    assert_allclose(result, expected, rtol=0, atol=3e-4)


@pytest.mark.parametrize(("dtype", "sigma"), [(np.float32, 4), (np.float64, 3)])
def test_twenty_impulses_give_twenty_maxima(device, dtype, sigma):
    a = np.zeros((256, 320), dtype)
    a[30::64, 30::64] = 1
    smooth = vp.gaussian(a, sigma, device=device)
    assert np.count_nonzero((smooth == ndimage.maximum_filter(smooth, 3)) & (smooth > 0)) == 20


@pytest.mark.parametrize(("ground", "height", "dtype"), [(0, 1000, "f4"), (3000, -1000, "u2")])
@pytest.mark.parametrize("sigma", [4, (2, 6, 9)])
def test_wide_spots_in_a_volume_give_one_extreme_each(device, sigma, ground, height, dtype):
    z, y, x = np.ogrid[:70, :110, :200]
    places = [(30, 50, 45), (41, 62, 150)]
    spots = sum(np.exp(-((z - w) ** 2 + (y - v) ** 2 + (x - u) ** 2) / 98) for w, v, u in places)
    smooth = vp.gaussian(np.round(ground + height * spots).astype(dtype), sigma, device=device)
    rise = np.sign(height) * (smooth - ground)
    assert rise.min() == 0
    assert_array_equal(np.argwhere(morphology.local_maxima(rise)), places)


def peaks_above(ground, result):
    result = np.nan_to_num(result, nan=ground)
    return np.argwhere((result == ndimage.maximum_filter(result, 3)) & (result > ground)).tolist()


@pytest.mark.parametrize("nan", ["propagate", "omit"])
@pytest.mark.parametrize("sigma", [2, 5])
@pytest.mark.parametrize("ground", [np.float32(100), np.float32(-3.7), np.float64(1e6)])
def test_a_gap_leaves_flat_ground_flat(device, ground, sigma, nan):
    a = np.full((200, 200), ground)
    a[40, 40] += 1e4
    if nan == "propagate":
        a[40, 160] -= 1e4
    a[140:170, 50:150] = a[110, 100] = np.nan
    result = vp.gaussian(a, sigma, nan=nan, device=device)
    assert peaks_above(ground, result) == [[40, 40]]
    assert np.nanmin(result[80:]) == np.nanmax(result[80:]) == ground


def test_tails_fall_steadily():
    sigma = 73
    for start in range(3000, 3600, 7):
        a = np.zeros(8000, np.float32)
        a[start : start + 3 * sigma] = 183
        rises = np.diff(vp.gaussian(a, sigma, device="cpu"))
        assert rises[:start].min() == rises[start + 3 * sigma :].max() == 0


@pytest.mark.parametrize("mode", ["reflect", "constant"])
@pytest.mark.parametrize("order", "CF")
def test_a_mask_of_space_serves_every_frame(device, mode, order):
    a = np.asarray(noise(3, 50, 60), order=order)
    mask = np.hypot(*np.ogrid[-10:40, -30:30]) < 25
    a[:, ~mask] = np.nan
    sigma = (0, 3, 3)
    expected = exact(np.where(mask, a, 0), sigma, mode=mode) / exact(mask, 3, mode=mode).clip(1e-30)
    result = vp.gaussian(a, fwhm=3 * np.sqrt(8 * np.log(2)), axes=(1, 2), mask=mask, mode=mode, device=device)
    assert_allclose(result, np.where(mask, expected, 0), rtol=0, atol=3e-5)
    assert result.flags[order]


def test_results_come_back_as_the_input_came(library):
    a = noise(30, 40, 3)
    result = vp.gaussian(library.from_numpy(a), np.array([2, 4]), axes=(0, 1), spacing=(1, 2))
    assert isinstance(result, library.array_type)
    assert_allclose(library.to_numpy(result), exact(a, (2, 2, 0)), rtol=0, atol=3e-5)


def test_out_may_be_the_input_and_is_returned(library):
    a = np.random.default_rng(0).integers(0, 256, (30, 40), dtype=np.uint8)
    data = library.from_numpy(a)
    assert vp.gaussian(data, 2, dtype=data.dtype, out=data) is data
    assert_allclose(library.to_numpy(data), exact(a, 2), rtol=0, atol=0.51)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"sigma": -1}, ValueError, "sigma.*-1"),
        ({"sigma": (1, 2, 3)}, ValueError, "sigma has 3 values"),
        ({"sigma": "2"}, TypeError, "sigma"),
        ({"sigma": None}, TypeError, "sigma or fwhm"),
        ({"fwhm": 2}, ValueError, "sigma or fwhm, not both"),
        ({"mask": np.ones((5, 4))}, ValueError, r"mask has shape \(5, 4\)"),
        ({"mask": np.ones(5), "order": 1}, ValueError, "mask only smooths"),
        ({"order": 1.5}, TypeError, "order"),
        ({"order": 2**40}, ValueError, "order"),
        ({"mode": "edge"}, ValueError, "mode.*edge"),
        ({"method": "fft"}, ValueError, "method.*fft"),
        ({"nan": "skip"}, ValueError, "nan.*skip"),
        ({"dtype": "wide"}, TypeError, "dtype"),
        ({"dtype": np.complex64}, TypeError, "complex64"),
        ({"order": 1, "out": np.zeros((4, 5), np.uint8)}, TypeError, "derivative needs a signed type"),
        ({"mode": "constant", "cval": np.nan, "dtype": np.int16}, ValueError, "nan.*int16"),
        ({"out": np.zeros(3)}, ValueError, "out.*shape"),
    ],
)
def test_bad_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        vp.gaussian(np.zeros((4, 5)), **({"sigma": 1} | arguments))


def test_smooth_takes_millimetres_and_keeps_time_and_geometry(run_voxpace, tmp_path):
    series = noise(20, 18, 16, 3)
    affine = np.diag([1.0, 2.0, 1.5, 1.0])
    affine[:3, 3] = 5, 6, 7
    nibabel.save(nibabel.Nifti1Image(series, affine), tmp_path / "in.nii")
    run_voxpace("smooth", "in.nii", "out.nii.gz", "--sigma", "3mm", "--plot", "slices.png")
    result = nibabel.load(tmp_path / "out.nii.gz")
    assert_allclose(result.get_fdata(), exact(series, (3, 1.5, 2, 0)), rtol=0, atol=5e-5)
    assert_array_equal(result.affine, affine)
    assert Image.open(tmp_path / "slices.png").size == (2 * 20 + 4, 18)


def test_smooth_takes_a_fwhm_and_a_mask_in_another_orientation(run_voxpace, tmp_path):
    series = noise(20, 18, 16, 3)
    mask = noise(20, 18, 16) > -0.5
    affine = np.diag([1.0, 2.0, 1.5, 1.0])
    nibabel.save(nibabel.Nifti1Image(series, affine), tmp_path / "in.nii")
    nibabel.save(nibabel.Nifti1Image(mask.astype(np.uint8), affine).slicer[::-1], tmp_path / "mask.nii")
    run_voxpace("smooth", "in.nii", "out.nii", "--fwhm", "0.6cm", "--mask", "mask.nii")
    sigma = 6 / np.sqrt(8 * np.log(2)) / np.array([1, 2, 1.5, np.inf])
    inside = mask[..., None]
    expected = exact(series * inside, sigma) / exact(inside, sigma) * inside
    assert_allclose(nibabel.load(tmp_path / "out.nii").get_fdata(), expected, rtol=0, atol=5e-5)


def test_smooth_takes_a_grey_mask_for_a_colour_picture(run_voxpace, tmp_path):
    picture = np.full((20, 30, 3), (200, 0, 50), np.uint8)
    picture[:, 15:] = 255
    Image.fromarray(picture).save(tmp_path / "in.png")
    Image.fromarray(picture[..., 1] == 0).save(tmp_path / "mask.png")
    run_voxpace("smooth", "in.png", "out.png", "--sigma", 3, "--mask", "mask.png")
    assert_array_equal(Image.open(tmp_path / "out.png"), np.where(picture == 255, 0, picture))


def test_smooth_takes_a_value_per_axis(run_voxpace, tmp_path):
    a = noise(4, 30, 40)
    np.save(tmp_path / "in.npy", a)
    run_voxpace("smooth", "in.npy", "out.npy", "--sigma", "0,2,2", "--order", "0,0,1", "--mode", "wrap")
    expected = exact(a, (0, 2, 2), order=(0, 0, 1), mode="wrap")
    assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=0, atol=1e-4)


def test_smooth_keeps_colours_apart(run_voxpace, tmp_path):
    picture = np.random.default_rng(0).integers(0, 256, (30, 40, 3), dtype=np.uint8)
    Image.fromarray(picture).save(tmp_path / "in.png")
    run_voxpace("smooth", "in.png", "out.png", "--sigma", 2)
    assert_allclose(Image.open(tmp_path / "out.png"), exact(picture, (2, 2, 0)), rtol=0, atol=0.51)


def test_smooth_does_not_bleed_transparent_colours(run_voxpace, tmp_path):
    picture = np.full((20, 60, 4), (0, 255, 0, 0), np.uint8)
    picture[:, :30] = 200, 0, 50, 255
    Image.fromarray(picture).save(tmp_path / "in.png")
    run_voxpace("smooth", "in.png", "out.png", "--sigma", 4)
    result = np.asarray(Image.open(tmp_path / "out.png"))
    assert_allclose(result[..., 3], exact(picture[..., 3], 4), rtol=0, atol=0.51)
    assert_array_equal(np.unique(result[result[..., 3] > 0][:, :3], axis=0), [[200, 0, 50]])


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--sigma", "3px"], 2, "3px"),
        ([], 2, "--fwhm"),
        (["--sigma", "1", "--fwhm", "2"], 2, "--fwhm"),
        (["--sigma", "3mm"], 1, "spacing"),
        (["--sigma=-1"], 1, "-1"),
        (["--sigma", "1,2,3,4"], 1, "4 values"),
        (["--sigma", "1", "--mode", "edge"], 1, "edge"),
        (["--sigma", "1", "--order", "0,1"], 1, "negative"),
        (["--sigma", "1", "--order", "0,0,1"], 1, "not filtered"),
    ],
)
def test_smooth_refuses_and_writes_nothing(run_voxpace, tmp_path, arguments, status, words):
    Image.new("RGB", (8, 8)).save(tmp_path / "in.png")
    assert words in run_voxpace("smooth", "in.png", "out.png", *arguments, status=status).stderr
    assert not (tmp_path / "out.png").exists()


def test_a_volume_streams_through_one_megabyte(device):
    a = noise(128, 128, 128)
    context = vp.Context(device, memory_limit=10**6)
    result = vp.gaussian(a, 2, device=context)
    assert context.last_run.peak_device_bytes <= 10**6
    assert_allclose(result, exact(a, 2), rtol=0, atol=4.5e-5)


@pytest.mark.parametrize("limit", range(4000, 7001, 500))
def test_running_out_of_memory_in_place_loses_nothing(device, limit):
    """At some of these limits the first slab fits, with its one halo, and the second does not."""
    a = noise(6000)
    expected = vp.gaussian(a, 50, method="direct", device=device)
    try:
        vp.gaussian(a, 50, method="direct", out=a, device=vp.Context(device, memory_limit=limit))
    except vp.OutOfMemory:
        expected = noise(6000)
    assert_array_equal(a, expected)


def test_a_transparent_colour_does_not_bleed(run_voxpace, tmp_path):
    pixels = np.full((20, 20, 3), (255, 0, 255), np.uint8)
    pixels[:, :10] = (0, 200, 0)
    Image.fromarray(pixels).save(tmp_path / "in.png", transparency=(255, 0, 255))
    run_voxpace("smooth", "in.png", "out.png", "--sigma", 2)
    red, green, blue, alpha = np.asarray(Image.open(tmp_path / "out.png"))[10, 10]
    assert (red, green, blue) == (0, 200, 0)
    assert 0 < alpha < 255


def test_a_slider_over_all_sigmas_compiles_three_times_at_most(device, tmp_path):
    if device == "cpu":
        pytest.skip("nothing is compiled")
    script = f"""
import numpy as np, voxpace as vp
for sigma in [0, *np.geomspace(0.1, 1e4, 80), 1e300]:
    vp.gaussian(np.zeros((200, 260), np.uint16), sigma, device={device!r})
"""
    environment = os.environ | {"VOXPACE_DUMP_KERNELS": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    programs = {path.read_text() for path in tmp_path.glob("*.cl")}
    assert 1 <= len(programs) <= 3

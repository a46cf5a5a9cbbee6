import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

import voxpace as vp

NOISE = np.random.default_rng(0).integers(0, 4000, (3, 12, 14, 16)).astype(np.uint16)
BY_RANK = {
    "minimum": ndimage.minimum_filter,
    "maximum": ndimage.maximum_filter,
    "median": ndimage.median_filter,
    "opening": ndimage.grey_opening,
    "closing": ndimage.grey_closing,
    "top-hat": ndimage.white_tophat,
}


@pytest.fixture
def scan(tmp_path):
    """Its spacing is not exact in the file's float32."""
    nibabel.save(nibabel.Nifti1Image(NOISE[0], np.diag([0.3, 0.3, 0.6, 1])), tmp_path / "scan.nii")
    return NOISE[0]


@pytest.mark.parametrize("name", BY_RANK)
def test_channels_stay_apart_and_keep_their_type(run_voxpace, tmp_path, name):
    tifffile.imwrite(tmp_path / "in.tif", NOISE[0, :2], imagej=True, metadata={"axes": "CYX"})
    run_voxpace("filter", name, "in.tif", "out.tif", "--size", 3, "--plot", "plot.png")
    assert_array_equal(
        tifffile.imread(tmp_path / "out.tif"), BY_RANK[name](NOISE[0, :2], (1, 3, 3)), strict=True
    )
    assert Image.open(tmp_path / "plot.png").height == 14


def test_lengths_follow_the_spacing_of_the_file(run_voxpace, tmp_path, scan):
    run_voxpace("filter", "maximum", "scan.nii", "ball.nii", "--radius", "600um")
    ball = nibabel.load(tmp_path / "ball.nii")
    assert_array_equal(ball.dataobj, vp.maximum_filter(scan, radius=2, spacing=(1, 1, 2)))
    assert_array_equal(ball.affine, nibabel.load(tmp_path / "scan.nii").affine)
    run_voxpace("filter", "minimum", "scan.nii", "box.nii", "--size", "1.2mm")
    assert_array_equal(nibabel.load(tmp_path / "box.nii").dataobj, ndimage.minimum_filter(scan, (5, 5, 3)))


@pytest.mark.parametrize("name", ["gradient-magnitude", "laplace"])
def test_derivatives_are_per_unit_of_sigma(run_voxpace, tmp_path, scan, name):
    run_voxpace("filter", name, "scan.nii", "out.nii", "--sigma", "0.6mm")
    expected = getattr(vp, name.replace("-", "_"))(scan, 0.6, spacing=(0.3, 0.3, 0.6))
    assert_allclose(nibabel.load(tmp_path / "out.nii").dataobj, expected, atol=1e-4 * abs(expected).max())


def test_eigenvalues_are_channels(run_voxpace, tmp_path, scan):
    expected = vp.hessian_eigenvalues(scan.T, 1)
    for output in ("out.npy", "out.tif", "out.nii"):
        run_voxpace("filter", "hessian-eigenvalues", "scan.nii", output, "--sigma", 1, "--plot", "plot.png")
    assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=0.01)
    assert_allclose(np.squeeze(nibabel.load(tmp_path / "out.nii").dataobj).T, expected, atol=0.01)
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.series[0].sizes["channel"] == 3


def test_a_footprint_comes_from_a_file(run_voxpace, tmp_path):
    colours = NOISE[0, :, :, :3].astype(np.uint8)
    Image.fromarray(colours).save(tmp_path / "in.png")
    np.save(tmp_path / "slash.npy", np.eye(3))
    run_voxpace("filter", "maximum", "in.png", "out.png", "--footprint", "slash.npy", "--mode", "wrap")
    expected = ndimage.maximum_filter(colours, footprint=np.eye(3), mode="wrap", axes=(0, 1))
    assert_array_equal(Image.open(tmp_path / "out.png"), expected)


def test_a_top_hat_keeps_the_opacity(run_voxpace, tmp_path):
    picture = NOISE[0, :, :, :4].astype(np.uint8)
    picture[..., 3] = 200
    Image.fromarray(picture).save(tmp_path / "in.png")
    run_voxpace("filter", "top-hat", "in.png", "out.png", "--size", 3)
    picture[..., :3] = ndimage.white_tophat(picture[..., :3], (3, 3, 1))
    assert_array_equal(Image.open(tmp_path / "out.png"), picture)


def test_an_axis_that_may_be_channels_needs_a_choice(run_voxpace, tmp_path):
    np.save(tmp_path / "in.npy", NOISE[:, 0])
    assert (
        "--size 1,3,3" in run_voxpace("filter", "median", "in.npy", "out.npy", "--size", 3, status=1).stderr
    )
    run_voxpace("filter", "median", "in.npy", "out.npy", "--size", "1,3,3")
    assert_array_equal(np.load(tmp_path / "out.npy"), ndimage.median_filter(NOISE[:, 0], (1, 3, 3)))


@pytest.mark.parametrize(
    ("name", "options", "status", "words"),
    [
        ("mean", ["--size", 3], 2, "top-hat"),
        ("median", [], 2, "one of --size"),
        ("median", ["--size", 3, "--radius", 1], 2, "one of --size"),
        ("laplace", ["--size", 3], 2, "needs --sigma"),
        ("opening", ["--radius", "2parsecs"], 2, "2parsecs"),
        ("opening", ["--size", 2.5], 1, "2.5"),
        ("opening", ["--size", 0], 1, "--size"),
        ("opening", ["--size", "3,3"], 1, "2 values"),
        ("opening", ["--radius", "2mm"], 1, "no spacing in mm"),
        ("hessian-eigenvalues", ["--sigma", "1,0,0"], 1, "axes"),
    ],
)
def test_bad_options_write_nothing(run_voxpace, tmp_path, name, options, status, words):
    np.save(tmp_path / "in.npy", NOISE[0])
    assert words in run_voxpace("filter", name, "in.npy", "out.npy", *options, status=status).stderr
    assert not (tmp_path / "out.npy").exists()

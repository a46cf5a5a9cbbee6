import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

MASK = np.random.default_rng(0).random((6, 20, 30)) < 0.2


@pytest.mark.parametrize("connectivity", [1, 3])
def test_writes_scipys_labels_and_prints_the_count(run_voxpace, tmp_path, connectivity):
    np.save(tmp_path / "mask.npy", MASK)
    done = run_voxpace("label", "mask.npy", "labels.npy", "--connectivity", connectivity)
    expected, count = ndimage.label(MASK, ndimage.generate_binary_structure(3, connectivity))
    np.testing.assert_array_equal(np.load(tmp_path / "labels.npy"), expected, strict=True)
    assert done.stdout == f"{count}\n"


@pytest.mark.parametrize("dtype", ["int32", "int8"])
def test_min_size_leaves_out_small_objects(run_voxpace, tmp_path, dtype):
    np.save(tmp_path / "mask.npy", MASK)
    done = run_voxpace("label", "mask.npy", "labels.npy", "--min-size", 4, "--dtype", dtype)
    every, _ = ndimage.label(MASK)
    expected, count = ndimage.label(MASK & (np.bincount(every.ravel()) >= 4)[every])
    np.testing.assert_array_equal(np.load(tmp_path / "labels.npy"), expected.astype(dtype), strict=True)
    assert done.stdout == f"{count}\n"


def test_labels_keep_their_place(run_voxpace, tmp_path):
    affine = np.diag([-2.0, 1, 3, 1])
    nibabel.save(nibabel.Nifti1Image(MASK.astype(np.uint8), affine), tmp_path / "mask.nii")
    run_voxpace("label", "mask.nii", "labels.nii")
    labels = nibabel.load(tmp_path / "labels.nii")
    np.testing.assert_array_equal(labels.affine, affine)
    np.testing.assert_array_equal(np.asarray(labels.dataobj).T, ndimage.label(MASK.T)[0])


def test_frames_are_labelled_apart(run_voxpace, tmp_path):
    tifffile.imwrite(
        tmp_path / "film.tif", np.ones((5, 8, 8), np.uint8), imagej=True, metadata={"axes": "TYX"}
    )
    assert run_voxpace("label", "film.tif", "apart.tif").stdout == "5\n"
    assert tifffile.imread(tmp_path / "apart.tif")[:, 0, 0].tolist() == [1, 2, 3, 4, 5]
    assert run_voxpace("label", "film.tif", "joined.tif", "--axes", "0,1,2").stdout == "1\n"


def test_a_picture_gets_16_bits(run_voxpace, tmp_path):
    Image.fromarray(np.uint8([[5, 5, 9], [0, 9, 0]])).save(tmp_path / "regions.png")
    run_voxpace("label", "regions.png", "labels.png", "--by-value")
    labels = np.asarray(Image.open(tmp_path / "labels.png"))
    np.testing.assert_array_equal(labels, np.uint16([[1, 1, 2], [0, 3, 0]]), strict=True)


@pytest.mark.parametrize(
    ("mask", "options", "status", "words"),
    [
        (MASK, ["--connectivity", 26], 2, "--connectivity"),
        (MASK[0], ["--connectivity", 3], 1, "connectivity must be from 1 to 2"),
        (MASK, ["--dtype", "int8"], 1, "int8 holds at most 127"),
        (MASK[..., :3], [], 1, "--axes"),
    ],
)
def test_refusals_write_nothing(run_voxpace, tmp_path, mask, options, status, words):
    np.save(tmp_path / "mask.npy", mask)
    assert words in run_voxpace("label", "mask.npy", "labels.npy", *options, status=status).stderr
    assert not (tmp_path / "labels.npy").exists()

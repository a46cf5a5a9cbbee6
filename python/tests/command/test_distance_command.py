import nibabel
import numpy as np
import tifffile
from scipy import ndimage

EDT = ndimage.distance_transform_edt


def random_mask(shape):
    return (np.random.default_rng(0).random(shape) > 0.05).astype(np.uint8)


def test_measures_each_frame_in_millimetres_on_the_same_grid(run_voxpace, tmp_path):
    film = random_mask((12, 10, 8, 2))
    affine = np.array([[0, -0.5, 0, 7], [0.75, 0, 0, 8], [0, 0, 2, 9], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image(film, affine), tmp_path / "mask.nii")
    run_voxpace("distance", "mask.nii", "depth.nii")
    depth = nibabel.load(tmp_path / "depth.nii")
    assert depth.get_data_dtype() == np.float32
    np.testing.assert_allclose(depth.affine, affine)
    for frame in range(2):
        np.testing.assert_allclose(
            depth.dataobj[..., frame], EDT(film[..., frame], (0.75, 0.5, 2)), rtol=1e-6
        )


def test_keeps_channels_apart_in_the_unit_asked_for(run_voxpace, tmp_path):
    stack = random_mask((5, 2, 20, 30))
    metadata = {"axes": "ZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "mask.tif", stack, imagej=True, resolution=(4, 4), metadata=metadata)
    run_voxpace("distance", "mask.tif", "depth.tif", "--unit", "um")
    depth = tifffile.imread(tmp_path / "depth.tif")
    for channel in range(2):
        np.testing.assert_allclose(depth[:, channel], EDT(stack[:, channel], (2, 0.25, 0.25)), rtol=1e-6)


def test_counts_samples_without_a_spacing(run_voxpace, tmp_path):
    mask = random_mask((3, 50))
    np.save(tmp_path / "mask.npy", mask)
    run_voxpace("distance", "mask.npy", "samples.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "samples.npy"), EDT(mask).astype(np.float32))
    run_voxpace("distance", "mask.npy", "spaced.npy", "--spacing", "3,2")
    np.testing.assert_allclose(np.load(tmp_path / "spaced.npy"), EDT(mask, (3, 2)), rtol=1e-6)
    assert "no spacing in um" in run_voxpace("distance", "mask.npy", "x.npy", "--unit", "um", status=1).stderr
    assert "float32" in run_voxpace("distance", "mask.npy", "x.png", status=1).stderr


def test_asks_whether_a_short_axis_is_channels(run_voxpace, tmp_path):
    mask = random_mask((20, 30, 3))
    np.save(tmp_path / "mask.npy", mask)
    assert "--axes" in run_voxpace("distance", "mask.npy", "depth.npy", status=1).stderr
    run_voxpace("distance", "mask.npy", "depth.npy", "--axes", "0,1")
    np.testing.assert_allclose(np.load(tmp_path / "depth.npy")[..., 1], EDT(mask[..., 1]), rtol=1e-6)

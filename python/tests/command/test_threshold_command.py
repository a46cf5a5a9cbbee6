import numpy as np
import pytest
from numpy.testing import assert_array_equal

import voxpace as vp


@pytest.mark.parametrize("method", ["otsu", "li", "triangle"])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_prints_the_value_and_writes_the_mask(run_voxpace, tmp_path, method, dtype):
    a = np.random.default_rng(0).gamma(2, 100, (30, 40)).astype(dtype)
    np.save(tmp_path / "a.npy", a)
    level = vp.threshold(a, method)
    assert float(run_voxpace("threshold", "a.npy", "--method", method, "-o", "mask.npy").stdout) == level
    assert_array_equal(np.load(tmp_path / "mask.npy"), a > level, strict=True)


def test_writes_pictures_and_keeps_its_input(run_voxpace, tmp_path):
    np.save(tmp_path / "a.npy", np.uint8([[100, 100, 101], [200, 201, 201]]))
    for name in ("mask.png", "mask.tif", "mask.nii.gz"):
        assert run_voxpace("threshold", "a.npy", "-o", name).stdout == "101\n"
        run_voxpace("convert", name, "-o", "back.npy")
        assert_array_equal(np.load(tmp_path / "back.npy") != 0, [[0, 0, 0], [1, 1, 1]])
    assert "a.npy" in run_voxpace("threshold", "a.npy", "-o", "a.npy", status=1).stderr


def test_refuses_an_image_with_no_number(run_voxpace, tmp_path):
    np.save(tmp_path / "a.npy", np.full((2, 2), np.nan))
    assert "no finite sample" in run_voxpace("threshold", "a.npy", status=1).stderr

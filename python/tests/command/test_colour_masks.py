"""Drawing programs save masks and grey pictures in colour, often with opacity."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import voxpace as vp

GREY = np.uint8([[90, 90, 0, 0, 0], [0, 0, 0, 80, 0], [7, 0, 0, 0, 0]])
EXPECTED = {"threshold": GREY > 7, "label": vp.label(GREY)[0], "distance": vp.distance(GREY)}


@pytest.mark.parametrize("command", EXPECTED)
@pytest.mark.parametrize(
    ("mode", "name"), [("RGB", "a.png"), ("RGBA", "a.png"), ("LA", "a.png"), ("RGB", "a.tif")]
)
def test_grey_saved_in_colour_is_one_image(run_voxpace, tmp_path, command, mode, name):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    run_voxpace(command, name, "-o", "b.npy")
    assert_array_equal(np.load(tmp_path / "b.npy"), EXPECTED[command], strict=True)


@pytest.mark.parametrize("command", EXPECTED)
@pytest.mark.parametrize(("index", "channel"), [(1, "1"), (3, "opacity")])
def test_channels_that_differ_need_a_choice(run_voxpace, tmp_path, command, index, channel):
    picture = np.full((*GREY.shape, 4), 255, np.uint8)
    picture[..., index] = GREY
    Image.fromarray(picture).save(tmp_path / "a.png")
    assert "--channel" in run_voxpace(command, "a.png", "-o", "b.npy", status=1).stderr
    run_voxpace(command, "a.png", "-o", "b.npy", "--channel", channel)
    assert_array_equal(np.load(tmp_path / "b.npy"), EXPECTED[command], strict=True)


def test_a_microscopes_channels_are_a_batch(run_voxpace, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY] * 3), imagej=True, metadata={"axes": "CYX"})
    assert run_voxpace("label", "a.tif", "all.tif").stdout == "9\n"
    assert run_voxpace("label", "a.tif", "one.tif", "--channel", 2).stdout == "3\n"

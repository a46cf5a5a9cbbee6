"""--out-dir, for the commands that map a file to a file."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "in").mkdir()
    random = np.random.default_rng(0)
    names = [f"in/{name}.tif" for name in ("a", "b c", "größe", "d.ome", "e")]
    for name in names:
        tifffile.imwrite(tmp_path / name, (random.random((30, 40)) > 0.6).astype("uint16") * 900)
    return names


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["smooth"], ["--sigma", 2]),
        (["filter", "median"], ["--size", 3]),
        (["label"], ["--connectivity", 2]),
        (["distance"], []),
        (["threshold"], []),
        (["convert"], []),
    ],
    ids=lambda words: words[0] if words else "",
)
@pytest.mark.parametrize("count", [1, 2, 5])
def test_each_result_is_that_of_its_input_alone(run_voxpace, tmp_path, inputs, before, after, count):
    done = run_voxpace(*before, *inputs[:count], "--out-dir", "out/new", *after)
    assert len(list((tmp_path / "out/new").iterdir())) == count
    for name in inputs[:count]:
        alone = run_voxpace(*before, name, "-o", "alone.tif", *after)
        result = tifffile.imread(tmp_path / name.replace("in/", "out/new/"))
        assert_array_equal(result, tifffile.imread(tmp_path / "alone.tif"), strict=True)
        assert (f"{name}: {alone.stdout}" if count > 1 and alone.stdout else alone.stdout) in done.stdout


def test_files_run_side_by_side_on_any_device(run_voxpace, tmp_path, inputs, device):
    run_voxpace("filter", "maximum", *inputs, "--size", 3, "--out-dir", "out", "--device", device)
    run_voxpace("filter", "maximum", inputs[3], "alone.tif", "--size", 3)
    assert_array_equal(tifffile.imread(tmp_path / "out/d.ome.tif"), tifffile.imread(tmp_path / "alone.tif"))


@pytest.mark.posix("symbolic links")
def test_bad_files_are_named_and_passed_over(run_voxpace, tmp_path, inputs):
    (tmp_path / inputs[1]).write_bytes(b"II*\0 no more")
    (tmp_path / "in/notes.txt").write_text("no image")
    (tmp_path / "in/loop.tif").symlink_to("loop.tif")
    bad = [inputs[1], "in/notes.txt", "in/missing.tif", "in", "in/loop.tif", "n" * 300 + ".tif"]
    done = run_voxpace("convert", *inputs, *bad[1:], "--out-dir", "out", status=1)
    assert all(f"voxpace: {name}: " in done.stderr for name in bad)
    assert "6 of the 10 files failed" in done.stderr
    assert len(list((tmp_path / "out").iterdir())) == 4


def test_the_format_can_change(run_voxpace, tmp_path, inputs):
    Image.new("L", (9, 8), 7).save(tmp_path / "photo.JPG")
    run_voxpace("convert", "photo.JPG", inputs[0], "--out-dir", "kept")
    run_voxpace("convert", "photo.JPG", inputs[0], "--out-dir", "scans", "--format", "nii.gz")
    run_voxpace("convert", "scans/a.nii.gz", "--out-dir", "arrays", "--format", ".npy")
    found = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("[ksa]*/*")}
    assert found == {"kept/photo.tif", "kept/a.tif", "scans/photo.nii.gz", "scans/a.nii.gz", "arrays/a.npy"}
    assert (
        "unknown format"
        in run_voxpace("convert", *inputs, "--out-dir", "x", "--format", "z", status=1).stderr
    )


@pytest.mark.parametrize("command", ["convert", "segment"])
@pytest.mark.posix("symbolic links")
def test_nothing_is_replaced(run_voxpace, tmp_path, inputs, command):
    def refusal(*arguments, status=1):
        before = {path: path.read_bytes() for path in tmp_path.glob("*/*.tif")}
        message = run_voxpace(command, *arguments, status=status).stderr
        assert before == {path: path.read_bytes() for path in tmp_path.glob("*/*.tif")}
        return message

    (tmp_path / "link").symlink_to("in")
    for folder in "in", "./in/", "link":
        assert "would replace the input" in refusal(*inputs, "--out-dir", folder, "--overwrite")
    assert "would replace the input" in refusal(*inputs, "later/a.tif", "--out-dir", "later")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/a.tif").write_bytes((tmp_path / inputs[1]).read_bytes())
    assert "same file" in refusal(*inputs, "other/a.tif", "--out-dir", "out", "--overwrite")
    assert "--overwrite" in refusal(*inputs, "--out-dir", "other")
    refusal(*inputs, "-o", "one.tif", status=2)
    refusal(*inputs, "-o", "one.tif", "--out-dir", "out", status=2)
    run_voxpace(command, *inputs, "--out-dir", "other", "--overwrite")


def test_a_bad_option_is_reported_once(run_voxpace, inputs):
    assert (
        run_voxpace("smooth", *inputs, "--out-dir", "out", "--sigma", "x", status=2).stderr.count("\n") == 1
    )
    assert "--out-dir" in run_voxpace("smooth", *inputs, "--sigma", 1, status=2).stderr

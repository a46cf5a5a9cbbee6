"""No command replaces a file by accident."""

import os

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

FIRST, SECOND = np.random.default_rng(0).integers(0, 4, (2, 24, 30), np.uint8)
MAKERS = ["convert a.npy", "smooth --sigma 0 a.npy", "patch b.npy undo.vxp"]

LINKS = pytest.mark.posix("symbolic links")


@pytest.fixture(autouse=True)
def files(run_voxpace, tmp_path):
    for name, values in {"a": FIRST, "b": SECOND}.items():
        np.save(tmp_path / f"{name}.npy", values)
        Image.fromarray(values).save(tmp_path / f"{name}.png")
    run_voxpace("diff", "b.npy", "a.npy", "-o", "undo.vxp")


@pytest.fixture
def refusal(run_voxpace, tmp_path):
    """The message of a line that must fail and leave every file as it was."""

    def contents():
        return {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    def run(line, status=1):
        before = contents()
        done = run_voxpace(*line.split(), status=status)
        assert (contents(), done.stdout) == (before, "")
        return done.stderr

    return run


@pytest.mark.parametrize("line", MAKERS)
@pytest.mark.parametrize("how", ["old.npy --overwrite", "-o old.npy"])
def test_an_existing_out_is_replaced_only_when_asked(run_voxpace, refusal, tmp_path, line, how):
    np.save(tmp_path / "old.npy", SECOND)
    assert "--overwrite" in refusal(f"{line} old.npy")
    run_voxpace(*f"{line} {how}".split())
    assert_array_equal(np.load(tmp_path / "old.npy"), FIRST)


@pytest.mark.parametrize("line", MAKERS)
def test_a_result_is_named_exactly_once(refusal, line):
    assert "OUT" in refusal(line, status=2)
    assert "OUT" in refusal(f"{line} b.npy -o c.npy", status=2)
    refusal(f"{line} b.npy c.npy --overwrite", status=2)


@pytest.mark.parametrize("how", ["b.npy --overwrite", "-o ./b.npy"])
def test_a_patch_is_applied_in_place_when_asked(run_voxpace, refusal, tmp_path, how):
    assert "--overwrite" in refusal("patch b.npy undo.vxp b.npy")
    run_voxpace("patch", "b.npy", "undo.vxp", *how.split())
    assert_array_equal(np.load(tmp_path / "b.npy"), FIRST)


@pytest.mark.parametrize(
    "line", ["minmax b.npy --axis 0", "label-sums a.npy b.npy", "label-sums b.npy a.npy", "flow a.npy b.npy"]
)
def test_a_measurement_replaces_its_input_only_with_overwrite(run_voxpace, refusal, tmp_path, line):
    assert "would replace the input b.npy" in refusal(f"{line} -o b.npy")
    run_voxpace(*f"{line} -o b.npy --overwrite".split())
    assert np.load(tmp_path / "b.npy").shape != SECOND.shape


@pytest.mark.parametrize(
    "line",
    [
        "smooth a.png c.png --sigma 1",
        "minmax a.png --axis 0",
        "stats b.png a.png",
        "diff b.png a.png",
        "flow b.png b.png --labels a.png",
    ],
)
def test_a_plot_never_replaces_an_input(refusal, line):
    for flag in "", "--overwrite":
        assert "--plot would replace the input a.png" in refusal(f"{line} --plot a.png {flag}")


def test_a_plot_replaces_an_earlier_plot_but_not_a_file_meant_as_input(run_voxpace, refusal):
    assert "a.png: it exists" in refusal("stats --plot a.png b.png")
    for line in "stats --plot c.png a.png", "stats a.png --plot c.png", "stats --plot c.png a.png b.png":
        run_voxpace(*line.split())


@pytest.mark.parametrize("link", [pytest.param(os.symlink, marks=LINKS), os.link])
@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("smooth --sigma 1 a.npy -o", "c.npy"),
        ("convert a.npy --overwrite", "c.npy"),
        ("stats a.npy --plot", "c.png"),
        ("stats a.npy -o", "c.csv"),
        ("diff b.npy a.npy -o", "c.vxp"),
        ("diff b.npy a.npy --list", "c.csv"),
        ("gaussfit a.npy --sigma 2 -o", "c.csv"),
    ],
)
def test_an_input_is_not_replaced_through_a_link(refusal, tmp_path, link, line, name):
    link(tmp_path / "a.npy", tmp_path / name)
    assert "would replace the input a.npy" in refusal(f"{line} {name}")


@pytest.mark.parametrize(
    "plot", ["c.png", "./c.png", *(pytest.param(each, marks=LINKS) for each in ["here/c.png", "link.png"])]
)
def test_two_outputs_are_never_one_file(refusal, tmp_path, plot):
    if os.name == "posix":
        (tmp_path / "here").symlink_to(".")
        (tmp_path / "link.png").symlink_to("c.png")
    assert "same file" in refusal(f"smooth a.png c.png --sigma 1 --overwrite --plot {plot}")


def test_a_device_takes_any_number_of_outputs(run_voxpace):
    assert (
        "voxels changed"
        in run_voxpace("diff", "a.npy", "b.npy", "-o", os.devnull, "--list", os.devnull).stderr
    )


@pytest.mark.parametrize(("name", "partner"), [("c.hdr", "c.img"), ("c.img", "c.hdr"), ("c.nhdr", "c.raw")])
def test_the_other_file_of_a_pair_is_kept_too(run_voxpace, refusal, tmp_path, name, partner):
    (tmp_path / partner).write_text("a stranger")
    for how in "", "-o":
        assert f"{partner}: it exists" in refusal(f"convert a.npy {how} {name}")
    run_voxpace("convert", "b.npy", name, "--overwrite")
    run_voxpace("convert", "a.npy", "-o", name)
    run_voxpace("convert", name, "-o", name)
    run_voxpace("convert", name, "c.npy")
    assert_array_equal(np.load(tmp_path / "c.npy"), FIRST)


@pytest.mark.parametrize(
    ("data", "line"), [("c.raw", "convert a.nhdr c.nhdr"), ("c.txt", "minmax a.nhdr -o c.txt")]
)
def test_the_data_file_of_an_input_is_an_input(refusal, tmp_path, data, line):
    (tmp_path / data).write_text("1 2 3")
    header = f"NRRD0004\ntype: uchar\ndimension: 1\nsizes: 3\nencoding: text\ndata file: {data}\n"
    (tmp_path / "a.nhdr").write_text(header)
    assert "would replace the input a.nhdr" in refusal(f"{line} --overwrite")


def test_work_on_one_image_of_a_file_keeps_the_others(run_voxpace, refusal, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(FIRST)
        file.write(SECOND)
    line = "smooth a.ome.tif --image 1 --sigma 0 -o a.ome.tif"
    assert "--overwrite" in refusal(line)
    run_voxpace(*line.split(), "--overwrite")
    assert_array_equal(tifffile.imread(tmp_path / "a.ome.tif"), SECOND)

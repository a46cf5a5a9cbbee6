import csv
import io
import itertools

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

import voxpace as vp

TEMPLATES = "/usr/share/mricron/templates"
AFFINE = np.array([[2, 0, 0, -7], [0, 1.5, 0.2, 3], [0, -0.1, 3, 11], [0, 0, 0, 1]])
# As nibabel has them, with x first.
LABELS = np.random.default_rng(0).integers(0, 5, (4, 4, 6), dtype=np.int16)
SCAN = np.random.default_rng(1).integers(0, 99, (4, 4, 6, 3), dtype=np.int16)


def columns_of(text):
    names, *rows = csv.reader(io.StringIO(text))
    return dict(zip(names, np.array(rows, float).T, strict=True))


@pytest.fixture
def atlas(tmp_path):
    nibabel.Nifti1Image(LABELS, AFFINE).to_filename(tmp_path / "atlas.nii")
    return "atlas.nii"


def test_stats_match_the_reference_table(run_voxpace, data_file, device, monkeypatch):
    monkeypatch.delenv("POCL_EXTRA_BUILD_FLAGS", raising=False)  # these kernels are worth optimising
    expected = columns_of(data_file("images/ch2_aal_stats.csv").read_text())
    files = data_file(f"{TEMPLATES}/aal.nii.gz"), data_file(f"{TEMPLATES}/ch2.nii.gz")
    stats = "sum,mean,variance,min,max,median,centroid,bbox"
    found = columns_of(
        run_voxpace("stats", *files, "--background", 0, "--stats", stats, "--device", device).stdout
    )
    names = {f"centroid_{i}": f"centroid_{axis}" for i, axis in enumerate("zyx")}
    names |= {f"bbox_{i}": name for i, name in enumerate(["z0", "y0", "x0", "z1", "y1", "x1"])}
    names["variance"] = "variance_ddof0"
    assert len(found) == len(expected) - 1  # all but sum_sq
    for name, column in found.items():
        assert_allclose(column, expected[names.get(name, name)], rtol=1e-11, err_msg=name)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("flips", [(1, 1, 1), (-1, 1, 1), (1, -1, -1)])
def test_a_flip_or_swap_is_undone(run_voxpace, tmp_path, atlas, order, flips):
    turned = nibabel.Nifti1Image(SCAN, AFFINE).as_reoriented(np.transpose([order, flips]))
    turned.to_filename(tmp_path / "scan.nii")
    found = columns_of(run_voxpace("stats", atlas, "scan.nii").stdout)
    expected = vp.flatten(vp.label_stats(LABELS.T, SCAN.T))
    assert list(found) == list(expected)
    assert_allclose(list(found.values()), list(expected.values()), rtol=1e-12)


def test_a_reversed_line_is_undone(run_voxpace, tmp_path):
    reversed_x = np.array([[-1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    nibabel.Nifti1Image(np.array([10, 20], np.uint8), np.eye(4)).to_filename(tmp_path / "image.nii")
    nibabel.Nifti1Image(np.array([[[[1]]], [[[2]]]], np.uint8), reversed_x).to_filename(
        tmp_path / "labels.nii"
    )
    assert columns_of(run_voxpace("stats", "labels.nii", "image.nii").stdout)["mean"].tolist() == [20, 10]


@pytest.mark.parametrize(("entry", "value"), [((0, 3), -6.5), ((0, 0), 2.5), ((0, 0), -2.5), ((0, 1), 0.3)])
def test_another_grid_is_refused_with_both_geometries(run_voxpace, tmp_path, atlas, entry, value):
    affine = AFFINE.copy()
    affine[entry] = value
    nibabel.Nifti1Image(SCAN, affine).to_filename(tmp_path / "scan.nii")
    for arguments in (["stats", atlas, "scan.nii"], ["label-sums", "scan.nii", atlas]):
        message = run_voxpace(*arguments, "-o", "table.csv", status=1).stderr
        assert all(words in message for words in ["RAS", "(2, 0, 0, -7)", f"{value}", "(3, 6, 4, 4)"])
        assert not (tmp_path / "table.csv").exists()


def test_spacing_comes_from_the_line_or_the_header(run_voxpace, atlas):
    for spacing, volume in [("2,3,0.5", 3), ("header", np.prod(nibabel.affines.voxel_sizes(AFFINE)))]:
        found = columns_of(run_voxpace("stats", atlas, "--stats", "volume", "--spacing", spacing).stdout)
        assert_allclose(found["volume"], found["count"] * volume, rtol=1e-6)
    assert "2x" in run_voxpace("stats", atlas, "--spacing", "2x", status=2).stderr


def test_a_palette_gives_labels_and_not_colours(run_voxpace, data_file):
    found = columns_of(run_voxpace("stats", data_file("images/png/bike_mask_palette.png")).stdout)
    assert found["label"].tolist() == [0, 1, 2]


def test_colours_are_channels_of_values_and_never_labels(run_voxpace, tmp_path):
    Image.fromarray(np.array([[[1, 2, 3], [10, 20, 30]]], np.uint8)).save(tmp_path / "colour.png")
    np.save(tmp_path / "labels.npy", [[7, 7]])
    assert run_voxpace("label-sums", "colour.png", "labels.npy").stdout.split() == [
        "label,sum_0,sum_1,sum_2",
        "7,11,22,33",
    ]
    assert "3 channels" in run_voxpace("stats", "colour.png", status=1).stderr


def test_label_sums_writes_an_array(run_voxpace, tmp_path, atlas):
    np.save(tmp_path / "scan.npy", SCAN.T)
    run_voxpace("label-sums", "scan.npy", atlas, "--border", 1, "--ids", "3,1", "-o", "sums.npy")
    inside = (slice(1, -1),) * 3
    expected = np.array([SCAN[inside][LABELS[inside] == i].sum(0) for i in (3, 1)])
    assert_array_equal(np.load(tmp_path / "sums.npy"), expected, strict=True)


def plotted(run_voxpace, tmp_path, *arguments):
    done = run_voxpace("stats", *arguments, "--plot", "plot.png")
    assert done.stdout.startswith("label,count")
    picture = np.asarray(Image.open(tmp_path / "plot.png")).astype(int)
    return picture, np.ptp(picture, axis=2) > 50


def test_the_plot_outlines_regions_over_a_tiny_image_with_a_hot_pixel(run_voxpace, tmp_path):
    labels = np.zeros((8, 16), "uint8")
    labels[2:6, 2:6], labels[2:6, 9:13] = 1, 2
    values = np.where(labels > 0, 200, 100).astype("uint16")
    values[7, 15] = 65535
    np.save(tmp_path / "labels.npy", labels)
    np.save(tmp_path / "values.npy", values)
    picture, is_coloured = plotted(run_voxpace, tmp_path, "labels.npy", "values.npy")
    enlarged = np.kron(labels, np.ones((32, 32), "uint8")) > 0
    assert_array_equal(is_coloured, enlarged & ~ndimage.binary_erosion(enlarged))
    assert picture[64, 64].tolist() != picture[64, 9 * 32].tolist()
    assert (picture[128, 128].tolist(), picture[0, 0].tolist()) == ([255] * 3, [0] * 3)


def test_the_plot_cuts_a_volume_three_ways_where_it_is_asked_to(run_voxpace, tmp_path):
    labels = np.zeros((8, 16, 32), "uint8")
    labels[1, 2, 3] = 1
    np.save(tmp_path / "labels.npy", labels)
    picture, is_coloured = plotted(run_voxpace, tmp_path, "labels.npy")
    assert picture.shape == (256, 512 + 4 + 512 + 4 + 256, 3)
    assert not is_coloured.any()
    for cut, count in ("1", 1), ("1,2,3", 3):
        assert ndimage.label(plotted(run_voxpace, tmp_path, "labels.npy", "--slice", cut)[1])[1] == count
    assert "--slice 8" in run_voxpace("stats", "labels.npy", "--plot", "a.png", "--slice", 8, status=1).stderr


def test_the_plot_shows_all_channels_or_the_chosen_one(run_voxpace, tmp_path):
    values = np.zeros((2, 8, 8), "uint16")
    values[0, :, :4] = values[1, :, 4:] = 9
    names = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "values.ome.tif", values, metadata=names)
    np.save(tmp_path / "labels.npy", np.zeros((8, 8), "uint8"))
    files = "labels.npy", "values.ome.tif"
    assert plotted(run_voxpace, tmp_path, *files)[0][0, [0, -1]].tolist() == [[255, 0, 0], [0, 255, 0]]
    for channel in 1, "GFP":
        picture, _ = plotted(run_voxpace, tmp_path, *files, "--channel", channel)
        assert picture[0, [0, -1]].tolist() == [[0] * 3, [255] * 3]


@pytest.mark.parametrize(("frames", "name", "words"), [(1, "a.jpg", ".png"), (0, "a.png", "nothing to plot")])
def test_a_refused_plot_leaves_no_table(run_voxpace, tmp_path, frames, name, words):
    np.save(tmp_path / "labels.npy", [1, 2])
    np.save(tmp_path / "values.npy", np.ones((frames, 2)))
    arguments = "labels.npy", "values.npy", "-o", "table.csv", "--plot", name
    assert words in run_voxpace("stats", *arguments, status=1).stderr
    assert not (tmp_path / "table.csv").exists()


def test_ids_cover_all_of_uint64(run_voxpace, tmp_path):
    np.save(tmp_path / "labels.npy", np.array([1, 2**63, 2**64 - 1, 2**64 - 1], np.uint64))
    np.save(tmp_path / "values.npy", np.array([1, 2, 3, 4]))

    def rows(*arguments):
        return [list(map(int, line.split(",")[:2])) for line in run_voxpace(*arguments).stdout.split()[1:]]

    ids = f"{2**64 - 1},{2**63}"
    assert rows("stats", "labels.npy", "--ids", ids) == [[2**64 - 1, 2], [2**63, 1]]
    assert rows("stats", "labels.npy", "--background", 2**64 - 1) == [[1, 1], [2**63, 1]]
    assert rows("label-sums", "values.npy", "labels.npy", "--ids", ids) == [[2**64 - 1, 7], [2**63, 2]]


@pytest.mark.parametrize("flag", ["--ids", "--background"])
@pytest.mark.parametrize(
    ("dtype", "text"), [("uint64", -1), ("uint64", 2**64), ("int64", 2**63), ("int64", "1-5")]
)
def test_an_id_never_wraps_around(run_voxpace, tmp_path, flag, dtype, text):
    np.save(tmp_path / "labels.npy", np.array([-1, -(2**63)]).astype(dtype))
    error = run_voxpace("stats", "labels.npy", flag, text, status=2).stderr
    assert f"{flag}: '{text}' is not a whole number that fits {dtype}" in error


def test_sums_of_frames_can_be_a_tiff(run_voxpace, atlas, tmp_path):
    nibabel.Nifti1Image(SCAN, AFFINE).to_filename(tmp_path / "scan.nii")
    run_voxpace("label-sums", "scan.nii", atlas, "-o", "sums.tif")
    assert_array_equal(
        tifffile.imread(tmp_path / "sums.tif"), [SCAN[np.equal(LABELS, i)].sum(0) for i in range(5)]
    )

import csv
import io
import itertools

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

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
    assert "2mm" in run_voxpace("stats", atlas, "--spacing", "2mm", status=2).stderr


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


def halves_of(path):
    grey = np.asarray(Image.open(path))[..., 0]
    width = (grey.shape[1] - 4) // 2
    return grey[:, :width], grey[:, -width:]


def test_the_plot_paints_each_region_by_its_mean(run_voxpace, tmp_path, atlas):
    nibabel.Nifti1Image(SCAN, AFFINE).as_reoriented([[1, -1], [0, 1], [2, 1]]).to_filename(
        tmp_path / "scan.nii"
    )
    done = run_voxpace(
        "stats", atlas, "scan.nii", "--background", 0, "--stats", "max", "--plot", "regions.png"
    )
    assert columns_of(done.stdout)["label"].tolist() == [1, 2, 3, 4]
    frame = SCAN[..., 1]
    means = np.array([frame.mean(where=np.equal(LABELS, i)) for i in range(5)])
    labels, values = LABELS[:, ::-1, 3].T, frame[:, ::-1, 3].T
    left, right = halves_of(tmp_path / "regions.png")
    scale = (values.min(), values.max()), (0, 255)
    assert_allclose(left, np.interp(values, *scale), atol=0.501)
    assert_allclose(right, np.interp(means[labels], *scale) * (labels != 0), atol=0.501)


def test_without_values_the_plot_paints_counts(run_voxpace, tmp_path):
    np.save(tmp_path / "labels.npy", [0.0, 5, 5, 5, 1, 0, 0, 0])
    run_voxpace("stats", "labels.npy", "--ids", "5,1", "-o", "table.csv", "--plot", "regions.png")
    assert_array_equal(
        halves_of(tmp_path / "regions.png"),
        [[[0, 255, 255, 255, 51, 0, 0, 0]], [[0, 255, 255, 255, 85, 0, 0, 0]]],
    )
    assert columns_of((tmp_path / "table.csv").read_text())["count"].tolist() == [3, 1]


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

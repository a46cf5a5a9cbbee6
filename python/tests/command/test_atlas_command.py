"""stats and label-sums with atlases: names, units, world coordinates, other grids and time series."""

import csv
import io
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import tifffile
from nilearn.image import resample_to_img
from nilearn.maskers import NiftiLabelsMasker
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

TEMPLATES = Path("/usr/share/mricron/templates").absolute()  # with its drive, under Wine
AFFINE = np.array([[0, -2, 0.5, 10], [1.5, 0, 0, -20], [0, 0, 3, 5], [0, 0, 0, 1]])
LABELS = np.random.default_rng(0).integers(0, 4, (7, 8, 9)).astype("int16")
SCAN = np.random.default_rng(1).random((7, 8, 9, 5))


@pytest.fixture
def stats(run_voxpace, tmp_path):
    nibabel.save(nibabel.Nifti1Image(LABELS, AFFINE), tmp_path / "atlas.nii")
    nibabel.save(nibabel.Nifti1Image(SCAN, AFFINE), tmp_path / "fmri.nii")
    return lambda *arguments: pd.read_csv(io.StringIO(run_voxpace("stats", *arguments).stdout))


NAMES = ["", "Left cortex", "Área 4", "N/A, or not"]
LISTS = {
    "spaces": "1 Left cortex\n2   Área 4\n3\tN/A, or not",
    "Windows": "\ufeff1\tLeft cortex\r\n\r\n2\tÁrea 4 \r\n3\tN/A, or not\r\n",
    "old Mac": "1|Left cortex\r2|Área 4\r3|N/A, or not\r",
    "MRIcron": "1 Left cortex 2001\n2 Área 4 2002\n3 N/A, or not 2101\n",
    "FreeSurfer": "#No. Name: R G B A\n\n1  Left cortex  7 1 2 0\n2 Área 4 9 9 9 0\n3 N/A, or not 1 2 3 0\n",
    "ITK-SNAP": '#\n 1 9 0 0 1 1 1 "Left cortex"\n 2 0 9 0 1 1 1 "Área 4"\n 3 0 0 9 1 1 1 "N/A, or not"\n',
    "BIDS": "color\tname\tindex\n#ff00AA\tLeft cortex\t1\n\tÁrea 4\t2\nn/a\tN/A, or not\t3\n",
    "spreadsheet": 'My atlas;;\n;;\nID;Colour;Name\n1,0;red;Left cortex\n2;;Área 4\n;;\n3;;"N/A, or not"\n',
    "pandas": ',label,name\n0,1.0,Left cortex\n1,2.0,Área 4\n2,3.0,"N/A, or not"\n',
    "other header": 'roi,title\n1,Left cortex\n2,Área 4\n3,"N/A, or not"\n1,Left cortex\n',
}


@pytest.mark.parametrize("kind", LISTS)
def test_names_are_read_as_people_save_them(stats, tmp_path, kind):
    (tmp_path / "names.txt").write_bytes(LISTS[kind].encode())
    table = stats("atlas.nii", "--names", "names.txt")
    assert list(table)[:3] == ["label", "name", "count"]
    assert table["name"].fillna("").tolist() == NAMES


def test_numbers_that_tell_names_apart_stay_and_formulas_become_text(stats, run_voxpace, tmp_path):
    (tmp_path / "areas.txt").write_text("1 Area 4\n2 Area 6\n3 Area 17\n")
    assert stats("atlas.nii", "--names", "areas.txt")["name"][1:].tolist() == ["Area 4", "Area 6", "Area 17"]
    (tmp_path / "odd.txt").write_text('1\t=SUM(A1)\n2\t-x\n3\tsays "hi"\n')
    rows = csv.reader(
        io.StringIO(run_voxpace("label-sums", "fmri.nii", "atlas.nii", "--names", "odd.txt").stdout)
    )
    assert [row[1] for row in rows] == ["name", "", "'=SUM(A1)", "'-x", 'says "hi"']


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"1 a\n1 b\n", "line 2"),
        (b"1 a\nb c\n", "line 2"),
        (b"a\nb\n", "no line"),
        ("1 a\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_list_of_names_is_refused(stats, run_voxpace, tmp_path, content, words):
    (tmp_path / "names.txt").write_bytes(content)
    assert words in run_voxpace("stats", "atlas.nii", "--names", "names.txt", status=1).stderr


def test_a_slicer_segmentation_names_its_own_regions(stats, data_file):
    table = stats(data_file("images/nrrd/Segmentation.seg.nrrd"), "--background", 0)
    assert table["name"].tolist()[:2] == ["ribs", "cervical vertebral column"]
    layered = data_file("images/nrrd/SegmentationOverlapping.seg.nrrd")
    assert stats(layered, "--image", 1, "--background", 0)["name"].tolist() == ["overlapping sphere"]


def test_world_coordinates_go_through_the_affine(stats):
    table = stats(
        "atlas.nii",
        "fmri.nii",
        "--coords",
        "world",
        "--unit",
        "cm",
        "--stats",
        "centroid,center_of_mass,volume",
    )
    for column, weights in ("centroid_{}", np.ones(LABELS.shape)), ("center_of_mass_{}_3", SCAN[..., 3]):
        places = nibabel.affines.apply_affine(AFFINE, ndimage.center_of_mass(weights, LABELS, range(4)))
        assert_allclose(table[[column.format(axis) for axis in "xyz"]], places / 10, rtol=1e-6)
    assert_allclose(table["volume"], table["count"] * abs(np.linalg.det(AFFINE)) / 1000, rtol=1e-6)
    assert set(table["unit"]) == {"cm"}


def test_lengths_take_units(stats, run_voxpace, tmp_path):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(
        tmp_path / "a.tif", np.ones((2, 3, 5), "uint8"), imagej=True, resolution=(2, 2), metadata=metadata
    )
    for options, volume, unit in [
        (["--unit", "um"], 15, "um"),
        (["--spacing", "100nm"], 3e7, "nm"),
        (["--spacing", "1um,100nm,100nm", "--unit", "um"], 0.3, "um"),
    ]:
        table = stats("a.tif", "--stats", "volume", *options)
        assert (table["volume"][0], table["unit"][0]) == (pytest.approx(volume), unit)
    assert "where it lies" in run_voxpace("stats", "a.tif", "--coords", "world", status=1).stderr


def test_labels_on_another_grid_are_resampled_as_nilearn_does(stats, run_voxpace, tmp_path):
    turned = np.array([[0.9, 0.31, 0, -9.0037], [-0.31, 0.9, 0, -17.0041], [0, 0, 1.37, 1.003], [0, 0, 0, 1]])
    scan = nibabel.Nifti1Image(np.random.default_rng(2).random((26, 22, 24)), turned)
    atlas = nibabel.Nifti1Image(np.pad(LABELS, 1), AFFINE)
    nibabel.save(scan, tmp_path / "scan.nii")
    nibabel.save(atlas, tmp_path / "padded.nii")
    assert "--resample" in run_voxpace("stats", "padded.nii", "scan.nii", status=1).stderr
    table = stats("padded.nii", "scan.nii", "--resample")
    labels = resample_to_img(atlas, scan, interpolation="nearest").get_fdata().astype(int)
    assert_array_equal(table["count"], np.bincount(labels.ravel()))
    assert_allclose(table["mean"], ndimage.mean(scan.get_fdata(), labels, range(4)))


@pytest.mark.parametrize(
    "name",
    [
        "aal",
        "AICHAmc",
        "brodmann",
        "HarvardOxford-cort-maxprob-thr0-1mm",
        "jhu189",
        "JHU-WhiteMatter-labels-1mm",
        "JHU-WhiteMatter-labels-2mm",
        "natbrainlab",
    ],
)
def test_mricrons_atlases_are_measured_in_its_template(stats, name):
    if not TEMPLATES.exists():
        pytest.skip("MRIcron's data is not installed")
    atlas, names = TEMPLATES / f"{name}.nii.gz", TEMPLATES / f"{name}.nii.txt"
    named = ["--names", names] if names.exists() else []
    table = stats(
        atlas,
        TEMPLATES / "ch2.nii.gz",
        "--resample",
        "--unit",
        "mm",
        "--stats",
        "volume",
        "--background",
        0,
        *named,
    )
    image = nibabel.load(atlas)
    volume = np.count_nonzero(image.dataobj) * abs(np.linalg.det(image.affine))
    assert table["volume"].sum() == pytest.approx(volume, rel=0.01)
    assert not named or not table["name"].str.contains(r"\s").any()


def test_a_time_series_equals_nilearns(stats, run_voxpace, tmp_path):
    (tmp_path / "names.txt").write_text("1\tcortex\n2\tcortex\n")
    run_voxpace("stats", "atlas.nii", "fmri.nii", "--time-series", "--names", "names.txt", "-o", "series.tsv")
    series = pd.read_csv(tmp_path / "series.tsv", sep="\t")
    assert list(series) == ["cortex 1", "cortex 2", "3"]
    masker = NiftiLabelsMasker(tmp_path / "atlas.nii", standardize=None)
    assert_allclose(series, masker.fit_transform(tmp_path / "fmri.nii"), rtol=1e-6)
    sums = pd.read_csv(
        io.StringIO(run_voxpace("label-sums", "fmri.nii", "atlas.nii", "--time-series").stdout)
    )
    assert_allclose(sums["3"], SCAN[LABELS == 3].sum(axis=0))
    run_voxpace("stats", "atlas.nii", "fmri.nii", "--time-series", "--stats", "mean,max", status=2)


def test_channels_are_no_time_series(run_voxpace, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((2, 5, 6), "uint8"), imagej=True, metadata={"axes": "CYX"})
    np.save(tmp_path / "labels.npy", np.ones((5, 6), "uint8"))
    assert "one channel" in run_voxpace("stats", "labels.npy", "a.tif", "--time-series", status=1).stderr

import csv
import io
import sys

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

import voxpace as vp


def spots(count, seed=0):
    y, x = np.mgrid[:60, :200]
    mask = (np.hypot(y - 30, x % 40 - 20) < 9) & (x < 40 * count)
    return np.random.default_rng(seed).poisson(100 + 400 * mask).astype("uint16")


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def write_well(path, count):
    names = {
        "axes": "CYX",
        "Channel": {"Name": ["GFP, 488", "DAPI"]},
        "PhysicalSizeX": 0.5,
        "PhysicalSizeY": 0.5,
    }
    tifffile.imwrite(path, np.stack([spots(1, 7), spots(count)]), ome=True, metadata=names)


def test_a_plate_becomes_labels_a_table_and_a_contact_sheet(run_voxpace, tmp_path, device):
    awkward = "a,b.tif" if sys.platform == "win32" else 'a,"b".tif'  # no name there has a quote
    counts = {"=1+1.tif": 2, awkward: 5, "empty.tif": 0}
    for name, count in counts.items():
        write_well(tmp_path / name, count)
    (tmp_path / "bad.tif").write_text("no image")
    outputs = "--out-dir", "labels", "--table", "cells.csv", "--plot", "all.png"
    done = run_voxpace(
        "segment", "bad.tif", *counts, "--channel", "DAPI", *outputs, "--device", device, status=1
    )
    assert "bad.tif" in done.stderr
    assert "empty.tif: 0 objects" in done.stdout

    rows = rows_of((tmp_path / "cells.csv").read_text())
    assert [row["file"] for row in rows] == ["./=1+1.tif"] * 2 + [awkward] * 5
    for name, count in counts.items():
        labels = tifffile.imread(tmp_path / "labels" / name)
        assert labels.max() == count
        own = [row for row in rows if row["file"].endswith(name)]
        for channel, values in zip(["GFP, 488", "DAPI"], tifffile.imread(tmp_path / name), strict=True):
            means = [values[labels == int(row["label"])].mean() for row in own]
            assert_allclose([float(row[f"mean_{channel}"]) for row in own], means)
        assert_allclose([float(row["area_um2"]) for row in own], np.bincount(labels.ravel())[1:] / 4)
    sheet = np.asarray(Image.open(tmp_path / "all.png")).astype(int)
    assert ndimage.label(np.ptp(sheet, axis=2) > 50, np.ones((3, 3)))[1] == 7


def test_one_picture_prints_its_table(run_voxpace, tmp_path):
    grey = (spots(3) // 3).astype("uint8")
    Image.fromarray(grey).convert("RGBA").save(tmp_path / "a.png")
    rows = rows_of(run_voxpace("segment", "a.png").stdout)
    assert_allclose(sorted(float(row["centroid_1"]) for row in rows), [20, 60, 100], atol=0.5)
    assert run_voxpace("segment", "a.png", "-o", "labels.png").stdout == "3 objects\n"
    assert_array_equal(Image.open(tmp_path / "labels.png"), vp.segment(grey).labels)


def test_each_frame_of_a_film_has_its_rows(run_voxpace, tmp_path):
    film = np.stack([spots(count) for count in (1, 0, 3, 2, 1)])
    tifffile.imwrite(tmp_path / "film.tif", film, imagej=True, metadata={"axes": "TYX"})
    np.save(tmp_path / "film.npy", film)
    for arguments in ["film.tif"], ["film.npy", "--axes", "1,2"]:
        done = run_voxpace("segment", *arguments, "-o", "labels.tif", "--table", "-")
        assert [int(row["frame"]) for row in rows_of(done.stdout)] == [0, 2, 2, 2, 3, 3, 4]
        assert tifffile.imread(tmp_path / "labels.tif").max(axis=(1, 2)).tolist() == [1, 0, 3, 2, 1]


def test_a_volume_keeps_its_place_and_follows_its_spacing(run_voxpace, tmp_path):
    x, y, z = np.mgrid[:64, :40, :14]
    balls = np.hypot(np.hypot(x % 32 - 16, y - 20), 3 * (z - 7)) < 10
    affine = np.diag([0.5, 0.5, 1.5, 1])
    nibabel.save(nibabel.Nifti1Image(100 + 90 * balls.astype("int16"), affine), tmp_path / "a.nii")
    options = "--unit", "mm", "--diameter", "1cm", "--plot", "a.png"
    rows = rows_of(run_voxpace("segment", "a.nii", "-o", "b.nii", "--table", "-", *options).stdout)
    assert_allclose([float(row["volume_mm3"]) for row in rows], [4 / 3 * np.pi * 5**3] * 2, rtol=0.15)
    assert_array_equal(nibabel.load(tmp_path / "b.nii").affine, affine)


def test_files_of_different_kinds_share_a_table(run_voxpace, tmp_path):
    write_well(tmp_path / "well.tif", 1)
    np.save(tmp_path / "plain.npy", spots(1))
    well, plain = rows_of(run_voxpace("segment", "well.tif", "plain.npy", "--channel", 0).stdout)
    assert (well["mean"], plain["mean_DAPI"], plain["area_um2"]) == ("", "", "")
    assert_allclose([float(well["mean_DAPI"]), float(plain["mean"])], 470, rtol=0.1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["well.tif"], "GFP, 488, DAPI"),
        (["well.tif", "--channel", 2], "--channel 2"),
        (["colour.npy"], "space or channels"),
        (["colour.npy", "--channel", 0, "--diameter", "12um"], "no spacing"),
        (["line.npy"], "2 or 3 in space"),
    ],
)
def test_what_is_ambiguous_is_refused(run_voxpace, tmp_path, arguments, words):
    write_well(tmp_path / "well.tif", 2)
    np.save(tmp_path / "colour.npy", np.dstack([spots(2), spots(1), spots(0)]))
    np.save(tmp_path / "line.npy", np.arange(9))
    assert words in run_voxpace("segment", *arguments, "-o", "out.tif", status=1).stderr
    assert not (tmp_path / "out.tif").exists()


def test_shapes_follow_the_spacing_and_name_their_unit(run_voxpace, tmp_path):
    affine = np.diag([0.5, 0.25, 7, 1])
    nibabel.save(nibabel.Nifti1Image(spots(3).T[..., None], affine), tmp_path / "a.nii")
    stats = ["diameter", "surface", "axis_lengths", "eccentricity", "touches_border", "volume"]
    options = "--unit", "mm", "--stats", ",".join(stats), "-o", "labels.npy", "--table", "-"
    rows = rows_of(run_voxpace("segment", "a.nii", *options).stdout)
    labels = np.load(tmp_path / "labels.npy")[0]
    right = vp.label_stats(labels, stats=stats, spacing=(0.25, 0.5), background=0)
    columns = {
        "area_mm2": right["volume"],
        "diameter_mm": right["diameter"],
        "surface_mm": right["surface"],
        "axis_lengths_mm_0": right["axis_lengths"][:, 0],
        "axis_lengths_mm_1": right["axis_lengths"][:, 1],
        "eccentricity": right["eccentricity"],
        "touches_border": [0, 0, 0],
    }
    assert list(rows[0]) == ["file", "label", "count", *columns]
    for name, values in columns.items():
        assert_allclose([float(row[name]) for row in rows], values)


@pytest.mark.parametrize("shape", [(1, 60, 200, 1), (1, 1, 1, 60, 200)])
def test_unnamed_axes_of_one_sample_are_no_obstacle(run_voxpace, tmp_path, shape):
    np.save(tmp_path / "a.npy", spots(3).reshape(shape))
    done = run_voxpace("segment", "a.npy", "-o", "b.npy", "--table", "-", "--plot", "a.png")
    assert_allclose(sorted(float(row["centroid_1"]) for row in rows_of(done.stdout)), [20, 60, 100], atol=0.5)
    assert_array_equal(np.load(tmp_path / "b.npy"), vp.segment(spots(3)).labels.reshape(shape), strict=True)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA"])
def test_a_grey_picture_has_one_table_however_it_was_saved(run_voxpace, tmp_path, mode):
    picture = Image.fromarray((spots(3) // 3).astype("uint8"))
    picture.save(tmp_path / "a.png")
    expected = run_voxpace("segment", "a.png").stdout
    picture.convert(mode).save(tmp_path / "a.png")
    assert run_voxpace("segment", "a.png").stdout == expected


def test_counts_come_in_the_order_of_the_files(run_voxpace, tmp_path):
    np.save(tmp_path / "slow.npy", np.tile(spots(5), (20, 6)))
    np.save(tmp_path / "quick.npy", spots(1))
    done = run_voxpace("segment", "slow.npy", "quick.npy", "--table", "cells.csv")
    assert done.stdout == "slow.npy: 600 objects\nquick.npy: 1 object\n"

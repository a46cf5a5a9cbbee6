"""NRRD and NIfTI pairs, against pynrrd and nibabel."""

import gzip
import json

import nibabel as nib
import nrrd
import numpy as np
import pytest
import tifffile

VALUES = np.arange(4 * 5 * 6, dtype="int16").reshape(4, 5, 6) - 7
AFFINE = np.array([[0, -2, 0, 10], [1.5, 0, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])
TO_LPS = np.diag([-1, -1, 1])
GEOMETRY = {
    "space": "left-posterior-superior",
    "space directions": (TO_LPS @ AFFINE[:3, :3]).T,
    "space origin": TO_LPS @ AFFINE[:3, 3],
}


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def write_nrrd(path, values, header):
    nrrd.write(str(path), values, dict(header), index_order="C")


def read_nrrd(path):
    return nrrd.read(str(path), index_order="C")


@pytest.mark.parametrize("encoding", ["raw", "gzip", "ascii"])
@pytest.mark.parametrize(("source", "target"), [("a.nrrd", "b.nhdr"), ("a.nhdr", "ü.NRRD")])
def test_nrrd_keeps_its_fields(run_voxpace, tmp_path, encoding, source, target):
    pairs = {"Segment0_Name": "ribs: left", "Segment0_Tags": "a|b" * 900}
    write_nrrd(tmp_path / source, VALUES, {**GEOMETRY, **pairs, "encoding": encoding, "labels": list("uvw")})
    assert run_voxpace("convert", source, "-o", target).stderr == ""
    values, header = read_nrrd(tmp_path / target)
    assert_same(values, VALUES)
    assert {key: header[key] for key in pairs} == pairs
    assert header["labels"] == list("uvw")
    for key, value in GEOMETRY.items():
        np.testing.assert_array_equal(header[key], value)


@pytest.mark.parametrize(
    "dtype", ["int8", "uint8", "uint16", "int32", "int64", "uint64", "float32", "float64"]
)
def test_arrays_become_nrrd(run_voxpace, tmp_path, dtype):
    np.save(tmp_path / "a.npy", VALUES.astype(dtype))
    run_voxpace("convert", "a.npy", "a.nrrd")
    assert_same(read_nrrd(tmp_path / "a.nrrd")[0], VALUES.astype(dtype))


@pytest.mark.parametrize(
    ("fields", "data"),
    [
        ("encoding: raw\ndata file: 100%s.raw", b"\x1f\x8b\x08\x00"),
        ("encoding: raw\nline skip: 1\nbyte skip: 3\ndatafile: 100%s.raw", b"title\nabc\x1f\x8b\x08\x00"),
        ("encoding: raw\nbyte skip: -1\ndata file: 100%s.raw", b"preamble.\x1f\x8b\x08\x00"),
        ("encoding: gz\nbyte skip: 2\ndata file: 100%s.raw", gzip.compress(b"ab\x1f\x8b\x08\x00", mtime=0)),
        ("encoding: text\ndata file: 100%s.raw", b"+8075,\r\n 2048"),
    ],
)
def test_detached_data_is_found(run_voxpace, tmp_path, fields, data):
    header = f"NRRD0004\ntype: ushort\ndimension: 1\nsizes: 2\nendian: big\n{fields}"
    (tmp_path / "a.nhdr").write_text(header, newline="\r\n")
    (tmp_path / "100%s.raw").write_bytes(data)
    run_voxpace("convert", "a.nhdr", "a.npy")
    assert np.load(tmp_path / "a.npy").tolist() == [8075, 2048]


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("encoding: text\n\n1 256", "'256'"),
        ("encoding: text\n\n1   ", "1 of its 2"),
        ("encoding: gzip\n\nab", "not gzip"),
        ("encoding: hex\n\n0102", "hex"),
        ("encoding: raw\ndata file: gone.raw\n", "gone.raw"),
        ("encoding: raw\ndata file: LIST\na\nb\n", "several files"),
        ("encoding: " + "x" * 5000 + "\n\nab", "limit"),
        ("encoding: text\n\n1 \x1b[2J", "\\x1b[2J"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_nrrd_is_explained(run_voxpace, tmp_path, rest, cause):
    (tmp_path / "a.nrrd").write_text(f"NRRD0004\ntype: uchar\ndimension: 1\nsizes: 2\n{rest}")
    (line,) = run_voxpace("info", "a.nrrd", status=1).stderr.splitlines()
    assert cause in line


@pytest.mark.parametrize("shape", [(6, 5), (6, 5, 4), (6, 5, 2, 2)])
def test_orientation_travels_between_nifti_and_nrrd(run_voxpace, tmp_path, shape):
    values = VALUES.ravel()[: np.prod(shape)].reshape(shape)
    affine = AFFINE if len(shape) > 2 else AFFINE @ np.diag([1, 1, 1 / 3, 1])
    nib.save(nib.Nifti1Image(values, affine), tmp_path / "a.nii")
    run_voxpace("convert", "a.nii", "a.nrrd")
    found, header = read_nrrd(tmp_path / "a.nrrd")
    assert_same(found, values.T)
    space = slice(min(len(shape), 3))
    np.testing.assert_array_equal(
        header["space directions"][space], GEOMETRY["space directions"][space, space]
    )
    np.testing.assert_array_equal(header["space origin"], GEOMETRY["space origin"][space])
    run_voxpace("convert", "a.nrrd", "b.nii")
    back = nib.load(tmp_path / "b.nii")
    assert_same(np.asarray(back.dataobj), values)
    np.testing.assert_allclose(back.affine, affine)


def test_layers_of_a_segmentation_are_channels(run_voxpace, tmp_path):
    layers = np.stack([VALUES, VALUES + 1], axis=-1)
    directions = np.vstack([np.full(3, np.nan), GEOMETRY["space directions"]])
    header = {**GEOMETRY, "space directions": directions, "kinds": ["list", "domain", "domain", "domain"]}
    write_nrrd(tmp_path / "a.seg.nrrd", layers, header)
    info = json.loads(run_voxpace("info", "a.seg.nrrd", "--json").stdout)
    assert (info["axes"], info["spacing"]) == ("ZYXC", [3, 2, 1.5, None])
    run_voxpace("convert", "a.seg.nrrd", "a.nii")
    assert_same(np.asarray(nib.load(tmp_path / "a.nii").dataobj)[:, :, :, 0], layers.transpose(2, 1, 0, 3))


def test_time_stays_time_in_nifti(run_voxpace, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VALUES, ome=True, metadata={"axes": "TYX"})
    run_voxpace("convert", "a.tif", "a.nii")
    assert_same(np.asarray(nib.load(tmp_path / "a.nii").dataobj), VALUES[:, None].T)


def test_stats_lines_up_a_nrrd_with_a_flipped_nifti(run_voxpace, tmp_path):
    write_nrrd(tmp_path / "labels.nrrd", (VALUES % 6 == 0).astype("uint8"), GEOMETRY)
    nib.save(nib.Nifti1Image(VALUES.T, AFFINE).slicer[::-1], tmp_path / "values.nii")
    table = run_voxpace("stats", "labels.nrrd", "values.nii", "--stats", "sum").stdout
    assert table.splitlines()[-1] == f"1,20,{VALUES[VALUES % 6 == 0].sum()}"


@pytest.mark.parametrize("kind", [nib.Nifti1Pair, nib.Nifti2Pair])
@pytest.mark.parametrize(("source", "target"), [("a.hdr", "b.nii"), ("a.img", "B.HDR"), ("a.hdr", "a.img")])
def test_nifti_pairs(run_voxpace, tmp_path, kind, source, target):
    nib.save(kind(VALUES.T, AFFINE), tmp_path / "a.hdr")
    assert run_voxpace("convert", source, "-o", target).stderr == ""
    found = nib.load(tmp_path / target)
    assert_same(np.asarray(found.dataobj), VALUES.T)
    np.testing.assert_allclose(found.affine, AFFINE)

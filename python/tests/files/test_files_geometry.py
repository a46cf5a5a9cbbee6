"""Place, spacing and time through conversions and commands, against nibabel, SimpleITK and tifffile."""

import csv
import io
import itertools
import json

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

# Oblique and left-handed. As nibabel has them, the arrays here have x first.
AFFINE = nib.affines.from_matvec(
    Rotation.from_euler("xyz", [10, 20, 100], degrees=True).as_matrix() * [0.5, -2, 3], [10, -20, 30]
)
FILM = np.random.default_rng(0).integers(0, 200, (7, 6, 5, 3), dtype="uint16")
PLACED = ["nii", "nii.gz", "nrrd", "tif", "ome.tif"]


def info(run_voxpace, *arguments):
    return json.loads(run_voxpace("info", *arguments, "--json").stdout)


def column(run_voxpace, name, *arguments):
    return [float(row[name]) for row in csv.DictReader(io.StringIO(run_voxpace("stats", *arguments).stdout))]


def save_nifti(path, values, affine=AFFINE, time_step=2.5, units=("mm", "sec")):
    image = nib.Nifti1Image(values, affine)
    image.header.set_xyzt_units(*units)
    image.header["pixdim"][4] = time_step
    image.header["toffset"] = 4 * time_step
    image.to_filename(path)


def assert_same_in_itk(found, expected):
    found, expected = sitk.ReadImage(found), sitk.ReadImage(expected)
    assert_array_equal(sitk.GetArrayFromImage(found), sitk.GetArrayFromImage(expected), strict=True)
    for part in sitk.Image.GetOrigin, sitk.Image.GetSpacing, sitk.Image.GetDirection:
        assert_allclose(part(found), part(expected), atol=1e-5)


@pytest.mark.parametrize(("first", "second"), list(itertools.product(PLACED[1:], repeat=2)))
def test_a_film_keeps_its_place_and_time_through_any_two_formats(run_voxpace, tmp_path, first, second):
    save_nifti(tmp_path / "in.nii", FILM)
    for source, target in itertools.pairwise(["in.nii", f"a.{first}", f"b.{second}", "out.nii"]):
        run_voxpace("convert", source, target)
    found = nib.load(tmp_path / "out.nii")
    assert_array_equal(np.asarray(found.dataobj), FILM, strict=True)
    assert_allclose(found.affine, AFFINE, atol=1e-5)
    assert_allclose(found.header.get_zooms(), [0.5, 2, 3, 2.5], rtol=1e-6)
    assert (found.header.get_xyzt_units(), found.header["toffset"]) == (("mm", "sec"), 10)


@pytest.mark.parametrize("between", ["png", "nrrd", "tif", "ome.tif"])
def test_a_slice_keeps_its_height(run_voxpace, tmp_path, between):
    affine = np.array([[0, -2, 0, 10], [1.5, 0, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])
    save_nifti(tmp_path / "in.nii", FILM[:, :, 0, 0], affine)
    run_voxpace("convert", "in.nii", f"a.{between}")
    run_voxpace("convert", f"a.{between}", "out.nii")
    assert_array_equal(nib.load(tmp_path / "out.nii").affine, affine)
    assert_same_in_itk(tmp_path / "out.nii", tmp_path / "in.nii")


def itk_image(rank, channels):
    shape = (3, 5, 6, 7)[-rank:] + ((channels,) if channels > 1 else ())
    values = np.random.default_rng(1).random(shape, "float32")
    image = sitk.GetImageFromArray(values, isVector=channels > 1)
    direction = np.eye(rank)
    direction[:2, :2] = [[0.6, -0.8], [0.8, 0.6]]
    image.SetDirection(direction.ravel())
    image.SetSpacing([0.5, 2, 3, 7][:rank])
    image.SetOrigin([10, -20, 30, 40][:rank])
    return image


@pytest.mark.parametrize(
    ("rank", "channels", "source", "target"),
    [
        *((rank, channels, "nrrd", "nii") for rank, channels in [(2, 1), (3, 1), (4, 1), (2, 2), (3, 2)]),
        *((rank, channels, "nii", "nrrd") for rank, channels in [(2, 1), (3, 1), (2, 2), (3, 2)]),
        (4, 1, "nrrd", "nrrd"),
    ],
)
def test_itk_finds_its_images_in_the_same_place(run_voxpace, tmp_path, rank, channels, source, target):
    sitk.WriteImage(itk_image(rank, channels), tmp_path / f"a.{source}")
    run_voxpace("convert", f"a.{source}", f"b.{target}")
    assert_same_in_itk(tmp_path / f"b.{target}", tmp_path / f"a.{source}")


def test_an_oblique_plane_becomes_a_volume_of_one_slice(run_voxpace, tmp_path):
    save_nifti(tmp_path / "plane.nii", FILM[:, :, 0, 0])
    save_nifti(tmp_path / "volume.nii", FILM[:, :, :1, 0])
    run_voxpace("convert", "plane.nii", "a.nrrd")
    assert_same_in_itk(tmp_path / "a.nrrd", tmp_path / "volume.nii")


def test_a_far_origin_is_not_rounded_by_voxels(run_voxpace, tmp_path):
    header = {"space": "RAS", "space directions": 1e-6 * np.eye(3), "space origin": [100.000003, 0, 0]}
    nrrd.write(str(tmp_path / "a.nrrd"), FILM[..., 0], header)
    run_voxpace("convert", "a.nrrd", "b.nii")
    assert nib.load(tmp_path / "b.nii").affine[0, 3] == 100.000003


def test_the_minima_of_a_nrrd_are_its_origin(run_voxpace, tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), FILM[..., 0], {"spacings": [1, 2, 3], "axis mins": [5, -6, 7]})
    run_voxpace("convert", "a.nrrd", "b.nii")
    assert_same_in_itk(tmp_path / "b.nii", tmp_path / "a.nrrd")


@pytest.mark.parametrize("name", ["a.nii", "b.nrrd", "b.tif"])
@pytest.mark.parametrize("shear", [0, 1.5])
def test_a_volume_is_the_affines_whatever_pixdim_says(run_voxpace, tmp_path, name, shear):
    image = nib.Nifti1Image(np.ones((2, 2, 2), "uint8"), None)
    image.header.set_sform([[2, 0, 0, 0], [0, 2, shear, 0], [0, 0, 2, 0], [0, 0, 0, 1]], code=2)
    image.to_filename(tmp_path / "a.nii")
    assert nib.load(tmp_path / "a.nii").header.get_zooms() == (1, 1, 1)
    run_voxpace("convert", "a.nii", name, "--overwrite")
    assert column(run_voxpace, "volume", name, "--stats", "volume", "--spacing", "header") == [
        pytest.approx(64)
    ]


def test_an_sform_of_zeros_gives_way_to_the_qform(run_voxpace, tmp_path):
    image = nib.Nifti1Image(FILM[..., 0], None)
    image.header.set_qform(AFFINE, code=1)
    image.header["sform_code"] = 1
    (tmp_path / "a.nii").write_bytes(image.to_bytes())
    assert info(run_voxpace, "a.nii")["spacing"] == pytest.approx([3, 2, 0.5])


@pytest.mark.parametrize(("step", "unit"), [(2, "sec"), (2000, "msec"), (2e6, "usec"), (2, "unknown")])
def test_time_is_in_seconds(run_voxpace, tmp_path, step, unit):
    save_nifti(tmp_path / "a.nii", FILM, np.diag([500, 500, 500, 1]), step, ("micron", unit))
    run_voxpace("convert", "a.nii", "a.tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert (file.imagej_metadata["finterval"], file.imagej_metadata["spacing"]) == (2, 0.5)
    run_voxpace("convert", "a.nii", "a.nrrd")
    header = nrrd.read_header(str(tmp_path / "a.nrrd"))
    assert (header["spacings"][3], header["units"][3]) == (2, "s")


def test_a_spectrum_has_no_time_step(run_voxpace, tmp_path):
    save_nifti(tmp_path / "a.nii", FILM, units=("mm", "hz"))
    assert info(run_voxpace, "a.nii")["spacing"][0] is None


@pytest.mark.parametrize("name", ["b.nii", "b.nrrd", "b.ome.tif"])
@pytest.mark.parametrize(("metadata", "step"), [({"finterval": 3, "tunit": "min"}, 180), ({}, None)])
def test_a_time_step_needs_no_pixel_size_and_is_not_made_up(run_voxpace, tmp_path, name, metadata, step):
    tifffile.imwrite(tmp_path / "a.tif", FILM[..., 0], imagej=True, metadata={"axes": "TYX", **metadata})
    run_voxpace("convert", "a.tif", name)
    found = info(run_voxpace, name)
    assert (found["axes"][0], (found["spacing"] or [None])[0]) == ("T", step)


@pytest.mark.parametrize(
    ("unit", "millimetres"),
    [
        *((unit, 1e-3) for unit in ["micrometre", "Microns", "micro meters", "UM", "\\u00B5m", "µm", "μm"]),
        *((unit, 1e-6) for unit in ["nanometer", "nm", "Nanometres"]),
        *((unit, 1e-7) for unit in ["Angstrom", "Å", "\\u00C5", "Ångström"]),
        *[("millimetres", 1), ("centimeter", 10), ("Meters", 1e3), ("inches", 25.4), ("pm", 1e-9)],
        *[("pixel", None), ("ms", None)],
    ],
)
def test_any_spelling_of_a_unit_is_read(run_voxpace, tmp_path, unit, millimetres):
    description = f"ImageJ=1.54\nunit={unit}\n".encode()
    tifffile.imwrite(
        tmp_path / "a.tif", FILM[..., 0, 0], description=description, metadata=None, resolution=(4, 2)
    )
    expected = millimetres and pytest.approx([millimetres / 2, millimetres / 4])
    assert info(run_voxpace, "a.tif")["spacing"] == expected


def test_nrrd_and_ome_have_units_too(run_voxpace, tmp_path):
    header = {"spacings": [2, 3, 500], "units": ["Microns", "nanometer", "msec"]}
    nrrd.write(str(tmp_path / "a.nrrd"), FILM[..., 0], header)
    sizes = {"PhysicalSizeX": 2, "PhysicalSizeY": 3, "PhysicalSizeYUnit": "nm"}
    times = {"TimeIncrement": 5e5, "TimeIncrementUnit": "µs"}
    tifffile.imwrite(tmp_path / "a.ome.tif", FILM[..., 0], metadata={"axes": "TYX", **sizes, **times})
    for name in "a.nrrd", "a.ome.tif":
        found = info(run_voxpace, name)
        assert (found["axes"], found["spacing"]) == ("TYX", pytest.approx([0.5, 3e-6, 2e-3]))


@pytest.mark.parametrize(("unit", "size"), [("INCH", None), ("CENTIMETER", 10), ("MICROMETER", 1e-3)])
def test_a_resolution_is_a_spacing_unless_it_is_for_the_printer(run_voxpace, tmp_path, unit, size):
    tifffile.imwrite(tmp_path / "a.tif", FILM[..., 0, 0], resolution=(4, 2), resolutionunit=unit)
    run_voxpace("convert", "a.tif", "b.tif")
    for name in "a.tif", "b.tif":
        assert info(run_voxpace, name)["spacing"] == (size and pytest.approx([size / 2, size / 4]))


def test_a_tiff_from_itk_has_its_spacing(run_voxpace, tmp_path):
    sitk.WriteImage(itk_image(2, 1), tmp_path / "a.tif")
    assert info(run_voxpace, "a.tif")["spacing"] == pytest.approx([2, 0.5])


@pytest.mark.parametrize("ending", ["nii", "nrrd", "tif"])
def test_a_projection_over_time_meets_a_flipped_atlas(run_voxpace, tmp_path, ending):
    save_nifti(tmp_path / "film.nii", FILM)
    labels = np.indices(FILM.shape[:3], "uint8")[0] // 4
    nib.Nifti1Image(labels, AFFINE).slicer[::-1].to_filename(tmp_path / "atlas.nii")
    run_voxpace("minmax", "film.nii", "--axis", 0, "-o", f"peak.{ending}")
    means = column(run_voxpace, "mean_1", "atlas.nii", f"peak.{ending}")
    assert_allclose(means, [FILM.max(3)[labels == each].mean() for each in (0, 1)])


@pytest.mark.parametrize(("axis", "columns"), [(1, [0, 1, 2]), (2, [0, 2, 1]), (3, [1, 2, 0])])
def test_a_projection_in_space_keeps_the_other_axes(run_voxpace, tmp_path, axis, columns):
    image = nib.Nifti1Image(FILM, AFFINE)
    image.header.set_sform(AFFINE, code="mni")
    image.header["pixdim"][4] = 2.5
    image.to_filename(tmp_path / "film.nii")
    run_voxpace("minmax", "film.nii", "--axis", axis, "-o", "peak.nii")
    found = nib.load(tmp_path / "peak.nii")
    assert_array_equal(found.dataobj[:, :, 0, :, 1], FILM.max(3 - axis))
    assert_allclose(found.affine, AFFINE[:, [*columns, 3]], atol=1e-5)
    assert (found.header.get_zooms()[3], found.header["sform_code"]) == (2.5, 4)


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_nifti_keeps_its_extensions_in_either_byte_order(run_voxpace, tmp_path, kind, order):
    image = kind(FILM, AFFINE, kind.header_class(endianness=order))
    extensions = [
        nib.nifti1.Nifti1Extension(code, text) for code, text in [(6, b"a comment"), (4, b"<afni/>" * 9)]
    ]
    image.header.extensions.extend(extensions)
    image.header.set_intent("z score")
    image.to_filename(tmp_path / "a.nii")
    run_voxpace("smooth", "a.nii", "b.hdr", "--sigma", 1)
    run_voxpace("smooth", "b.hdr", "c.nii", "--sigma", 1, "--order", "0,0,1")
    for name, intent in ("b.hdr", "z score"), ("c.nii", "none"):
        header = nib.load(tmp_path / name).header
        assert (list(header.extensions), header.get_intent()[0]) == (extensions, intent)


def test_a_corrected_spacing_counts_before_an_old_note(run_voxpace, tmp_path):
    save_nifti(tmp_path / "a.nii", FILM[..., 0])
    run_voxpace("convert", "a.nii", "a.tif")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["XResolution"].overwrite((10, 1))
    found = info(run_voxpace, "a.tif")
    assert found["affine"] is None
    assert_allclose(found["spacing"], [3, 2, 0.1], rtol=1e-6)


def test_a_negative_spacing_mirrors_a_nrrd(run_voxpace, tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), FILM[..., 0], {"spacings": [-1, 2, 3]})
    run_voxpace("convert", "a.nrrd", "b.nii")
    assert_same_in_itk(tmp_path / "b.nii", tmp_path / "a.nrrd")


@pytest.mark.parametrize("label", ["c", "Channel"])
def test_a_label_names_the_channels_of_a_nrrd(run_voxpace, tmp_path, label):
    nrrd.write(str(tmp_path / "a.nrrd"), FILM[..., 0], {"spacings": [1, 2, 3], "labels": [label, "x", "y"]})
    found = info(run_voxpace, "a.nrrd")
    assert (found["axes"], found["spacing"]) == ("YXC", [3, 2, None])


@pytest.mark.parametrize("axes", ["TYX", "ZYX"])
@pytest.mark.parametrize("pixel", [None, 0.5e-3])
def test_nifti_makes_up_no_voxel_size(run_voxpace, tmp_path, axes, pixel):
    sizes = {"resolution": (2, 2), "metadata": {"axes": axes, "unit": "um"}}
    options = sizes if pixel and axes == "TYX" else {"metadata": {"axes": axes}}
    if pixel and axes == "ZYX":
        options["metadata"] |= {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.tif", FILM[..., 0], imagej=axes == "TYX", ome=axes == "ZYX", **options)
    run_voxpace("convert", "a.tif", "a.nii")
    run_voxpace("smooth", "a.nii", "b.nii", "--sigma", "1")
    for name in "a.nii", "b.nii":
        steps = info(run_voxpace, name)["spacing"] or [None] * 3
        assert steps[-3:] == pytest.approx([None, pixel, pixel])


def test_a_voxel_size_that_is_added_to_nifti_later_counts(run_voxpace, tmp_path):
    np.save(tmp_path / "a.npy", FILM[..., 0])
    run_voxpace("convert", "a.npy", "a.nii")
    scan = nib.load(tmp_path / "a.nii")
    nib.Nifti1Image(scan.dataobj, np.diag([1, 1, 3, 1]), scan.header).to_filename(tmp_path / "b.nii")
    assert nib.load(tmp_path / "b.nii").header.extensions
    assert info(run_voxpace, "b.nii")["spacing"] == [3, 1, 1]


def test_a_film_is_measured_and_filtered_alike_as_tiff_and_nifti(run_voxpace, tmp_path):
    metadata = {"axes": "TYX", "unit": "um"}
    tifffile.imwrite(
        tmp_path / "a.tif", FILM[..., 0] // 50, imagej=True, resolution=(2, 2), metadata=metadata
    )
    run_voxpace("convert", "a.tif", "a.nii")
    areas = [
        column(run_voxpace, "volume", name, "--stats", "volume", "--unit", "um")
        for name in ("a.tif", "a.nii")
    ]
    assert_allclose(*areas, rtol=1e-6)
    for command in ["smooth", "--sigma", "1um"], ["filter", "median", "--radius", "1.1um"]:
        for ending in "tif", "nii":
            run_voxpace(*command, f"a.{ending}", "-o", f"{ending}.npy")
        assert_allclose(np.load(tmp_path / "nii.npy")[:, 0], np.load(tmp_path / "tif.npy"), rtol=1e-5)

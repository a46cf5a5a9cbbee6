"""Calibration, channels and a format's own metadata, and files of several images."""

import itertools
import json
import struct

import nibabel as nib
import nrrd
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

STACK = np.random.default_rng(0).integers(1, 200, (5, 2, 6, 7), dtype="uint16")
PLANE = STACK[0, 0]
NAMES = ['DAPI <"405">', "α-tubulin; 50%, red"]  # noqa: RUF001


@pytest.fixture
def read(run_voxpace, tmp_path):
    def values(name, *flags):
        run_voxpace("convert", name, "-o", "read.npy", *flags)
        return np.load(tmp_path / "read.npy")

    return values


def write_imagej(path, values, lines):
    description = "\n".join(["ImageJ=1.54f", *lines.split(), ""])
    tifffile.imwrite(path, values, description=description, metadata=None, photometric="minisblack")


def ome_images(path):
    with tifffile.TiffFile(path) as file:
        images = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
    return images if isinstance(images, list) else [images]


@pytest.mark.parametrize("name", ["a.tif", "b.tif", "b.nii"])
def test_imagej_stores_int16_with_an_offset(run_voxpace, read, tmp_path, name):
    values = np.array([[-32768, -1000, 0, 32767]], "int16")
    write_imagej(tmp_path / "a.tif", (values.astype(int) + 32768).astype("uint16"), "cf=0 c0=-32768.0 c1=1.0")
    if name != "a.tif":
        run_voxpace("convert", "a.tif", name)
    assert_array_equal(read(name), values, strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize(
    ("lines", "function"),
    [
        ("cf=0 c0=-1024 c1=1", lambda x: x - 1024),
        ("cf=0 c0=-50 c1=0.5 zeroclip=true", lambda x: np.maximum(x / 2 - 50, 0)),
        ("cf=2 c0=1 c1=2 c2=3 c3=4.0E-2", lambda x: 1 + 2 * x + 3 * x**2 + 0.04 * x**3),
        ("cf=4 c0=2 c1=0.01", lambda x: 2 * np.exp(x / 100)),
        ("cf=5 c0=2 c1=0.5", lambda x: 2 * np.sqrt(x)),
        ("cf=7 c0=1 c1=2 c2=50 c3=9", lambda x: 9 - 8 / (1 + (x / 50) ** 2)),
    ],
)
def test_imagej_calibration_is_applied_once(run_voxpace, read, tmp_path, dtype, lines, function):
    write_imagej(tmp_path / "a.tif", PLANE.astype(dtype), f"{lines} vunit=HU")
    run_voxpace("convert", "a.tif", "b.tif")
    assert_allclose(read("b.tif"), function(PLANE.astype(float)), rtol=1e-6)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert (file.imagej_metadata["vunit"], file.imagej_metadata.get("cf")) == ("HU", None)


@pytest.mark.parametrize(
    ("lines", "cause"), [("cf=8 c0=1 c1=2 vunit=x", "cf=8"), ("order=zzt", "order 'zzt'")]
)
def test_what_imagej_means_is_not_guessed(run_voxpace, tmp_path, lines, cause):
    write_imagej(tmp_path / "a.tif", PLANE, lines)
    assert cause in run_voxpace("info", "a.tif", status=1).stderr


@pytest.mark.parametrize("order", ["".join(each) for each in itertools.permutations("czt")])
def test_imagej_planes_come_in_the_order_given(run_voxpace, read, tmp_path, order):
    planes = np.arange(24 * 30, dtype="uint16").reshape(24, 5, 6)
    write_imagej(tmp_path / "a.tif", planes, f"images=24 channels=2 slices=3 frames=4 order={order}")
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        axes, expected = file.series[0].axes, file.asarray()
    assert axes == order.upper()[::-1] + "YX"
    assert json.loads(run_voxpace("info", "a.tif", "--json").stdout)["axes"] == axes
    assert_array_equal(read("a.tif"), expected)


@pytest.mark.parametrize("order", ["<", ">"])
def test_every_float16_is_read_as_float32(read, tmp_path, order):
    halves = np.arange(2**16, dtype="uint16").view("float16").reshape(256, 256)
    np.save(tmp_path / "a.npy", halves.astype(f"{order}f2", order="F"))
    tifffile.imwrite(tmp_path / "a.tif", halves, byteorder=order)
    for name in "a.npy", "a.tif":
        assert_array_equal(read(name), halves.astype("float32"), strict=True)


def test_a_predictor_without_compression_is_refused(run_voxpace, tmp_path):
    # tifffile will not write this, so another tag is given the predictor's number.
    tifffile.imwrite(tmp_path / "a.tif", PLANE, extratags=[(316, "H", 1, 2, False)], byteorder="<")
    content = (tmp_path / "a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(content.replace(struct.pack("<HH", 316, 3), struct.pack("<HH", 317, 3)))
    assert "predictor" in run_voxpace("info", "a.tif", status=1).stderr


@pytest.mark.parametrize("name", ["b.nii", "b.nrrd", "b.tif"])
def test_true_is_stored_as_one(run_voxpace, read, tmp_path, name):
    np.save(tmp_path / "a.npy", np.array([[0, 1, 255]], "uint8").view(bool))
    run_voxpace("convert", "a.npy", name)
    assert read(name).tolist() == [[0, 1, 1]]


def write_ome(path):
    channels = {"Name": NAMES, "Color": [65535, -16776961], "EmissionWavelength": [461, 617]}
    metadata = {
        "axes": "ZCYX",
        "Name": "well B3",
        "PhysicalSizeX": 0.5,
        "PhysicalSizeY": 0.5,
        "Channel": channels,
    }
    tifffile.imwrite(path, STACK, metadata=metadata)


@pytest.mark.parametrize("command", ["convert", "smooth", "patch"])
def test_an_ome_tiff_keeps_its_description(run_voxpace, tmp_path, command):
    write_ome(tmp_path / "a.ome.tif")
    if command == "patch":
        run_voxpace("diff", "a.ome.tif", "a.ome.tif", "-o", "edit.vxp")
    rest = {"convert": [], "smooth": ["--sigma", 0], "patch": ["edit.vxp"]}[command]
    run_voxpace(command, "a.ome.tif", *rest, "b.tif")
    [given], [written] = ome_images(tmp_path / "a.ome.tif"), ome_images(tmp_path / "b.tif")
    given["Pixels"]["Type"] = "float" if command == "smooth" else "uint16"
    assert written == given
    assert_array_equal(tifffile.imread(tmp_path / "b.tif"), STACK)


@pytest.mark.parametrize("between", ["nii", "nrrd", "tif"])
def test_channel_names_survive_other_formats_and_projections(run_voxpace, tmp_path, between):
    write_ome(tmp_path / "a.ome.tif")
    run_voxpace("convert", "a.ome.tif", f"b.{between}")
    run_voxpace("convert", f"b.{between}", "c.ome.tif")
    assert [each["Name"] for each in ome_images(tmp_path / "c.ome.tif")[0]["Pixels"]["Channel"]] == NAMES
    run_voxpace("minmax", "a.ome.tif", "--axis", 0, "-o", f"peak.{between}")
    assert json.loads(run_voxpace("info", f"peak.{between}", "--json").stdout)["channels"] == NAMES


@pytest.mark.parametrize("order", ["<", ">"])
def test_an_imagej_tiff_keeps_its_labels_and_colours(run_voxpace, tmp_path, order):
    tables = [np.outer(colour, np.arange(256)).astype("uint8") for colour in ([0, 0, 1], [1, 0, 0])]
    metadata = {"axes": "ZCYX", "mode": "composite", "xorigin": 3, "Labels": NAMES * 5, "LUTs": tables}
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, byteorder=order, metadata=metadata)
    run_voxpace("smooth", "a.tif", "b.tif", "--sigma", 0)
    with tifffile.TiffFile(tmp_path / "a.tif") as given, tifffile.TiffFile(tmp_path / "b.tif") as written:
        np.testing.assert_equal(written.imagej_metadata, given.imagej_metadata)
        assert_array_equal(written.asarray(), STACK)
    run_voxpace("convert", "a.tif", "b.ome.tif")
    channels = ome_images(tmp_path / "b.ome.tif")[0]["Pixels"]["Channel"]
    assert [(each["Name"], each["Color"]) for each in channels] == [(NAMES[0], 65535), (NAMES[1], -16776961)]


def test_a_tint_stays_with_its_values(run_voxpace, tmp_path):
    tint = np.outer([0, 257, 0], np.arange(256)).astype("uint16")
    tifffile.imwrite(tmp_path / "a.tif", PLANE.astype("uint8"), imagej=True, colormap=tint)
    run_voxpace("smooth", "a.tif", "b.tif", "--sigma", 1, "--dtype", "uint8")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert file.series[0].shape == PLANE.shape
        assert_array_equal(file.pages[0].colormap, tint)


@pytest.mark.parametrize("order", ["<", ">"])
def test_a_geotiff_stays_where_it_is(run_voxpace, tmp_path, order):
    tags = [
        (33550, "d", 3, (30, 30, 0)),
        (33922, "d", 6, (0, 0, 0, 440720.5, 3751320.25, 0)),
        (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32611)),
        (34737, "s", 0, "WGS 84|"),
        (42113, "s", 0, "-9999"),
        (315, "s", 0, "someone"),
    ]
    options = {"planarconfig": "separate", "photometric": "minisblack", "metadata": None, "byteorder": order}
    tifffile.imwrite(tmp_path / "a.tif", STACK[0], extratags=tags, **options)
    run_voxpace("smooth", "a.tif", "b.tif", "--sigma", 1)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        [page] = file.pages
        assert [page.tags[code].value for code, *_ in tags] == [value for *_, value in tags]
    run_voxpace("minmax", "a.tif", "--axis", 1, "-o", "c.tif")
    with tifffile.TiffFile(tmp_path / "c.tif") as file:
        assert not file.is_geotiff


@pytest.fixture(params=["a.ome.tif", "a.tif"])
def two_images(request, tmp_path):
    with tifffile.TiffWriter(tmp_path / request.param) as file:
        file.write(STACK, metadata={"axes": "ZCYX", "Name": "first"})
        file.write(PLANE.T.astype("uint8"), metadata={"axes": "YX", "Name": "second"})
    return request.param


def test_one_of_several_images_is_chosen(run_voxpace, read, two_images):
    assert_array_equal(read(two_images, "--image", 0), STACK, strict=True)
    assert_array_equal(read(two_images, "--image", 1), PLANE.T.astype("uint8"), strict=True)
    for flags in [], ["--image", 2], ["--image=-1"]:
        assert "--image, from 0 to 1" in run_voxpace("info", two_images, *flags, status=1).stderr


@pytest.mark.parametrize(
    "line",
    [
        "info {}",
        "minmax {}",
        "smooth {} b.npy --sigma 1",
        "stats {}",
        "label-sums {0} {0}",
        "diff {0} {0}",
        "flow {0} {0} --radius 1",
    ],
)
def test_every_command_takes_a_choice(run_voxpace, tmp_path, line):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(PLANE)
        file.write(np.tile(PLANE, (4, 4)))
    np.save(tmp_path / "alone.npy", np.tile(PLANE, (4, 4)))
    found = run_voxpace(*line.format("a.ome.tif").split(), "--image", 1).stdout
    (tmp_path / "b.npy").unlink(missing_ok=True)
    assert found.replace("YX", "QQ") == run_voxpace(*line.format("alone.npy").split()).stdout


def test_a_choice_is_for_the_files_that_offer_one(run_voxpace, tmp_path, two_images):
    np.save(tmp_path / "ones.npy", np.ones(PLANE.T.shape, "uint8"))
    for choice in "1", "0,1":
        table = run_voxpace("stats", "ones.npy", two_images, "--image", choice, "--stats", "sum").stdout
        assert table.split()[1] == f"1,42,{PLANE.sum()}"
    for arguments in ["ones.npy", two_images, "--image", "1,1"], ["ones.npy", "ones.npy", "--image", 1]:
        assert "only one image" in run_voxpace("stats", *arguments, status=1).stderr


def test_a_chosen_ome_image_is_written_alone(run_voxpace, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for name in "first", "second":
            file.write(STACK + len(name), metadata={"axes": "ZCYX", "Name": name})
    run_voxpace("convert", "a.ome.tif", "b.ome.tif", "--image", 1)
    assert [image["Name"] for image in ome_images(tmp_path / "b.ome.tif")] == ["second"]
    assert_array_equal(tifffile.imread(tmp_path / "b.ome.tif"), STACK + 6)


def test_a_file_of_an_ome_set_gives_its_own_image(run_voxpace, tmp_path):
    images = "".join(
        f'<Image><Pixels DimensionOrder="XYZCT" SizeX="7" SizeY="6"><Channel Name="{name}"/>'
        f'<TiffData IFD="0"><UUID FileName="{name}.tif">urn:{name}</UUID></TiffData></Pixels></Image>'
        for name in "ab"
    )
    tifffile.imwrite(tmp_path / "b.tif", PLANE, description=f"<OME>{images}</OME>", metadata=None)
    assert json.loads(run_voxpace("info", "b.tif", "--json").stdout)["channels"] == ["b"]


def test_a_layer_of_a_segmentation_keeps_its_own_segments(run_voxpace, tmp_path, data_file):
    path = data_file("images/nrrd/SegmentationOverlapping.seg.nrrd")
    layers, header = nrrd.read(str(path))
    assert "--image" in run_voxpace("stats", path, status=1).stderr
    run_voxpace("convert", path, "b.seg.nrrd", "--image", 1)
    layer, kept = nrrd.read(str(tmp_path / "b.seg.nrrd"))
    assert_array_equal(layer, layers[1])
    assert_array_equal(kept["space directions"], header["space directions"][1:])
    [segment] = [key[: -len("_Layer")] for key in header if key.endswith("_Layer") and header[key] == "1"]
    assert (kept["Segment0_Name"], kept["Segment0_Layer"]) == (header[f"{segment}_Name"], "0")
    assert "Segment1_Name" not in kept
    run_voxpace("convert", path, "b.nii", "--image", 1)
    assert_array_equal(nib.load(tmp_path / "b.nii").dataobj, layers[1])
    counts = [row.split(",")[2] for row in run_voxpace("stats", path, "--image", 1).stdout.splitlines()[1:]]
    assert list(map(int, counts)) == np.unique(layers[1], return_counts=True)[1].tolist()


def test_stacks_with_named_axes_are_not_joined(run_voxpace, read, tmp_path):
    for name, metadata in {"named.tif": {"axes": "CYX"}, "plain.tif": {}}.items():
        with tifffile.TiffWriter(tmp_path / name) as file:
            for channels in STACK:
                file.write(channels, metadata=metadata)
    assert "--image, from 0 to 4" in run_voxpace("info", "named.tif", status=1).stderr
    assert_array_equal(read("named.tif", "--image", 3), STACK[3], strict=True)
    assert_array_equal(read("plain.tif"), np.concatenate(STACK), strict=True)


def test_a_display_range_in_codes_is_not_kept_for_values(run_voxpace, tmp_path):
    write_imagej(tmp_path / "a.tif", PLANE + 32768, "cf=0 c0=-32768 c1=1 min=32768 max=32968")
    run_voxpace("smooth", "a.tif", "b.tif", "--sigma", 1)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert not {"min", "max"} & set(file.imagej_metadata)

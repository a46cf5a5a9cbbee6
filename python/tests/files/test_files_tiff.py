"""TIFF and JPEG, against tifffile and Pillow."""

import json
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage


def noise(shape, dtype="uint8"):
    return np.random.default_rng(1).integers(0, 120, shape).astype(dtype)


@pytest.fixture
def read(run_voxpace, tmp_path):
    """A file's values and what `info` says of it."""

    def values_and_info(name):
        assert run_voxpace("convert", name, "-o", "read.npy").stderr == ""
        return np.load(tmp_path / "read.npy"), json.loads(run_voxpace("info", name, "--json").stdout)

    return values_and_info


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "axes"),
    [
        ((5, 37, 41), "int16", {"tile": (16, 32), "compression": "zlib", "predictor": True}, "QYX"),
        ((5, 37, 41), "float64", {"byteorder": ">", "bigtiff": True, "rowsperstrip": 5}, "QYX"),
        ((3, 37, 41), "uint16", {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)}, "CYX"),
        ((2, 1, 5, 7, 9), "int64", {}, "QQQYX"),
        ((5, 7, 9), "uint8", {"metadata": None}, "QYX"),
        ((5, 7, 9), "uint16", {"imagej": True, "truncate": True, "byteorder": ">"}, "CYX"),
        ((2, 5, 7, 9, 3), "uint8", {"ome": True, "metadata": {"axes": "ZTYXS"}}, "ZTYXC"),
    ],
)
def test_layouts_are_read(read, tmp_path, shape, dtype, options, axes):
    tifffile.imwrite(tmp_path / "größe.TIF", noise(shape, dtype), **options)
    values, info = read("größe.TIF")
    assert_same(values, noise(shape, dtype))
    assert info["axes"] == axes
    assert not info["spacing"]


def test_single_bits_get_a_byte_each(read, tmp_path):
    mask = noise((9, 13)) > 60
    Image.fromarray(mask).save(tmp_path / "mask.tif", compression="group4")
    assert_same(read("mask.tif")[0], mask.astype("uint8"))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32", "uint64", "float32", "float64"])
@pytest.mark.parametrize("shape", [(6, 5), (6, 5, 3), (2, 1, 6, 5)])
def test_arrays_are_written(run_voxpace, tmp_path, dtype, shape):
    np.save(tmp_path / "a.npy", noise(shape, dtype))
    run_voxpace("convert", "a.npy", "a.tif")
    assert_same(tifffile.imread(tmp_path / "a.tif"), noise(shape, dtype))


@pytest.fixture
def hyperstack(tmp_path):
    values = noise((2, 4, 3, 6, 5), "uint16")
    metadata = {"axes": "TZCYX", "unit": "um", "spacing": 2.0, "finterval": 0.5}
    tifffile.imwrite(tmp_path / "h.tif", values, imagej=True, resolution=(4, 2), metadata=metadata)
    return values


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif", "out.nrrd"])
def test_axes_and_spacing_travel(run_voxpace, read, hyperstack, name):
    run_voxpace("convert", "h.tif", name)
    values, info = read(name)
    assert_same(values, hyperstack)
    assert info["axes"] == "TZCYX"
    assert info["spacing"] == pytest.approx([0.5, 0.002, None, 0.0005, 0.00025])


def test_tifffile_understands_our_descriptions(run_voxpace, hyperstack, tmp_path):
    for name in "out.tif", "out.ome.tif":
        run_voxpace("convert", "h.tif", name)
        with tifffile.TiffFile(tmp_path / name) as file:
            assert file.series[0].axes == "TZCYX"
            assert_same(file.asarray(), hyperstack)
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert (file.imagej_metadata["unit"], file.imagej_metadata["spacing"]) == ("um", 2)
        assert file.imagej_metadata["finterval"] == 0.5
        assert file.pages[0].resolution == (4, 2)
    with tifffile.TiffFile(tmp_path / "out.ome.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert [pixels[f"PhysicalSize{axis}"] for axis in "ZYX"] == [2, 0.5, 0.25]


def ome(size_z, inside=""):
    return (
        '<OME><Image><Pixels DimensionOrder="XYZCT" SizeX="5" SizeY="6" SizeC="1" SizeT="1" '
        f'SizeZ="{size_z}">{inside}</Pixels></Image></OME>'
    )


def write_pages(path, description):
    tifffile.imwrite(path, noise((2, 6, 5)), description=description, metadata=None)


def test_ome_pages_go_where_the_description_says(read, tmp_path):
    write_pages(tmp_path / "a.tif", ome(2, '<TiffData IFD="0" FirstZ="1"/><TiffData IFD="1" FirstZ="0"/>'))
    assert_same(read("a.tif")[0], noise((2, 6, 5))[::-1])


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        (ome(3), "3 planes"),
        (ome(2, '<TiffData IFD="0"/>'), "each plane one page"),
        (ome(2)[:40], "not XML"),
        ("ImageJ=1.5\nimages=4000000000\n", "4000000000 planes"),
        ("ImageJ=1.5\nslices=-2\n", "slices"),
        ('{"shape": [3, 6, 5]}', "3 planes"),
    ],
)
def test_missing_planes_are_not_made_up(run_voxpace, tmp_path, description, cause):
    write_pages(tmp_path / "a.tif", description)
    assert cause in run_voxpace("info", "a.tif", status=1).stderr


@pytest.mark.parametrize("is_thumbnail", [True, False])
def test_only_a_thumbnail_may_differ_from_the_stack(run_voxpace, tmp_path, is_thumbnail):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(noise((6, 5)), metadata=None)
        file.write(noise((3, 2)), metadata=None, subfiletype=int(is_thumbnail))
    done = run_voxpace("info", "a.tif", status=0 if is_thumbnail else 1)
    assert "(6, 5)" in done.stdout if is_thumbnail else "page 1 is uint8 (3, 2)" in done.stderr


@pytest.mark.parametrize("mode", ["P", "RGBA", "LA", "RGB"])
def test_colours_survive_a_tiff(run_voxpace, tmp_path, mode):
    picture = Image.fromarray(noise((6, 5, 3))).convert(mode)
    picture.save(tmp_path / "a.png")
    run_voxpace("convert", "a.png", "a.tif")
    run_voxpace("convert", "a.tif", "b.png")
    for name in "a.tif", "b.png":
        with Image.open(tmp_path / name) as found:
            assert found.mode == mode
            assert_same(np.asarray(found.convert("RGBA")), np.asarray(picture.convert("RGBA")))


@pytest.mark.parametrize("name", ["a.tif", "a.btf", "a.ome.btf"])
def test_a_btf_is_a_bigtiff(run_voxpace, hyperstack, tmp_path, name):
    run_voxpace("convert", "h.tif", name)
    with tifffile.TiffFile(tmp_path / name) as written:
        assert written.is_bigtiff == name.endswith(".btf")
        assert written.series[0].axes == "TZCYX"
        np.testing.assert_array_equal(written.asarray(), hyperstack, strict=True)


def write_deflated(path, stream, shape):
    tifffile.imwrite(
        path, iter([stream]), shape=shape, dtype="uint8", compression="zlib", rowsperstrip=shape[0]
    )


def test_a_padded_strip_is_read_to_its_end(run_voxpace, tmp_path):
    write_deflated(tmp_path / "a.tif", zlib.compress(b"\7" * 64 * 16), (9, 64))
    run_voxpace("convert", "a.tif", "a.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), np.full((9, 64), 7))


def test_damage_that_lengthens_a_strip_is_seen(run_voxpace, tmp_path):
    values = noise((9, 64)).tobytes()
    write_deflated(
        tmp_path / "a.tif", zlib.compress(b"?" + values)[:-4] + zlib.compress(values)[-4:], (9, 64)
    )
    assert "damaged" in run_voxpace("info", "a.tif", status=1).stderr


def test_planes_of_colour_become_a_png(run_voxpace, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise((3, 6, 5)), photometric="rgb", planarconfig="separate")
    run_voxpace("convert", "a.tif", "a.png")
    with Image.open(tmp_path / "a.png") as found:
        assert_same(np.asarray(found), np.moveaxis(noise((3, 6, 5)), 0, -1))


def test_stats_takes_channels_that_lie_between_axes_in_space(run_voxpace, hyperstack, tmp_path):
    np.save(tmp_path / "labels.npy", np.ones((4, 6, 5), "uint8"))
    names, row = (line.split(",") for line in run_voxpace("stats", "labels.npy", "h.tif").stdout.splitlines())
    sums = [int(value) for name, value in zip(names, row, strict=True) if name.startswith("sum")]
    assert sums == hyperstack.sum(axis=(1, 3, 4)).ravel().tolist()
    assert "3 channels" in run_voxpace("stats", "h.tif", status=1).stderr


def test_smooth_leaves_time_and_channels_alone(run_voxpace, hyperstack, tmp_path):
    run_voxpace("smooth", "h.tif", "out.tif", "--sigma", "0.001mm")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert (file.series[0].axes, file.series[0].dtype) == ("TZCYX", "float32")
        expected = ndimage.gaussian_filter(hyperstack.astype(float), (0, 0.5, 0, 2, 4), truncate=8)
        np.testing.assert_allclose(file.asarray(), expected, atol=0.05)


def test_smooth_takes_a_palette_for_its_colours(run_voxpace, tmp_path):
    picture = Image.fromarray(noise((6, 5, 3))).convert("P")
    picture.save(tmp_path / "a.tif")
    run_voxpace("smooth", "a.tif", "out.png", "--sigma", 0)
    with Image.open(tmp_path / "out.png") as found:
        assert_same(np.asarray(found), np.asarray(picture.convert("RGB")))


def test_flow_takes_planes_of_colour_but_no_stack(run_voxpace, tmp_path):
    frame = noise((3, 24, 32))
    tifffile.imwrite(tmp_path / "a.tif", frame, photometric="rgb", planarconfig="separate")
    run_voxpace("flow", "a.tif", "a.tif", "--radius", 1, "-o", "flow.npy")
    assert_same(np.load(tmp_path / "flow.npy"), np.zeros((24, 32, 2), "float32"))
    tifffile.imwrite(tmp_path / "z.tif", frame, imagej=True, metadata={"axes": "ZYX"})
    assert "ZYX" in run_voxpace("flow", "z.tif", "z.tif", status=1).stderr


@pytest.mark.parametrize(("mode", "progressive"), [("L", False), ("RGB", False), ("RGB", True)])
def test_jpeg_is_read(read, tmp_path, mode, progressive):
    picture = Image.fromarray(noise((21, 35, 3))).convert(mode)
    picture.save(tmp_path / "a.JPG", progressive=progressive, subsampling=0)
    values, info = read("a.JPG")
    with Image.open(tmp_path / "a.JPG") as expected:
        np.testing.assert_allclose(values.astype(int), np.asarray(expected), atol=1)
    assert info["axes"] == ("YX" if mode == "L" else "YXC")

"""Pictures look as viewers show them, against Pillow and tifffile."""

import itertools
import json
import struct

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

RGBA = np.random.default_rng(0).integers(0, 256, (6, 9, 4), dtype="uint8")
RGB = RGBA[..., :3]
GREY = RGBA[..., 0]
ORIENTATION = 274


def shown(path):
    # Pillow maps an uncompressed file that it opens by name, and then does not turn it.
    with path.open("rb") as file, Image.open(file) as picture:
        return np.asarray(ImageOps.exif_transpose(picture).convert("RGBA"))


def save_turned(path, values, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    Image.fromarray(values).save(path, exif=exif, subsampling=0)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("source", "target"), [("a.jpg", "b.png"), ("a.png", "b.png"), ("a.tif", "b.tif")])
def test_a_picture_is_turned_once(run_voxpace, tmp_path, source, target, orientation):
    save_turned(tmp_path / source, RGB, orientation)
    run_voxpace("convert", source, target)
    expected = shown(tmp_path / source)
    assert expected.shape[:2] == ((9, 6) if orientation > 4 else (6, 9))
    assert_allclose(shown(tmp_path / target), expected.astype(int), atol=source == "a.jpg")
    with Image.open(tmp_path / target) as written:
        assert written.getexif().get(ORIENTATION, 1) == 1


def test_a_mask_fits_the_photograph_as_shown(run_voxpace, tmp_path):
    halves = np.repeat([[0] * 8 + [1] * 8], 8, 0).astype("uint8")
    save_turned(tmp_path / "photo.jpg", 200 * halves, 3)
    Image.fromarray(halves).save(tmp_path / "mask.png")
    rows = run_voxpace("stats", "mask.png", "photo.jpg", "--stats", "mean").stdout.split()
    assert rows[1:] == ["0,64,200", "1,64,0"]


def test_a_turned_stack_turns_its_spacing(run_voxpace, tmp_path):
    stack = RGBA.transpose(2, 0, 1)
    options = {"imagej": True, "resolution": (4, 2), "extratags": [(ORIENTATION, "H", 1, 6, True)]}
    tifffile.imwrite(
        tmp_path / "a.tif", stack, metadata={"axes": "ZYX", "unit": "mm", "spacing": 3}, **options
    )
    run_voxpace("convert", "a.tif", "b.tif")
    assert_array_equal(tifffile.imread(tmp_path / "b.tif"), np.rot90(stack, -1, (1, 2)))
    info = json.loads(run_voxpace("info", "b.tif", "--json").stdout)
    assert (info["axes"], info["spacing"]) == ("ZYX", [3, 0.25, 0.5])


@pytest.mark.parametrize(("first", "second"), list(itertools.product(["png", "tif"], repeat=2)))
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_every_mode_keeps_its_look(run_voxpace, tmp_path, mode, first, second):
    Image.fromarray(RGBA if "A" in mode else RGB).convert(mode).save(tmp_path / f"a.{first}")
    run_voxpace("convert", f"a.{first}", f"b.{second}")
    assert_array_equal(shown(tmp_path / f"b.{second}"), shown(tmp_path / f"a.{first}"))


@pytest.mark.parametrize(
    ("mode", "between"),
    [("LA", "nrrd"), *itertools.product(["RGB", "RGBA"], ["nrrd", "nii", "npy", "ome.tif"])],
)
def test_colours_survive_the_other_formats(run_voxpace, tmp_path, mode, between):
    Image.fromarray(RGBA).convert(mode).save(tmp_path / "a.png")
    run_voxpace("convert", "a.png", f"b.{between}")
    run_voxpace("convert", f"b.{between}", "c.png")
    assert_array_equal(shown(tmp_path / "c.png"), shown(tmp_path / "a.png"))


@pytest.mark.parametrize("name", ["b.png", "b.tif"])
@pytest.mark.parametrize(
    "values", [GREY, GREY > 99, np.uint8(255) * (GREY > 99)], ids=["grey", "bits", "mask"]
)
def test_white_is_zero_keeps_its_look(run_voxpace, tmp_path, values, name):
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="miniswhite")
    run_voxpace("convert", "a.tif", name)
    assert_array_equal(shown(tmp_path / name), shown(tmp_path / "a.tif"))
    if values is not GREY:
        assert run_voxpace("stats", name).stdout == run_voxpace("stats", "a.tif").stdout


@pytest.mark.parametrize("between", ["b.nii", "b.nrrd"])
@pytest.mark.parametrize("name", ["c.png", "c.tif"])
def test_white_is_zero_outlasts_a_format_without_it(run_voxpace, tmp_path, between, name):
    tifffile.imwrite(tmp_path / "a.tif", GREY, photometric="miniswhite")
    run_voxpace("convert", "a.tif", between)
    run_voxpace("convert", between, name)
    assert_array_equal(shown(tmp_path / name), shown(tmp_path / "a.tif"))


def test_a_palette_with_opacity_is_not_taken_for_grey(run_voxpace, tmp_path):
    Image.fromarray(RGB).convert("PA").save(tmp_path / "a.tif")
    assert "palette with opacity" in run_voxpace("convert", "a.tif", "b.png", status=1).stderr


@pytest.mark.parametrize("name", ["b.png", "b.tif"])
def test_a_derivative_of_a_picture_is_never_clipped(run_voxpace, tmp_path, name):
    Image.fromarray(RGBA).save(tmp_path / "a.png")
    run_voxpace("smooth", "a.png", name, "--sigma", 1, "--order", 1, "--dtype", "uint8", status=1)
    assert not (tmp_path / name).exists()


def test_white_is_zero_is_smoothed_as_it_looks(run_voxpace, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((5, 5), 1000, "uint16"), photometric="miniswhite")
    run_voxpace("smooth", "a.tif", "b.png", "--sigma", 1)
    assert_array_equal(Image.open(tmp_path / "b.png"), np.full((5, 5), 64535))


def test_cmyk_stays_cmyk_or_is_refused(run_voxpace, tmp_path):
    Image.frombytes("CMYK", (9, 6), RGBA.tobytes()).save(tmp_path / "a.tif")
    run_voxpace("convert", "a.tif", "b.tif")
    assert_array_equal(shown(tmp_path / "b.tif"), shown(tmp_path / "a.tif"))
    assert "CMYK" in run_voxpace("convert", "a.tif", "b.png", status=1).stderr


@pytest.mark.parametrize("channels", [2, 4])
def test_a_measured_channel_does_not_become_opacity(run_voxpace, tmp_path, channels):
    tifffile.imwrite(
        tmp_path / "a.tif", RGBA.transpose(2, 0, 1)[:channels], imagej=True, metadata={"axes": "CYX"}
    )
    assert "opacity" in run_voxpace("convert", "a.tif", "b.png", status=1).stderr


@pytest.mark.parametrize("name", ["b.png", "b.tif"])
@pytest.mark.parametrize("layout", ["contig", "separate"])
@pytest.mark.parametrize("alpha", ["assocalpha", "unassalpha"])
def test_opacity_keeps_its_look(run_voxpace, tmp_path, alpha, layout, name):
    expected = np.dstack([RGB // 5 * 5, np.where(GREY > 99, 255, 51).astype("uint8")])
    stored = expected.copy()
    if alpha == "assocalpha":
        stored[GREY <= 99, :3] //= 5
    stored = stored.transpose(2, 0, 1) if layout == "separate" else stored
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", planarconfig=layout, extrasamples=[alpha])
    run_voxpace("convert", "a.tif", name)
    assert_array_equal(shown(tmp_path / name), expected)


def test_planes_of_colour_are_smoothed_by_their_opacity(run_voxpace, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGBA.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    Image.fromarray(RGBA).save(tmp_path / "a.png")
    for name in "a.tif", "a.png":
        run_voxpace("smooth", name, f"{name}.png", "--sigma", 1)
    assert_allclose(shown(tmp_path / "a.tif.png"), shown(tmp_path / "a.png.png").astype(int), atol=1)


@pytest.mark.parametrize(
    ("source", "target"), list(itertools.product(["a.png", "a.tif", "a.jpg"], ["b.png", "b.tif"]))
)
def test_a_colour_profile_is_kept(run_voxpace, tmp_path, source, target):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(RGB).save(tmp_path / source, icc_profile=profile)
    run_voxpace("smooth", source, target, "--sigma", 1, "--dtype", "uint8")
    with Image.open(tmp_path / target) as written:
        assert written.info["icc_profile"] == profile


def test_a_png_keeps_the_chunks_that_still_hold(run_voxpace, tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 50000))
    chunks.add_text("Author", "someone")
    chunks.add_itxt("Title", "größe")
    Image.fromarray(RGB).save(tmp_path / "a.png", pnginfo=chunks, dpi=(300, 150))
    run_voxpace("smooth", "a.png", "b.png", "--sigma", 1)
    with Image.open(tmp_path / "a.png") as given, Image.open(tmp_path / "b.png") as written:
        assert written.info == given.info
        assert set(written.info) == {"gamma", "Author", "Title", "dpi"}


def test_a_transparent_colour_becomes_opacity_in_a_tiff(run_voxpace, tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png", transparency=tuple(RGB[0, 0].tolist()))
    run_voxpace("convert", "a.png", "b.tif")
    assert_array_equal(shown(tmp_path / "b.tif"), shown(tmp_path / "a.png"))


def test_an_animation_is_not_cut_to_one_frame(run_voxpace, tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png", save_all=True, append_images=[Image.fromarray(~RGB)])
    assert "animation" in run_voxpace("info", "a.png", status=1).stderr


def test_a_value_outside_the_palette_is_refused(run_voxpace, tmp_path):
    picture = Image.frombytes("P", (2, 1), b"\0\1")
    picture.putpalette([0, 0, 0, 255, 0, 0])
    picture.save(tmp_path / "a.png")
    np.save(tmp_path / "after.npy", np.array([[0, 7]], "uint8"))
    run_voxpace("diff", "a.png", "after.npy", "-o", "edit.vxp")
    assert "7 is not in the palette" in run_voxpace("patch", "a.png", "edit.vxp", "b.png", status=1).stderr


@pytest.mark.parametrize(("photometric", "cause"), [(8, "Lab"), (9, "Lab"), (32845, "LogLuv"), (6, "YCbCr")])
def test_codes_of_colours_are_not_taken_for_values(run_voxpace, tmp_path, photometric, cause):
    tifffile.imwrite(tmp_path / "a.tif", RGB, photometric="rgb")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["PhotometricInterpretation"].overwrite(photometric)
    assert cause in run_voxpace("info", "a.tif", status=1).stderr

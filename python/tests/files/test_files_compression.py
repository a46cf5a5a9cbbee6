"""What is written reads back in other libraries, however it is compressed."""

import zlib

import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from PIL import Image

CHOICES = ["auto", "none", "deflate"]


def noise(shape, dtype):
    return (np.random.default_rng(3).random(shape) * 60000).astype(dtype)


def labels(shape):
    return (np.arange(np.prod(shape)).reshape(shape) // 700).astype("uint16")


@pytest.fixture
def convert(run_voxpace, tmp_path):
    def written(values, name, *options):
        np.save(tmp_path / "in.npy", values)
        run_voxpace("convert", "in.npy", "-o", name, *options)
        return tmp_path / name

    return written


READERS = {
    "out.tif": tifffile.imread,
    "out.png": lambda path: np.asarray(Image.open(path)),
    "out.nii.gz": lambda path: np.asarray(nibabel.load(path).dataobj).T,
    "out.nrrd": lambda path: SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path)),
}


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("name", READERS)
def test_many_pieces_read_back(convert, name, choice):
    values = np.concatenate([labels((1500, 1301)), noise((300, 1301), "uint16")])
    path = convert(values, name, "--compress", choice, "--threads", 1)
    np.testing.assert_array_equal(READERS[name](path), values)
    is_compressed = choice == "deflate" or (choice == "auto" and name != "out.nrrd")
    assert (path.stat().st_size < values.nbytes / 3) == is_compressed
    on_one_thread = path.read_bytes()
    assert on_one_thread == convert(values, name, "--compress", choice).read_bytes()


def test_gzip_has_one_member(convert):
    values = noise((9, 300, 400), "float32")
    stream = zlib.decompressobj(wbits=31)
    content = stream.decompress(convert(values, "out.nii.gz").read_bytes())
    assert (stream.eof, stream.unused_data) == (True, b"")
    assert content.endswith(values.tobytes())


def test_a_tiff_of_noise_is_left_uncompressed_and_can_be_mapped(convert):
    values = noise((7, 300, 401), "float32")
    np.testing.assert_array_equal(tifffile.memmap(convert(values, "out.tif"), mode="r"), values)


def test_uncompressed_imagej_planes_lie_back_to_back(run_voxpace, tmp_path):
    values = labels((3, 4, 301, 500))
    tifffile.imwrite(tmp_path / "in.tif", values, imagej=True, metadata={"axes": "TZYX"})
    run_voxpace("convert", "in.tif", "out.tif", "--compress", "none")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.is_imagej
        start = file.pages[0].dataoffsets[0]
    assert (tmp_path / "out.tif").read_bytes()[start : start + values.nbytes] == values.tobytes()


@pytest.mark.parametrize(
    ("command", "writes_images"),
    [("smooth", True), ("segment", True), ("label-sums", True), ("stats", False), ("gaussfit", False)],
)
def test_only_commands_that_write_images_offer_to_compress_them(run_voxpace, command, writes_images):
    assert ("--compress" in run_voxpace(command, "--help").stdout) == writes_images

"""Damaged inputs, limits, and outputs that fail half way."""

import os
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import tifffile
from PIL import Image

import voxpace as vp

if os.name == "posix":
    import resource

VOXPACE = Path(vp.__file__).parent / "bin" / "voxpace"
NOISE = np.random.default_rng(2).integers(0, 256, (96, 64, 3), dtype="uint8")
OUTPUTS = ["a.npy", "a.png", "a.nii", "a.nii.gz", "a.hdr", "a.nrrd", "a.nhdr", "a.tif"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def refusal(folder, limit, most, *arguments):
    """The one line with which the command fails under a resource limit."""
    done = subprocess.run(
        [VOXPACE, *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(limit, (most, most)),
    )
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "plain.tif", "jpeg.tif", "a.nrrd", "a.img", "a.hdr"])
def test_any_cut_is_refused_in_one_line(run_voxpace, tmp_path, name):
    np.save(tmp_path / "in.npy", NOISE.reshape(6, 48, 64))
    if name.startswith("a.") and name != "a.jpg":
        run_voxpace("convert", "in.npy", name)
    else:
        Image.fromarray(NOISE).save(tmp_path / name, compression="jpeg" if name == "jpeg.tif" else None)
    whole = (tmp_path / name).read_bytes()
    for kept in 0, 5, 60, len(whole) // 3, len(whole) // 2, len(whole) - 20:
        (tmp_path / name).write_bytes(whole[:kept])
        (line,) = run_voxpace("convert", name, "out.npy", status=1).stderr.splitlines()
        assert line.startswith(f"voxpace: {name}: ")
    assert not (tmp_path / "out.npy").exists()


def test_a_missing_tile_is_not_zeros(run_voxpace, tmp_path):
    tiles = iter([NOISE[:16, :16, 0], None])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(16, 32), dtype="uint8", tile=(16, 16))
    assert "incomplete" in run_voxpace("info", "a.tif", status=1).stderr


def write_boastful(path):
    if path.suffix == ".tif":
        tifffile.imwrite(path, NOISE, compression="zlib", metadata=None)
        with tifffile.TiffFile(path, mode="r+") as file:
            file.pages[0].tags["ImageWidth"].overwrite(2**30)
    elif path.suffix == ".jpg":
        Image.fromarray(NOISE).save(path)
        path.write_bytes(path.read_bytes().replace(struct.pack(">BHH", 8, 96, 64), b"\x08\xf0\x00\xf0\x00"))
    else:
        header = f"NRRD0004\ntype: uchar\ndimension: 2\nsizes: 99999 99999\nencoding: {path.stem}\n\n"
        path.write_bytes(header.encode() + b"\x1f\x8b")


@pytest.mark.parametrize("name", ["a.tif", "a.jpg", "raw.nrrd", "gzip.nrrd", "text.nrrd"])
@pytest.mark.posix("resource limits")
def test_a_false_size_is_refused_before_it_is_allocated(tmp_path, name):
    write_boastful(tmp_path / name)
    assert "its header claims" in refusal(tmp_path, resource.RLIMIT_AS, 2**30, "convert", name, "out.npy")


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.posix("resource limits")
def test_a_full_disk_spoils_nothing(run_voxpace, tmp_path, name):
    np.save(tmp_path / "small.npy", NOISE[:2])
    np.save(tmp_path / "large.npy", NOISE)
    run_voxpace("convert", "small.npy", name)
    before = contents(tmp_path)
    line = refusal(tmp_path, resource.RLIMIT_FSIZE, 4096, "convert", "large.npy", "-o", name)
    assert name in line
    assert "too large" in line
    assert contents(tmp_path) == before


def is_writing(process, folder):
    try:
        names = [path.readlink() for path in Path(f"/proc/{process.pid}/fd").iterdir()]
    except FileNotFoundError:
        return False
    return any(name.parent == folder for name in names)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_no_file(tmp_path, name):
    how = signal.Signals[name]
    np.lib.format.open_memmap(tmp_path / "in.npy", "w+", "uint8", (1024, 1024, 1024))
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "a.tif").write_bytes(b"old")
    with subprocess.Popen(
        [VOXPACE, "convert", tmp_path / "in.npy", "-o", folder / "a.tif"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not is_writing(process, folder):
            time.sleep(0.001)
        process.send_signal(how)
    assert process.returncode == -how
    assert contents(folder) == {"a.tif": b"old"}


@pytest.mark.parametrize("name", ["huge.npy", "huge.nii"])
@pytest.mark.posix("sparse files")
def test_a_file_larger_than_memory_is_read_only_where_needed(run_voxpace, tmp_path, name):
    shape = (1024, 16384, 16384)
    with (tmp_path / name).open("wb") as file:
        if name == "huge.npy":
            np.lib.format.write_array_header_1_0(
                file, {"descr": "|u1", "fortran_order": False, "shape": shape}
            )
        else:
            header = nib.Nifti1Header()
            header.set_data_shape(shape[::-1])
            header.set_data_dtype("uint8")
            header.write_to(file)
        file.truncate(file.tell() + np.prod(shape))
    assert len(run_voxpace("diff", name, name, "--box", "1000:1001,:9,:9").stdout.splitlines()) == 1


SMALL_MEMORY = 48 * 2**20


def run_in_small_memory(folder, *arguments, most_file_bytes=None):
    most_file_bytes = most_file_bytes or resource.RLIM_INFINITY

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (SMALL_MEMORY, SMALL_MEMORY))
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_file_bytes, most_file_bytes))

    command = [VOXPACE, *arguments, "--threads", "1"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, preexec_fn=limit)


@pytest.fixture(scope="module")
def large():
    values = np.random.default_rng(3).random((50, 512, 512), np.float32)
    assert values.nbytes > SMALL_MEMORY
    return values


@pytest.mark.posix("resource limits")
def test_smooth_needs_no_room_in_memory(tmp_path, large):
    np.save(tmp_path / "in.npy", large)
    assert run_in_small_memory(tmp_path, "smooth", "in.npy", "out.nii", "--sigma", "1").stderr == ""
    assert np.array_equal(np.asarray(nib.load(tmp_path / "out.nii").dataobj).T, vp.gaussian(large, 1))
    assert sorted(os.listdir(tmp_path)) == ["in.npy", "out.nii"]


@pytest.mark.posix("resource limits")
def test_convert_needs_no_room_in_memory(tmp_path, large):
    np.save(tmp_path / "in.npy", large.astype(">f4").T)
    assert run_in_small_memory(tmp_path, "convert", "in.npy", "out.npy").stderr == ""
    assert np.array_equal(np.load(tmp_path / "out.npy"), large.T)


@pytest.mark.posix("resource limits")
def test_patch_needs_no_room_in_memory(tmp_path, large):
    edited = large.copy()
    edited[:, :, 7] = 2
    np.save(tmp_path / "in.npy", large)
    vp.diff(large, edited).save(tmp_path / "edit.vxp")
    assert run_in_small_memory(tmp_path, "patch", "in.npy", "edit.vxp", "-o", "in.npy").stderr == ""
    assert np.array_equal(np.load(tmp_path / "in.npy"), edited)


@pytest.mark.posix("resource limits")
def test_no_room_on_the_disk_either_is_an_error(tmp_path):
    np.lib.format.open_memmap(tmp_path / "in.npy", "w+", "uint8", (64, 512, 512))
    done = run_in_small_memory(tmp_path, "smooth", "in.npy", "out.npy", "--sigma", "1", most_file_bytes=2**20)
    assert done.returncode == 1
    assert "fit neither in memory nor in .: File too large" in done.stderr
    assert os.listdir(tmp_path) == ["in.npy"]


@pytest.mark.parametrize(("variable", "folder"), [("", "/var/tmp"), (".", ".")])
@pytest.mark.posix("resource limits")
def test_other_commands_spill_to_a_disk(tmp_path, monkeypatch, variable, folder):
    monkeypatch.setenv("TMPDIR", variable)
    np.lib.format.open_memmap(tmp_path / "in.npy", "w+", ">u2", (128, 512, 512))
    done = run_in_small_memory(tmp_path, "info", "in.npy", most_file_bytes=2**20)
    assert f"fit neither in memory nor in {folder}: " in done.stderr


@pytest.mark.parametrize("name", ["out.nii", "out.nii.gz"])
@pytest.mark.posix("named pipes")
def test_an_input_that_shrinks_is_an_error(tmp_path, name):
    np.save(tmp_path / "in.npy", np.random.default_rng(4).random((1024, 1024)))
    os.mkfifo(tmp_path / name)
    command = [VOXPACE, "convert", "in.npy", name]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        # The command has mapped its input when it opens the pipe, and cannot get far until that is read.
        with (tmp_path / name).open("rb") as output:
            os.truncate(tmp_path / "in.npy", 4096)
            output.read()
        [line] = process.stderr.readlines()
    assert process.returncode == 1
    assert "shortened while in use" in line


@pytest.mark.parametrize("name", ["a.npy", "a.nii", "a.hdr", "a.nrrd", "a.tif"])
def test_a_patch_changes_its_output_and_not_its_input(run_voxpace, tmp_path, name):
    np.save(tmp_path / "before.npy", NOISE)
    np.save(tmp_path / "after.npy", NOISE // 2)
    run_voxpace("convert", "before.npy", name)
    run_voxpace("diff", name, "after.npy", "-o", "edit.vxp")
    before = contents(tmp_path)
    run_voxpace("patch", name, "edit.vxp", "out.npy")
    assert before.items() < contents(tmp_path).items()
    run_voxpace("patch", name, "edit.vxp", "-o", name)
    run_voxpace("convert", name, "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), NOISE // 2)


@pytest.mark.parametrize(
    ("name", "shape", "way_out"),
    [
        ("a.jpg", (4, 4), ".png"),
        ("a.tif", (4,), ".npy"),
        ("a.nrrd", (0, 4), ".npy"),
        ("a.ome.tif", (4, 4), ".nrrd"),
    ],
)
def test_what_a_format_cannot_hold_has_a_way_out(run_voxpace, tmp_path, name, shape, way_out):
    np.save(tmp_path / "in.npy", np.zeros(shape, "int64"))
    assert way_out in run_voxpace("convert", "in.npy", name, status=1).stderr
    assert list(contents(tmp_path)) == ["in.npy"]

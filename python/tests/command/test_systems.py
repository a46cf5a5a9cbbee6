"""What the command does differently on each system: names, wildcards, files in use and Ctrl-C."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import voxpace as vp
from voxpace.__main__ import PROGRAM

# No 8-bit code page holds this, and the last character takes two units of UTF-16.
NAME = "Zellkern é 細胞 🔬"
IMAGE = np.arange(48 * 64, dtype=np.uint16).reshape(48, 64)  # its bytes include \r, \n and Ctrl-Z

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


@pytest.mark.parametrize("ending", ["npy", "png", "tif", "nii", "nii.gz", "hdr", "nrrd", "nhdr"])
def test_every_format_takes_any_name(run_voxpace, tmp_path, ending):
    (tmp_path / NAME).mkdir()
    np.save(tmp_path / "in.npy", IMAGE)
    name = f"{NAME}/{NAME}.{ending}"
    run_voxpace("convert", "in.npy", name)
    assert {path.name.partition(".")[0] for path in (tmp_path / NAME).iterdir()} == {NAME}
    run_voxpace("convert", name, "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy"), IMAGE)


def test_tables_and_messages_are_utf8_with_plain_line_ends(run_voxpace, tmp_path):
    spots = np.hypot(*(np.mgrid[:64, :64] % 32 - 16)) < 9
    np.save(tmp_path / f"{NAME}.npy", np.random.default_rng(0).poisson(100 + 300 * spots))
    run_voxpace("segment", f"{NAME}.npy", "--table", f"{NAME}.csv")
    assert NAME.encode() in (tmp_path / f"{NAME}.csv").read_bytes()
    printed = subprocess.check_output([PROGRAM, "minmax", tmp_path / f"{NAME}.npy"])
    assert printed.startswith(b"min,max")
    assert b"\r" not in printed
    assert run_voxpace("info", f"{NAME}.tif", status=1).stderr.startswith(f"voxpace: {NAME}.tif: cannot read")


def test_python_takes_any_name(tmp_path):
    path = tmp_path / f"{NAME}.vxp"
    patch = vp.diff(IMAGE, IMAGE // 2)
    patch.save(path)
    assert os.listdir(tmp_path) == [path.name]
    assert vp.Patch.load(path).to_bytes() == patch.to_bytes()
    with pytest.raises(vp.FileError, match=NAME):
        vp.Patch.load(tmp_path / NAME)


@pytest.mark.parametrize("name", ["a.npy", "a.nii"])
def test_a_mapped_input_is_replaced_in_place(run_voxpace, tmp_path, name):
    np.save(tmp_path / "a.npy", IMAGE)
    run_voxpace("convert", "a.npy", "-o", name)
    run_voxpace("filter", "maximum", name, "-o", name, "--size", 3)
    assert set(os.listdir(tmp_path)) == {"a.npy", name}
    run_voxpace("convert", name, "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy"), vp.maximum_filter(IMAGE, 3))


@windows_only
def test_a_file_that_another_program_holds_is_kept(run_voxpace, tmp_path):
    np.save(tmp_path / "in.npy", IMAGE)
    (tmp_path / "out.tif").write_text("old")
    with (tmp_path / "out.tif").open() as held:
        assert "out.tif: cannot write" in run_voxpace("convert", "in.npy", "-o", "out.tif", status=1).stderr
        assert held.read() == "old"
    assert sorted(os.listdir(tmp_path)) == ["in.npy", "out.tif"]


@windows_only
def test_names_that_differ_in_case_are_one_file(run_voxpace, tmp_path):
    for folder, name in ("a", "é.npy"), ("b", "É.npy"):
        (tmp_path / folder).mkdir()
        np.save(tmp_path / folder / name, IMAGE)
    done = run_voxpace("convert", "a/é.npy", "b/É.npy", "--out-dir", "out", status=1)
    assert "same file" in done.stderr


@windows_only
@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("plate/*.npy", ["A1.npy", "B1.npy", "é2.npy"]),
        ("pl*\\?1.NPY", ["A1.npy", "B1.npy"]),
        ("*/É2.npy", ["é2.npy"]),
    ],
)
def test_wildcards_are_expanded(run_voxpace, tmp_path, pattern, matched):
    (tmp_path / "plate").mkdir()
    for name in "A1.npy", "B1.npy", "é2.npy", "._A1.npy", "C1.npy2":
        with (tmp_path / "plate" / name).open("wb") as file:
            np.save(file, IMAGE)
    run_voxpace("convert", pattern, "--out-dir", "out")
    assert sorted(os.listdir(tmp_path / "out")) == matched
    assert "none*.npy: cannot read" in run_voxpace("info", "none*.npy", status=1).stderr


# This has a console of its own, as Ctrl-C goes to every process on one.
PRESSING_CTRL_C = """
import ctypes, os, signal, subprocess, sys, time

signal.signal(signal.SIGINT, signal.SIG_IGN)
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
with subprocess.Popen(sys.argv[1:], **pipes) as command:
    while command.poll() is None and len(os.listdir("out")) == 1:
        time.sleep(0.001)
    os.kill(0, signal.CTRL_C_EVENT)
print(hex(command.returncode))
"""


@windows_only
@pytest.mark.parametrize("start", [[PROGRAM], [sys.executable, "-m", "voxpace"]], ids=["program", "launcher"])
def test_ctrl_c_leaves_no_file(tmp_path, start):
    np.save(tmp_path / "in.npy", np.random.default_rng(0).integers(0, 16, (256, 1024, 1024), np.uint8))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.tif").write_text("old")
    command = [*start, "convert", "in.npy", "-o", "out/a.tif", "--compress", "deflate", "--threads", "1"]
    done = subprocess.run(
        [sys.executable, "-c", PRESSING_CTRL_C, *command],
        cwd=tmp_path,
        creationflags=subprocess.CREATE_NO_WINDOW,
        input="",
        capture_output=True,
        text=True,
        check=False,
    )
    (tmp_path / "in.npy").unlink()
    assert done.stdout == "0xc000013a\n", done.stderr  # STATUS_CONTROL_C_EXIT
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {"a.tif": "old"}

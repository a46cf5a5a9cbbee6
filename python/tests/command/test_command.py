"""What all commands share, and those that belong to no operation."""

import csv
import io
import json
import os
import re
import subprocess
import time
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import voxpace as vp

VOLUME = np.random.default_rng(0).normal(size=(4, 5, 6)).astype(np.float32)


@pytest.fixture
def volume(tmp_path):
    np.save(tmp_path / "volume.npy", VOLUME)
    return "volume.npy"


def test_devices_lists_what_python_sees(run_voxpace):
    listed = json.loads(run_voxpace("devices", "--json").stdout)
    assert [each["id"] for each in listed] == [device.id for device in vp.devices()]


def test_version(run_voxpace):
    assert run_voxpace("--version").stdout.split() == ["voxpace", vp.__version__]


@pytest.mark.parametrize("arguments", [[], ["unknown"], ["minmax"], ["minmax", "a.npy", "--axis", "x"]])
def test_a_line_that_does_not_parse_exits_with_2(run_voxpace, arguments):
    assert run_voxpace(*arguments, status=2).stdout == ""


def test_a_failure_is_one_line_that_names_the_file(run_voxpace):
    [line] = run_voxpace("info", "miss\x1bing.npy", status=1).stderr.splitlines()
    assert "miss\\x1bing.npy" in line


def test_minmax_prints_numbers_that_read_back_exactly(run_voxpace, volume, device):
    done = run_voxpace("minmax", "--axis", "0,-1", volume, "--positions", "--device", device, "--verbose")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [float(row["max"]) for row in rows] == VOLUME.max((0, 2)).tolist()
    assert [int(row["argmin"]) for row in rows] == VOLUME.transpose(1, 0, 2).reshape(5, -1).argmin(1).tolist()
    assert device in done.stderr


def test_minmax_writes_projections(run_voxpace, volume, tmp_path):
    assert run_voxpace("minmax", volume, "--axis", 0, "--plot", "both.png").stdout.startswith("min,max")
    run_voxpace("minmax", volume, "--axis", 0, "-o", "both.npy", "--plot", "both.png")
    assert_array_equal(np.load(tmp_path / "both.npy"), [VOLUME.min(0), VOLUME.max(0)])
    picture = np.asarray(Image.open(tmp_path / "both.png"))
    assert picture[:, -6:, 0].argmax() == VOLUME.max(0).argmax()


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "<i4", ">f4", "u8", ">f8"])
@pytest.mark.parametrize(("order", "version"), [("C", (1, 0)), ("F", (2, 0)), ("C", (3, 0))])
def test_npy_files_keep_their_values(run_voxpace, tmp_path, dtype, order, version):
    values = np.array(np.abs(VOLUME * 20), dtype, order=order)
    with (tmp_path / "IN.NPY").open("wb") as file:
        np.lib.format.write_array(file, values, version)
    run_voxpace("convert", "IN.NPY", "é.npy")
    assert_array_equal(
        np.load(tmp_path / "é.npy"), values.astype(values.dtype.newbyteorder("=")), strict=True
    )


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_nifti_files_keep_their_geometry(run_voxpace, tmp_path, kind):
    affine = np.array([[0, -2, 0, 10], [1.5, 0, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])
    nibabel.save(kind(VOLUME.T, affine), tmp_path / "in.nii")
    run_voxpace("convert", "in.nii", "out.nii.gz")
    written = nibabel.load(tmp_path / "out.nii.gz")
    assert type(written) is kind
    assert_array_equal(written.affine, affine)
    assert_array_equal(written.dataobj, VOLUME.T)
    info = json.loads(run_voxpace("info", "out.nii.gz", "--json").stdout)
    assert (info["shape"], info["axes"], info["spacing"]) == ([4, 5, 6], "ZYX", [3, 2, 1.5])
    assert "spacing  3, 2, 1.5\nunits    mm and s\n" in run_voxpace("info", "out.nii.gz").stdout


def test_info_gives_no_units_without_a_spacing(run_voxpace, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(5, dtype="uint8"))
    expected = "shape    (5)\ndtype    uint8\naxes     Q\nspacing  none\nmin      0\nmax      4\n"
    assert run_voxpace("info", "a.npy").stdout == expected


@pytest.mark.parametrize("arguments", [["info"], ["segment"], ["label", "--out-dir", "out"]])
def test_a_folder_is_refused_as_one(run_voxpace, tmp_path, arguments):
    (tmp_path / "plate").mkdir()
    advice = f"plate: it is a folder: name its files, as in {Path('plate', '*.tif')}"
    assert advice in run_voxpace(*arguments, "plate", status=1).stderr


@pytest.mark.parametrize("shape", [(3, 40000), (1, 2, 3), (7,)])
def test_any_array_becomes_a_nifti_file(run_voxpace, tmp_path, shape):
    values = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    np.save(tmp_path / "in.npy", values)
    run_voxpace("convert", "in.npy", "out.nii")
    assert_array_equal(np.asarray(nibabel.load(tmp_path / "out.nii").dataobj).T, values, strict=True)
    header = nibabel.load(tmp_path / "out.nii").header
    assert header.diagnose_binaryblock((tmp_path / "out.nii").read_bytes()[: header.sizeof_hdr]) == ""


@pytest.mark.parametrize(
    ("dtype", "shape"), [("u1", (5, 7)), ("u2", (5, 7)), ("u1", (5, 7, 3)), ("u1", (5, 7, 4))]
)
def test_png_files_keep_their_values(run_voxpace, tmp_path, dtype, shape):
    values = np.random.default_rng(1).integers(0, np.iinfo(dtype).max, shape, dtype)
    Image.fromarray(values).save(tmp_path / "in.png")
    run_voxpace("convert", "in.png", "out.png")
    assert_array_equal(np.asarray(Image.open(tmp_path / "out.png")), values)


def test_public_files_hold_the_expected_values(run_voxpace, tmp_path, data_file):
    files = json.loads(data_file("images/expected.json").read_text())["files"]
    assert len(files) > 30
    for name in files:
        info = json.loads(run_voxpace("info", data_file(f"images/{name}"), "--json").stdout)
        assert (info["spacing"] or None) == pytest.approx(files[name]["spacing"]), name
        run_voxpace("convert", data_file(f"images/{name}"), "-o", "out.npy")
        values, expected = np.load(tmp_path / "out.npy"), files[name]
        assert (list(values.shape), values.dtype) == (expected["shape"], expected["dtype"]), name
        assert np.isnan(values).sum() == expected.get("nan_count", 0), name
        weighted = np.nansum(values.ravel().astype(float) * (np.arange(values.size) % 251 + 1))
        assert weighted == pytest.approx(expected["ordered_sum"], rel=1e-12), name


@pytest.mark.parametrize("name", ["cut.npy", "cut.png", "cut.nii", "cut.nii.gz"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9995])
def test_a_truncated_file_is_refused_in_one_line(run_voxpace, tmp_path, name, kept):
    np.save(tmp_path / "whole.npy", np.random.default_rng(2).integers(0, 255, (60, 60), np.uint8))
    run_voxpace("convert", "whole.npy", name)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept * len(content))])
    [line] = run_voxpace("info", name, status=1).stderr.splitlines()
    assert name in line
    assert "truncated" in line


def test_a_type_that_does_not_fit_spoils_nothing(run_voxpace, volume, tmp_path):
    (tmp_path / "old.png").write_text("old")
    assert "float32" in run_voxpace("convert", volume, "-o", "old.png", status=1).stderr
    assert (tmp_path / "old.png").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.png", "volume.npy"]


@pytest.mark.parametrize(("good", "bad"), [(b"True", b"Trie"), (b">f4", b"?f4")])
def test_a_damaged_order_is_refused(run_voxpace, tmp_path, good, bad):
    path = tmp_path / "in.npy"
    np.save(path, np.array(VOLUME, ">f4", order="F"))
    path.write_bytes(path.read_bytes().replace(good, bad, 1))
    assert "damaged" in run_voxpace("info", path, status=1).stderr


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_a_damaged_nifti_version_is_refused_in_one_line(run_voxpace, tmp_path, kind):
    content = bytearray(kind(VOLUME, np.eye(4)).to_bytes())
    content[content.index(b"n+") + 2] = 0
    (tmp_path / "in.nii").write_bytes(content)
    [line] = run_voxpace("info", "in.nii", status=1).stderr.splitlines()
    assert "in.nii" in line


def test_a_read_only_file_is_not_replaced(run_voxpace, volume, tmp_path):
    kept = tmp_path / "kept.npy"
    kept.write_text("old")
    kept.chmod(0o444)
    assert "kept.npy: cannot write" in run_voxpace("convert", volume, kept, status=1).stderr
    assert kept.read_text() == "old"


@pytest.mark.posix("symbolic links")
def test_a_link_is_written_through_before_its_file_exists(run_voxpace, volume, tmp_path):
    (tmp_path / "link.npy").symlink_to("real.npy")
    run_voxpace("convert", volume, "link.npy")
    assert_array_equal(np.load(tmp_path / "real.npy"), VOLUME)
    (tmp_path / "loop.npy").symlink_to("loop.npy")
    assert "loop.npy: cannot write" in run_voxpace("convert", volume, "loop.npy", status=1).stderr


@pytest.mark.parametrize("name", ["table.txt", 251 * "n" + ".csv"], ids=["txt", "longest"])
def test_a_table_takes_any_fitting_name(run_voxpace, volume, tmp_path, name):
    run_voxpace("minmax", volume, "-o", name)
    assert (tmp_path / name).read_text().startswith("min,max")


def test_compiled_kernels_are_cached_and_damage_is_mended(run_voxpace, volume, device, tmp_path, monkeypatch):
    if not vp.Context(device).device.is_gpu:
        pytest.skip("the CPU has no kernels, and PoCL keeps its own")
    monkeypatch.setenv("VOXPACE_CACHE_DIR", str(tmp_path / "cache"))
    first = run_voxpace("minmax", volume, "--device", device).stdout
    [entry] = (tmp_path / "cache").iterdir()
    written = entry.stat()
    assert run_voxpace("minmax", volume, "--device", device).stdout == first
    assert entry.stat().st_ino == written.st_ino
    entry.write_bytes(entry.read_bytes()[:-100])
    assert run_voxpace("minmax", volume, "--device", device).stdout == first
    assert entry.stat().st_ino != written.st_ino


def test_bench_reports_time_floor_and_ratio(run_voxpace):
    [row] = json.loads(run_voxpace("bench", "minmax/u8-rows", "--json").stdout)
    assert row["ratio"] == pytest.approx(row["time_ms"] / row["floor_ms"])
    assert "nothing" in run_voxpace("bench", "nothing", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["smoth", "a.npy"], "'smoth' is not a command: start with one of bench, "),
        (["--device", "cpu", "info", "a.npy"], "'--device' is not a command"),
        (["smooth", "a.npy", "b.npy"], "needs one of --sigma and --fwhm; see voxpace smooth --help"),
        (["minmax", "a.npy", "--axis", 2**63], "not a whole number"),
        (["minmax", "a.npy", "--plot", "a.png"], "such as --axis 0"),
        (["info", "a.npy", "--memory-limit", "lots"], "--memory-limit"),
    ],
)
def test_a_wrong_line_is_told_what_to_do(run_voxpace, arguments, advice):
    [line] = run_voxpace(*arguments, status=2).stderr.splitlines()
    assert advice in line


def test_integers_are_decimal(run_voxpace, tmp_path):
    np.save(tmp_path / "labels.npy", np.array([8, 9, 10, 10]))
    table = run_voxpace("stats", "labels.npy", "--ids", "010,009", "--stats", "centroid").stdout
    assert [line.split(",")[:2] for line in table.splitlines()[1:]] == [["10", "2"], ["9", "1"]]


def test_the_memory_limit_reaches_the_device(run_voxpace, volume, device):
    if device == "cpu":
        pytest.skip("the limit is for devices with memory of their own")
    run_voxpace("minmax", volume, "--device", device, "--memory-limit", "1MiB")
    assert "memory" in run_voxpace("minmax", volume, "--device", device, "--memory-limit", 1, status=1).stderr


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_a_table_can_be_appended_to_a_file(volume, tmp_path, name):
    (tmp_path / "log.csv").write_text("old\n")
    command = [Path(vp.__file__).parent / "bin" / "voxpace", "minmax", volume, "-o", name]
    with (tmp_path / "log.csv").open("a") as log:
        subprocess.run(command, cwd=tmp_path, stdout=log, check=True)
    assert (tmp_path / "log.csv").read_text().startswith("old\nmin,max")


def test_a_patch_is_not_named_by_a_dash(run_voxpace, volume, tmp_path):
    assert "--list writes a table" in run_voxpace("diff", volume, volume, "-o", "-", status=1).stderr
    assert os.listdir(tmp_path) == [volume]


@pytest.mark.parametrize("output", ["no/out.npy", "out.jpg", "out.nifti"])
@pytest.mark.parametrize(
    "line", ["convert a.npy", "smooth --sigma 1 a.npy", "patch a.npy a.vxp", "minmax a.npy -o"]
)
def test_an_output_is_checked_before_the_input_is_read(run_voxpace, line, output):
    assert run_voxpace(*line.split(), output, status=1).stderr.startswith(f"voxpace: {output}: ")


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_who_may_read_it(run_voxpace, volume, tmp_path):
    os.chown(tmp_path / volume, 1234, 5678)
    (tmp_path / volume).chmod(0o640)
    run_voxpace("smooth", volume, "-o", volume, "--sigma", "0,1,1")
    facts = (tmp_path / volume).stat()
    assert (facts.st_uid, facts.st_gid, facts.st_mode & 0o777) == (1234, 5678, 0o640)


@pytest.mark.parametrize("slope", [1, 0.3])
@pytest.mark.parametrize("stored", ["uint8", "int16", "int32", "uint64", "float32", "float64"])
def test_smooth_gives_float32_unless_the_file_stores_float64(run_voxpace, tmp_path, stored, slope):
    image = nibabel.Nifti1Image(np.abs(VOLUME * 50).astype(stored), np.eye(4), dtype=stored)
    image.header.set_slope_inter(slope, 0)
    image.to_filename(tmp_path / "in.nii")
    exact = vp.gaussian(nibabel.load(tmp_path / "in.nii").get_fdata(), 1)
    default = "float64" if stored == "float64" else "float32"
    for flags, dtype in ([], default), (["--dtype", "float64"], "float64"):
        run_voxpace("smooth", "in.nii", "-o", "out.nii", "--sigma", 1, *flags)
        written = nibabel.load(tmp_path / "out.nii", mmap=False)
        assert written.get_data_dtype() == dtype
        assert_allclose(written.get_fdata(), exact, rtol=1e-5 if dtype == "float32" else 1e-12)


@pytest.mark.parametrize(
    ("name", "shape", "advice"),
    [("a.npy", (9, 8, 3), "2,2,0"), ("a.npy", (4, 9, 8), "0,2,2"), ("a.tif", (2, 9, 8), "0,2,2")],
)
def test_smooth_does_not_guess_that_a_short_axis_is_space(run_voxpace, tmp_path, name, shape, advice):
    values = np.random.default_rng(0).random(shape, np.float32)
    np.save(tmp_path / "a.npy", values)
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="minisblack", metadata=None)
    assert f"--sigma {advice} " in run_voxpace("smooth", name, "out.npy", "--sigma", 2, status=1).stderr
    assert not (tmp_path / "out.npy").exists()
    for flags, sigma in ([advice], list(map(int, advice.split(",")))), (["2", "--axes", "0,1,2"], 2):
        run_voxpace("smooth", name, "-o", "out.npy", "--sigma", *flags)
        assert_array_equal(np.load(tmp_path / "out.npy"), vp.gaussian(values, sigma))


@pytest.mark.parametrize("shape", [(5, 9, 8), (1, 9, 8), (3,)])
def test_smooth_takes_one_sigma_where_no_channels_could_mix(run_voxpace, tmp_path, shape):
    values = np.random.default_rng(0).random(shape, np.float32)
    np.save(tmp_path / "a.npy", values)
    run_voxpace("smooth", "a.npy", "out.npy", "--sigma", 2)
    assert_array_equal(np.load(tmp_path / "out.npy"), vp.gaussian(values, 2))


def test_json_keeps_infinities(run_voxpace, tmp_path):
    np.save(tmp_path / "in.npy", np.array([np.inf, np.nan, -np.inf], np.float32))
    info = json.loads(run_voxpace("info", "in.npy", "--json").stdout, parse_constant=pytest.fail)
    assert (float(info["min"]), float(info["max"])) == (-np.inf, np.inf)


def test_stray_bytes_and_controls_from_a_file_are_escaped(run_voxpace, volume, tmp_path):
    path = tmp_path / "é.npy"
    path.write_bytes((tmp_path / volume).read_bytes().replace(b"f4', ", b"\xc2\x9b\xff',", 1))
    assert "é.npy: its element type '\\x9b\\xff'" in run_voxpace("info", path, status=1).stderr


@pytest.mark.parametrize("plot", ["no/a.png", "folder.png"])
def test_no_output_is_written_if_another_has_no_place(run_voxpace, volume, tmp_path, plot):
    (tmp_path / "folder.png").mkdir()
    done = run_voxpace("smooth", volume, "-o", volume, "--sigma", "0,1,1", "--plot", plot, status=1)
    assert f"{plot}: cannot write" in done.stderr
    assert_array_equal(np.load(tmp_path / volume), VOLUME)


@pytest.mark.parametrize("name", ["both.nii", "both.nrrd", "both.tif"])
def test_projections_keep_their_spacing(run_voxpace, tmp_path, name):
    nibabel.save(nibabel.Nifti1Image(VOLUME.T, np.diag([0.5, 2, 4, 1])), tmp_path / "in.nii")
    run_voxpace("minmax", "in.nii", "--axis", 0, "-o", name)
    info = json.loads(run_voxpace("info", name, "--json").stdout)
    assert (info["shape"], info["spacing"][1:]) == ([2, 5, 6], [2, 0.5])


@pytest.mark.parametrize("name", ["in.png", "in.tif", "in.npy"])
def test_white_stays_white_in_a_picture_of_one_bit(run_voxpace, tmp_path, name):
    mask = np.tile(np.arange(41) > 20, (9, 1))
    np.save(tmp_path / name, mask) if name == "in.npy" else Image.fromarray(mask).save(tmp_path / name)
    run_voxpace("smooth", name, "out.png", "--sigma", 2)
    assert_array_equal(Image.open(tmp_path / "out.png"), vp.gaussian(mask * np.uint8(255), 2, dtype="uint8"))
    run_voxpace("smooth", name, "out.npy", "--sigma", 2)
    assert_array_equal(np.load(tmp_path / "out.npy"), vp.gaussian(mask, 2))


def test_a_png_keeps_its_depth_while_its_values_fit(run_voxpace, tmp_path):
    mask = VOLUME[0] > 0
    Image.fromarray(mask).save(tmp_path / "in.png")
    run_voxpace("convert", "in.png", "out.png")
    assert_array_equal(np.asarray(Image.open(tmp_path / "out.png")), mask, strict=True)
    np.save(tmp_path / "after.npy", mask * np.uint8(2))
    run_voxpace("diff", "in.png", "after.npy", "-o", "edit.vxp")
    run_voxpace("patch", "in.png", "edit.vxp", "-o", "out.png")
    assert_array_equal(Image.open(tmp_path / "out.png"), 2 * mask)


@pytest.mark.parametrize(("mode", "key"), [("L", 7), ("RGB", (7, 8, 9))])
def test_a_png_keeps_its_transparent_colour(run_voxpace, tmp_path, mode, key):
    Image.new(mode, (3, 2), key).save(tmp_path / "in.png", transparency=key)
    run_voxpace("convert", "in.png", "out.png")
    assert Image.open(tmp_path / "out.png").info["transparency"] == key


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("s", ["segment", "smooth", "stats"]),
        ("smooth a.npy --s", ["--sigma", "--same-grid", "--spacing"]),
        ("smooth --method d", ["direct"]),
        ("info --device c", ["cpu", "cuda"]),
        ("completion f", ["fish"]),
        ("info s", []),
    ],
)
@pytest.mark.posix("shell")
def test_bash_completes(run_voxpace, line, offered):
    script = run_voxpace("completion", "bash").stdout
    script += (
        f'COMP_WORDS=(voxpace {line}); COMP_CWORD={len(line.split())}; _voxpace; echo "${{COMPREPLY[@]}}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == offered


@pytest.mark.parametrize("is_terminal", [True, False])
@pytest.mark.posix("named pipes")
def test_long_work_shows_a_bar_only_on_a_terminal(tmp_path, is_terminal):
    np.lib.format.open_memmap(tmp_path / "in.npy", "w+", "uint8", (8 << 20,))
    os.mkfifo(tmp_path / "out.npy")
    ours, theirs = os.openpty() if is_terminal else os.pipe()
    command = [Path(vp.__file__).parent / "bin" / "voxpace", "convert", "in.npy", "out.npy"]
    with (
        subprocess.Popen(command, cwd=tmp_path, stderr=theirs) as process,
        (tmp_path / "out.npy").open("rb") as output,
    ):
        # A slow reader makes the work long, on any machine.
        output.read(2 << 20)
        time.sleep(0.5)
        output.read()
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0
    assert re.fullmatch(rb"(\rwriting \[#+ *\] +\d+%)+\r\x1b\[Kend" if is_terminal else rb"end", shown)

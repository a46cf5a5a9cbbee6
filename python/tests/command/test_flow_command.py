import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import voxpace as vp
from test_flow import blocks, shifted_pair


def write_flo(path, field):
    path.write_bytes(b"PIEH" + struct.pack("<2i", *field.shape[1::-1]) + field.astype("<f4").tobytes())


@pytest.fixture
def pair(tmp_path):
    a, b = shifted_pair(3, -2)
    for name, array in {"a": a, "b": b, "labels": blocks(a.shape)}.items():
        np.save(tmp_path / f"{name}.npy", array)
    return a, b


def test_writes_what_python_finds(run_voxpace, tmp_path, pair):
    flow = vp.segment_flow(*pair, blocks((64, 80)), radius=5)
    arguments = "flow", "a.npy", "b.npy", "--labels", "labels.npy", "--radius", 5
    assert run_voxpace(*arguments, "-o", "found.flo").stdout == ""
    write_flo(tmp_path / "expected.flo", flow.field)
    assert (tmp_path / "found.flo").read_bytes() == (tmp_path / "expected.flo").read_bytes()
    run_voxpace(*arguments, "-o", "found.npy")
    assert_array_equal(np.load(tmp_path / "found.npy"), flow.field, strict=True)

    header, *rows = run_voxpace(*arguments).stdout.splitlines()
    assert header == "label,u,v,reliable"
    table = np.loadtxt(rows, np.float32, delimiter=",")
    assert_array_equal(table, np.column_stack([flow.ids, flow.vectors, flow.reliable]))


def test_prints_the_error_over_the_known_pixels(run_voxpace, tmp_path, pair):
    truth = np.full((64, 80, 2), (6.0, 2.0))
    truth[:20] = 1e10
    write_flo(tmp_path / "truth.flo", truth)
    words = run_voxpace("flow", "a.npy", "b.npy", "--truth", "truth.flo").stdout.split()
    assert float(words[-2]) == pytest.approx(5, abs=0.01)


@pytest.mark.parametrize(
    ("u", "v", "colour"),
    [(3, 0, (255, 0, 0)), (0, 3, (255, 234, 0)), (-3, 0, (0, 197, 255)), (0, -3, (103, 0, 255)), (0, 0, 255)],
)
def test_plots_the_colour_wheel(run_voxpace, tmp_path, u, v, colour):
    for name, frame in zip("ab", shifted_pair(u, v), strict=True):
        np.save(tmp_path / f"{name}.npy", frame)
    run_voxpace("flow", "a.npy", "b.npy", "--plot", "flow.png")
    run_voxpace("convert", "flow.png", "flow.npy")
    picture = np.load(tmp_path / "flow.npy")
    assert picture.shape == (64, 80, 3)
    assert_allclose(picture[32, 40], colour, atol=3)


def test_warns_when_the_motion_exceeds_the_radius(run_voxpace, pair):
    assert "--radius" in run_voxpace("flow", "a.npy", "b.npy", "--radius", 1).stderr
    assert run_voxpace("flow", "a.npy", "b.npy").stderr == ""


def test_refuses_before_writing(run_voxpace, tmp_path, pair):
    write_flo(tmp_path / "truth.flo", np.zeros((5, 6, 2)))
    arguments = "flow", "a.npy", "b.npy", "-o"
    assert "(5, 6, 2)" in run_voxpace(*arguments, "out.flo", "--truth", "truth.flo", status=1).stderr
    assert ".flo" in run_voxpace(*arguments, "out.png", status=1).stderr
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize(("name", "most"), [("RubberWhale", 0.25), ("Urban2", 0.8)])
def test_a_grid_of_cells_follows_the_middlebury_pairs(run_voxpace, data_file, name, most):
    folder = data_file(f"flow/{name}")
    done = run_voxpace(
        "flow", folder / "frame10.png", folder / "frame11.png", "--truth", folder / "flow10.flo"
    )
    assert float(done.stdout.split()[-2]) < most


def test_planes_of_colour_are_not_taken_for_rows(run_voxpace, tmp_path, pair):
    np.save(tmp_path / "planes.npy", 3 * [pair[0]])
    assert "(y, x, channel)" in run_voxpace("flow", "planes.npy", "planes.npy", status=1).stderr

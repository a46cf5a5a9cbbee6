"""How the commands that take two files pair their voxels, and their frames."""

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import voxpace as vp
from test_flow import shifted_pair
from test_labels_command import AFFINE, columns_of

RANDOM = np.random.default_rng(0)
FILM = RANDOM.integers(1, 4, (3, 5, 6), np.uint8)
FILM[1][FILM[1] == 2] = 1
VALUES = RANDOM.integers(0, 99, (3, 3, 5, 6), np.uint8)


@pytest.fixture
def save(tmp_path):
    """Saves an array whose last axis is x."""

    def write(name, array, axes=None, affine=AFFINE, offset=(0, 0, 0), turn=None):
        if name.endswith(".npy"):
            np.save(tmp_path / name, array)
        elif name.endswith(".tif"):
            tifffile.imwrite(tmp_path / name, array, photometric="minisblack", metadata={"axes": axes})
        else:
            image = nibabel.Nifti1Image(array.T, affine @ nibabel.affines.from_matvec(np.eye(3), offset))
            (image if turn is None else image.as_reoriented(turn)).to_filename(tmp_path / name)
        return name

    return write


def assert_same_table(text, expected):
    found = columns_of(text)
    assert list(found) == list(expected)
    for name, column in found.items():
        assert_allclose(column, expected[name], rtol=1e-12, err_msg=name)


def table_of_film(tables):
    rows = [{"frame": np.full(len(each["label"]), t), **vp.flatten(each)} for t, each in enumerate(tables)]
    return {name: np.concatenate([each[name] for each in rows]) for name in rows[0]}


def test_a_film_of_labels_gets_a_row_for_each_frame_and_label(run_voxpace, save):
    done = run_voxpace("stats", save("film.tif", FILM, "TYX"), "--plot", "middle.png")
    assert_same_table(done.stdout, table_of_film(map(vp.label_stats, FILM)))


@pytest.mark.parametrize(
    ("labels", "name", "axes", "stored", "frames"),
    [
        ("film.tif", "v.tif", "TYX", VALUES[0], VALUES[0]),
        ("film.npy", "v.tif", "TYX", VALUES[0], VALUES[0]),
        ("film.tif", "v.npy", None, VALUES[0], VALUES[0]),
        ("film.tif", "v.npy", None, VALUES[:, :2], VALUES[:, :2]),
        ("film.tif", "v.tif", "TCYX", VALUES, VALUES),
        ("film.npy", "v.tif", "TCYX", VALUES, VALUES),
        ("film.tif", "v.tif", "CTYX", VALUES, VALUES.swapaxes(0, 1)),
        ("film.tif", "v.tif", "YX", VALUES[0, 0], 3 * [VALUES[0, 0]]),
        ("film.tif", "v.tif", "CYX", VALUES[0], 3 * [VALUES[0]]),
    ],
)
def test_each_frame_is_measured_in_its_own_values(run_voxpace, save, labels, name, axes, stored, frames):
    save(labels, FILM, "TYX")
    save(name, stored, axes)
    expected = table_of_film(map(vp.label_stats, FILM, frames))
    assert_same_table(run_voxpace("stats", labels, name).stdout, expected)
    sums = {key: column for key, column in expected.items() if key.startswith(("frame", "label", "sum"))}
    assert_same_table(run_voxpace("label-sums", name, labels).stdout, sums)


def test_a_film_of_volumes_keeps_its_spacing_on_any_device(run_voxpace, save, device):
    labels = np.stack([FILM, FILM[::-1]])
    files = save("l.nii", labels), save("v.nii", VALUES[:2], turn=[[1, -1], [0, 1], [2, 1]])
    done = run_voxpace("stats", *files, "--stats", "sum,volume", "--spacing", "1,2,3", "--device", device)
    tables = [
        vp.label_stats(*each, stats=["sum", "volume"], spacing=(1, 2, 3))
        for each in zip(labels, VALUES[:2], strict=True)
    ]
    assert_same_table(done.stdout, table_of_film(tables))


def test_the_sums_of_a_film_as_an_array_have_every_id_in_every_frame(run_voxpace, save, tmp_path):
    run_voxpace("label-sums", save("v.tif", VALUES[0], "TYX"), save("l.tif", FILM, "TYX"), "-o", "sums.npy")
    expected = [np.where(np.equal(FILM, i), VALUES[0], 0).sum((1, 2)) for i in (1, 2, 3)]
    assert_array_equal(np.load(tmp_path / "sums.npy"), expected)


@pytest.mark.parametrize(
    ("label_axes", "name", "axes", "values", "words"),
    [
        ("TYX", "v.tif", "TCYX", VALUES[:2], "no time axis is that long"),
        ("TYX", "v.npy", None, VALUES, "more than one axis"),
        ("ZYX", "v.tif", "TYX", VALUES[0], "pool"),
        ("QYX", "v.tif", "CYX", VALUES[0], "pool"),
    ],
)
def test_frames_that_do_not_pair_are_refused(run_voxpace, save, label_axes, name, axes, values, words):
    files = save("l.tif", FILM, label_axes), save(name, values, axes)
    assert words in run_voxpace("stats", *files, status=1).stderr


def test_a_small_mask_is_found_in_its_scan(run_voxpace, save):
    mask = save("mask.nii", np.ones((2, 2, 2), np.uint8), offset=(1, 1, 1))
    done = run_voxpace("stats", mask, save("scan.nii", np.arange(64, dtype=np.int16).reshape(4, 4, 4)))
    assert (columns_of(done.stdout)["mean"].tolist(), done.stderr) == ([31.5], "")


@pytest.mark.parametrize("seed", range(24))
def test_any_two_boxes_of_a_lattice_are_measured_where_they_meet(run_voxpace, save, seed):
    random = np.random.default_rng(seed)
    world = random.permutation(9**3).astype(np.int16).reshape(9, 9, 9) + 1
    of_labels, of_scan = (
        tuple(map(slice, random.integers(0, 5, 3), random.integers(5, 10, 3))) for _ in "ab"
    )
    is_scanned = np.zeros(world.shape, bool)
    is_scanned[of_scan] = True
    labels = world[of_labels] % 3 + 1
    turn = np.transpose([random.permutation(3), random.choice([-1, 1], 3)])
    save("l.nii", labels, offset=[each.start for each in of_labels[::-1]])
    save("v.nii", world[of_scan], offset=[each.start for each in of_scan[::-1]], turn=turn)

    stats = ["sum", "median", "centroid", "bbox", "argmin", "argmax", "center_of_mass"]
    done = run_voxpace(
        "stats", "l.nii", "v.nii", "--stats", ",".join(stats), "--spacing", "1,2,3", "--ids", "1,2,3,4"
    )
    covered = labels * is_scanned[of_labels]
    expected = vp.label_stats(covered, world[of_labels], stats=stats, spacing=(1, 2, 3), ids=[1, 2, 3, 4])
    assert_same_table(done.stdout, vp.flatten(expected))
    assert (f"{np.sum(covered == 0)} of the {labels.size} labelled" in done.stderr) == (not covered.all())
    sums = columns_of(run_voxpace("label-sums", "v.nii", "l.nii", "--ids", "1,2,3,4").stdout)["sum"]
    assert_array_equal(sums, expected["sum"])


@pytest.mark.parametrize("offset", [(6, 0, 0), (5, 0, 0), (0, 0, -1e9)])
def test_labels_that_miss_the_scan_are_refused(run_voxpace, save, offset):
    labels = save("l.nii", FILM * (np.arange(6) > 0), offset=offset)
    assert "do not share a grid" in run_voxpace("stats", labels, save("v.nii", FILM), status=1).stderr


@pytest.mark.parametrize("line", ["stats", "label-sums", "diff", "flow", "flow a.nii a.nii --labels"])
@pytest.mark.parametrize("files", [["a.nii", "a.npy"], ["a.tif", "a.nii"]])
def test_a_shape_that_fits_both_ways_needs_same_grid(run_voxpace, save, line, files):
    for name in files:
        save(name, np.eye(24, dtype=np.uint8), "YX")
    arguments = [*line.split(), *(name for name in files if name not in line)]
    assert "only a.nii has an orientation" in run_voxpace(*arguments, status=1).stderr
    run_voxpace(*arguments, "--same-grid")


@pytest.mark.parametrize(("shape", "frames"), [((5, 6, 5), ()), ((5, 6, 5), (2,)), ((4, 4, 3), (3,))])
def test_nibabels_array_is_not_taken_for_ours(run_voxpace, save, shape, frames):
    values = RANDOM.random((*frames, *shape))
    files = save("l.nii", np.ones(shape, np.uint8)), save("v.npy", values)
    assert "--same-grid" in run_voxpace("stats", *files, status=1).stderr
    found = columns_of(run_voxpace("stats", *files, "--stats", "max", "--same-grid").stdout)
    assert_array_equal(list(found.values())[2:], values.max((-3, -2, -1)).reshape(-1, 1))


def test_diff_compares_voxels_at_the_same_place(run_voxpace, save):
    edited = FILM.copy()
    edited[0, 1, 2] = 9
    files = save("a.nii", FILM), save("b.nii", edited, turn=[[1, -1], [2, 1], [0, 1]])
    assert run_voxpace("diff", *files).stdout.split()[1:] == [f"8,{FILM[0, 1, 2]},9"]
    moved = save("c.nii", FILM, offset=(1, 0, 0))
    assert "do not share a grid" in run_voxpace("diff", "a.nii", moved, status=1).stderr
    assert run_voxpace("diff", "a.nii", moved, "--same-grid").stdout.split()[1:] == []


def test_flow_turns_its_files_to_the_first_frame(run_voxpace, save, tmp_path):
    a, b = (frame.astype(np.float32) for frame in shifted_pair(3, -2))
    labels = np.broadcast_to(np.arange(80, dtype=np.uint8) // 30, a.shape)
    mirror = np.array([[-1, 0, 0, 79], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    save("a.nii", a)
    save("b.nii", b[:, ::-1], affine=AFFINE @ mirror)
    save("l.nii", labels[:, ::-1], affine=AFFINE @ mirror)
    run_voxpace("flow", "a.nii", "b.nii", "--labels", "l.nii", "-o", "field.npy")
    assert_array_equal(np.load(tmp_path / "field.npy"), vp.segment_flow(a, b, labels).field)


@pytest.mark.parametrize("axes", ["XYZ", "YXZ", "ZXY"])
@pytest.mark.parametrize("ending", [None, "nii", "nrrd"])
def test_axes_in_space_are_paired_and_converted_by_name(run_voxpace, save, axes, ending):
    cube = np.arange(125, dtype=np.uint8).reshape(5, 5, 5)
    labels = cube % 3
    values = save("values.tif", np.einsum(f"ZYX->{axes}", cube), axes)
    if ending:
        run_voxpace("convert", values, values := f"values.{ending}")
    table = run_voxpace("label-sums", values, save("labels.tif", labels, "ZYX")).stdout
    assert_same_table(table, {"label": [0, 1, 2], "sum": np.bincount(labels.ravel(), cube.ravel())})
    table = run_voxpace("diff", save("cube.tif", cube, "ZYX"), values).stdout
    assert table.split() == ["indices,old,new"]


@pytest.mark.parametrize("axes", ["CZYX", "ZYXC"])
def test_diff_pairs_channels_with_channels(run_voxpace, save, axes):
    edited = VALUES.copy()
    edited[0, 1, 0, 0] = 200
    after = save("after.tif", np.einsum(f"ZCYX->{axes}", edited), axes)
    table = run_voxpace("diff", save("before.tif", VALUES, "ZCYX"), after).stdout
    assert_same_table(table, {"indices": [30], "old": [VALUES[0, 1, 0, 0]], "new": [200]})

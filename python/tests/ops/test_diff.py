import gc
import pickle
import struct
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

import voxpace as vp


def bits(a):
    return a.view(f"u{a.itemsize}")


@st.composite
def edits(draw):
    dtype = draw(st.sampled_from([np.uint8, np.float32]))
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=9))
    before, other = (draw(hnp.arrays(dtype, shape)) for _ in range(2))
    after = np.where(draw(hnp.arrays(bool, shape)), other, before)
    order = draw(st.permutations(range(len(shape))))
    steps = (*(slice(None, None, draw(st.sampled_from([1, -1, 2]))) for _ in shape), ...)
    before, after = (a.transpose(order)[steps] for a in (before, after))
    end = st.none() | st.integers(-10, 10)
    indices = [
        st.builds(slice, end, end) | (st.integers(-n, n - 1) if n else st.nothing()) for n in after.shape
    ]
    box = st.integers(0, len(shape)).flatmap(lambda axes: st.tuples(*indices[:axes]))
    return before, after, draw(st.none() | box)


def changed(before, after, box):
    inside = np.zeros(before.shape, bool)
    inside[box or ...] = True
    return inside & (bits(before) != bits(after))


@given(edits())
def test_changes_match_numpy(device, edit):
    before, after, box = edit
    mask = changed(before, after, box)
    indices, old, new = vp.changes(before, after, box=box, device=device)
    assert_array_equal(indices, np.flatnonzero(mask), strict=True)
    assert_array_equal(bits(old), bits(before[mask]), strict=True)
    assert_array_equal(bits(new), bits(after[mask]), strict=True)


@given(edits())
def test_a_pickled_patch_applies_and_reverts(device, edit):
    before, after, box = edit
    mask = changed(before, after, box)
    patch = pickle.loads(pickle.dumps(vp.diff(before, after, box=box, device=device)))
    assert (patch.count, patch.shape, patch.dtype) == (mask.sum(), before.shape, before.dtype)
    a = before.copy()
    patch.apply(a, device=device)
    assert_array_equal(bits(a), np.where(mask, bits(after), bits(before)))
    patch.revert(a, device=device)
    assert_array_equal(bits(a), bits(before))


@pytest.mark.parametrize(
    "box",
    [
        np.s_[1:, ..., 2:3],
        np.s_[1, 0:2, 1:3],
        np.s_[..., -1],
        np.s_[np.int64(1), 2, 3],
        0,
        ...,
        (),
        np.s_[1:],
    ],
)
def test_a_box_selects_what_numpy_does(box):
    volume = np.zeros((2, 3, 4))
    selected = np.arange(24).reshape(2, 3, 4)[box].ravel()
    assert_array_equal(vp.changes(volume, volume + 1, box=box)[0], selected)
    history = vp.History(volume)
    volume += 1
    assert history.commit(box=box) == selected.size
    assert history.undo(box=box)
    assert_array_equal(np.flatnonzero(volume == 0), selected)


@pytest.mark.parametrize(
    ("after", "box", "error", "words"),
    [
        (np.zeros(3), None, ValueError, r"\(2, 2\).*\(3,\)"),
        (np.zeros((2, 2), int), None, TypeError, "float64.*int64"),
        (np.zeros((2, 2)), [0, 1], TypeError, "box.*slices"),
        (np.zeros((2, 2)), (True, 0), TypeError, "box.*integers"),
        (np.zeros((2, 2)), (None, 0), TypeError, "box.*integers"),
        (np.zeros((2, 2)), np.array([0, 1]), TypeError, "box"),
        (np.zeros((2, 2)), (0, -3), ValueError, "box.*index -3.*axis of 2"),
        (np.zeros((2, 2)), np.s_[..., ...], TypeError, "box.*slices"),
        (np.zeros((2, 2)), np.s_[:, :, :], ValueError, "box has 3"),
        (np.zeros((2, 2)), np.s_[::2], ValueError, "box.*steps"),
        (np.zeros((2, 2)), slice(0.5, None), TypeError, "box"),
    ],
)
def test_bad_arguments_are_named(after, box, error, words):
    with pytest.raises(error, match=words):
        vp.changes(np.zeros((2, 2)), after, box=box)


def test_a_patch_writes_only_in_place_and_where_it_fits():
    patch = vp.diff([1, 2], [1, 3])
    with pytest.raises(TypeError, match="in place"):
        patch.apply([1, 2])
    with pytest.raises(ValueError, match="read-only"):
        patch.apply(np.broadcast_to(2, 2))
    with pytest.raises(ValueError, match="does not fit"):
        patch.apply(np.array([1, 4]))


def test_a_history_follows_snapshots_through_a_file(device, tmp_path):
    random = np.random.default_rng(0)
    volume = np.zeros((20, 30, 40), np.uint8, order="F")
    history = vp.History(volume, max_steps=4, device=device)
    snapshots = []
    for step in range(1, 7):
        box = tuple(slice(start, start + 8) for start in random.integers(0, 12, 3))
        volume[box] = step
        assert history.commit(f"größe\0{step}", box if step % 2 else None) == 512
        snapshots.append(volume.copy())
    assert history.undo(scan=False)
    history.save(tmp_path / "steps.vxh")

    volume = np.ascontiguousarray(volume)
    history = vp.History.load(str(tmp_path / "steps.vxh"), volume, device=device)
    assert [step.name for step in history.steps] == [f"größe\0{step}" for step in (3, 4, 5, 6)]
    assert (history.position, history.nbytes) == (3, sum(step.nbytes for step in history.steps))
    assert history.redo()
    for snapshot in snapshots[:0:-1]:
        assert_array_equal(volume, snapshot)
        history.undo()
    assert not history.undo()
    with pytest.raises(ValueError, match="does not hold the voxels"):
        vp.History.load(tmp_path / "steps.vxh", volume)


def test_undo_and_redo_return_the_step_to_redraw(device):
    volume = np.zeros((8, 30, 40), np.uint8, order="F")
    history = vp.History(volume, device=device)
    assert history.undo() is False
    volume[5, 10:20, 12:19] = 3
    history.commit("brush", np.s_[5, 2:, 2:])
    step = history.undo()
    assert (step.name, step.count, step.box) == ("brush", 70, np.s_[5:6, 10:20, 12:19])
    assert {step} == {history.redo()} == set(history.steps)
    assert history.redo() is False


def test_bools_differ_only_as_true_and_false(device):
    volume = np.array([255, 255, 0, 7], np.uint8).view(bool)
    after = np.array([True, False, True, True])
    assert [bits(a).tolist() for a in vp.changes(volume, after, device=device)] == [[1, 2], [1, 0], [0, 1]]
    history = vp.History(volume, device=device)
    volume[:] = after
    assert history.commit() == 2
    history.undo()
    assert volume.tolist() == [True, True, False, True]


def test_a_history_takes_a_memory_map_and_says_that_a_store_is_none(tmp_path):
    mapped = np.memmap(tmp_path / "volume", np.uint8, "w+", shape=(4, 4))
    history = vp.History(mapped)
    mapped[1] = 5
    assert history.undo().count == 4
    assert not mapped.any()

    class Store:
        shape, dtype = (4, 4), np.uint8

        def __array__(self, dtype=None, copy=None):
            pytest.fail("the whole store was read")

    for store in (Store(), pytest.importorskip("zarr").zeros((4, 4))):
        with pytest.raises(TypeError, match=r"volume.*in memory.*memory map"):
            vp.History(store)


def test_a_history_keeps_its_volume_alive():
    history = vp.History(np.ones(1 << 20))
    gc.collect()
    assert history.commit() == 0


def open_as_specified(content, letter):
    """With the next function, a reader written from docs/patch-format.md alone."""
    magic, length, version, checksum = struct.unpack_from("<8sQII", content)
    assert (magic, length, version) == (b"\x89VX" + letter + b"\r\n\x1a\n", len(content), 1)
    assert checksum == zlib.crc32(content[:20])
    assert content[-4:] == struct.pack("<I", zlib.crc32(content[24:-4]))
    rest = bytearray(content[24:-4])

    def read(layout):
        values = struct.unpack_from("<" + layout, rest)
        del rest[: struct.calcsize("<" + layout)]
        return values

    code, rank = read("BB")
    dtype = np.dtype("<" + "?bhiqBHIQfd"[code])
    return read, rest, dtype, read(f"{rank}Q")


def read_edit_of_one_block(read, dtype, shape):
    zstandard = pytest.importorskip("zstandard")
    box, order, (count,) = read(f"{2 * len(shape)}Q"), read(f"{len(shape)}B"), read("Q")
    runs, old, new = (zstandard.decompress(*read(f"{read('I')[0]}s")) for _ in range(3))

    numbers, value, shift = [], 0, 0
    for byte in runs:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers, value, shift = [*numbers, value], 0, 0
    positions = np.concatenate([np.arange(*ends) for ends in np.cumsum(numbers).reshape(-1, 2)])
    region = tuple(slice(start, start + extent) for start, extent in zip(box[::2], box[1::2], strict=True))
    indices = np.arange(np.prod(shape)).reshape(shape)[region].transpose(order).ravel()[positions]
    return indices, *(
        np.frombuffer(x, "u1").reshape(-1, count).T.copy().view(dtype).ravel() for x in (old, new)
    )


def test_the_file_is_as_specified():
    random = np.random.default_rng(1)
    before = np.asfortranarray(random.random((30, 40, 50), np.float32))
    after = np.asfortranarray(np.where(before < 0.01, before + 1, before))
    box = np.s_[2:, :33, 7:]
    read, rest, dtype, shape = open_as_specified(vp.diff(before, after, box=box).to_bytes(), b"P")
    listed = read_edit_of_one_block(read, dtype, shape)
    assert not rest
    for ours, specified in zip(vp.changes(before, after, box=box), listed, strict=True):
        assert_array_equal(specified[np.argsort(listed[0])], ours, strict=True)


def test_the_history_file_is_as_specified(tmp_path):
    volume = np.zeros((3, 4), np.int16, order="F")
    history = vp.History(volume, max_steps=7)
    volume[0, 1] = -300
    history.commit("µm")
    volume[2, 0] = 5
    history.undo()
    history.save(tmp_path / "steps.vxh")

    read, rest, dtype, shape = open_as_specified((tmp_path / "steps.vxh").read_bytes(), b"H")
    assert (dtype, shape) == (volume.dtype, volume.shape)
    assert read("I4Q") == (zlib.crc32(volume.tobytes("C")), 0, 7, 2, 1)
    for name, change in [("µm", [[1], [0], [-300]]), ("", [[8], [0], [5]])]:
        assert read(f"{read('Q')[0]}s") == (name.encode(),)
        assert_array_equal(read_edit_of_one_block(read, dtype, shape), change)
    assert not rest


def test_bad_files_say_what_is_wrong(tmp_path):
    content = vp.diff([1, 2], [1, 3]).to_bytes()
    later = content[:16] + struct.pack("<I", 2)
    for words, bad in [
        ("truncated", content[:-1]),
        ("damaged", content[:40] + b"x" + content[41:]),
        ("damaged", later + content[20:]),
        ("newer", later + struct.pack("<I", zlib.crc32(later)) + content[24:]),
    ]:
        (tmp_path / "bad.vxp").write_bytes(bad)
        with pytest.raises(vp.FileError, match=f"bad.vxp: {words}"):
            vp.Patch.load(tmp_path / "bad.vxp")


def test_the_command_lists_changes(run_voxpace, tmp_path):
    np.save(tmp_path / "a.npy", [[1, 2], [3, 4]])
    np.save(tmp_path / "b.npy", [[1, 9], [3, -1]])
    assert run_voxpace("diff", "a.npy", "b.npy").stdout == "indices,old,new\n1,2,9\n3,4,-1\n"
    run_voxpace("diff", "a.npy", "b.npy", "--box=-1:,:", "--list", "c.csv", "-o", "e.vxp", "--plot", "p.png")
    assert (tmp_path / "c.csv").read_text() == "indices,old,new\n3,4,-1\n"
    assert vp.Patch.load(tmp_path / "e.vxp").count == 1
    run_voxpace("convert", "p.png", "p.npy")
    assert np.argwhere((np.load(tmp_path / "p.npy") == (230, 40, 40)).all(-1)).tolist() == [[1, 13]]
    assert "is not an index" in run_voxpace("diff", "a.npy", "b.npy", "--box", "x:", status=2).stderr
    assert "does not fit" in run_voxpace("patch", "b.npy", "e.vxp", "out.npy", status=1).stderr
    assert not (tmp_path / "out.npy").exists()


@pytest.mark.parametrize(
    "name", ["anatomical.nii", "functional.nii", "example_nifti2.nii.gz", "resampled_anat_moved.nii"]
)
def test_a_patched_file_reverses_exactly(name, run_voxpace, data_file, tmp_path):
    original = data_file(Path("images/nifti") / name)
    run_voxpace("convert", original, "edited.npy")
    edited = np.load(tmp_path / "edited.npy")
    edited[1] = edited[0]
    np.save(tmp_path / "edited.npy", edited)
    run_voxpace("diff", original, "edited.npy", "-o", "edit.vxp")
    run_voxpace("patch", original, "edit.vxp", "out.nii.gz")
    assert_array_equal(nibabel.load(tmp_path / "out.nii.gz").get_fdata().T, edited)
    run_voxpace("patch", "out.nii.gz", "edit.vxp", "-o", "out.nii.gz", "--reverse")

    was, now = nibabel.load(original), nibabel.load(tmp_path / "out.nii.gz")
    assert now.get_data_dtype().name == was.get_data_dtype().name
    assert_array_equal(now.dataobj.get_unscaled(), was.dataobj.get_unscaled())
    assert (now.dataobj.slope, now.dataobj.inter) == (was.dataobj.slope, was.dataobj.inter)
    assert now.header.as_byteswapped("<").binaryblock == was.header.as_byteswapped("<").binaryblock


def test_a_reversed_patch_gives_back_every_byte_of_a_file(run_voxpace, tmp_path):
    atlas = nibabel.Nifti1Image(np.arange(24, dtype=np.int16).reshape(2, 3, 4), np.diag([-1, 2, 3, 1]))
    assert atlas.header["qform_code"] == 0  # so its quaternion is unused, yet it must survive
    atlas.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"drawn twice"))
    nibabel.save(atlas, tmp_path / "atlas.nii")
    np.save(tmp_path / "erased.npy", np.zeros((4, 3, 2), np.int16))
    run_voxpace("diff", "atlas.nii", "erased.npy", "-o", "edit.vxp")
    run_voxpace("patch", "atlas.nii", "edit.vxp", "erased.nii")
    run_voxpace("patch", "erased.nii", "edit.vxp", "restored.nii", "--reverse")
    assert (tmp_path / "restored.nii").read_bytes() == (tmp_path / "atlas.nii").read_bytes()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("share", [0, 1e-4, 0.5])
def test_changes_can_list_their_indices_alone(device, order, share):
    before = np.zeros((300, 400), np.uint8, order)
    after = np.asarray(np.random.default_rng(0).random(before.shape) < share, np.uint8, order)
    for context in vp.Context(device), vp.Context(device, memory_limit=200_000):
        found = vp.changes(before, after, values=False, device=context)
        np.testing.assert_array_equal(found, np.flatnonzero(after), strict=True)

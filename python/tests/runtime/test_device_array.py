"""vp.Array: an array that stays on its device."""

import copy
import gc
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import basic_indices
from numpy.testing import assert_array_equal

import voxpace as vp
from libraries import require, require_cuda

BLOCK = np.arange(120, dtype=np.int16).reshape(4, 5, 6)


def assert_holds(found, expected, device):
    assert (type(found), found.device) == (vp.Array, device)
    assert found.native.device == device or found.size == 0
    assert_array_equal(np.asarray(found), expected, strict=True)


def test_it_describes_itself_as_numpy_would(device):
    d = vp.to_device(BLOCK, device)
    for name in ("shape", "strides", "dtype", "ndim", "size", "nbytes"):
        assert getattr(d, name) == getattr(BLOCK, name)
    assert len(d) == 4
    assert repr(d) == f"<Array of int16 (4, 5, 6) on {device}>"
    assert repr(d[0, 0, :2]) == f"<Array of int16 (2,) on {device}: [0, 1]>"
    assert_holds(d.T, BLOCK.T, device)
    assert [row.tolist() for row in d[0]] == BLOCK[0].tolist()


@pytest.mark.parametrize("a", [BLOCK.transpose(1, 2, 0), BLOCK[::-1, :, ::2], BLOCK[:0], BLOCK[1, 2, 3, ...]])
def test_any_layout_goes_there_and_back_in_its_memory_order(a, device):
    d = vp.to_device(a, device)
    assert_holds(d, a, device)
    assert d.strides == np.asarray(d).strides == np.empty_like(a).strides or a.size == 0


def test_it_is_a_copy(device):
    a = BLOCK.copy()
    first = vp.to_device(a, device)
    second = vp.to_device(first, "auto")
    a[...] = 0
    assert_holds(first, BLOCK, device)
    first[...] = 0
    assert_holds(second, BLOCK, device)


def test_any_library_goes_to_any_device(library, device):
    assert_holds(vp.to_device(library.from_numpy(BLOCK), vp.Context(device)), BLOCK, device)


@given(index=basic_indices(BLOCK.shape, allow_newaxis=True))
def test_slices_are_numpys(index, device):
    assert_holds(vp.to_device(BLOCK, device)[index], BLOCK[index], device)


@pytest.mark.parametrize(
    "index", [np.s_[::-1, None, ..., 4:0:-2], np.s_[9:, -1], np.s_[-9::-1], np.s_[:: 10**30], np.int8(-4), ()]
)
def test_slices_of_a_slice_outlive_their_array(index, device):
    part = vp.to_device(BLOCK, device)[:, ::-1][index]
    gc.collect()
    vp.to_device(np.zeros_like(BLOCK), device)
    assert_holds(part, BLOCK[:, ::-1][index], device)


@pytest.mark.parametrize("index", [4, -5, (0, 0, 0, 0), (..., ...), [0, 1], BLOCK > 5, True, 1.0, "x"])
def test_other_indices_are_refused(index):
    with pytest.raises(IndexError, match="index"):
        vp.to_device(BLOCK, "cpu")[index]


def test_assignment_is_numpys(device):
    expected = BLOCK.copy()
    d = vp.to_device(BLOCK, device)
    for each in (expected, d):
        each[1, ::-2] = 7
        each[..., 0] = [1.5, 2, 3, 4, 5]
        each[1:] = each[:-1]
        each[:, 2] = each[0, 0]
        with pytest.raises(OverflowError):
            each[0] = 2**20
        with pytest.raises(ValueError, match="broadcast"):
            each[0] = [1, 2]
    assert_holds(d, expected, device)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("int16", np.array([1, 70000])),
        ("int16", np.array([1, 70000.0])),
        ("int16", np.array([1, np.nan])),
        ("uint8", np.int8([1, -1])),
        ("int64", np.uint64([1, 2**63])),
        ("int64", np.array([1, 2.0**63])),
        ("float32", [1, 1e300]),
    ],
)
def test_a_value_that_the_type_cannot_hold_is_not_assigned(device, dtype, value):
    d = vp.to_device(np.zeros(2, dtype), device)
    with pytest.raises(ValueError, match=f"{dtype} cannot hold"):
        d[:] = value
    with pytest.raises(TypeError, match="mask"):
        d[:] = np.ma.array([1, 2], mask=[True, False])
    assert d.tolist() == [0, 0]


def test_only_a_single_element_is_a_number_or_a_truth(device):
    d = vp.to_device(BLOCK, device)
    one = d[0, 0, 3]
    assert (int(one), float(one), bool(one), bool(d[0, 0, 0]), f"{one:02}") == (3, 3.0, True, False, "03")
    assert range(9)[one] == 3
    for several in (d, d[:0]):
        with pytest.raises(ValueError, match="no single value or truth"):
            bool(several)
    with pytest.raises(TypeError, match="no length"):
        list(one)


def test_numpy_gets_a_copy_only_where_it_may(device):
    d = vp.to_device(BLOCK, device)
    np.array(d)[...] = 0
    assert_array_equal(np.asarray(d, np.float32), np.float32(BLOCK), strict=True)
    if device != "cpu":
        with pytest.raises(ValueError, match="without a copy"):
            np.asarray(d, copy=False)


@pytest.mark.parametrize("clone", [copy.copy, lambda d: pickle.loads(pickle.dumps(d))])
def test_copies_are_on_the_same_device(clone, device):
    assert_holds(clone(vp.to_device(BLOCK, device)[::2]), BLOCK[::2], device)


def test_every_function_returns_one(device):
    image = np.random.default_rng(0).integers(0, 9, (24, 32), np.uint8)
    arrays = image, np.roll(image, 1, 1), image // 3
    there = [vp.to_device(a, device) for a in arrays]
    for call in (
        lambda a, b, labels, **where: vp.minmax(a, 0, positions=True, **where),
        lambda a, b, labels, **where: [vp.gaussian(a, 1, **where)],
        lambda a, b, labels, **where: vp.changes(a, b, **where),
        lambda a, b, labels, **where: vp.changes(a, a, **where),
        lambda a, b, labels, **where: vp.label_sums(a, labels, **where),
        lambda a, b, labels, **where: vp.segment_costs(a, b, labels, 1, **where),
        lambda a, b, labels, **where: vp.segment_flow(a, b, labels, radius=1, **where),
    ):
        for runs_on in (device, "cpu"):
            expected = call(*arrays, device=runs_on)
            for pair in zip(call(*there, device=runs_on), expected, strict=True):
                assert_holds(*pair, device)


def test_a_call_runs_where_it_is_and_may_write_to_a_slice(device):
    context = vp.Context()
    d = vp.to_device(np.float32(BLOCK), device)
    out = d[1]
    assert vp.gaussian(d[0], 0, out=out, device=context) is out
    assert context.last_run.device == device
    assert_holds(d, np.float32(BLOCK[[0, 0, 2, 3]]), device)


def test_it_can_have_a_history(device):
    d = vp.to_device(BLOCK, device)
    history = vp.History(d)
    d[1:3] = -1
    assert history.commit() == 60
    history.undo()
    assert_holds(d, BLOCK, device)


def test_a_full_device_raises_out_of_memory(device):
    if device == "cpu":
        pytest.skip("the limit is on device memory")
    assert issubclass(vp.OutOfMemory, vp.DeviceError)
    with pytest.raises(vp.OutOfMemory):
        vp.to_device(np.zeros(1 << 22, np.uint8), vp.Context(device, memory_limit=1 << 20))


def test_numpy_shares_it_on_the_cpu():
    d = vp.to_device(BLOCK, "cpu")
    np.from_dlpack(d[::-1])[0] = 0
    np.asarray(d)[0] = 0
    assert np.asarray(d).any(axis=(1, 2)).tolist() == [False, True, True, False]


def test_torch_shares_it_except_on_opencl(device):
    torch = require("torch")
    d = vp.to_device(BLOCK, device)
    if device.startswith("opencl"):
        assert not hasattr(d, "__cuda_array_interface__")
        with pytest.raises(BufferError, match="OpenCL"):
            torch.from_dlpack(d)
    else:
        torch.from_dlpack(d.T)[:, :, 1:] = 0
        assert_array_equal(np.asarray(d).sum(0), BLOCK[0])


@pytest.mark.parametrize("way", ["from_dlpack", "asarray"])
def test_cupy_shares_it(way):
    require_cuda()
    d = vp.to_device(BLOCK, "cuda")
    getattr(require("cupy"), way)(d[1:])[...] = 0
    assert_array_equal(np.asarray(d).sum(0), BLOCK[0])

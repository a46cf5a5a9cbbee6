"""How arrays of each library go in and come back."""

import ctypes
import gc
import itertools
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import voxpace as vp
from libraries import require, require_cuda
from voxpace._arrays import give, take, take_output

AUTO = vp.Context()
GRID = np.array([[3, 1, 4], [1, 5, 9]], np.float32)


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "int32", "int64", "float32", "float64"])
def test_results_are_of_the_same_library_and_type(library, dtype):
    a = library.from_numpy(GRID.astype(dtype))
    lo, _, argmin, _ = vp.minmax(a.T, 0, positions=True)
    assert isinstance(lo, library.array_type)
    assert getattr(lo, "device", None) == getattr(a, "device", None)
    assert_array_equal(library.to_numpy(lo), GRID.astype(dtype).min(1), strict=True)
    assert_array_equal(library.to_numpy(argmin), GRID.astype(dtype).argmin(1), strict=True)


def test_any_library_runs_on_any_device(library, device):
    context = vp.Context(device)
    lo, hi = vp.minmax(library.from_numpy(GRID), 1, device=context)
    assert_array_equal([library.to_numpy(lo), library.to_numpy(hi)], [[1, 1], [4, 9]])
    assert context.last_run.device == device


def test_memory_is_shared_both_ways(library):
    a = library.from_numpy(GRID)
    back = give(take(a[:, 1:], "a", AUTO), a)
    a[0, 1] = 42
    assert library.to_numpy(back)[0, 0] == 42


def test_empty_and_scalar_arrays_pass(library):
    assert library.to_numpy(vp.minmax(library.from_numpy(np.zeros((0, 3))), 1)[0]).shape == (0,)
    assert float(vp.minmax(library.from_numpy(np.float32(7)))[1]) == 7


def test_reversed_arrays_pass(library):
    if library.name == "torch":
        pytest.skip("PyTorch has no negative strides")
    argmax = vp.minmax(library.from_numpy(GRID)[::-1, ::-1], positions=True)[3]
    assert int(argmax) == 0


def test_float16_is_converted(library):
    lo, _ = vp.minmax(library.from_numpy(GRID.astype(np.float16)), 1)
    assert_array_equal(library.to_numpy(lo), np.float32([1, 1]), strict=True)


@pytest.mark.parametrize("value", [GRID.tolist(), GRID.astype(">f4"), GRID.astype(">i2"), GRID.astype(">f2")])
def test_lists_and_big_endian_arrays_are_converted(value):
    assert vp.minmax(value) == (1, 9)


def test_unaligned_and_broadcast_arrays_pass(device):
    records = np.zeros(5, [("flag", "u1"), ("value", "f4")])
    records["value"] = [3, -1, 4, 1, 5]
    assert vp.minmax(records["value"], device=device) == (-1, 5)
    assert vp.minmax(np.broadcast_to(GRID, (4, 2, 3)), device=device) == (1, 9)


@pytest.mark.parametrize("wrapper", [OnlyDLPack, OldDLPack])
def test_any_dlpack_array_goes_in(wrapper, library):
    if library.name == "voxpace":
        pytest.skip("DLPack does not carry OpenCL arrays")
    _, hi, _, argmax = vp.minmax(wrapper(library.from_numpy(GRID)), 1, positions=True)
    assert_array_equal(hi, np.float32([4, 9]), strict=True)
    assert_array_equal(argmax, np.int64([2, 2]), strict=True)


def test_jax_results_are_never_narrowed():
    jnp = require("jax.numpy")
    a = jnp.asarray(GRID)
    lo, _, argmin, _ = vp.minmax(a, 1, positions=True)
    assert isinstance(lo, type(a))
    assert_array_equal(np.asarray(lo), [1, 1])
    assert_array_equal(np.asarray(argmin), np.int64([1, 0]), strict=True)
    with pytest.raises(ValueError, match="read-only"):
        take_output(a, "out", AUTO)


@pytest.mark.parametrize("wrap", [lambda a: a, OnlyDLPack])
def test_read_only_arrays_are_inputs_but_not_outputs(wrap):
    a = GRID.copy()
    a.flags.writeable = False
    assert vp.minmax(wrap(a)) == (1, 9)
    with pytest.raises(ValueError, match="out is read-only"):
        take_output(wrap(a), "out", AUTO)


@pytest.mark.parametrize("value", [[1.0], GRID.astype(">f4"), GRID.astype(np.float16)])
def test_an_output_is_never_a_converted_copy(value):
    with pytest.raises(TypeError, match="out"):
        take_output(value, "out", AUTO)


@pytest.mark.parametrize(
    "value", [np.ma.masked_less(GRID, 2), [np.ma.masked_less(GRID, 2)], [1, np.ma.masked]]
)
def test_masks_are_not_stripped(value):
    with pytest.raises(TypeError, match="mask"):
        vp.minmax(value)


def test_the_masks_of_other_array_classes_are_not_stripped():
    class Masked(np.ndarray):
        mask = GRID < 2

    with pytest.raises(TypeError, match="mask"):
        vp.minmax(GRID.view(Masked))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda torch, x: x.requires_grad_(), "detach"),
        (lambda torch, x: torch.masked.masked_tensor(x, x > 1)[1:], "masked"),
        (lambda torch, x: torch.nested.nested_tensor([x, x[1:]]), "nested"),
        (lambda torch, x: x.to_sparse(), "to_dense"),
        (lambda torch, x: torch.quantize_per_tensor(x, 0.5, 0, torch.quint8), "cannot use a"),
        (lambda torch, x: x.to("meta"), "cannot use a"),
        (lambda torch, x: torch.complex(x, x).conj(), "cannot use a"),
    ],
)
def test_torch_tensors_that_mean_more_than_their_memory_are_refused(make, message):
    torch = require("torch")
    with pytest.raises((TypeError, ValueError), match=message):
        vp.minmax(make(torch, torch.arange(4.0)))


def test_a_negated_torch_view_is_read_as_shown_and_never_written():
    torch = require("torch")
    negated = torch.complex(torch.zeros(3), torch.tensor([1.0, 2, 3])).conj().imag
    assert vp.minmax(negated) == (-3, -1)
    with pytest.raises(ValueError, match="negated"):
        take_output(negated, "out", AUTO)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_torch_output_is_never_a_converted_copy(dtype):
    torch = require("torch")
    with pytest.raises(TypeError, match="cannot use out"):
        take_output(torch.ones(3, dtype=getattr(torch, dtype)), "out", AUTO)


def test_an_output_is_never_its_producers_copy():
    class Copying(OnlyDLPack):
        def __dlpack__(self, copy=None, **options):
            if copy is False:
                raise BufferError("it cannot be shared")
            return self.array.__dlpack__(copy=True, **options)

    assert vp.minmax(Copying(GRID)) == (1, 9)
    with pytest.raises(ValueError, match="cannot use out: it cannot be shared"):
        take_output(Copying(GRID), "out", AUTO)


def test_a_later_dlpack_version_is_refused():
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )

    class Later(OnlyDLPack):
        def __dlpack__(self, **options):
            capsule = self.array.__dlpack__(**options)
            ctypes.c_uint32.from_address(get_pointer(capsule, b"dltensor_versioned")).value = 2
            return capsule

    with pytest.raises(TypeError, match="DLPack version 2"):
        vp.minmax(Later(GRID))


def test_a_read_only_array_is_exported_as_such():
    assert not np.from_dlpack(take(np.broadcast_to(GRID, GRID.shape), "a", AUTO)).flags.writeable
    assert np.from_dlpack(take(GRID, "a", AUTO)).flags.writeable


ORDERS = list(itertools.permutations(range(3)))
BLOCK = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize("order", ORDERS)
def test_results_are_handed_on_in_any_memory_order(library, order):
    a = library.from_numpy(BLOCK)
    back = give(take(a, "a", AUTO).transposed(order), a)
    assert_array_equal(library.to_numpy(back), BLOCK.transpose(order), strict=True)
    assert take(back, "back", AUTO).strides == BLOCK.transpose(order).strides


@pytest.mark.parametrize("order", ORDERS)
def test_jax_takes_results_in_any_memory_order(order):
    a = require("jax.numpy").asarray(BLOCK)
    back = give(take(a, "a", AUTO).transposed(order), a)
    assert isinstance(back, type(a))
    assert_array_equal(np.asarray(back + 1), BLOCK.transpose(order) + 1, strict=True)


@pytest.mark.parametrize("value", ["a.png", None, vp.Segmentation(GRID, 1, 2, 3)])
def test_what_is_no_array_is_refused_with_its_type(value):
    with pytest.raises(TypeError, match=f"cannot use a: it is of type {type(value).__name__}, not an array"):
        vp.minmax(value)


@pytest.mark.parametrize("value", [GRID.astype(complex), ["text"], np.array(["2020"], "M8[Y]")])
def test_other_types_are_refused_by_name(value):
    with pytest.raises(TypeError, match="cannot use a: its dtype"):
        vp.minmax(value)


def test_nine_dimensions_are_refused():
    with pytest.raises(ValueError, match="8 dimensions"):
        vp.minmax(np.zeros((1,) * 9))


@pytest.mark.parametrize("wrap", [lambda a: a, OnlyDLPack])
def test_inputs_are_let_go(wrap):
    a = GRID.copy()
    alive = weakref.ref(a)
    result = vp.minmax(wrap(a), 0)
    del a
    gc.collect()
    assert alive() is None
    assert_array_equal(result[0], [1, 1, 4])


SLOW_FILL = r"""
extern "C" __global__ void slow_fill(float* values, float value) {
  for (long long start = clock64(); clock64() - start < 200000000;) {}
  values[threadIdx.x] = value;
}
"""


@pytest.mark.parametrize("adopt", [False, True])
@pytest.mark.parametrize("on_side_stream", [False, True])
def test_a_slow_cupy_producer_is_awaited(on_side_stream, adopt):
    require_cuda()
    cp = require("cupy")
    a = cp.zeros(32, cp.float32)
    side = cp.cuda.Stream(non_blocking=True)
    context = vp.Context("cuda", stream=side if adopt else None)
    fill = cp.RawKernel(SLOW_FILL, "slow_fill")
    for value in (1, 2):  # the first round compiles, which would hide a race
        with side if on_side_stream else cp.cuda.Stream.null:
            fill((1,), (32,), (a, cp.float32(value)))
            assert [float(each) for each in vp.minmax(a, device=context)] == [value, value]


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_a_slow_torch_producer_is_awaited(on_side_stream):
    require_cuda()
    torch = require("torch")
    a = torch.zeros(32, device="cuda")
    torch.cuda.synchronize()
    for value in (1, 2):
        with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else torch.cuda.default_stream()):
            torch.cuda._sleep(200_000_000)
            a.fill_(value)
            assert [float(each) for each in vp.minmax(a)] == [value, value]


def test_a_result_is_not_reused_while_a_side_stream_reads_it():
    require_cuda()
    torch = require("torch")
    ones = torch.ones(8, 64, device="cuda")
    torch.cuda.synchronize()
    for _ in range(2):
        with torch.cuda.stream(torch.cuda.Stream()):
            found = vp.minmax(ones, 0)
            torch.cuda._sleep(200_000_000)
            total = found[0] + found[1]
            del found
        vp.minmax(np.zeros((8, 64), np.float32), 0, device="cuda")
        torch.cuda.synchronize()
        assert total.tolist() == [2] * 64


def test_a_mask_that_comes_with_the_conversion_is_refused():
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return np.ma.masked_equal([1, 2, -999], -999)

    with pytest.raises(TypeError, match="mask"):
        vp.minmax(Variable())


class OnlyCudaInterface:
    """Like the arrays of Numba and PyCUDA, which NumPy can copy to the host."""

    def __init__(self, array=None, **changes):
        self.array = array
        unusable = {"version": 3, "shape": (4,), "typestr": "<f4", "data": (256, False)}
        self.__cuda_array_interface__ = getattr(array, "__cuda_array_interface__", unusable) | changes

    def __array__(self, dtype=None, copy=None):
        raise AssertionError("copied to the host")


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"mask": OnlyCudaInterface()}, TypeError, "cannot use a: its mask"),
        ({"typestr": ">f4"}, TypeError, "cannot use a: its dtype >f4"),
        ({"typestr": "<f2"}, TypeError, "cannot use a: its dtype float16"),
        ({"strides": (4, 4)}, ValueError, "cannot use a: strides"),
        ({"data": (0, False)}, ValueError, "null pointer"),
        ({}, (vp.DeviceError, ValueError), "'cuda' is not available|not device memory"),
    ],
)
def test_an_unusable_cuda_interface_is_refused_and_not_copied(changes, error, message):
    with pytest.raises(error, match=message):
        vp.minmax(OnlyCudaInterface(**changes))


@pytest.fixture
def cp():
    require_cuda()
    return require("cupy")


@pytest.mark.parametrize("part", [np.s_[:], np.s_[::-1, 1::2], np.s_[:0]])
def test_a_cuda_interface_is_read_in_place_and_its_results_stay_there(cp, part):
    context = vp.Context()
    hi = vp.minmax(OnlyCudaInterface(cp.array(GRID)[part]), 1, device=context)[1]
    assert (type(hi), hi.device) == (vp.Array, "cuda:0")
    assert_array_equal(cp.asarray(hi).get(), GRID[part].max(1), strict=True)
    assert context.last_run.device == "cuda:0" or hi.size == 0


def test_a_cuda_interface_is_written_in_place_unless_read_only(cp):
    out = OnlyCudaInterface(cp.zeros_like(cp.array(GRID)))
    assert vp.gaussian(GRID, 0, out=out) is out
    assert_array_equal(out.array.get(), GRID)
    with pytest.raises(ValueError, match="out is read-only"):
        vp.gaussian(GRID, 0, out=OnlyCudaInterface(out.array, data=(out.array.data.ptr, True)))


@pytest.mark.parametrize("allocator", ["malloc", "malloc_async"])
def test_the_stream_of_a_cuda_interface_is_awaited(cp, allocator):
    allocate = cp.cuda.malloc_async if allocator == "malloc_async" else cp.get_default_memory_pool().malloc
    fill = cp.RawKernel(SLOW_FILL, "slow_fill")
    with cp.cuda.Stream(non_blocking=True) as side:
        a = cp.ndarray(32, cp.float32, allocate(128))
        for value in (1, 2):
            fill((1,), (32,), (a, cp.float32(value)))
            assert vp.minmax(OnlyCudaInterface(a, stream=side.ptr)) == (value, value)


def test_numba_arrays_go_in_and_take_results_back():
    require_cuda()
    cuda = require("numba.cuda")
    smooth = vp.gaussian(cuda.to_device(GRID), 0)
    assert_array_equal(cuda.as_cuda_array(smooth).copy_to_host(), GRID, strict=True)

"""Takes the callers' arrays without a copy, and gives results back as the same kind of array."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxpace import _core
from voxpace._context import DEFAULT_STREAM, Context, DeviceLike, context_for
from voxpace._device_array import Array, copy_in_order, to_host

__all__ = ["to_device"]

# An Array, one of any library with __dlpack__ or __cuda_array_interface__, or what NumPy can convert.
AnyArray = Any
Table = dict[str, NDArray[Any]]

_DLPACK_CUDA_TYPES = (2, 13)
_NAMES = {np.dtype(code): np.dtype(code).name for code in "?bhiqBHIQfd"}


class _NumPy:
    """NumPy arrays, and whatever NumPy can turn into one. The other kinds override its two directions."""

    only_wraps = False
    """Whether `give` leaves the elements alone, so that a device may still be writing them."""

    def take(self, value: Any, stream: int, may_convert: bool) -> _core.Array:
        if type(value) is not np.ndarray:
            value = self._as_array(value, may_convert)
        if value.dtype not in _NAMES:
            native = value.dtype.newbyteorder("=") if value.dtype.kind in "iuf" else value.dtype
            wanted = np.dtype(np.float32) if native.name in ("float16", "bfloat16") else native
            if wanted not in _NAMES or not may_convert:
                raise _unusable(value.dtype)
            value = value.astype(wanted)
        return _core.from_buffer(value, _NAMES[value.dtype])

    def give(self, array: _core.Array, like: Any) -> AnyArray:
        result = np.asarray(array)
        return result if result.ndim else result[()]

    @staticmethod
    def _as_array(value: Any, may_convert: bool) -> NDArray[Any]:
        if not (may_convert or isinstance(value, np.ndarray)):
            kind = f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}"
            raise TypeError(
                f"its type, {kind.removeprefix('builtins.')}, cannot be written to in place: "
                "that needs an array in memory, or a memory map such as np.memmap"
            )
        # Some objects, such as netCDF4's variables, show their mask only once they are converted.
        if _holds_a_mask(value) or _holds_a_mask(array := np.asanyarray(value)):
            raise TypeError("its mask would be ignored: pass .filled(np.nan) with nan='omit', or .data")
        if array.ndim == 0 and array.dtype.kind in "OSU" and not isinstance(value, np.ndarray):
            raise TypeError(f"it is of type {type(value).__name__}, not an array")
        return np.asarray(array)


def _unusable(dtype: np.dtype[Any]) -> TypeError:
    return TypeError(f"its dtype {dtype} is not bool, an integer, float32 or float64 in native order")


def _holds_a_mask(value: Any) -> bool:
    if isinstance(value, list | tuple):
        kinds = set(map(type, value)) - {int, float, bool}
        return bool(kinds) and any(map(_holds_a_mask, value))
    return isinstance(value, np.ndarray) and hasattr(value, "mask")  # NumPy's kind, or Astropy's


class _Own(_NumPy):
    only_wraps = True

    def take(self, value: Array, stream: int, may_convert: bool) -> _core.Array:
        return value.native

    def give(self, array: _core.Array, like: Array) -> AnyArray:
        return Array(array, like.device)


class _CudaInterface(_NumPy):
    """Arrays of Numba, PyCUDA and others that offer no way to make one of their own, so get an Array back."""

    def take(self, value: Any, stream: int, may_convert: bool) -> _core.Array:
        interface = value.__cuda_array_interface__
        if interface.get("mask") is not None:
            raise TypeError("its mask would be ignored: fill the masked elements first")
        if (dtype := np.dtype(interface["typestr"])) not in _NAMES:
            raise _unusable(dtype)
        address, is_read_only = interface["data"]
        shape, strides = interface["shape"], interface.get("strides")
        return _core.from_cuda(value, int(address or 0), _NAMES[dtype], shape, strides, bool(is_read_only))

    def give(self, array: _core.Array, like: Any) -> AnyArray:
        return Array(array, array.device)


class _DLPack(_NumPy):
    """Any library that speaks DLPack. Results go back through its from_dlpack where that keeps their type."""

    def take(self, value: Any, stream: int, may_convert: bool) -> _core.Array:
        if may_convert and "float16" in str(getattr(value, "dtype", "")):
            value = (
                value.astype("float32")
                if hasattr(value, "astype")
                else np.from_dlpack(value).astype(np.float32)
            )
        return _import_dlpack(value, stream, may_convert)

    def give(self, array: _core.Array, like: Any) -> AnyArray:
        if hasattr(like, "__array_namespace__"):
            namespace = like.__array_namespace__()
            # Some libraries, JAX among them, take only C order.
            order = array.memory_order
            result = namespace.from_dlpack(array.transposed(order))
            if list(order) != sorted(order):
                result = namespace.permute_dims(result, tuple(np.argsort(order).tolist()))
            # JAX narrows 64-bit types unless told otherwise. NumPy then holds the result instead.
            if result.dtype == getattr(namespace, array.dtype, None):
                return result
        elif not array.is_on_host and hasattr(like, "__cuda_array_interface__"):
            return Array(array, array.device)
        return super().give(to_host(array), like)


def _import_dlpack(value: Any, stream: int, may_copy: bool) -> _core.Array:
    """The producer makes its data ready on ``stream``."""
    on_stream = {"stream": stream} if value.__dlpack_device__()[0] in _DLPACK_CUDA_TYPES else {}
    try:
        capsule = value.__dlpack__(max_version=(1, 0), copy=None if may_copy else False, **on_stream)
    except TypeError:  # a producer from before DLPack 1
        capsule = value.__dlpack__(**on_stream)
    return _core.from_capsule(capsule)


class _Jax(_DLPack):
    def take(self, value: Any, stream: int, may_convert: bool) -> _core.Array:
        if not may_convert:  # its capsules do not say so
            raise ValueError("it is a JAX array, which is read-only")
        return super().take(value, stream, may_convert)


class _CuPy(_NumPy):
    only_wraps = True

    def __init__(self) -> None:
        cupy = sys.modules["cupy"]
        self._ndarray, self._current_stream = cupy.ndarray, cupy.cuda.get_current_stream
        self._memory, self._pointer = cupy.cuda.UnownedMemory, cupy.cuda.MemoryPointer

    def take(self, value: Any, stream: int, may_convert: bool) -> _core.Array:
        if may_convert and value.dtype.char == "e":
            value = value.astype(np.float32)
        return _core.from_capsule(value.__dlpack__(stream=stream))

    def give(self, array: _core.Array, like: Any) -> AnyArray:
        # Half the cost of from_dlpack. The capsule is the owner that waits for a side stream at its end.
        stream = self._current_stream().ptr
        owner = array.__dlpack__(stream) if stream else array
        address, nbytes, shape, dtype, strides = array.layout
        memory = self._memory(address, nbytes, owner, like.data.device_id)
        return self._ndarray(shape, dtype, self._pointer(memory, 0), strides)


class _Torch(_NumPy):
    """PyTorch's __dlpack__ costs more than a small kernel, so plain capsules serve where they can."""

    only_wraps = True

    def __init__(self) -> None:
        self._torch = sys.modules["torch"]
        self._halves = (self._torch.float16, self._torch.bfloat16)

    def _current_stream(self, tensor: Any) -> int:
        handle = self._torch._C._cuda_getCurrentRawStream(tensor.get_device()) if tensor.is_cuda else 0
        return handle or DEFAULT_STREAM

    def take(self, value: Any, stream: int, may_convert: bool) -> _core.Array:
        if value.requires_grad:
            raise TypeError("it requires gradients, which voxpace does not compute: pass .detach()")
        if value.layout != self._torch.strided:
            raise TypeError(f"its layout is {value.layout}: pass .to_dense()")
        if value.is_nested or type(value).__torch_dispatch__ is not self._torch.Tensor.__torch_dispatch__:
            raise TypeError("it is a masked, nested or other special tensor: pass a plain one")
        if value.is_neg():
            if not may_convert:
                raise ValueError("it is a negated view, which cannot be written to in place")
            value = value.resolve_neg()
        if may_convert and value.dtype in self._halves:
            value = value.float()
        if not value.is_cuda or self._current_stream(value) == stream:
            return _core.from_capsule(self._torch.to_dlpack(value))
        with self._torch.cuda.device(value.device):
            return _import_dlpack(value, stream, may_convert)

    def give(self, array: _core.Array, like: Any) -> AnyArray:
        return self._torch.from_dlpack(array.__dlpack__(self._current_stream(like)))


@functools.cache
def _kind_of_type(array_type: type) -> _NumPy | None:
    libraries = {base.__module__.partition(".")[0] for base in array_type.__mro__}
    if issubclass(array_type, Array):
        return _Own()
    if "numpy" in libraries:
        return _NumPy()
    if not hasattr(array_type, "__dlpack__"):
        return None
    for library, kind in (("torch", _Torch), ("cupy", _CuPy), ("jaxlib", _Jax), ("jax", _Jax)):
        if library in libraries:
            return kind()
    return _DLPack()


def _kind_of(value: AnyArray) -> _NumPy:
    if kind := _kind_of_type(value.__class__):
        return kind
    return _CudaInterface() if hasattr(value, "__cuda_array_interface__") else _NumPy()


def take(value: AnyArray, name: str, context: Context, *, may_convert: bool = True) -> _core.Array:
    """An input, ready for work in ``context``. It is copied only if its type must be converted."""
    try:
        return _kind_of(value).take(value, context._dlpack_stream, may_convert)
    except (TypeError, ValueError, BufferError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"cannot use {name}: {error}") from None


def take_optional(value: AnyArray | None, name: str, context: Context) -> _core.Array | None:
    return None if value is None else take(value, name, context)


def take_output(value: AnyArray, name: str, context: Context) -> _core.Array:
    """An array to be changed in place, so never a converted copy."""
    array = take(value, name, context, may_convert=False)
    if array.is_read_only:
        raise ValueError(f"{name} is read-only")
    return array


def to_numpy(value: AnyArray | _core.Array, name: str = "a") -> NDArray[Any]:
    """A caller's array or a native one, brought to the host from any device."""
    context = context_for("auto")
    array = value if isinstance(value, _core.Array) else take(value, name, context)
    return np.asarray(context.native.to_host(array))


def give(array: _core.Array, like: AnyArray) -> AnyArray:
    """A result that lies where the input ``like`` does, as an array of the same library."""
    return _kind_of(like).give(array, like)


def giver_for(like: AnyArray) -> tuple[Callable[[_core.Array, Any], AnyArray], AnyArray, bool]:
    """For a native call that does as `give` itself, and where it can before the device has finished."""
    kind = _kind_of(like)
    return kind.give, like, kind.only_wraps


def give_table(columns: Mapping[str, _core.Array]) -> Table:
    return {name: np.asarray(values) for name, values in columns.items()}


def to_device(a: AnyArray, device: DeviceLike) -> Array:
    """Copies an array to a device. Calls on the copy run there, and their results stay there.

    Args:
        a: Any array. The copy keeps its memory order.
        device: A name or a `Context`; "auto" is where ``a`` is.

    Returns:
        An `Array`. ``np.asarray`` brings it back to the host.

    >>> d = vp.to_device(np.float32([0, 0, 8, 0, 0]), "cpu")
    >>> vp.minmax(d)[1]
    <Array of float32 () on cpu: 8.0>
    """
    context = context_for(device)
    source = take(a, "a", context)
    if context._name == "auto":
        context = context_for(source.device)
    return Array(copy_in_order(context.native.to_device, source), context.device.id)

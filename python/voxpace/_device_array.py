"""An array that stays on its device."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import voxpace
from voxpace import _core
from voxpace._context import context_for

__all__ = ["Array"]

_MOST_ELEMENTS_SHOWN = 32
_ANY_STREAM = -1


class Array:
    """An array in the memory of one device, from `to_device`. Functions that are given one return one.

    It has NumPy's basic slicing, whose results share its memory, comparison with a number, and ``~`` of bool.
    ``np.asarray`` brings it to the host. On CUDA and the CPU, other libraries take it without a copy.

    >>> d = vp.to_device([[1, 8, 3], [9, 2, 7]], "cpu")
    >>> d.shape, d.dtype, d.device
    ((2, 3), dtype('int64'), 'cpu')
    >>> np.asarray(d[:, ::-1] > 5)
    array([[False,  True, False],
           [ True, False,  True]])
    """

    # Without this, `np.float32(5) < d` would be NumPy's comparison, of a copy on the host.
    __array_priority__ = 100

    def __init__(self, native: _core.Array, device: str) -> None:
        if not isinstance(native, _core.Array):
            raise TypeError("an Array comes from vp.to_device")
        self.native = native
        self._device = device

    @property
    def device(self) -> str:
        """The id of the device that holds it, such as "cuda:0"."""
        return self._device

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self.native.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each axis, in bytes."""
        return self.native.strides

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type."""
        return np.dtype(self.native.dtype)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of all its elements, in bytes."""
        return self.native.nbytes

    @property
    def T(self) -> Array:
        """The same memory with its axes reversed."""
        return Array(self.native.transposed(range(self.ndim)[::-1]), self.device)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an Array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Array:
        return Array(_sliced(self.native, index), self.device)

    def __setitem__(self, index: Any, value: Any) -> None:
        """Writes an Array of the same shape and type, or what NumPy would assign if the type holds it."""
        target = self[index]
        if isinstance(value, Array) and (value.shape, value.dtype) == (target.shape, target.dtype):
            source = value.native
        else:
            converted = np.broadcast_to(_converted(value, self.dtype), target.shape)
            source = _core.from_buffer(converted, self.native.dtype)
        context_for("auto").native.copy(source, target.native)

    def __lt__(self, number: Any) -> Any:
        return voxpace.compare(self, "<", number)

    def __le__(self, number: Any) -> Any:
        return voxpace.compare(self, "<=", number)

    def __eq__(self, number: Any) -> Any:
        return NotImplemented if isinstance(number, str | None) else voxpace.compare(self, "==", number)

    def __ne__(self, number: Any) -> Any:
        return NotImplemented if isinstance(number, str | None) else voxpace.compare(self, "!=", number)

    def __ge__(self, number: Any) -> Any:
        return voxpace.compare(self, ">=", number)

    def __gt__(self, number: Any) -> Any:
        return voxpace.compare(self, ">", number)

    def __invert__(self) -> Any:
        if self.dtype != bool:
            raise TypeError(f"~ takes an Array of bool, not of {self.dtype}: compare it with == 0")
        return self == 0

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.native.is_on_host:
            return (np.array if copy else np.asarray)(self.native, dtype)
        if copy is False:
            raise ValueError(f"an Array on {self.device} cannot become a NumPy array without a copy")
        return np.asarray(to_host(self.native), dtype)

    def tolist(self) -> Any:
        """Its elements, as nested lists of Python numbers."""
        return np.asarray(self).tolist()

    def item(self) -> Any:
        """Its only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"an Array of shape {self.shape} has no single value or truth: use np.asarray")
        return np.asarray(self).item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"an Array of {self.dtype} {self.shape} is not an integer")
        return int(self)

    def __format__(self, spec: str) -> str:
        return super().__format__(spec) if self.shape else format(self.item(), spec)

    def __repr__(self) -> str:
        values = f": {self.tolist()}" if 0 < self.size <= _MOST_ELEMENTS_SHOWN else ""
        return f"<Array of {self.dtype} {self.shape} on {self.device}{values}>"

    def __reduce__(self) -> tuple[Callable[..., Array], tuple[NDArray[Any], str]]:
        return voxpace.to_device, (np.asarray(self), self.device)

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> object:
        return self.native.__dlpack__(stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.native.__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self.device.startswith("cuda"):
            raise AttributeError(f"an Array on {self.device} has no __cuda_array_interface__")
        # The consumer keeps us, and may use any stream. This capsule waits for them all when we go.
        if not hasattr(self, "_capsule"):
            self._capsule = self.native.__dlpack__(_ANY_STREAM)
        return {
            "version": 3,
            "shape": self.shape,
            "strides": self.strides,
            "typestr": self.dtype.str,
            "data": (self.native.address if self.size else 0, self.native.is_read_only),
            "stream": None,
        }


def _converted(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """NumPy's conversion, but for values that it would wrap around, make up or take from under a mask."""
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise TypeError("the value's mask would be ignored: assign .filled(...) or .data")
    given = np.asarray(value)
    with np.errstate(all="ignore"):
        converted = np.array(value if isinstance(value, int | list | tuple) else given, dtype)
    if dtype.kind == "b" or given.dtype.kind not in "iuf":
        return converted
    if dtype.kind == "f":
        is_lost = np.isinf(converted) & np.isfinite(given)
    else:
        is_lost = converted != (np.trunc(given) if given.dtype.kind == "f" else given)
    if is_lost.any():
        raise ValueError(f"an Array of {dtype} cannot hold the value {given[is_lost][0]}")
    return converted


def _sliced(array: _core.Array, index: Any) -> _core.Array:
    """NumPy's basic indexing."""
    items = list(index) if isinstance(index, tuple) else [index]
    gaps = [place for place, item in enumerate(items) if item is ...]
    spare = len(array.shape) - sum(item is not None and item is not ... for item in items)
    if len(gaps) > 1 or spare < 0:
        raise IndexError(f"the index {index!r} does not fit an Array of shape {array.shape}")
    gap = gaps[0] if gaps else len(items)
    items[gap : gap + 1] = [slice(None)] * spare

    axes = enumerate(zip(array.shape, array.strides, strict=True))
    shape, strides, shift = [], [], 0
    for item in items:
        if item is None:
            shape.append(1)
            strides.append(0)
            continue
        axis, (extent, stride) = next(axes)
        if isinstance(item, slice):
            chosen = range(extent)[item]
            shape.append(len(chosen))
            strides.append(stride * chosen.step if len(chosen) > 1 else stride)
            shift += stride * chosen.start
        else:
            shift += stride * _position(item, axis, extent)
    return array.with_layout(shape, strides, shift if all(shape) else 0)


def _position(item: Any, axis: int, extent: int) -> int:
    try:
        position = None if isinstance(item, bool) else operator.index(item)
    except TypeError:
        position = None
    if position is None:
        raise IndexError(f"an Array takes only integers, slices, None and ... as an index, not {item!r}")
    if not -extent <= position < extent:
        raise IndexError(f"index {position} is out of bounds for axis {axis}, of length {extent}")
    return position % extent


def copy_in_order(copy: Callable[[_core.View], _core.Array], array: _core.Array) -> _core.Array:
    """Makes a copy in C order keep the memory order of ``array``, so that it transposes nothing."""
    order = array.memory_order
    return copy(array.transposed(order)).transposed(np.argsort(order).tolist())


def to_host(array: _core.Array) -> _core.Array:
    return array if array.is_on_host else copy_in_order(context_for("auto").native.to_host, array)

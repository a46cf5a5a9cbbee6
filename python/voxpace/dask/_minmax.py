"""minmax on Dask arrays. A chunk's partial result is an array of records, one for each of its lines."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Literal

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from voxpace import _core, _minmax
from voxpace._arguments import AxesLike, axis_list
from voxpace._arrays import take
from voxpace._context import DeviceLike, context_for
from voxpace._core import minmax as _native
from voxpace.dask._inputs import DaskArray, check_device, chunked, stand_in

_FIELDS = ("min", "max", "argmin", "argmax")


def _record_type(parts: Sequence[Any]) -> np.dtype[Any]:
    return np.dtype([(name, part.dtype) for name, part in zip(_FIELDS, parts, strict=False)], align=True)


def _as_records(parts: list[_core.Array]) -> NDArray[Any]:
    columns = [np.asarray(context_for("auto").native.to_host(part)) for part in parts]
    return np.asarray(np.rec.fromarrays(columns, dtype=_record_type(columns)))


def _partial(
    chunk: Any, axes: tuple[int, ...], nan: str, positions: bool, device: DeviceLike, block_info: Any = None
) -> NDArray[Any]:
    context = context_for(device)
    origin = [start for start, _ in block_info[0]["array-location"]]
    parts = _native.partial(
        context.native, take(chunk, "a", context), origin, block_info[0]["shape"], axes, nan, positions
    )
    return np.expand_dims(_as_records(parts), axes)


def _merge(records: NDArray[Any], axis: tuple[int, ...], keepdims: bool, nan: str) -> NDArray[Any]:
    context = context_for("cpu")
    by_slot = np.moveaxis(records, axis, range(len(axis)))
    slots = (
        [take(by_slot[(*slot, ...)][name], name, context) for name in records.dtype.names or ()]
        for slot in np.ndindex(by_slot.shape[: len(axis)])
    )
    merged = _as_records(functools.reduce(lambda a, b: _native.merge(context.native, a, b, nan), slots))
    return np.expand_dims(merged, axis) if keepdims else merged


def minmax(
    a: Any,
    axis: AxesLike = None,
    *,
    nan: Literal["propagate", "omit"] = "propagate",
    positions: bool = False,
    device: DeviceLike = "auto",
) -> tuple[DaskArray, ...]:
    """`voxpace.minmax` as Dask arrays. Compute them together, and each chunk is read once.

    >>> import dask, dask.array, voxpace.dask
    >>> a = dask.array.arange(12, chunks=5).reshape(3, 4)
    >>> dask.compute(*voxpace.dask.minmax(a, axis=1))
    (array([0, 4, 8]), array([ 3,  7, 11]))
    """
    array = chunked(a, "a")
    check_device(device)
    listed = axis_list(axis, "axis")
    # The error for an empty axis names the shape.
    sample = stand_in(array) if array.size else np.empty(array.shape, array.dtype)
    shown = _minmax.minmax(sample, listed, nan=nan, positions=positions)
    dtype = _record_type(shown)
    axes = tuple(range(array.ndim) if listed is None else sorted(each % array.ndim for each in listed))

    chunks = [(1,) * len(sizes) if each in axes else sizes for each, sizes in enumerate(array.chunks)]
    meta = np.empty((0,) * array.ndim, dtype)
    partials = da.map_blocks(_partial, array, axes, nan, positions, device, chunks=chunks, meta=meta)
    merge = functools.partial(_merge, nan=nan)
    meta = np.empty((0,) * (array.ndim - len(axes)), dtype)
    merged = da.reduction(partials, merge, merge, axis=axes, dtype=dtype, meta=meta, name="minmax")
    return tuple(merged[name] for name in _FIELDS[: len(shown)])

"""What both drivers do with a call's arguments."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from voxpace import _core
from voxpace._arrays import take
from voxpace._context import DeviceLike, context_for
from voxpace._errors import DeviceError

DaskArray = Any


def chunked(value: Any, name: str) -> DaskArray:
    """A Dask array whose chunks have known sizes, none of them 0 unless its axis is empty."""
    array = da.from_zarr(value) if type(value).__module__.startswith("zarr") else da.asanyarray(value)
    if np.isnan(array.size):
        raise ValueError(f"the chunks of {name} have unknown sizes: call .compute_chunk_sizes() on it first")
    chunks = tuple(tuple(size for size in sizes if size) or (0,) for sizes in array.chunks)
    if array.size == 0:  # which rechunk may leave as it is
        return da.empty_like(array, chunks=chunks)
    return array if chunks == array.chunks else array.rechunk(chunks)


def chunked_mask(mask: Any, array: DaskArray) -> DaskArray:
    """A mask, broadcast to the shape of ``array`` and in its chunks."""
    inside = chunked(mask, "mask")
    try:
        np.broadcast_to(np.broadcast_to(False, inside.shape), array.shape)
    except ValueError:
        shapes = f"mask has shape {inside.shape}, which does not broadcast to the input's shape {array.shape}"
        raise ValueError(shapes) from None
    take(stand_in(inside), "mask", context_for("cpu"))
    if array.size == 0:
        return da.empty_like(array, dtype=bool, chunks=array.chunks)
    along_axes = zip(inside.shape, array.chunks[array.ndim - inside.ndim :], strict=True)
    chunks = tuple((1,) if extent == 1 else sizes for extent, sizes in along_axes)
    return da.broadcast_to(inside.rechunk(chunks, method="tasks"), array.shape, array.chunks)


def stand_in(array: DaskArray) -> Any:
    """A tiny array of the same type and rank."""
    return np.zeros([min(extent, 1) for extent in array.shape], array.dtype)


def take_partial(array: NDArray[Any]) -> _core.Array:
    """Part of a partial result, for C++ to read. The way from another worker may have left it unaligned."""
    return take(np.require(array, requirements=["C", "A"]), "a partial result", context_for("cpu"))


def _plain(option: Any) -> Any:
    if isinstance(option, type | str | bytes):
        return option
    if isinstance(option, da.Array):
        option = option.compute()
    if hasattr(option, "tolist"):
        return option.tolist()
    return list(map(_plain, option)) if isinstance(option, Iterable) else option


def snapshot(**options: Any) -> dict[str, Any]:
    """Options as plain values that every task can read, whatever the caller does with them later."""
    return {name: _plain(option) for name, option in options.items()}


def check_device(device: DeviceLike) -> None:
    """Refuses what is no device's name. Whether there is such a device is for each worker to say."""
    with contextlib.suppress(DeviceError):
        context_for(device)

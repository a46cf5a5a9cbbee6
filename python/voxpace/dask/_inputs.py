"""What the operations on Dask arrays share."""

from __future__ import annotations

import contextlib
from typing import Any

import dask.array as da
import numpy as np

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


def stand_in(array: DaskArray) -> Any:
    """A tiny array of the same type and rank. A call on it checks arguments, and shows the result's type."""
    return np.zeros([min(extent, 1) for extent in array.shape], array.dtype)


def check_device(device: DeviceLike) -> None:
    """Refuses what is no device's name. Whether there is such a device is for each worker to say."""
    with contextlib.suppress(DeviceError):
        context_for(device)

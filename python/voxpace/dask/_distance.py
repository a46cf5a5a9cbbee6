"""The distance transform.

Any result may depend on any chunk, so passes over whole lines along every axis would hold the whole array at
once. But the first pass only needs the nearest zero before and after each block. Once those are known, each
layer of blocks across that axis stands alone. Meanwhile the mask waits as compressed bits.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.graph_manipulation import wait_on

from voxpace import _core, _distance
from voxpace._arguments import AxesLike
from voxpace._arrays import AnyArray, take, to_device
from voxpace._context import DeviceLike, context_for
from voxpace.dask._filter_driver import run_filter
from voxpace.dask._inputs import DaskArray, check_device, chunked, snapshot, stand_in

__all__ = ["distance"]

_SQUARE_BYTES = 4
# The last axis comes first in memory too, which keeps the rounding. Another must save this factor of memory.
_LEAST_SAVING = 2
# A block exists as the pieces it is made of, whole, as its result, and as the pieces of that.
_COPIES_OF_A_BLOCK = 4


def _declare(_: str, shape: tuple[int, ...], done_axis: int | None, **options: Any) -> _core.filters.Filter:
    return _core.distance.declare(shape, _distance._options(**options), done_axis)


class _Packed(NamedTuple):
    """A block of the mask."""

    bits: bytes
    shape: tuple[int, ...]
    # An empty array of the block's kind.
    kind: AnyArray

    @staticmethod
    def of(block: AnyArray) -> _Packed:
        bits = np.asarray(to_device(np.packbits(block != 0), "cpu"))
        return _Packed(zlib.compress(bits.data, 1), block.shape, np.empty_like(block, shape=0))

    def steps_to_zero(self, along: int, device: DeviceLike) -> AnyArray:
        bits = np.asarray(np.frombuffer(zlib.decompress(self.bits), np.uint8), like=self.kind)
        block = np.unpackbits(bits)[: math.prod(self.shape)].reshape(self.shape)
        return _distance.distance(block, axes=along, device=device)


def _steps_from_ends(block: _Packed, along: int, device: DeviceLike) -> AnyArray:
    """From the first and the last sample of each line of a block to its nearest zero."""
    return block.steps_to_zero(along, device).take([0, -1], along)


def _steps_beyond_ends(ends: AnyArray, along: int, lengths: Sequence[int]) -> AnyArray:
    """The same for a column of blocks, to the nearest zero before each block and to the nearest after it."""
    beyond = np.full_like(ends, np.inf)
    within, outside = np.moveaxis(ends, along, 0), np.moveaxis(beyond, along, 0)
    for side, numbers in enumerate([range(len(lengths)), reversed(range(len(lengths)))]):
        steps = np.full_like(within[:1], np.inf, np.float64)
        for number in numbers:
            outside[2 * number + side] = steps[0]
            steps = np.minimum(steps + lengths[number], within[2 * number + 1 - side] + 1)
    return beyond


def _squares(block: _Packed, beyond: AnyArray, along: int, weight: float, device: DeviceLike) -> AnyArray:
    """The first pass."""
    steps = block.steps_to_zero(along, device)
    lines, outside = np.moveaxis(steps, along, -1), np.moveaxis(beyond, along, -1)
    places = np.arange(lines.shape[-1], dtype=np.float32, like=lines)
    np.minimum(lines, outside[..., :1] + places, out=lines)
    np.minimum(lines, outside[..., 1:] + places[::-1], out=lines)
    steps *= steps
    steps *= np.float32(weight)
    return steps


def _layer_thickness(array: DaskArray, axis: int) -> int:
    """What is known of the ends of all layers should take no more memory than one layer."""
    return int(max(*array.chunks[axis], math.isqrt(array.shape[axis])))


def _first_pass(array: DaskArray, axis: int, weight: float, most_bytes: int, device: DeviceLike) -> DaskArray:
    thickness = _layer_thickness(array, axis)
    if max(array.chunks[axis]) < thickness:
        others = {other: "auto" for other in range(array.ndim) if other != axis}
        limit = most_bytes * array.itemsize // _SQUARE_BYTES
        array = array.rechunk({**others, axis: thickness}, block_size_limit=limit, method="tasks")

    meta = da.utils.meta_from_array(array, dtype=np.float32)
    faces = (*array.chunks[:axis], (2,) * array.numblocks[axis], *array.chunks[axis + 1 :])
    packed = array.map_blocks(_Packed.of, meta=meta)
    ends = packed.map_blocks(_steps_from_ends, axis, device, chunks=faces, meta=meta)
    columns = ends.rechunk({axis: -1}, method="tasks")
    beyond = columns.map_blocks(_steps_beyond_ends, axis, array.chunks[axis], meta=meta)
    # Without the wait, Dask would go on a column at a time, and finish no layer until the last.
    beyond = wait_on(beyond.rechunk(faces, method="tasks"))
    return packed.map_blocks(_squares, beyond, axis, weight, device, chunks=array.chunks, meta=meta)


def distance(
    mask: Any,
    *,
    spacing: float | Iterable[float] | None = None,
    axes: AxesLike = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.distance` as a Dask array with the chunks of ``mask``, however far the zeros are.

    An image larger than Dask's ``array.chunk-size`` takes the memory of a few layers of chunks, and at
    most a bit for each sample.

    >>> import dask.array, voxpace.dask
    >>> voxpace.dask.distance(dask.array.from_array([1, 0, 1, 1, 1], chunks=2), spacing=0.5).compute()
    array([0.5, 0. , 0.5, 1. , 1.5], dtype=float32)
    """
    array = chunked(mask, "mask")
    check_device(device)
    take(stand_in(array), "mask", context_for("cpu"))
    options = snapshot(spacing=spacing, axes=axes)
    weights = dict(_core.distance.weights(array.shape, _distance._options(**options)))

    most_bytes = dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    image_bytes = _SQUARE_BYTES * math.prod(array.shape[axis] for axis in weights)
    if image_bytes <= most_bytes or array.size == 0 or all(array.numblocks[axis] == 1 for axis in weights):
        return run_filter(_distance.distance, _declare, array, device, done_axis=None, **options)

    shares = {axis: _layer_thickness(array, axis) / array.shape[axis] for axis in weights}
    first = next(axis for axis, share in shares.items() if share < _LEAST_SAVING * min(shares.values()))
    squares = _first_pass(array, first, weights[first], most_bytes, device)
    with dask.config.set({"array.chunk-size": most_bytes // _COPIES_OF_A_BLOCK}):
        result = run_filter(_distance.distance, _declare, squares, device, done_axis=first, **options)
    return result.rechunk(array.chunks, method="tasks")

"""Local maxima. Each block finds its own with a halo, and one task joins the lists."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from voxpace import _core, _peaks
from voxpace._arguments import AxesLike
from voxpace._arrays import AnyArray, to_numpy
from voxpace._context import DeviceLike
from voxpace.dask._filter_driver import most_block_samples
from voxpace.dask._grids import blocks_for, grid_of
from voxpace.dask._inputs import DaskArray, check_device, chunked, chunked_mask, stand_in
from voxpace.dask._windows import BlockGraph, Window

__all__ = ["peaks"]


class _Found(NamedTuple):
    """A block's peaks, before they are compared with the least sample of their image."""

    places: NDArray[np.int64]
    values: NDArray[Any]
    # The least sample of each image in the block with its halo, and which images those are.
    least: NDArray[Any]
    box: tuple[slice, ...]


def _highest(dtype: np.dtype[Any]) -> Any:
    return {"b": True, "f": np.inf}.get(dtype.kind) or np.iinfo(dtype).max


@dataclass(frozen=True)
class _Search:
    shape: tuple[int, ...]
    radius: tuple[int, ...]
    image_axes: tuple[int, ...]
    threshold: Any
    device: DeviceLike

    def find(self, start: Sequence[int], stop: Sequence[int], a: AnyArray, mask: AnyArray = None) -> _Found:
        """The peaks from ``start`` up to ``stop``, in a block that has a halo around those."""
        threshold = -math.inf if self.threshold is None else self.threshold
        found = _peaks.peaks(a, self.radius, threshold=threshold, mask=mask, device=self.device)
        within = to_numpy(found, "peaks")
        origin = np.maximum(np.subtract(start, self.radius), 0).astype(np.int64)
        within = within[np.all((within + origin >= start) & (within + origin < stop), axis=1)]
        box = tuple(
            slice(None) if axis in self.image_axes else slice(*ends)
            for axis, ends in enumerate(zip(start, stop, strict=True))
        )
        if self.threshold is not None:
            return _Found(within + origin, np.empty(0), np.empty(0), box)
        values, inside = to_numpy(a, "a"), True if mask is None else to_numpy(mask, "mask") != 0
        least = np.fmin.reduce(
            values, self.image_axes, keepdims=True, initial=_highest(values.dtype), where=inside
        )
        return _Found(within + origin, values[tuple(within.T)], least, box)

    def join(self, *blocks: _Found) -> NDArray[np.int64]:
        places = np.concatenate([block.places for block in blocks])
        if self.threshold is None:
            values = np.concatenate([block.values for block in blocks])
            images = [1 if axis in self.image_axes else extent for axis, extent in enumerate(self.shape)]
            least = np.full(images, _highest(values.dtype), values.dtype)
            for block in blocks:
                np.minimum(least[block.box], block.least, out=least[block.box])
            places = places[values > np.broadcast_to(least, self.shape)[tuple(places.T)]]
        return places[np.lexsort(places.T[::-1])]


def peaks(
    a: Any,
    min_distance: float | Iterable[float] = 1,
    *,
    threshold: float | None = None,
    mask: Any = None,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.peaks` as a Dask array of one chunk, whose number of rows is unknown until it is computed.

    >>> import dask.array, voxpace.dask
    >>> voxpace.dask.peaks(dask.array.from_array([0, 7, 7, 0, 2, 0, 0, 0, 1], chunks=2), 2).compute()
    array([[1],
           [8]])
    """
    arrays = [chunked(a, "a")]
    if mask is not None:
        arrays.append(chunked_mask(mask, arrays[0]))
    shape = arrays[0].shape
    check_device(device)
    window = _peaks._window(min_distance, axes, spacing)
    radius = _core.peaks.radius(shape, *window)
    nothing = _peaks.peaks(stand_in(arrays[0]), threshold=threshold, device="cpu")[:0]
    if arrays[0].size == 0 or not shape:
        whole = dask.delayed(_peaks.peaks)(
            arrays[0], threshold=threshold, mask=None if mask is None else arrays[1]
        )
        return da.from_delayed(whole, (math.nan, len(shape)), meta=nothing)

    image_axes = range(len(shape)) if window[1] is None else [axis % len(shape) for axis in window[1]]
    search = _Search(shape, radius, tuple(image_axes), threshold, device)
    token = dask.base.tokenize(arrays, search)
    chunks = grid_of(arrays[0].chunks)
    grid, _ = blocks_for(chunks, radius, most_block_samples(chunks, arrays[0].dtype))
    reach = {axis: (halo, False) for axis, halo in enumerate(radius)}
    tasks: dict[Any, Any] = {}
    for number, array in enumerate(arrays):
        graph = BlockGraph(array.name, grid_of(array.chunks))
        graph.map_windows(Window.assemble, f"window-{number}-{token}", grid, reach)
        tasks |= graph.tasks

    found = []
    for index in np.ndindex(*(len(edges) - 1 for edges in grid)):
        start, stop = zip(*(edges[i : i + 2] for edges, i in zip(grid, index, strict=True)), strict=True)
        windows = [(f"window-{number}-{token}", *index) for number in range(len(arrays))]
        found.append((f"find_peaks-{token}", *index))
        tasks[found[-1]] = (functools.partial(search.find, start, stop), *windows)
    name = f"peaks-{token}"
    tasks[(name, 0, 0)] = (search.join, *found)
    layers = HighLevelGraph.from_collections(name, tasks, dependencies=arrays)
    return da.Array(layers, name, ((math.nan,), (len(shape),)), meta=nothing)

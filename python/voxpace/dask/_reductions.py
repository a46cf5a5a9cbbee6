"""label_sums and label_stats on Dask arrays.

A block is one chunk of the leading axes of the values. Its chunks are merged in a tree and finished, and then
the blocks are put side by side. So no task holds more of a long time series than one chunk does.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from voxpace._arrays import Table, take
from voxpace._context import DeviceLike, context_for
from voxpace._label_options import stats_options, sums_options
from voxpace._label_partials import subtotal, tally
from voxpace._labels import Labels
from voxpace.dask._inputs import DaskArray, check_device, chunked, stand_in

_FAN_IN = 8
_COLUMNS_WITHOUT_PLANES = ("label", "count", "volume", "centroid", "bbox")


@dataclass(frozen=True)
class _ChunkReader:
    partial: Callable[..., Any]
    whole_shape: tuple[int, ...]
    options: Any
    device: DeviceLike

    def __call__(self, origin: Sequence[int], labels: Any, values: Any = None) -> Any:
        context = context_for(self.device)
        return self.partial(
            context, take(labels, "labels", context), values, origin, self.whole_shape, self.options
        )


def _merge(first: Any, *others: Any) -> Any:
    return first.merge(*others)


def _finish(partial: Any) -> Any:
    return partial.finish()


def _side_by_side(blocks: Sequence[NDArray[Any]], grid: tuple[int, ...]) -> NDArray[Any]:
    """Joins arrays, listed in C order, along the axes that follow the rows."""
    for axis, count in reversed(list(enumerate(grid, start=1))):
        blocks = [np.concatenate(blocks[at : at + count], axis) for at in range(0, len(blocks), count)]
    return blocks[0]


def _join_sums(grid: tuple[int, ...], *blocks: tuple[NDArray[Any], ...]) -> tuple[NDArray[Any], ...]:
    return blocks[0][0], _side_by_side([sums for _, sums in blocks], grid)


def _join_tables(grid: tuple[int, ...], *blocks: Table) -> Table:
    return {
        name: column
        if name in _COLUMNS_WITHOUT_PLANES
        else _side_by_side([each[name] for each in blocks], grid)
        for name, column in blocks[0].items()
    }


def _chunked_labels(labels: Any) -> DaskArray:
    if isinstance(labels, Labels):
        labels = labels.ids[np.asarray(context_for("auto").native.to_host(labels._native.rows))]
    return chunked(labels, "labels")


def _edges(sizes: Sequence[int]) -> list[int]:
    return list(itertools.accumulate(sizes, initial=0))


def _aligned(labels: DaskArray, values: DaskArray) -> list[DaskArray]:
    """Both, cut wherever either is. No chunk grows, and none has to wait for its neighbours."""
    leading = values.ndim - labels.ndim
    if leading < 0 or values.shape[leading:] != labels.shape:
        raise ValueError(
            f"values has shape {values.shape}, which does not end with the shape of labels, {labels.shape}"
        )
    chunks = tuple(
        tuple(np.diff(np.union1d(_edges(mine), _edges(theirs))).tolist()) or (0,)
        for mine, theirs in zip(labels.chunks, values.chunks[leading:], strict=True)
    )
    return [
        labels.rechunk(chunks, method="tasks"),
        values.rechunk(values.chunks[:leading] + chunks, method="tasks"),
    ]


def _reduction(
    name: str,
    arrays: list[DaskArray],
    read: _ChunkReader,
    join: Callable[..., Any],
    length: int | None = None,
) -> Delayed:
    """``arrays`` are the labels, then the values if they are needed, with the same chunks."""
    labels = arrays[0]
    grid = arrays[-1].numblocks[: arrays[-1].ndim - labels.ndim]
    edges = [_edges(sizes) for sizes in labels.chunks]
    token = tokenize(arrays, read)
    graph: dict[Any, Any] = {}

    def add(step: str, *task: Any) -> tuple[str, int]:
        key = f"{name}_{step}-{token}", len(graph)
        graph[key] = task
        return key

    def partial_of(block: tuple[int, ...], index: tuple[int, ...]) -> tuple[str, int]:
        origin = [starts[at] for starts, at in zip(edges, index, strict=True)]
        values = [(array.name, *block, *index) for array in arrays[1:]]
        return add("partial", read, origin, (labels.name, *index), *values)

    finished = []
    for block in np.ndindex(grid):
        keys = [partial_of(block, index) for index in np.ndindex(labels.numblocks)]
        while len(keys) > 1:
            keys = [add("merge", _merge, *keys[at : at + _FAN_IN]) for at in range(0, len(keys), _FAN_IN)]
        finished.append(add("finish", _finish, *keys))
    result = f"{name}-{token}"
    graph[result] = (functools.partial(join, grid), *finished)
    return Delayed(result, HighLevelGraph.from_collections(result, graph, dependencies=arrays), length)


def _rehearse(read: _ChunkReader, arrays: list[DaskArray]) -> Any:
    """Checks the arguments on a chunk of one pixel, and gives its result."""
    check_device(read.device)
    return replace(read, device="cpu")([0] * arrays[0].ndim, *map(stand_in, arrays)).finish()


def label_sums(
    values: Any,
    labels: Any,
    *,
    border: int = 0,
    ids: Iterable[int] | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    device: DeviceLike = "auto",
) -> Delayed:
    """`voxpace.label_sums` as a delayed ``(ids, sums)`` of NumPy arrays. Each chunk is read once.

    >>> import dask.array, voxpace.dask
    >>> frames = dask.array.arange(6, chunks=2).reshape(2, 3)
    >>> ids, sums = voxpace.dask.label_sums(frames, [5, 9, 5]).compute()
    >>> ids.tolist(), sums.tolist()
    ([5, 9], [[2, 8], [1, 4]])
    """
    arrays = _aligned(_chunked_labels(labels), chunked(values, "values"))
    read = _ChunkReader(
        subtotal, arrays[0].shape, sums_options(arrays[0].dtype.name, border, ids, nan), device
    )
    _rehearse(read, arrays)
    return _reduction("label_sums", arrays, read, _join_sums, length=2)


def label_stats(
    labels: Any,
    values: Any = None,
    *,
    stats: str | Iterable[str] | None = None,
    ids: Iterable[int] | None = None,
    background: int | None = None,
    spacing: float | Iterable[float] | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    device: DeviceLike = "auto",
) -> Delayed:
    """`voxpace.label_stats` as a delayed table. Each chunk is read once, so the median is refused.

    >>> import dask.array, voxpace.dask
    >>> values = dask.array.arange(1, 9, chunks=((3, 5),))
    >>> table = voxpace.dask.label_stats(np.ones(8, int), values).compute()
    >>> table["mean"], table["variance"], table["bbox"]
    (array([4.5]), array([5.25]), array([[0, 8]]))
    """
    pixels = _chunked_labels(labels)
    arrays = [pixels] if values is None else _aligned(pixels, chunked(values, "values"))
    options = stats_options(pixels.dtype.name, pixels.shape, stats, ids, background, spacing, nan)
    read = _ChunkReader(tally, pixels.shape, options, device)
    if set(_rehearse(read, arrays)) <= set(_COLUMNS_WITHOUT_PLANES):
        arrays = [pixels]  # no column needs the values
    return _reduction("label_stats", arrays, read, _join_tables)

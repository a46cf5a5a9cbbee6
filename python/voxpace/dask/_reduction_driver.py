"""Runs a reduction on chunks, each of which is read once.

A block is one chunk of the axes that are kept. The partial results of its chunks are merged in a tree and
finished before the blocks are joined. So no task holds more of a long time series than one chunk does.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from voxpace._context import DeviceLike
from voxpace.dask._grids import grid_of
from voxpace.dask._inputs import DaskArray, check_device, stand_in
from voxpace.dask._passes import in_step_with

_FAN_IN = 8


@dataclass(frozen=True)
class Reduction:
    """``partial(**chunks, origin, whole_shape, device, **options)`` can be merged and finished.

    Its inputs go by name. The first has ``whole_shape``. Others may have more leading axes, or fewer.
    """

    name: str
    partial: Callable[..., Any]
    whole_shape: tuple[int, ...]
    options: dict[str, Any]
    device: DeviceLike

    def rehearse(self, inputs: dict[str, DaskArray]) -> Any:
        """Checks the arguments on a chunk of one sample, and gives its result."""
        check_device(self.device)
        origin = [0] * len(self.whole_shape)
        return replace(self, device="cpu")._read([*inputs], origin, *map(stand_in, inputs.values())).finish()

    def blocks(self, inputs: dict[str, DaskArray], axes: Sequence[int] | None = None) -> DaskArray:
        """A Dask array whose blocks are finished results, from reducing ``axes`` of the first input."""
        first = next(iter(inputs.values()))
        arrays = [in_step_with(first, array) for array in inputs.values()]
        edges, widest = grid_of(arrays[0].chunks), max(arrays, key=lambda array: array.ndim)
        leading = widest.ndim - len(edges)
        reduced = range(len(edges)) if axes is None else [axis % len(edges) for axis in axes]
        kept = [axis for axis in range(widest.ndim) if axis - leading not in reduced]
        token = tokenize(self, inputs)
        tasks: dict[Any, Any] = {}

        def add(step: str, *task: Any) -> tuple[str, int]:
            key = f"{self.name}_{step}-{token}", len(tasks)
            tasks[key] = task
            return key

        read = functools.partial(self._read, [*inputs])
        partials: dict[tuple[int, ...], list[Any]] = {}
        for index in np.ndindex(widest.numblocks):
            origin = [starts[at] for starts, at in zip(edges, index[leading:], strict=True)]
            chunks = [(array.name, *index[widest.ndim - array.ndim :]) for array in arrays]
            block = tuple(index[axis] for axis in kept)
            partials.setdefault(block, []).append(add("partial", read, origin, *chunks))
        name = f"{self.name}-{token}"
        for block, keys in partials.items():
            while len(keys) > 1:
                keys = [add("merge", _merge, *keys[at : at + _FAN_IN]) for at in range(0, len(keys), _FAN_IN)]
            tasks[(name, *block)] = (_finish, *keys)
        graph = HighLevelGraph.from_collections(name, tasks, dependencies=arrays)
        return da.Array(graph, name, [widest.chunks[axis] for axis in kept], dtype=object)

    def _read(self, names: Sequence[str], origin: Sequence[int], *chunks: Any) -> Any:
        arguments = dict(zip(names, chunks, strict=True)) | self.options
        return self.partial(**arguments, origin=origin, whole_shape=self.whole_shape, device=self.device)


def _merge(first: Any, *others: Any) -> Any:
    return first.merge(*others)


def _finish(partial: Any) -> Any:
    return partial.finish()


def joined(blocks: DaskArray, join: Callable[..., Any], length: int | None = None) -> Delayed:
    """``join(grid, *results)`` of all the blocks in C order, where ``grid`` counts them along each axis."""
    name = f"join-{blocks.name}"
    task = (functools.partial(join, blocks.numblocks), *flatten(blocks.__dask_keys__()))
    return Delayed(name, HighLevelGraph.from_collections(name, {name: task}, dependencies=[blocks]), length)

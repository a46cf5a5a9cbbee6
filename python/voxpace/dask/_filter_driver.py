"""Runs a filter on blocks with halos: in one pass or, if it is separable and wide, a few axes at a time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from voxpace import _core
from voxpace._arrays import AnyArray, give, take
from voxpace._context import DeviceLike, context_for
from voxpace.dask._grids import Grid, blocks_for, grid_of, grids_between, largest_block, plan_passes
from voxpace.dask._inputs import DaskArray, check_device, chunked, snapshot, stand_in
from voxpace.dask._windows import VALUES, Block, BlockGraph, State, Window


@dataclass(frozen=True)
class _Call:
    """What each task is sent. A declaration cannot leave its process, so the task makes it again."""

    function: Callable[..., AnyArray]
    declare: Callable[..., _core.filters.Filter]
    dtype: str
    shape: tuple[int, ...]
    options: dict[str, Any]
    device: DeviceLike

    def declared(self) -> Any:
        return self.declare(self.dtype, self.shape, **self.options)

    def run(self, axes: Sequence[int], done: Sequence[int], window: Window, *pieces: Block) -> Block:
        """Filters one block along ``axes``, after the passes along ``done``."""
        block, declared = window.assemble(*pieces), self.declared()
        if not isinstance(declared, _core.filters.SeparableFilter):
            return window.without_halo(self.function(block, device=self.device, **self.options))
        block = window.without_halo(self._step(declared.run_pass, block, axes, done, window.inner_axes()))
        return self._step(declared.finish, block) if len(axes) + len(done) == len(self.shape) else block

    def _step(self, step: Callable[..., Any], block: Block, *arguments: Any) -> Block:
        context, state = context_for(self.device), State.of(block)
        planes = {name: take(plane, "a", context) for name, plane in state.planes.items()}
        planes, notes = step(context.native, (planes, state.notes), *arguments)
        given = {name: give(plane, state.planes[VALUES]) for name, plane in planes.items()}
        return State(given, notes).simplest()


def most_block_samples(chunks: Grid, dtype: Any) -> int:
    """A block with its halo may be as large as Dask's own chunks, or as two of the array's."""
    usual = dask.utils.parse_bytes(dask.config.get("array.chunk-size")) // np.dtype(dtype).itemsize
    return int(max(usual, 2 * largest_block(chunks, [0] * len(chunks))))


def _passes(declared: Any, chunks: Grid, halo: Sequence[int], dtype: str) -> list[tuple[list[int], Grid]]:
    is_separable = isinstance(declared, _core.filters.SeparableFilter)
    working = declared.working if is_separable else np.promote_types(dtype, declared.result)
    most_samples = most_block_samples(chunks, working)
    if is_separable:
        return plan_passes(chunks, halo, most_samples)
    return [(list(range(len(chunks))), blocks_for(chunks, halo, most_samples)[0])]


def run_filter(
    function: Callable[..., AnyArray],
    declare: Callable[..., _core.filters.Filter],
    a: Any,
    device: DeviceLike,
    **options: Any,
) -> DaskArray:
    """``function(a, device=device, **options)`` as a Dask array with the chunks of ``a``.

    ``declare(dtype, shape, **options)`` checks the options and gives the C++ filter, which says what it
    returns and how far it reaches. If each sample has several results, their axis is one more chunk.
    """
    array = chunked(a, "a")
    check_device(device)
    dtype = take(stand_in(array), "a", context_for("cpu")).dtype
    call = _Call(function, declare, dtype, array.shape, snapshot(**options), device)
    declared = call.declared()
    result_chunks = ((declared.components,), *array.chunks) if declared.components else array.chunks
    if array.size == 0:
        return da.empty_like(
            array, declared.result, shape=tuple(map(sum, result_chunks)), chunks=result_chunks
        )

    chunks = grid_of(array.chunks)
    reaches = declared.reach or [_core.filters.Reach()] * array.ndim
    halo = [min(reach.halo, length) for reach, length in zip(reaches, array.shape, strict=True)]
    passes = _passes(declared, chunks, halo, dtype)
    token = dask.base.tokenize(array, call, passes)
    steps = itertools.count()
    graph = BlockGraph(array.name, chunks)

    def move_through(grids: Sequence[Grid]) -> None:
        for grid in grids:
            graph.map_windows(Window.assemble, f"regroup-{next(steps)}-{token}", grid)

    done: list[int] = []
    for axes, grid in passes:
        stops = grids_between(chunks, grid)
        move_through(stops)
        reach = {axis: (halo[axis], reaches[axis].wraps, reaches[axis].alignment) for axis in axes}
        task = functools.partial(call.run, axes, done)
        graph.map_windows(task, f"{function.__name__}-{next(steps)}-{token}", grid, reach)
        if grid != chunks:
            move_through([*reversed(stops), chunks])
        done = done + axes
    if declared.components:
        graph.add_first_axis(f"{function.__name__}-{token}")

    layers = HighLevelGraph.from_collections(graph.name, graph.tasks, dependencies=[array])
    meta = da.utils.meta_from_array(array, ndim=len(result_chunks), dtype=declared.result)
    return da.Array(layers, graph.name, result_chunks, meta=meta)

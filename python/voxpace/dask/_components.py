"""Connected components and holes: a reduction over the seams between chunks, then a pass that writes each."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from voxpace import _components, _core
from voxpace._arguments import AxesLike, axis_list, integer
from voxpace._arrays import AnyArray, give, take
from voxpace._components import _fill_options, _label_options
from voxpace._context import DeviceLike, context_for
from voxpace._core import components as _native
from voxpace.dask._grids import grid_of
from voxpace.dask._inputs import DaskArray, check_device, chunked, stand_in, take_partial
from voxpace.dask._passes import read_anew
from voxpace.dask._reduction_driver import Reduction

__all__ = ["fill_holes", "label"]

# The first sample of each component of each chunk, its id in the whole array, and the count.
_Numbering = tuple[NDArray[np.int64], NDArray[np.int64], int]


@dataclass(frozen=True)
class _Call:
    """What each task is sent. A rule cannot leave its process, so the task makes it again."""

    input_dtype: str
    shape: tuple[int, ...]
    connectivity: int
    axes: list[int] | None
    by_value: bool = False
    finds_holes: bool = False

    def rule(self) -> _native.Rule:
        if self.finds_holes:
            return _native.Rule(self.shape, _fill_options(self.connectivity, self.axes))
        options = _label_options(self.connectivity, self.by_value, self.axes, None)
        return _native.Rule(self.input_dtype, self.shape, options)

    def seams(self, a: AnyArray, origin: Sequence[int], whole_shape: Any, device: DeviceLike) -> _Seams:
        context = context_for(device)
        return _Seams.of(self, self.rule().chunk_seams(context.native, take(a, "a", context), origin))

    def result(
        self, dtype: str, device: DeviceLike, origin: Sequence[int], a: AnyArray, numbering: _Numbering
    ) -> AnyArray:
        context = context_for(device)
        firsts, ids = map(take_partial, numbering[:2])
        chunk = take(a, "a", context)
        return give(
            self.rule().chunk_result(context.native, chunk, origin, (firsts, ids, numbering[2]), dtype), a
        )


@dataclass(frozen=True)
class _Seams:
    """The partial result of the first pass. Only C++ reads its arrays."""

    call: _Call
    arrays: list[NDArray[Any]]

    @staticmethod
    def of(call: _Call, arrays: Sequence[_core.Array]) -> _Seams:
        return _Seams(call, list(map(np.asarray, arrays)))

    def native(self) -> list[_core.Array]:
        return list(map(take_partial, self.arrays))

    def merge(self, *others: _Seams) -> _Seams:
        return _Seams.of(self.call, self.call.rule().merge([each.native() for each in (self, *others)]))

    def finish(self) -> _Numbering:
        firsts, ids, count = _native.finish(self.native())
        return np.asarray(firsts), np.asarray(ids), count

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in self.arrays)


def _checked_call(
    array: DaskArray, name: str, device: DeviceLike, connectivity: Any, axes: AxesLike, **flags: bool
) -> _Call:
    check_device(device)
    dtype = take(stand_in(array), name, context_for("cpu")).dtype
    call = _Call(dtype, array.shape, integer(connectivity, "connectivity"), axis_list(axes, "axes"), **flags)
    call.rule()
    return call


def _two_passes(array: DaskArray, call: _Call, dtype: str, device: DeviceLike) -> tuple[DaskArray, DaskArray]:
    """The result, and an array whose one block is the numbering."""
    token = tokenize(array, call, dtype, device)
    first_read = read_anew(array, tokenize(token, "first"))
    numbering = Reduction("seams", call.seams, array.shape, {}, device).blocks({"a": first_read})
    second_read = read_anew(array, tokenize(token, "second"), after=numbering)

    name = f"{'fill_holes' if call.finds_holes else 'label'}-{token}"
    edges = grid_of(array.chunks)
    tasks = {}
    for index in np.ndindex(array.numblocks):
        origin = [starts[at] for starts, at in zip(edges, index, strict=True)]
        write = functools.partial(call.result, dtype, device, origin)
        tasks[(name, *index)] = (write, (second_read.name, *index), (numbering.name,))
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[second_read, numbering])
    return da.Array(graph, name, array.chunks, meta=da.utils.meta_from_array(array, dtype=dtype)), numbering


def _count(numbering: _Numbering, dtype: str) -> np.int64:
    _native.label_dtype(dtype, numbering[2])
    return np.int64(numbering[2])


def label(
    a: Any,
    *,
    connectivity: int = 1,
    by_value: bool = False,
    axes: AxesLike = None,
    dtype: Any = None,
    device: DeviceLike = "auto",
) -> tuple[DaskArray, DaskArray]:
    """`voxpace.label` as two Dask arrays: the labels, with the chunks of ``a``, and their count.

    The ids are those of the call in memory. Each chunk is read twice, and none is kept in between. The
    default type is int32, or int64 for an array so large that its count might not fit that.

    >>> import dask, dask.array, voxpace.dask
    >>> a = dask.array.from_array([1, 1, 1, 0, 1], chunks=2)
    >>> dask.compute(*voxpace.dask.label(a))
    (array([1, 1, 1, 0, 2], dtype=int32), np.int64(2))
    """
    array = chunked(a, "a")
    call = _checked_call(array, "a", device, connectivity, axes, by_value=bool(by_value))
    if dtype is None:
        dtype = "int32" if array.size < 2**31 else "int64"
    name = _components.label(np.zeros(0), dtype=dtype, device="cpu")[0].dtype.name
    if array.size == 0:
        return da.empty_like(array, name, chunks=array.chunks), da.zeros((), dtype=np.int64)
    labels, numbering = _two_passes(array, call, name, device)
    return labels, numbering.map_blocks(_count, name, meta=np.zeros((), np.int64))


def fill_holes(
    mask: Any, *, connectivity: int = 1, axes: AxesLike = None, device: DeviceLike = "auto"
) -> DaskArray:
    """`voxpace.fill_holes` as a Dask array with the chunks of ``mask``. Each chunk is read twice.

    >>> import dask.array, voxpace.dask
    >>> voxpace.dask.fill_holes(dask.array.from_array([0, 1, 0, 0, 1], chunks=2)).compute()
    array([False,  True,  True,  True,  True])
    """
    array = chunked(mask, "mask")
    call = _checked_call(array, "mask", device, connectivity, axes, finds_holes=True)
    if array.size == 0:
        return da.empty_like(array, bool, chunks=array.chunks)
    return _two_passes(array, call, "bool", device)[0]

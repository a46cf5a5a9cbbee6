"""gaussian on Dask arrays: one pass over blocks with halos, or one for each few axes if those are wide."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from voxpace import _gaussian
from voxpace._arguments import AxesLike, axis_list, integer, real, text
from voxpace._arrays import AnyArray
from voxpace._context import DeviceLike
from voxpace._gaussian import Method, Mode, _one_or_each
from voxpace.dask._grids import Grid, grid_of, grids_between, largest_block, plan_passes
from voxpace.dask._inputs import DaskArray, check_device, chunked, stand_in
from voxpace.dask._parts import Parts, is_ordinary
from voxpace.dask._windows import BlockGraph, Window

# In sigmas: how far a NaN spoils, and the furthest that a no-data value counts.
_NAN_WINDOW = 4
_NO_DATA_LIMIT = 15

Block = Any  # an array, or Parts


class _AxisFilter(NamedTuple):
    axis: int
    sigma: float
    order: int
    mode: Any
    spacing: float
    halo: int


@dataclass(frozen=True)
class _Call:
    """What all the passes of a call share."""

    method: Method
    truncate: float | None
    nan: Literal["propagate", "omit"]
    only_smooths: bool
    # The type that the work is done in, and that of the result.
    real: np.dtype[Any]
    dtype: np.dtype[Any]
    device: DeviceLike

    def parts(self, block: Block) -> Parts:
        return Parts.of(block, self.real, self.nan == "omit")

    def assemble(self, window: Window, *pieces: Block) -> Block:
        if any(isinstance(piece, Parts) for piece in pieces):
            return Parts.assembled(window, [self.parts(piece) for piece in pieces])
        return window.assemble(pieces)

    def filter(self, samples: AnyArray, filters: Sequence[_AxisFilter], cval: Any, dtype: Any) -> AnyArray:
        return _gaussian.gaussian(
            samples,
            [each.sigma for each in filters],
            order=[each.order for each in filters],
            mode=[each.mode for each in filters],
            cval=cval.item(),
            axes=[each.axis for each in filters],
            spacing=[each.spacing for each in filters],
            method=self.method,
            truncate=self.truncate,
            nan=self.nan,
            dtype=dtype,
            device=self.device,
        )

    def filter_parts(self, parts: Parts, filters: Sequence[_AxisFilter], outside: Parts) -> Parts:
        if any(each.mode == "constant" for each in filters):
            parts = parts.beside(outside)
        arrays = {
            name: self.filter(samples, filters, outside.part(name), self.real)
            for name, samples in parts.arrays.items()
        }
        if "no_data" in arrays:
            arrays["no_data"][~self._in_reach(parts.part("no_data"), filters, outside.part("no_data"))] = 0
        return replace(parts, arrays=arrays)

    def _in_reach(self, no_data: AnyArray, filters: Sequence[_AxisFilter], outside: Any) -> AnyArray:
        """Where no-data values count, since a recursion would carry them further. NaNs spread to mark it."""

        def spreading(each: _AxisFilter) -> _AxisFilter:
            reach: float = each.halo
            if self.method == "young-van-vliet":
                reach = min(reach, _NO_DATA_LIMIT * each.sigma / each.spacing // 1)
            return each._replace(sigma=reach / _NAN_WINDOW, order=0, spacing=1)

        marks, cval = (np.where(each != 0, np.float32("nan"), np.float32(0)) for each in (no_data, outside))
        plain = replace(self, method="auto", truncate=None, nan="propagate")
        return np.isnan(plain.filter(marks, list(map(spreading, filters)), cval, None))


@dataclass(frozen=True)
class _Pass:
    """The task that filters a block along some axes."""

    call: _Call
    filters: tuple[_AxisFilter, ...]
    # One sample: what the passes before have made of cval.
    outside: Block
    is_first: bool
    is_last: bool

    def __call__(self, window: Window, *pieces: Block) -> Block:
        call = self.call
        block = call.assemble(window, *pieces)
        # Nothing beyond a halo counts, so away from the array's borders any mode will do.
        filters = [f if window.meets_border(f.axis) else f._replace(mode="reflect") for f in self.filters]
        if not self._needs_parts(block):
            dtype = call.dtype if self.is_last else call.real
            return window.without_halo(call.filter(block, filters, self.outside, dtype))
        parts = window.without_halo(call.filter_parts(call.parts(block), filters, call.parts(self.outside)))
        if not self.is_last:
            return parts
        return _gaussian.gaussian(parts.joined(call.only_smooths), 0, dtype=call.dtype)

    def _needs_parts(self, block: Block) -> bool:
        if isinstance(block, Parts) or isinstance(self.outside, Parts):
            return True
        return self.is_first and not self.is_last and not is_ordinary(block)

    def outside_after(self) -> Block:
        call = replace(self.call, device="cpu")
        filters = [each._replace(mode="nearest") for each in self.filters]
        if isinstance(self.outside, Parts):
            return call.filter_parts(self.outside, filters, self.outside)
        return call.filter(self.outside, filters, self.outside, call.real)


def _for_each_axis(values: list[Any], axes: Sequence[int]) -> list[Any]:
    if len(values) == len(axes):
        return values
    return values * len(axes) if len(values) == 1 else [values[axis] for axis in axes]


def _most_samples(chunks: Grid, real_type: np.dtype[Any]) -> int:
    """The size that a block may have with its halo: that of Dask's own chunks, or two of the array's."""
    usual: int = dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    return max(usual // real_type.itemsize, 2 * largest_block(chunks, [0] * len(chunks)))


def _filtered(array: DaskArray, call: _Call, filters: Sequence[_AxisFilter], cval: float) -> DaskArray:
    chunks = grid_of(array.chunks)
    most_samples = _most_samples(chunks, call.real)
    halos = {each.axis: each.halo for each in filters}
    passes = plan_passes(chunks, [halos.get(axis, 0) for axis in range(array.ndim)], [*halos], most_samples)
    token = dask.base.tokenize(array, call, filters, cval, most_samples)
    steps = itertools.count()
    graph = BlockGraph(array.name, chunks)

    def move_through(grids: Sequence[Grid]) -> None:
        for grid in grids:
            graph.map_windows(call.assemble, f"regroup-{next(steps)}-{token}", grid)

    outside: Block = np.full((1,) * array.ndim, cval, call.real)
    if len(passes) > 1 and not is_ordinary(outside):
        outside = call.parts(outside)
    for number, (axes, grid) in enumerate(passes, 1):
        some = tuple(each for each in filters if each.axis in axes)
        task = _Pass(call, some, outside, is_first=number == 1, is_last=number == len(passes))
        halo = [halos[axis] if axis in axes else 0 for axis in range(array.ndim)]
        wrapped_axes = [each.axis for each in some if each.mode == "wrap"]
        stops = grids_between(chunks, grid)
        move_through(stops)
        graph.map_windows(task, f"gaussian-{next(steps)}-{token}", grid, halo, wrapped_axes)
        if grid != chunks:
            move_through([*reversed(stops), chunks])
        outside = task.outside_after()

    layers = HighLevelGraph.from_collections(graph.name, graph.tasks, dependencies=[array])
    return da.Array(layers, graph.name, array.chunks, meta=da.utils.meta_from_array(array, dtype=call.dtype))


def _converted(chunk: AnyArray, result: np.dtype[Any], device: DeviceLike) -> AnyArray:
    return _gaussian.gaussian(chunk, 0, dtype=result, device=device)


def gaussian(
    a: Any,
    sigma: float | Iterable[float],
    *,
    order: int | Iterable[int] = 0,
    mode: Mode | Iterable[Mode] = "reflect",
    cval: float = 0.0,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    method: Method = "auto",
    truncate: float | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    dtype: Any = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.gaussian` as a Dask array with the chunks of ``a``, and the same accuracy for any sigma.

    >>> import dask.array, voxpace.dask
    >>> a = dask.array.from_array([0.0, 0.0, 1.0, 0.0, 0.0], chunks=2)
    >>> voxpace.dask.gaussian(a, 1, mode="constant").compute().round(3)
    array([0.054, 0.242, 0.399, 0.242, 0.054])
    """
    array = chunked(a, "a")
    check_device(device)
    listed = axis_list(axes, "axes")
    sigmas = _one_or_each(sigma, "sigma", real)
    per_axis: dict[str, Any] = {
        "order": _one_or_each(order, "order", integer),
        "mode": _one_or_each(mode, "mode", text),
        "spacing": _one_or_each(1 if spacing is None else spacing, "spacing", real),
    }
    default_type = _gaussian.gaussian(stand_in(array), 0).dtype
    options = {"cval": cval, "method": method, "truncate": truncate, "nan": nan, "dtype": dtype}
    halo = _gaussian.gaussian_halo(array.shape, default_type, sigmas, axes=listed, **per_axis, **options)
    result_type = _gaussian.gaussian(stand_in(array), 0, dtype=dtype).dtype

    chosen = range(array.ndim) if listed is None else [axis % array.ndim for axis in listed]
    columns = [_for_each_axis(values, chosen) for values in (sigmas, *per_axis.values())]
    columns.append([halo[axis] for axis in chosen])
    filters = [_AxisFilter(*row) for row in zip(chosen, *columns, strict=True)]
    filters = [each for each in filters if each.sigma > 0]
    if array.size == 0 or not filters:
        meta = da.utils.meta_from_array(array, dtype=result_type)
        return array.map_blocks(_converted, result_type, device, meta=meta)

    real_type = result_type if result_type == np.float64 else default_type
    only_smooths = all(each.order == 0 for each in filters)
    call = _Call(method, truncate, nan, only_smooths, real_type, result_type, device)
    has_constant_border = any(each.mode == "constant" for each in filters)
    return _filtered(array, call, filters, float(cval) if has_constant_border else 0.0)

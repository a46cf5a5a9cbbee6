"""The reductions."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import dask.array as da
import numpy as np
from dask.array.overlap import overlap
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from voxpace import _core, _labels, _minmax
from voxpace._arguments import AxesLike, axis_list, given_spacing, text
from voxpace._arrays import Table, take, to_numpy
from voxpace._context import DeviceLike, context_for
from voxpace._label_options import optional_axis, stats_list
from voxpace._label_partials import LabelTallies, label_stats_partial, label_sums_partial
from voxpace._labels import Labels
from voxpace.dask._grids import grid_of
from voxpace.dask._inputs import DaskArray, check_device, chunked, snapshot, stand_in
from voxpace.dask._reduction_driver import Reduction, joined

__all__ = ["label_stats", "label_sums", "minmax"]

_COLUMNS_WITHOUT_PLANES = {
    "batch",
    "label",
    "count",
    "volume",
    "centroid",
    "bbox",
    "touches_border",
    "diameter",
    "axis_lengths",
    "eccentricity",
    "orientation",
    "surface",
}


@dataclass(frozen=True)
class _Extremes:
    """The partial result of minmax."""

    fields: list[NDArray[Any]]
    nan: str

    @staticmethod
    def of(
        a: Any, origin: Any, whole_shape: Any, device: DeviceLike, axes: Any, nan: str, positions: bool
    ) -> _Extremes:
        context = context_for(device)
        chunk = take(a, "a", context)
        fields = _core.minmax.partial(context.native, chunk, origin, whole_shape, axes, nan, positions)
        return _Extremes(list(map(to_numpy, fields)), nan)

    def merge(self, *others: _Extremes) -> _Extremes:
        cpu = context_for("cpu")
        parts = [[take(field, "a", cpu) for field in each.fields] for each in (self, *others)]
        return _Extremes(list(map(to_numpy, _core.minmax.merge(cpu.native, parts, self.nan))), self.nan)

    def finish(self) -> list[NDArray[Any]]:
        return self.fields

    def __sizeof__(self) -> int:
        return sum(field.nbytes for field in self.fields)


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
    array, axes = chunked(a, "a"), axis_list(axis, "axis")
    if array.size == 0:  # for an error that names the whole shape
        _minmax.minmax(np.empty(array.shape, array.dtype), axes)
    options = {"axes": axes, "nan": text(nan, "nan"), "positions": bool(positions)}
    reduction = Reduction("minmax", _Extremes.of, array.shape, options, device)
    fields = reduction.rehearse({"a": array})
    blocks = reduction.blocks({"a": array}, axes)
    return tuple(blocks.map_blocks(operator.getitem, i, meta=field) for i, field in enumerate(fields))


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


def _label_inputs(labels: Any, values: Any, channel_axis: int | None) -> dict[str, DaskArray]:
    """Both are cut wherever either is. No chunk grows, and none has to wait for its neighbours."""
    if isinstance(labels, Labels):
        labels = labels.ids[to_numpy(labels._native.rows)]
    labels = chunked(labels, "labels")
    values = None if values is None else chunked(values, "values")
    if values is None:
        if channel_axis is not None:
            raise ValueError(f"channel_axis is {channel_axis}, but there are no values")
        return {"labels": labels}
    given_shape, leading = values.shape, values.ndim - labels.ndim
    axis = optional_axis(channel_axis)
    if axis is not None:
        if leading < 1 or not -values.ndim <= axis < values.ndim:
            raise ValueError(
                f"channel_axis is {axis}, but values has shape {given_shape} and labels {labels.shape}"
            )
        values = da.moveaxis(values, axis, min(axis % values.ndim, leading - 1))
    if leading < 0 or values.shape[leading:] != labels.shape:
        has_channels_last = axis is None and given_shape[leading - 1 : -1] == labels.shape
        raise ValueError(
            f"values has shape {given_shape}, which does not end with the shape of labels, {labels.shape}"
            + ("; if its last axis holds channels, give channel_axis=-1" if has_channels_last else "")
        )
    edges = map(np.union1d, grid_of(labels.chunks), grid_of(values.chunks[leading:]))
    chunks = tuple(tuple(np.diff(each).tolist()) or (0,) for each in edges)
    return {
        "labels": labels.rechunk(chunks, method="tasks"),
        "values": values.rechunk(values.chunks[:leading] + chunks, method="tasks"),
    }


def label_sums(
    values: Any,
    labels: Any,
    *,
    border: int = 0,
    ids: Iterable[int] | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    dtype: Any = None,
    channel_axis: int | None = None,
    device: DeviceLike = "auto",
) -> Delayed:
    """`voxpace.label_sums` as a delayed ``(ids, sums)`` of NumPy arrays. Each chunk is read once.

    >>> import dask.array, voxpace.dask
    >>> frames = dask.array.arange(6, chunks=2).reshape(2, 3)
    >>> ids, sums = voxpace.dask.label_sums(frames, [5, 9, 5]).compute()
    >>> ids.tolist(), sums.tolist()
    ([5, 9], [[2, 8], [1, 4]])
    """
    inputs = _label_inputs(labels, chunked(values, "values"), channel_axis)
    options = snapshot(border=border, ids=ids, nan=nan, dtype=dtype)
    reduction = Reduction("label_sums", label_sums_partial, inputs["labels"].shape, options, device)
    reduction.rehearse(inputs)
    return joined(reduction.blocks(inputs), _join_sums, length=2)


@dataclass(frozen=True)
class _Images:
    """The partial result of label_stats, for each image of a batch."""

    tallies: dict[int, LabelTallies]
    is_batch: bool

    @staticmethod
    def of(
        labels: Any,
        origin: Sequence[int],
        whole_shape: tuple[int, ...],
        batch_rank: int | None,
        padded: Any = None,
        values: Any = None,
        **options: Any,
    ) -> _Images:
        """The batch's axes come first. ``padded`` has the labels with a halo along the others."""
        rank = batch_rank or 0
        options |= {"origin": origin[rank:], "whole_shape": whole_shape[rank:], "halo": padded is not None}
        planes = () if values is None else (slice(None),) * (values.ndim - labels.ndim)
        tallies = {}
        for image in np.ndindex(labels.shape[:rank]):
            index = (
                np.ravel_multi_index(tuple(np.add(image, origin[:rank])), whole_shape[:rank]) if rank else 0
            )
            own_labels = (labels if padded is None else padded)[(*image, ...)]
            own_values = None if values is None else values[(*planes, *image, ...)]
            tallies[int(index)] = label_stats_partial(own_labels, own_values, **options)
        return _Images(tallies, batch_rank is not None)

    def merge(self, *others: _Images) -> _Images:
        parts: dict[int, list[LabelTallies]] = {}
        for each in (self, *others):
            for index, tallies in each.tallies.items():
                parts.setdefault(index, []).append(tallies)
        merged = {index: first.merge(*rest) if rest else first for index, (first, *rest) in parts.items()}
        return _Images(merged, self.is_batch)

    def finish(self) -> Table:
        if not self.is_batch:
            return self.tallies[0].finish()
        tables = [self.tallies[index].finish() for index in sorted(self.tallies)]
        batch = np.repeat(np.arange(len(tables), dtype=np.int64), [len(table["label"]) for table in tables])
        return {"batch": batch} | {
            name: np.concatenate([each[name] for each in tables]) for name in tables[0]
        }

    def __sizeof__(self) -> int:
        return sum(tallies.__sizeof__() for tallies in self.tallies.values())


def _with_batch_first(inputs: dict[str, DaskArray], axes: list[int]) -> dict[str, DaskArray]:
    rank = inputs["labels"].ndim
    sources = [axis % rank - rank for axis in axes]
    return {name: da.moveaxis(array, sources, range(-len(axes), 0)) for name, array in inputs.items()}


def label_stats(
    labels: Any,
    values: Any = None,
    *,
    stats: str | Iterable[str] | None = None,
    ids: Iterable[int] | None = None,
    background: int | None = None,
    spacing: float | Iterable[float] | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    quantiles: None = None,
    axes: AxesLike = None,
    channel_axis: int | None = None,
    device: DeviceLike = "auto",
) -> Delayed:
    """`voxpace.label_stats` as a delayed table. Each chunk is read once, so it has no median or quantiles.

    >>> import dask.array, voxpace.dask
    >>> values = dask.array.arange(1, 9, chunks=((3, 5),))
    >>> table = voxpace.dask.label_stats(np.ones(8, int), values).compute()
    >>> table["mean"], table["variance"], table["bbox"]
    (array([4.5]), array([5.25]), array([[0, 8]]))
    """
    inputs = _label_inputs(labels, values, channel_axis)
    shape = inputs["labels"].shape
    options = snapshot(stats=stats, ids=ids, background=background, spacing=spacing, nan=nan)
    image_axes = axis_list(axes, "axes")
    check_device(device)
    if steps := given_spacing(options["spacing"], len(shape)):
        options["spacing"] = _core.labels.spacing_per_axis(steps, image_axes, shape) or None
    if quantiles is not None or "median" in (stats_list(options["stats"]) or []):
        name = "median" if quantiles is None else "quantiles"
        raise ValueError(f"{name} cannot be merged from chunks: voxpace.label_stats streams a memory map")

    # A call on one sample checks the options, or on none gives the whole result.
    is_empty = inputs["labels"].size == 0
    samples: dict[str, Any] = {
        name: np.empty(a.shape, a.dtype) if is_empty else stand_in(a) for name, a in inputs.items()
    }
    sample_table = _labels.label_stats(**samples, axes=image_axes, device="cpu", **options)
    if is_empty:
        return delayed(sample_table, traverse=False)
    if set(sample_table) <= _COLUMNS_WITHOUT_PLANES:
        inputs.pop("values", None)  # no column needs them

    batch_rank = None
    if image_axes is not None:
        inputs, batch_rank = _with_batch_first(inputs, image_axes), len(shape) - len(image_axes)
    if "surface" in sample_table:
        depth = dict.fromkeys(range(batch_rank or 0, len(shape)), 1)
        padded = overlap(inputs["labels"], depth, boundary="nearest", allow_rechunk=False)
        inputs = {"labels": inputs["labels"], "padded": padded} | inputs
    options["batch_rank"] = batch_rank
    reduction = Reduction("label_stats", _Images.of, inputs["labels"].shape, options, device)
    return joined(reduction.blocks(inputs), _join_tables)

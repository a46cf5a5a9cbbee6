"""The reductions."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from voxpace import _core, _minmax
from voxpace._arguments import AxesLike, axis_list, text
from voxpace._arrays import Table, take
from voxpace._context import DeviceLike, context_for
from voxpace._label_partials import label_stats_partial, label_sums_partial
from voxpace._labels import Labels
from voxpace.dask._grids import grid_of
from voxpace.dask._inputs import DaskArray, chunked, snapshot
from voxpace.dask._reduction_driver import Reduction, joined

__all__ = ["label_stats", "label_sums", "minmax"]

_COLUMNS_WITHOUT_PLANES = ("label", "count", "volume", "centroid", "bbox")


def _on_host(array: _core.Array) -> NDArray[Any]:
    return np.asarray(context_for("auto").native.to_host(array))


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
        return _Extremes(list(map(_on_host, fields)), nan)

    def merge(self, *others: _Extremes) -> _Extremes:
        cpu = context_for("cpu")
        parts = [[take(field, "a", cpu) for field in each.fields] for each in (self, *others)]
        return _Extremes(list(map(_on_host, _core.minmax.merge(cpu.native, parts, self.nan))), self.nan)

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


def _label_inputs(labels: Any, values: Any) -> dict[str, DaskArray]:
    """Both are cut wherever either is. No chunk grows, and none has to wait for its neighbours."""
    if isinstance(labels, Labels):
        labels = labels.ids[_on_host(labels._native.rows)]
    labels = chunked(labels, "labels")
    if values is None:
        return {"labels": labels}
    values = chunked(values, "values")
    leading = values.ndim - labels.ndim
    if leading < 0 or values.shape[leading:] != labels.shape:
        raise ValueError(
            f"values has shape {values.shape}, which does not end with the shape of labels, {labels.shape}"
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
    device: DeviceLike = "auto",
) -> Delayed:
    """`voxpace.label_sums` as a delayed ``(ids, sums)`` of NumPy arrays. Each chunk is read once.

    >>> import dask.array, voxpace.dask
    >>> frames = dask.array.arange(6, chunks=2).reshape(2, 3)
    >>> ids, sums = voxpace.dask.label_sums(frames, [5, 9, 5]).compute()
    >>> ids.tolist(), sums.tolist()
    ([5, 9], [[2, 8], [1, 4]])
    """
    inputs = _label_inputs(labels, chunked(values, "values"))
    options = snapshot(border=border, ids=ids, nan=nan)
    reduction = Reduction("label_sums", label_sums_partial, inputs["labels"].shape, options, device)
    reduction.rehearse(inputs)
    return joined(reduction.blocks(inputs), _join_sums, length=2)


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
    inputs = _label_inputs(labels, values)
    options = snapshot(stats=stats, ids=ids, background=background, spacing=spacing, nan=nan)
    reduction = Reduction("label_stats", label_stats_partial, inputs["labels"].shape, options, device)
    if set(reduction.rehearse(inputs)) <= set(_COLUMNS_WITHOUT_PLANES):
        inputs.pop("values", None)  # no column needs them
    return joined(reduction.blocks(inputs), _join_tables)

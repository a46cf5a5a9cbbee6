"""Filters labels in two reads: one lists the objects, and the other paints those that stay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from voxpace import _filter_labels
from voxpace._arguments import AxesLike
from voxpace._arrays import AnyArray, give, take
from voxpace._context import DeviceLike, context_for
from voxpace._core import filter_labels as _native
from voxpace._filter_labels import _options
from voxpace.dask._inputs import DaskArray, check_device, chunked, snapshot, stand_in, take_partial
from voxpace.dask._passes import read_anew
from voxpace.dask._reduction_driver import Reduction

__all__ = ["filter_labels"]

# A list that only C++ reads, and the count of its different ids.
_Survivors = tuple[NDArray[np.int64], int]


@dataclass(frozen=True)
class _Objects:
    """The partial result of the first read."""

    dtype: str
    options: dict[str, Any]
    rows: NDArray[np.int64]

    @staticmethod
    def of(labels: AnyArray, origin: Any, whole_shape: Any, device: DeviceLike, **options: Any) -> _Objects:
        context = context_for(device)
        chunk = take(labels, "labels", context)
        rows = _native.list_objects(context.native, chunk, origin, whole_shape, _options(**options))
        return _Objects(chunk.dtype, options, np.asarray(rows))

    def merge(self, *others: _Objects) -> _Objects:
        rows = _native.merge_objects([take_partial(each.rows) for each in (self, *others)])
        return _Objects(self.dtype, self.options, np.asarray(rows))

    def finish(self) -> _Survivors:
        rows, count = _native.choose(self.dtype, take_partial(self.rows), _options(**self.options))
        return np.asarray(rows), count

    def __sizeof__(self) -> int:
        return self.rows.nbytes


def _painted(
    labels: AnyArray, survivors: _Survivors, options: dict[str, Any], where: DeviceLike, block_info: Any
) -> AnyArray:
    context, place = context_for(where), block_info[0]
    origin: Sequence[int] = [start for start, _ in place["array-location"]]
    chunk = take(labels, "labels", context)
    rule = _options(**options)
    return give(
        _native.paint(context.native, chunk, origin, place["shape"], rule, take_partial(survivors[0])), labels
    )


def _count(survivors: _Survivors) -> np.int64:
    return np.int64(survivors[1])


def filter_labels(
    labels: Any,
    *,
    min_size: int | None = None,
    max_size: int | None = None,
    clear_border: bool = False,
    relabel: bool = True,
    axes: AxesLike = None,
    device: DeviceLike = "auto",
) -> tuple[DaskArray, DaskArray]:
    """`voxpace.filter_labels` as two Dask arrays: the labels, in the same chunks, and their count.

    Each chunk is read twice, and none is kept in between.

    >>> import dask, dask.array, voxpace.dask
    >>> labels = dask.array.from_array([70, 0, 5, 30, 30, 70], chunks=2)
    >>> dask.compute(*voxpace.dask.filter_labels(labels, min_size=2))
    (array([2, 0, 0, 1, 1, 2]), np.int64(2))
    """
    array = chunked(labels, "labels")
    options = snapshot(
        min_size=min_size, max_size=max_size, clear_border=clear_border, relabel=relabel, axes=axes
    )
    check_device(device)
    dtype = _filter_labels.filter_labels(stand_in(array), device="cpu", **options)[0].dtype
    token = tokenize(array, options, device)
    listing = Reduction("objects", _Objects.of, array.shape, options, device)
    survivors = listing.blocks({"labels": read_anew(array, tokenize(token, "first"))})
    filtered = da.map_blocks(
        _painted,
        read_anew(array, tokenize(token, "second"), after=survivors),
        survivors,
        options=options,
        where=device,
        name=f"filter_labels-{token}",
        meta=da.utils.meta_from_array(array, dtype=dtype),
    )
    return filtered, survivors.map_blocks(_count, meta=np.empty((), np.int64))

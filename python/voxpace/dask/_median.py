"""The median filter."""

from __future__ import annotations

from typing import Any

from voxpace import _core, _median
from voxpace._arguments import AxesLike
from voxpace._context import DeviceLike
from voxpace._neighbourhood import Integers, Lengths, Modes, neighbourhood
from voxpace.dask._filter_driver import run_filter
from voxpace.dask._inputs import DaskArray

__all__ = ["median_filter"]


def _declare_median(dtype: str, shape: tuple[int, ...], **options: Any) -> _core.filters.Filter:
    return _core.median.declare(dtype, shape, neighbourhood(**options))


def median_filter(
    a: Any,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: Any = None,
    mode: Modes = "reflect",
    cval: float = 0,
    origin: Integers = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.median_filter` as a Dask array with the chunks of ``a``, and the same values.

    >>> import dask.array, voxpace.dask
    >>> a = dask.array.from_array([1, 1, 200, 1, 9, 9, 9], chunks=2)
    >>> voxpace.dask.median_filter(a, 3).compute()
    array([1, 1, 1, 9, 9, 9, 9])
    """
    return run_filter(_median.median_filter, _declare_median, **locals())

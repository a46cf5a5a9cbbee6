"""Minimum and maximum filters, and the morphology that is built from them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from voxpace import _core, _morphology
from voxpace._arguments import AxesLike
from voxpace._arrays import AnyArray
from voxpace._context import DeviceLike
from voxpace._neighbourhood import Integers, Lengths, Modes, neighbourhood
from voxpace.dask._filter_driver import run_filter
from voxpace.dask._inputs import DaskArray

__all__ = ["closing", "maximum_filter", "minimum_filter", "opening", "top_hat"]


def _declare(name: str, dtype: str, shape: tuple[int, ...], **options: Any) -> _core.filters.Filter:
    return _core.morphology.declare(_core.morphology.Operation[name], dtype, shape, neighbourhood(**options))


def _run(function: Callable[..., AnyArray], **arguments: Any) -> DaskArray:
    return run_filter(function, functools.partial(_declare, function.__name__), **arguments)


def minimum_filter(
    a: Any,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: AnyArray | None = None,
    mode: Modes = "reflect",
    cval: float = 0,
    origin: Integers = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.minimum_filter` as a Dask array with the chunks of ``a``.

    >>> import dask.array, voxpace.dask
    >>> voxpace.dask.minimum_filter(dask.array.from_array([2, 8, 0, 4, 1, 9, 9, 5], chunks=3), 3).compute()
    array([2, 0, 0, 0, 1, 1, 5, 5])
    """
    return _run(_morphology.minimum_filter, **locals())


def maximum_filter(
    a: Any,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: AnyArray | None = None,
    mode: Modes = "reflect",
    cval: float = 0,
    origin: Integers = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.maximum_filter` as a Dask array with the chunks of ``a``.

    >>> import dask.array, voxpace.dask
    >>> voxpace.dask.maximum_filter(dask.array.from_array([2, 8, 0, 4, 1, 9, 9, 5], chunks=3), 3).compute()
    array([8, 8, 8, 4, 9, 9, 9, 9])
    """
    return _run(_morphology.maximum_filter, **locals())


def opening(
    a: Any,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: AnyArray | None = None,
    mode: Modes = "reflect",
    cval: float = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.opening` as a Dask array with the chunks of ``a``.

    >>> import dask.array, voxpace.dask
    >>> voxpace.dask.opening(dask.array.from_array([0, 7, 0, 0, 5, 6, 5, 0], chunks=3), 3).compute()
    array([0, 0, 0, 0, 5, 5, 5, 0])
    """
    return _run(_morphology.opening, **locals())


def closing(
    a: Any,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: AnyArray | None = None,
    mode: Modes = "reflect",
    cval: float = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.closing` as a Dask array with the chunks of ``a``.

    >>> import dask.array, voxpace.dask
    >>> voxpace.dask.closing(dask.array.from_array([5, 5, 0, 5, 5, 1, 1, 1], chunks=3), 3).compute()
    array([5, 5, 5, 5, 5, 1, 1, 1])
    """
    return _run(_morphology.closing, **locals())


def top_hat(
    a: Any,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: AnyArray | None = None,
    mode: Modes = "reflect",
    cval: float = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.top_hat` as a Dask array with the chunks of ``a``.

    >>> import dask.array, voxpace.dask
    >>> voxpace.dask.top_hat(dask.array.from_array([10, 10, 17, 10, 20, 20, 20], chunks=3), 3).compute()
    array([0, 0, 7, 0, 0, 0, 0])
    """
    return _run(_morphology.top_hat, **locals())

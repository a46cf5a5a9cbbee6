"""Gaussian features."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from voxpace import _core, _features
from voxpace._arguments import AxesLike
from voxpace._arrays import AnyArray
from voxpace._border import Mode
from voxpace._context import DeviceLike
from voxpace.dask._filter_driver import run_filter
from voxpace.dask._inputs import DaskArray

__all__ = ["gradient_magnitude", "hessian_eigenvalues", "laplace"]


def _declare(name: str, dtype: str, shape: tuple[int, ...], **options: Any) -> _core.filters.Filter:
    return _core.features.declare(_core.features.Feature[name], dtype, shape, _features._options(**options))


def _run(function: Callable[..., AnyArray], **arguments: Any) -> DaskArray:
    return run_filter(function, functools.partial(_declare, function.__name__), **arguments)


def gradient_magnitude(
    a: Any,
    sigma: float | Iterable[float],
    *,
    mode: Mode | Iterable[Mode] = "reflect",
    cval: float = 0.0,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.gradient_magnitude` as a Dask array with the chunks of ``a``.

    >>> import dask.array, voxpace.dask
    >>> y, x = dask.array.indices((20, 20), chunks=10)
    >>> round(float(voxpace.dask.gradient_magnitude(3 * y - 4 * x, 1)[10, 10]), 6)
    5.0
    """
    return _run(_features.gradient_magnitude, **locals())


def laplace(
    a: Any,
    sigma: float | Iterable[float],
    *,
    mode: Mode | Iterable[Mode] = "reflect",
    cval: float = 0.0,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.laplace` as a Dask array with the chunks of ``a``.

    >>> import dask.array, voxpace.dask
    >>> y, x = dask.array.indices((20, 20), chunks=10)
    >>> round(float(voxpace.dask.laplace(y**2 + 2 * x**2, 1)[10, 10]), 6)
    6.0
    """
    return _run(_features.laplace, **locals())


def hessian_eigenvalues(
    a: Any,
    sigma: float | Iterable[float],
    *,
    mode: Mode | Iterable[Mode] = "reflect",
    cval: float = 0.0,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    device: DeviceLike = "auto",
) -> DaskArray:
    """`voxpace.hessian_eigenvalues` as a Dask array with the chunks of ``a``, after one more axis.

    >>> import dask.array, voxpace.dask
    >>> y, x = dask.array.indices((20, 20), chunks=10)
    >>> voxpace.dask.hessian_eigenvalues(y**2 - 2 * x**2, 1)[:, 10, 10].compute().round(6)
    array([ 2., -4.])
    """
    return _run(_features.hessian_eigenvalues, **locals())

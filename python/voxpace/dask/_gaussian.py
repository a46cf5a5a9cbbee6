"""The Gaussian."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from voxpace import _core, _gaussian
from voxpace._arguments import AxesLike
from voxpace._border import Mode
from voxpace._context import DeviceLike
from voxpace._gaussian import Method
from voxpace.dask._filter_driver import run_filter
from voxpace.dask._inputs import DaskArray

__all__ = ["gaussian"]


def _declare_gaussian(input_dtype: str, shape: tuple[int, ...], **options: Any) -> _core.filters.Filter:
    return _core.gaussian.declare(input_dtype, shape, _gaussian._options(**options))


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
    return run_filter(_gaussian.gaussian, _declare_gaussian, **locals())

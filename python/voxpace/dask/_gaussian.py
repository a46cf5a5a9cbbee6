"""The Gaussian."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, Literal

import dask.array as da
import numpy as np

from voxpace import _core, _gaussian
from voxpace._arguments import AxesLike
from voxpace._arrays import take
from voxpace._border import Mode
from voxpace._context import DeviceLike, context_for
from voxpace._gaussian import Method
from voxpace.dask._filter_driver import run_filter
from voxpace.dask._inputs import DaskArray, chunked, chunked_mask, snapshot, stand_in

__all__ = ["gaussian"]


def _declare_gaussian(
    input_dtype: str, shape: tuple[int, ...], **options: Any
) -> _core.filters.SeparableFilter:
    return _core.gaussian.declare(input_dtype, shape, _gaussian._options(**options))


_smooth = functools.partial(run_filter, _gaussian.gaussian, _declare_gaussian)


def _smooth_within(mask: Any, a: Any, device: DeviceLike, **options: Any) -> DaskArray:
    """The samples outside the mask, and those beyond a constant border, become gaps that are omitted."""
    array = chunked(a, "a")
    inside = chunked_mask(mask, array) != 0
    options = snapshot(**options)
    sample = take(stand_in(array), "a", context_for("cpu"))
    declared = _declare_gaussian(sample.dtype, array.shape, mask=sample, **options)
    real = np.dtype(declared.working)
    values, zero = array.astype(real), real.type(0)

    def smooth_where(counts: DaskArray, otherwise: Any, **changes: Any) -> DaskArray:
        chosen = da.where(counts, values, otherwise)
        return _smooth(chosen, device, **options | changes | {"dtype": real.name, "cval": otherwise})

    result = smooth_where(inside, real.type(np.nan), nan="omit")
    if options["nan"] == "propagate" and array.dtype.kind not in "biu":
        spoiled = smooth_where(inside & ~da.isfinite(values), zero)
        result = da.where(da.isfinite(spoiled), result, spoiled)
    result = da.where(inside, result, zero)
    return result if declared.result == real.name else _smooth(result, "cpu", sigma=0, dtype=declared.result)


def gaussian(
    a: Any,
    sigma: float | Iterable[float] | None = None,
    *,
    fwhm: float | Iterable[float] | None = None,
    mask: Any = None,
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
    options = locals().copy()
    del options["mask"]
    return _smooth(**options) if mask is None else _smooth_within(mask, **options)

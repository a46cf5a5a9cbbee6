"""Gaussian smoothing and derivatives, at one cost for any sigma."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from voxpace import _core
from voxpace._arguments import AxesLike, axis_list, dtype_name, integer, one_or_each, real, spacing_list, text
from voxpace._arrays import AnyArray, giver_for, take, take_optional, take_output
from voxpace._border import Mode, mode_list
from voxpace._context import DeviceLike, context_for
from voxpace._core import gaussian as _native

__all__ = ["gaussian", "gaussian_halo"]

Method = Literal["auto", "direct", "young-van-vliet"]


def _options(
    sigma: Any = None,
    order: Any = 0,
    mode: Any = "reflect",
    cval: Any = 0.0,
    axes: Any = None,
    spacing: Any = None,
    method: Any = "auto",
    truncate: Any = None,
    nan: Any = "propagate",
    dtype: Any = None,
    fwhm: Any = None,
    mask: _core.Array | None = None,
) -> _native.Options:
    if sigma is None and fwhm is None:
        raise TypeError("give sigma or fwhm")
    return _native.Options(
        [] if sigma is None else one_or_each(sigma, "sigma", real),
        [] if fwhm is None else one_or_each(fwhm, "fwhm", real),
        one_or_each(order, "order", integer),
        mode_list(mode),
        real(cval, "cval"),
        axis_list(axes, "axes"),
        spacing_list(spacing),
        text(method, "method"),
        None if truncate is None else real(truncate, "truncate"),
        text(nan, "nan"),
        None if dtype is None else dtype_name(dtype),
        mask,
    )


def gaussian(
    a: AnyArray,
    sigma: float | Iterable[float] | None = None,
    *,
    fwhm: float | Iterable[float] | None = None,
    mask: AnyArray | None = None,
    order: int | Iterable[int] = 0,
    mode: Mode | Iterable[Mode] = "reflect",
    cval: float = 0.0,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    method: Method = "auto",
    truncate: float | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    dtype: Any = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """Convolves an array with a Gaussian or its derivatives.

    ``sigma``, ``fwhm``, ``order``, ``mode`` and ``spacing`` take one value for all axes, or one each.

    Args:
        a: Any array.
        sigma: The standard deviation, in the unit of ``spacing``. 0 leaves an axis alone.
        fwhm: The full width at half the maximum, in place of ``sigma``.
        mask: Only the samples where this is not zero count, and the results elsewhere are 0. It is broadcast
            to the shape of ``a``.
        order: 0 smooths; 1 and 2 take that derivative.
        mode: What lies beyond the borders, as in SciPy.
        cval: The value beyond a "constant" border.
        axes: The axes to filter; by default all.
        spacing: The distance between samples, by default 1. It scales derivatives too.
        method: "auto" costs the same for any sigma. "direct" is SciPy's truncated kernel, and
            "young-van-vliet" the recursion of 1995.
        truncate: For "direct", the kernel's radius in sigmas; by default 4.
        nan: With "propagate", a NaN or infinity spreads to the results within 4 sigma. With "omit", it is
            left out and filled from its neighbours.
        dtype: The result's type. By default float64 for float64 and for integers of 32 bits or more, and
            otherwise float32. Integers are rounded once. A value that the type cannot hold is a ValueError.
        out: Where to write the result. It may be ``a``, or overlap it.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``out``, or a new array of the same kind as ``a``.

    >>> vp.gaussian([0.0, 0.0, 1.0, 0.0, 0.0], 1, mode="constant").round(3)
    array([0.054, 0.242, 0.399, 0.242, 0.054])
    >>> ramp = np.arange(200, 0, -5, dtype=np.uint8)
    >>> round(float(vp.gaussian(ramp, 1.0, order=1, spacing=0.5)[20]), 3)
    -10.0
    >>> vp.gaussian([2.0, np.nan, 2.0], 1, nan="omit")
    array([2., 2., 2.])
    >>> vp.gaussian([2.0, 2.0, 9.0], fwhm=3, mask=[True, True, False])
    array([2., 2., 0.])
    """
    context = context_for(device)
    inside = take_optional(mask, "mask", context)
    options = _options(sigma, order, mode, cval, axes, spacing, method, truncate, nan, dtype, fwhm, inside)
    data = take(a, "a", context)
    if out is None:
        return _native.gaussian(context.native, data, options, giver_for(a))
    _native.gaussian_into(context.native, data, take_output(out, "out", context), options)
    return out


def gaussian_halo(
    shape: Iterable[int], input_dtype: Any, sigma: float | Iterable[float] | None = None, **options: Any
) -> tuple[int, ...]:
    """For each axis, how many neighbours a chunk needs on either side to keep `gaussian`'s accuracy.

    Args:
        shape: The shape of the whole array. No halo is longer than its axis.
        input_dtype: The array's element type.
        sigma: As for `gaussian`.
        options: The keywords of `gaussian`, apart from ``mask``, ``out`` and ``device``.

    Returns:
        A number of samples for each axis, as Dask's ``map_overlap`` takes for its ``depth``.

    >>> vp.gaussian_halo((4000, 4000, 3), np.uint8, (8, 1, 0))
    (47, 4, 0)
    """
    extents = [integer(extent, "shape") for extent in shape]
    return _native.halo(dtype_name(input_dtype), extents, _options(sigma, **options))

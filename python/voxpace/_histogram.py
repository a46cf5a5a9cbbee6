"""How the samples of an array are distributed: histograms, quantiles and thresholds."""

from __future__ import annotations

import math
import numbers
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from voxpace._arguments import integer, real, text
from voxpace._arrays import AnyArray, give, take, take_optional, take_output, to_numpy
from voxpace._context import DeviceLike, context_for
from voxpace._core import histogram as _native

__all__ = ["histogram", "quantiles", "threshold"]

Method = Literal["otsu", "li", "triangle"]


def _is_count(bins: Any) -> bool:
    return not isinstance(bins, list | tuple | range) and getattr(bins, "ndim", 0) == 0


def _ends_of(range: Any) -> tuple[Any, Any]:
    """NumPy's scalars keep their type, which decides that of the edges."""
    try:
        low, high = (end if isinstance(end, numbers.Real) else to_numpy(end, "range")[()] for end in range)
    except (TypeError, ValueError):
        raise TypeError(f"range must be two numbers, but is {range!r}") from None
    if not -math.inf < real(low, "range") <= real(high, "range") < math.inf:
        raise ValueError(f"range must be finite and ascending, but is from {low} to {high}")
    return low, high


def _edges_within(dtype: str, bins: int, low: Any, high: Any) -> NDArray[Any]:
    _native.check_bin_count(bins)
    try:
        with np.errstate(over="raise", invalid="raise"):
            return np.histogram_bin_edges(
                np.empty(0, "uint8" if dtype == "bool" else dtype), bins, (low, high)
            )
    except (ArithmeticError, TypeError, ValueError):
        raise ValueError(
            f"the range from {low} to {high} cannot be cut into bins={bins} of {dtype}"
        ) from None


def _levels_of(q: Any) -> tuple[list[float], tuple[int, ...]]:
    if type(q) in (list, tuple) and set(map(type, q)) <= {int, float}:  # spares a call a few microseconds
        return list(map(float, q)), (len(q),)
    array = to_numpy(q, "q")
    return array.astype(float).ravel().tolist(), array.shape


def histogram(
    a: AnyArray,
    bins: int | AnyArray = 256,
    *,
    range: tuple[float, float] | None = None,
    mask: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> tuple[AnyArray, AnyArray]:
    """Counts the samples in each bin, exactly as `numpy.histogram` does. NaN is left out.

    Args:
        a: Any array.
        bins: The number of equal bins, or ascending edges.
        range: The first and last edge of equal bins; by default the least sample and the greatest.
        mask: Only samples where this is not zero count. It is broadcast to the shape of ``a``.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``(counts, edges)``, as arrays of the same kind as ``a``. A bin holds its lower edge, and the last
        holds its upper edge too.

    >>> vp.histogram([1, 2, 2, 4, np.nan], 3)
    (array([1, 2, 1]), array([1., 2., 3., 4.]))
    """
    context = context_for(device)
    data, count, exact_range, edges = take(a, "a", context), 0, None, None
    if not _is_count(bins):
        edges = take(bins, "bins", context)
    elif range is None:
        count = integer(bins, "bins")
    else:
        low, high = _ends_of(range)
        edges = take(_edges_within(data.dtype, integer(bins, "bins"), low, high), "bins", context)
        if data.dtype.endswith("int64"):  # whose values the edges round
            exact_range = [
                int(end) if isinstance(end, numbers.Integral) else float(end) for end in (low, high)
            ]
    inside = take_optional(mask, "mask", context)
    found = _native.histogram(context.native, data, inside, count, exact_range, edges)
    return give(found[0], a), give(found[1], a)


def quantiles(
    a: AnyArray,
    q: float | AnyArray,
    *,
    mask: AnyArray | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """The exact quantiles of all the samples, by NumPy's linear rule. Nothing is sorted or copied.

    Args:
        a: Any array.
        q: A number from 0 to 1, or several.
        mask: Only samples where this is not zero count. It is broadcast to the shape of ``a``.
        nan: With "propagate", one NaN makes every quantile NaN. With "omit", NaN is left out.
        out: A float64 array for the result.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``out``, or a float64 array of the same kind as ``a``, shaped like ``q``. It is NaN if there is no
        sample.

    >>> vp.quantiles([4, 1, 3, 2], [0, 0.5, 1])
    array([1. , 2.5, 4. ])
    """
    context = context_for(device)
    levels, shape = _levels_of(q)
    data, inside = take(a, "a", context), take_optional(mask, "mask", context)
    arguments = context.native, data, inside, levels, text(nan, "nan")
    if out is None:
        found = give(_native.quantiles(*arguments, shape), a)
        return found[()] if isinstance(found, np.ndarray) and not shape else found
    target = take_output(out, "out", context)
    if target.shape != shape:
        raise ValueError(f"out must have shape {shape}, but has shape {target.shape}")
    _native.quantiles_into(*arguments, target)
    return out


def threshold(
    a: AnyArray, method: Method = "otsu", *, mask: AnyArray | None = None, device: DeviceLike = "auto"
) -> int | float:
    """The threshold ``t`` for which ``a > t`` is the foreground, as scikit-image finds it.

    Args:
        a: Any array. NaN and infinities are left out.
        method: "otsu", "li" or "triangle".
        mask: Only samples where this is not zero count. It is broadcast to the shape of ``a``.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        A Python number. It is the samples' value if they are all equal, and NaN if there is none.

    >>> vp.threshold(np.uint8([100, 100, 101, 200, 201, 201]))
    101
    """
    context = context_for(device)
    return _native.threshold(
        context.native, take(a, "a", context), take_optional(mask, "mask", context), text(method, "method")
    )

"""Local maxima."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import Any

from voxpace._arguments import AxesLike, axis_list, one_or_each, real, scalar, spacing_list
from voxpace._arrays import AnyArray, give, take, take_optional
from voxpace._compare import _in_64_bits
from voxpace._context import DeviceLike, context_for
from voxpace._core import peaks as _native

__all__ = ["peaks"]


def _window(min_distance: Any, axes: Any, spacing: Any) -> tuple[list[float], list[int] | None, list[float]]:
    return (
        one_or_each(min_distance, "min_distance", real),
        axis_list(axes, "axes"),
        spacing_list(spacing),
    )


def _threshold(value: Any, dtype: str) -> int | float | None:
    """A number that the library takes, and that the same elements are above."""
    if value is None:
        return None
    if not isinstance(scalar(value), numbers.Real):
        raise TypeError(f"threshold must be a number, but is {value!r}")
    comparison, near = _in_64_bits(">", value, dtype)
    return near if comparison == ">" else math.nextafter(near, -math.inf)


def peaks(
    a: AnyArray,
    min_distance: float | Iterable[float] = 1,
    *,
    threshold: float | None = None,
    mask: AnyArray | None = None,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """The coordinates of the local maxima.

    A peak is higher than every other sample within ``min_distance`` along each axis. Of equal values the
    first in C order wins, so a plateau gives one peak. Peaks at a border count.

    Args:
        a: Any array. NaN neither is a peak nor hides one.
        min_distance: How far a peak hides lower ones, in the unit of ``spacing``: one value for all of
            ``axes``, or one each.
        threshold: Only samples above this can be peaks. By default it is each image's least sample.
        mask: Samples where it is 0 neither are peaks nor hide one. It is broadcast to the shape of ``a``.
        axes: The axes that form one image; by default all. The others are a batch.
        spacing: The distance between samples, by default 1.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        An int64 array of the same kind as ``a``, with a row for each peak in C order and a column for each
        axis. ``a[tuple(result.T)]`` gives their values.

    >>> vp.peaks([[0, 5, 0, 0], [0, 0, 0, 3]])
    array([[0, 1],
           [1, 3]])
    >>> vp.peaks([0, 7, 7, 0, 2, 0, 0, 0, 1], 2)
    array([[1],
           [8]])
    """
    context = context_for(device)
    data = take(a, "a", context)
    inside = take_optional(mask, "mask", context)
    window = _window(min_distance, axes, spacing)
    return give(_native.peaks(context.native, data, *window, _threshold(threshold, data.dtype), inside), a)

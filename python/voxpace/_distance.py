"""Euclidean distances to the nearest zero, and to the nearest label."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from voxpace._arguments import AxesLike, axis_list, real, spacing_list
from voxpace._arrays import AnyArray, give, take, take_output
from voxpace._context import DeviceLike, context_for
from voxpace._core import distance as _native

__all__ = ["distance", "expand_labels"]


def _options(spacing: Any, axes: Any) -> _native.Options:
    return _native.Options(spacing_list(spacing), axis_list(axes, "axes"))


def distance(
    mask: AnyArray,
    *,
    spacing: float | Iterable[float] | None = None,
    axes: AxesLike = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """The exact Euclidean distance from each sample to the nearest zero.

    Args:
        mask: Any array. What lies beyond its border does not count as zero.
        spacing: The distance between samples, by default 1: one value for all of ``axes``, or one each.
        axes: The axes that form one image; by default all. The others are a batch.
        out: A float32 array for the result. It may overlap ``mask``.
        device: A name or a `Context`; by default where ``mask`` is.

    Returns:
        ``out``, or a new float32 array of the same kind as ``mask``. An image without a zero is all infinity.

    >>> vp.distance([[0, 1, 1], [1, 1, 1]], spacing=(3, 2)).round(2)
    array([[0.  , 2.  , 4.  ],
           [3.  , 3.61, 5.  ]], dtype=float32)
    """
    context = context_for(device)
    options = _options(spacing, axes)
    data = take(mask, "mask", context)
    if out is None:
        return give(_native.distance(context.native, data, options), mask)
    _native.distance_into(context.native, data, take_output(out, "out", context), options)
    return out


def expand_labels(
    labels: AnyArray,
    distance: float = 1,
    *,
    spacing: float | Iterable[float] | None = None,
    axes: AxesLike = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """Grows labels into the background: each zero takes the nearest label, if one is within ``distance``.

    Of labels that are equally near, the smallest wins.

    Args:
        labels: Any array, in which 0 is the background.
        distance: How far to grow, in the unit of ``spacing``. Infinity fills each image that has a label.
        spacing: The distance between samples, by default 1: one value for all of ``axes``, or one each.
        axes: The axes that form one image; by default all. The others are a batch.
        out: An array of the labels' type for the result. It may be ``labels``.
        device: A name or a `Context`; by default where ``labels`` is.

    Returns:
        ``out``, or a new array of the same kind and type as ``labels``.

    >>> vp.expand_labels(np.uint8([7, 0, 0, 0, 3, 0, 0, 0]), 2)
    array([7, 7, 3, 3, 3, 3, 3, 0], dtype=uint8)
    """
    context = context_for(device)
    options = _options(spacing, axes)
    reach = real(distance, "distance")
    data = take(labels, "labels", context)
    if out is None:
        return give(_native.expand_labels(context.native, data, reach, options), labels)
    _native.expand_labels_into(context.native, data, take_output(out, "out", context), reach, options)
    return out

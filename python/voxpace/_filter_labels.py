"""Removes objects from a label image by their size and place."""

from __future__ import annotations

from voxpace._arguments import AxesLike, axis_list, integer
from voxpace._arrays import AnyArray, give, take, take_output
from voxpace._context import DeviceLike, context_for
from voxpace._core import filter_labels as _native

__all__ = ["filter_labels"]


def _options(
    min_size: int | None, max_size: int | None, clear_border: bool, relabel: bool, axes: AxesLike
) -> _native.Options:
    return _native.Options(
        None if min_size is None else integer(min_size, "min_size"),
        None if max_size is None else integer(max_size, "max_size"),
        bool(clear_border),
        bool(relabel),
        axis_list(axes, "axes"),
    )


def filter_labels(
    labels: AnyArray,
    *,
    min_size: int | None = None,
    max_size: int | None = None,
    clear_border: bool = False,
    relabel: bool = True,
    axes: AxesLike = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> tuple[AnyArray, int]:
    """Sets the objects that are too small, too large or on the border to 0.

    An object is all the samples of an image that share an id other than 0, whether or not they touch.

    Args:
        labels: Any integers, booleans, or floats that hold whole numbers.
        min_size: The fewest samples that an object may have.
        max_size: The most samples that an object may have.
        clear_border: Remove the objects that touch the border of their image.
        relabel: Number the ids that are left from 1, in their order.
        axes: The axes of one image; by default all. The others are a batch, in each image of which an id is
            judged on its own.
        out: An array like ``labels`` for the result, which may be ``labels`` itself.
        device: A name or a `Context`; by default where ``labels`` is.

    Returns:
        ``(labels, count)``. The labels are ``out``, or a new array of the same kind and type as ``labels``.
        The count is how many different ids are left.

    >>> vp.filter_labels([70, 70, 0, 5, 30, 30], min_size=2)
    (array([2, 2, 0, 0, 1, 1]), 2)
    """
    context = context_for(device)
    data, options = take(labels, "labels", context), _options(min_size, max_size, clear_border, relabel, axes)
    if out is not None:
        return out, _native.filter_labels_into(
            context.native, data, take_output(out, "out", context), options
        )
    filtered, count = _native.filter_labels(context.native, data, options)
    return give(filtered, labels), count

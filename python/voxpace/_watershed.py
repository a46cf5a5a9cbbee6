"""The watershed from markers."""

from __future__ import annotations

from voxpace._arguments import AxesLike, axis_list, integer
from voxpace._arrays import AnyArray, give, take, take_optional, take_output
from voxpace._context import DeviceLike, context_for
from voxpace._core import watershed as _native

__all__ = ["watershed"]


def watershed(
    a: AnyArray,
    markers: AnyArray,
    *,
    mask: AnyArray | None = None,
    connectivity: int = 1,
    descending: bool = False,
    axes: AxesLike = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """The watershed: grows each marker over ``a``, lowest values first, until it meets another.

    The labels are the same on every device. Samples that are outside the mask, NaN, or out of every
    marker's reach get 0.

    Args:
        a: The heights to flood, such as a gradient magnitude or a distance map.
        markers: Integer ids in the shape of ``a``, and 0 elsewhere.
        mask: Only the samples where this is not zero are flooded.
        connectivity: Which samples are neighbours, as in `label`.
        descending: Floods from the high values down, as for a distance map.
        axes: The axes of one image; by default all. Nothing flows along the others.
        out: An array of the markers' type for the result.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``out``, or a new array of the same kind as ``a`` and of the markers' type.

    >>> vp.watershed([0, 1, 2, 3, 9, 1, 0], np.int32([4, 0, 0, 0, 0, 0, 7]))
    array([4, 4, 4, 4, 7, 7, 7], dtype=int32)
    """
    context = context_for(device)
    arrays = take(a, "a", context), take(markers, "markers", context)
    inside = take_optional(mask, "mask", context)
    options = _native.Options(
        inside, integer(connectivity, "connectivity"), bool(descending), axis_list(axes, "axes")
    )
    if out is None:
        return give(_native.watershed(context.native, *arrays, options), a)
    _native.watershed_into(context.native, *arrays, take_output(out, "out", context), options)
    return out

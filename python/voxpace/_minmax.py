"""Both extremes from one read."""

from __future__ import annotations

from typing import Literal

from voxpace._arguments import AxesLike, axis_list, text
from voxpace._arrays import AnyArray, giver_for, take
from voxpace._context import DeviceLike, context_for
from voxpace._core import minmax as _native

__all__ = ["minmax"]


def minmax(
    a: AnyArray,
    axis: AxesLike = None,
    *,
    nan: Literal["propagate", "omit"] = "propagate",
    positions: bool = False,
    device: DeviceLike = "auto",
) -> tuple[AnyArray, ...]:
    """The least and greatest element along one axis, several or all.

    Args:
        a: Any array. An empty reduction raises ValueError.
        axis: The axes to reduce; by default all.
        nan: With "propagate", one NaN makes both extremes NaN. With "omit", NaN is left out, and the
            extremes are NaN only if nothing else is there.
        positions: Also return argmin and argmax: flat C-order indices over the reduced axes, the first on a
            tie, and -1 where "omit" leaves nothing.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``(lo, hi)`` or ``(lo, hi, argmin, argmax)``, as arrays of the same kind as ``a``.

    >>> vp.minmax([[3, 1, 4], [1, 5, 9]], axis=1)
    (array([1, 1]), array([4, 9]))
    >>> [value.item() for value in vp.minmax([2.0, np.nan, 7.0], nan="omit", positions=True)]
    [2.0, 7.0, 0, 2]
    """
    context = context_for(device)
    data = take(a, "a", context)
    return _native.minmax(
        context.native, data, axis_list(axis, "axis"), text(nan, "nan"), bool(positions), giver_for(a)
    )

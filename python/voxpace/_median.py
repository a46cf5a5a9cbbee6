"""The median filter."""

from __future__ import annotations

from voxpace._arguments import AxesLike
from voxpace._arrays import AnyArray
from voxpace._context import DeviceLike
from voxpace._neighbourhood import Integers, Lengths, Modes, filter_neighbourhoods

__all__ = ["median_filter"]


def median_filter(
    a: AnyArray,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: AnyArray | None = None,
    mode: Modes = "reflect",
    cval: float = 0,
    origin: Integers = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """The median of each sample's neighbourhood, exactly. It removes specks and keeps edges.

    The median of an even count is the upper middle value, and any NaN makes it NaN. See `minimum_filter` for
    the arguments. The box around the neighbourhood may hold 262,144 samples, such as 512 × 512.

    >>> vp.median_filter(np.uint8([1, 1, 200, 1, 9, 9, 9]), 3)
    array([1, 1, 1, 9, 9, 9, 9], dtype=uint8)
    """
    return filter_neighbourhoods("median_filter", **locals())

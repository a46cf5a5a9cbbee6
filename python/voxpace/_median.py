"""The median filter."""

from __future__ import annotations

from voxpace._arguments import AxesLike
from voxpace._arrays import AnyArray
from voxpace._context import DeviceLike
from voxpace._core import median as _native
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

    Give one of ``size``, ``radius`` and ``footprint``. The box around it may hold 262,144 samples, such as
    512 × 512. The median of an even count is the upper middle value, and any NaN makes it NaN.

    Args:
        a: Any array.
        size: A box of this many samples, for all filtered axes or for each.
        radius: The samples within this distance, in the unit of ``spacing``.
        footprint: The samples where this array is not 0. It has one axis for each filtered axis.
        mode: What lies beyond the borders, as in SciPy.
        cval: The value beyond a "constant" border.
        origin: Moves the neighbourhood towards lower indices, as in SciPy.
        axes: The axes to filter; by default all.
        spacing: The distance between samples, by default 1.
        out: Where to write the result. It may be ``a``, or overlap it.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``out``, or a new array of the same kind and type as ``a``.

    >>> vp.median_filter(np.uint8([1, 1, 200, 1, 9, 9, 9]), 3)
    array([1, 1, 1, 9, 9, 9, 9], dtype=uint8)
    """
    return filter_neighbourhoods(_native.median_filter, **locals())

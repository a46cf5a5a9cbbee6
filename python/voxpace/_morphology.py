"""Minimum and maximum filters, and the morphology that is built from them."""

from __future__ import annotations

from voxpace._arguments import AxesLike
from voxpace._arrays import AnyArray
from voxpace._context import DeviceLike
from voxpace._neighbourhood import Integers, Lengths, Modes, filter_neighbourhoods

__all__ = ["closing", "maximum_filter", "minimum_filter", "opening", "top_hat"]


def minimum_filter(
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
    """The least sample of each neighbourhood. On bool this is erosion.

    Give one of ``size``, ``radius`` and ``footprint``. ``size``, ``radius``, ``mode``, ``origin`` and
    ``spacing`` take one value for all filtered axes, or one each. A neighbourhood that holds a NaN gives NaN.

    Args:
        a: Any array.
        size: A box of this many samples, whatever the spacing. A large one costs little more.
        radius: The samples within this distance, in the unit of ``spacing``: a disc or a ball.
        footprint: An array with an axis for each of ``axes``. Its elements that are not 0 are the
            neighbourhood.
        mode: What lies beyond the borders, as in SciPy.
        cval: The value beyond a "constant" border.
        origin: As in SciPy, element ``extent // 2 + origin`` of the neighbourhood lies on the sample.
        axes: The axes to filter; by default all.
        spacing: The distance between samples, by default 1.
        out: Where to write the result. It may be ``a``, or overlap it.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``out``, or a new array of the same kind and type as ``a``.

    >>> vp.minimum_filter([2, 8, 0, 4, 1, 9, 9, 5], 3)
    array([2, 0, 0, 0, 1, 1, 5, 5])
    """
    return filter_neighbourhoods("minimum_filter", **locals())


def maximum_filter(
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
    """The greatest sample of each neighbourhood. On bool this is dilation.

    See `minimum_filter` for the arguments.

    >>> dot = np.zeros((3, 7), np.uint8)
    >>> dot[1, 3] = 9
    >>> vp.maximum_filter(dot, radius=1.0, spacing=(1.0, 0.5))
    array([[0, 0, 0, 9, 0, 0, 0],
           [0, 9, 9, 9, 9, 9, 0],
           [0, 0, 0, 9, 0, 0, 0]], dtype=uint8)
    """
    return filter_neighbourhoods("maximum_filter", **locals())


def opening(
    a: AnyArray,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: AnyArray | None = None,
    mode: Modes = "reflect",
    cval: float = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """Removes the bright things that the neighbourhood does not fit into.

    It is erosion and then dilation, as SciPy's ``grey_opening``. See `minimum_filter` for the arguments.

    >>> vp.opening([0, 7, 0, 0, 5, 6, 5, 0], 3)
    array([0, 0, 0, 0, 5, 5, 5, 0])
    """
    return filter_neighbourhoods("opening", **locals())


def closing(
    a: AnyArray,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: AnyArray | None = None,
    mode: Modes = "reflect",
    cval: float = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """Fills the dark things that the neighbourhood does not fit into.

    It is dilation and then erosion, as SciPy's ``grey_closing``. See `minimum_filter` for the arguments.

    >>> vp.closing([True, True, False, True, True], 3)
    array([ True,  True,  True,  True,  True])
    """
    return filter_neighbourhoods("closing", **locals())


def top_hat(
    a: AnyArray,
    size: Integers | None = None,
    *,
    radius: Lengths | None = None,
    footprint: AnyArray | None = None,
    mode: Modes = "reflect",
    cval: float = 0,
    axes: AxesLike = None,
    spacing: Lengths | None = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """``a`` minus its `opening`: the small bright things, without their background.

    As in SciPy's ``white_tophat``, the result has the type of ``a``, and a difference that an integer type
    cannot hold wraps around. See `minimum_filter` for the arguments.

    >>> vp.top_hat([10, 10, 17, 10, 20, 20, 20], 3)
    array([0, 0, 7, 0, 0, 0, 0])
    """
    return filter_neighbourhoods("top_hat", **locals())

"""The options that the minimum, maximum and median filters share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from voxpace import _core
from voxpace._arguments import axis_list, integer, one_or_each, real
from voxpace._arrays import AnyArray, give, take, take_output
from voxpace._border import Mode, mode_list
from voxpace._context import DeviceLike, context_for
from voxpace._device_array import to_host

Integers = int | Iterable[int]
Lengths = float | Iterable[float]
Modes = Mode | Iterable[Mode]


def neighbourhood(
    size: Any = None,
    radius: Any = None,
    footprint: Any = None,
    mode: Any = "reflect",
    cval: Any = 0,
    origin: Any = 0,
    axes: Any = None,
    spacing: Any = None,
) -> _core.neighbourhood.Neighbourhood:
    """Checks the arguments' types. The library checks their values."""
    return _core.neighbourhood.Neighbourhood(
        [] if size is None else one_or_each(size, "size", integer),
        [] if radius is None else one_or_each(radius, "radius", real),
        None if footprint is None else to_host(take(footprint, "footprint", context_for("auto"))),
        mode_list(mode),
        real(cval, "cval"),
        one_or_each(origin, "origin", integer),
        axis_list(axes, "axes"),
        [1.0] if spacing is None else one_or_each(spacing, "spacing", real),
    )


def filter_neighbourhoods(
    function: Callable[..., Any], a: AnyArray, out: AnyArray | None, device: DeviceLike, **options: Any
) -> AnyArray:
    """Calls a binding as ``function(context, a, neighbourhood)``, or with ``out`` after ``a``."""
    context = context_for(device)
    samples = neighbourhood(**options)
    data = take(a, "a", context)
    if out is None:
        return give(function(context.native, data, samples), a)
    function(context.native, data, take_output(out, "out", context), samples)
    return out

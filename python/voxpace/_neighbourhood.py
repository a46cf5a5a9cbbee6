"""What the minimum, maximum and median filters share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from voxpace import _core
from voxpace._arguments import axis_list, integer, one_or_each, real, spacing_list
from voxpace._arrays import AnyArray, giver_for, take, take_output
from voxpace._border import Mode, mode_list
from voxpace._context import DeviceLike, context_for
from voxpace._device_array import to_host

Integers = int | Iterable[int]
Lengths = float | Iterable[float]
Modes = Mode | Iterable[Mode]


def declare_neighbourhood_filter(
    name: str,
    dtype: str,
    shape: tuple[int, ...],
    size: Any,
    radius: Any,
    footprint: Any,
    mode: Any,
    cval: Any,
    axes: Any,
    spacing: Any,
    origin: Any = 0,
) -> _core.filters.Filter:
    """Checks the arguments' types. The library checks their values."""
    neighbourhood = _core.neighbourhood.Neighbourhood(
        [] if size is None else one_or_each(size, "size", integer),
        [] if radius is None else one_or_each(radius, "radius", real),
        None if footprint is None else to_host(take(footprint, "footprint", context_for("auto"))),
        mode_list(mode),
        real(cval, "cval"),
        one_or_each(origin, "origin", integer),
        axis_list(axes, "axes"),
        spacing_list(spacing),
    )
    declared: _core.filters.Filter = getattr(_core.neighbourhood, name)(dtype, shape, neighbourhood)
    return declared


def filter_neighbourhoods(
    name: str, a: AnyArray, out: AnyArray | None, device: DeviceLike, **options: Any
) -> AnyArray:
    context = context_for(device)
    data = take(a, "a", context)
    declared = declare_neighbourhood_filter(name, data.dtype, data.shape, **options)
    if out is None:
        return declared.run(context.native, data, giver_for(a))
    declared.run_into(context.native, data, take_output(out, "out", context))
    return out

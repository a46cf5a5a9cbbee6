"""Motion between two frames, per segment of the first."""

from __future__ import annotations

from typing import NamedTuple

from voxpace._arguments import integer
from voxpace._arrays import AnyArray, give, take
from voxpace._context import DeviceLike, context_for
from voxpace._core import flow as _native
from voxpace._labels import Labels, take_labels

__all__ = ["SegmentFlow", "segment_costs", "segment_flow"]


class SegmentFlow(NamedTuple):
    """Arrays of the same kind as the first frame."""

    ids: AnyArray
    """The segments, ascending."""
    vectors: AnyArray
    """float32 ``[segment, (u, v)]``: ``a[y, x]`` is found at ``b[y + v, x + u]``."""
    field: AnyArray
    """``[y, x, (u, v)]``: the vector of each pixel's segment."""
    reliable: AnyArray
    """Whether a segment's own pixels bear its vector out. They do not if there are none, if they lack
    texture, repeat nearby or are hidden in the second frame, or if the minimum is on the rim of
    ``radius``."""


def segment_costs(
    a: AnyArray,
    b: AnyArray,
    labels: AnyArray | Labels,
    radius: int = 7,
    *,
    border: int = 0,
    device: DeviceLike = "auto",
) -> tuple[AnyArray, AnyArray]:
    """Adds ``|a[y, x] - b[y + dy, x + dx]|`` over each segment's pixels and channels, for every displacement.

    Args:
        a: The first frame, as ``[y, x]`` or ``[y, x, channel]``.
        b: The second, of the same shape and type. Coordinates are clamped to it.
        labels: The first frame's segments as ``[y, x]``, or `Labels`. 0 is a segment like any other.
        radius: ``dy`` and ``dx`` run from ``-radius`` to ``radius``.
        border: Pixels to leave out at each edge. A segment with no others keeps its row, of zeros.
        device: A name or a `Context`; by default where the data is.

    Returns:
        ``(ids, costs)``, as arrays of the same kind as ``a``. ``costs[i, dy + radius, dx + radius]`` is
        float64 for floats. For integers it is exact, as int64, and an overflow raises ValueError.

    >>> ids, costs = vp.segment_costs([[0, 9, 0, 0]], [[0, 0, 9, 0]], [[1, 1, 2, 2]], radius=1)
    >>> ids.tolist(), costs[:, 1].tolist()
    ([1, 2], [[9, 9, 0], [9, 9, 0]])
    """
    context = context_for(device)
    ids, costs = _native.segment_costs(
        context.native,
        take(a, "a", context),
        take(b, "b", context),
        take_labels(labels, context),
        integer(radius, "radius"),
        integer(border, "border"),
    )
    return give(ids, a), give(costs, a)


def segment_flow(
    a: AnyArray,
    b: AnyArray,
    labels: AnyArray | Labels | None = None,
    *,
    radius: int | None = None,
    border: int = 0,
    cell: int = 8,
    device: DeviceLike = "auto",
) -> SegmentFlow:
    """Finds one sub-pixel vector per segment, favouring agreement between segments that touch.

    Args:
        a: The first frame, as ``[y, x]`` or ``[y, x, channel]``, with any range of values.
        b: The second, of the same shape and type. A segment that meets a NaN in either gets a NaN vector.
        labels: The first frame's segments as ``[y, x]``, or `Labels`; by default a grid of cells.
        radius: The most motion to look for along either axis; by default the range is found.
        border: Pixels at each edge that are no evidence of motion.
        cell: The side of the grid's cells, whose ids count from 0 in C order.
        device: A name or a `Context`; by default where the data is. Every device gives the same bits.

    >>> scene = np.random.default_rng(0).random((80, 100))
    >>> flow = vp.segment_flow(scene[:-3, 20:], scene[3:, :-20])
    >>> flow.field[40, 30].round().tolist()
    [20.0, -3.0]
    """
    context = context_for(device)
    frames = context.native, take(a, "a", context), take(b, "b", context)
    options = None if radius is None else integer(radius, "radius"), integer(border, "border")
    if labels is None:
        found = _native.flow_of_cells(*frames, integer(cell, "cell"), *options)
    else:
        found = _native.flow_of_segments(*frames, take_labels(labels, context), *options)
    return SegmentFlow(*[give(array, a) for array in found])

"""Sums and statistics for each label of an image."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxpace import _core
from voxpace._arguments import AxesLike
from voxpace._arrays import AnyArray, Table, give, give_table, giver_for, take, take_optional, take_output
from voxpace._context import Context, DeviceLike, context_for
from voxpace._core import labels as _native
from voxpace._label_options import stats_options, sums_options

__all__ = ["Labels", "flatten", "label_stats", "label_sums"]


class Labels:
    """A label image that is prepared once, which saves time when many frames are measured with it.

    Pass it as ``labels`` to `label_stats`, `label_sums`, `segment_flow` or `segment_costs`.

    It keeps an int32 copy of its own on ``device``, so the array may be changed or freed. The copy is in host
    memory if the device has no room, and after pickling. ``Labels(prepared, device=...)`` moves it.

    Args:
        labels: Integers, booleans, or floats that hold whole numbers.
        device: A name or a `Context`; by default where ``labels`` is.

    >>> prepared = vp.Labels([[7, 7], [-1, 7]])
    >>> prepared.ids, prepared.shape
    (array([-1,  7]), (2, 2))
    >>> [vp.label_sums(frame, prepared)[1].tolist() for frame in ([[1, 2], [3, 4]], [[0, 0], [1, 1]])]
    [[3, 7], [1, 1]]
    """

    def __init__(self, labels: AnyArray | Labels, *, device: DeviceLike = "auto") -> None:
        context = context_for(device)
        self._native = _native.Labels(context.native, take_labels(labels, context))

    @property
    def ids(self) -> NDArray[Any]:
        """The ids present, ascending: uint64 for uint64 labels, and otherwise int64."""
        return np.array(self._native.ids)

    @property
    def shape(self) -> tuple[int, ...]:
        """The label image's shape."""
        return self._native.shape

    @classmethod
    def _from_bytes(cls, data: bytes) -> Labels:
        labels = cls.__new__(cls)
        labels._native = _native.Labels.from_bytes(data)
        return labels

    def __reduce__(self) -> tuple[Callable[[bytes], Labels], tuple[bytes]]:
        return self._from_bytes, (self._native.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Labels of shape {self.shape} with {self._native.ids.shape[0]} ids>"


def take_labels(labels: AnyArray | Labels, context: Context) -> _core.Array | _native.Labels:
    """A ``labels`` argument, as native functions take it."""
    return labels._native if isinstance(labels, Labels) else take(labels, "labels", context)


def id_type(labels: _core.Array | _native.Labels) -> str:
    return labels.ids.dtype if isinstance(labels, _native.Labels) else labels.dtype


def label_sums(
    values: AnyArray,
    labels: AnyArray | Labels,
    *,
    border: int = 0,
    ids: Iterable[int] | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    dtype: Any = None,
    channel_axis: int | None = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> tuple[AnyArray, AnyArray]:
    """Adds up the values over each label's pixels, in every frame or channel.

    Args:
        values: Any array whose shape ends with that of the labels. Its leading axes are kept in the sums.
        labels: Integers, booleans, floats that hold whole numbers, or `Labels`.
        border: Pixels to leave out at both ends of each axis. A label with no others keeps its row, of zeros.
        ids: The rows wanted, in order; by default every id present, ascending.
        nan: With "omit", NaN counts as 0.
        dtype: float32 or float64, to have the finished sums rounded to that.
        channel_axis: The axis of ``values`` that holds channels, such as -1 for an RGB picture.
        out: Where to write the sums. It must have their shape, and their type or a float type.
        device: A name or a `Context`; by default where the data is.

    Returns:
        ``(ids, sums)``, as arrays of the same kind as ``values``. ``sums[i, ...]`` is float64 for floats.
        For integers it is exact, as int64 or for uint64 as uint64, and an overflow raises ValueError.

    >>> ids, sums = vp.label_sums([[1, 2, 3], [10, 20, 30]], [5, 9, 5])
    >>> ids.tolist(), sums.tolist()
    ([5, 9], [[4, 40], [2, 20]])
    """
    context = context_for(device)
    taken = take_labels(labels, context)
    options = sums_options(id_type(taken), border, ids, nan, dtype, channel_axis)
    arguments = (context.native, take(values, "values", context), taken, options)
    if out is not None:
        return give(_native.label_sums_into(*arguments, take_output(out, "out", context)), values), out
    found_ids, sums = _native.label_sums(*arguments, giver_for(values))
    return found_ids, sums


def label_stats(
    labels: AnyArray | Labels,
    values: AnyArray | None = None,
    *,
    stats: str | Iterable[str] | None = None,
    ids: Iterable[int] | None = None,
    background: int | None = None,
    spacing: float | Iterable[float] | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    quantiles: float | Iterable[float] | None = None,
    axes: AxesLike = None,
    channel_axis: int | None = None,
    device: DeviceLike = "auto",
) -> Table:
    """A table of each label's size, shape and values.

    Args:
        labels: Integers, booleans, floats that hold whole numbers, or `Labels`.
        values: Any array whose shape ends with that of the labels. Any leading axes, such as time, are
            kept: a column such as "mean" is then ``[row, time]``.
        stats: The columns that follow "label" and "count".

            - By default: "sum", "mean", "variance" (divisor n), "min" and "max" if there are values, then
                "centroid" and "bbox" (all starts, then all exclusive ends).
            - Also of the values: "std", "median", "argmin" and "argmax" (flat indices) and "center_of_mass".
            - Also of the shape: "volume", "diameter", "axis_lengths", "surface" (in 2-D the perimeter),
                "touches_border", and in 2-D "eccentricity" and "orientation".
        ids: The rows wanted, in order; by default every id present, ascending.
        background: An id, usually 0, that gets no row unless ``ids`` lists it. By default 0 has a row too.
        spacing: A pixel's size along each axis, or one size for all. Centres and sizes are in its unit.
        nan: "omit" leaves NaN out, and adds the column "valid", the samples used.
        quantiles: Fractions from 0 to 1. They add the column "quantiles", exact and by NumPy's linear rule.
        axes: The axes of ``labels`` that form one image. Each image then gets rows of its own, and the column
            "batch" has its flat C-order index along the other axes.
        channel_axis: The axis of ``values`` that holds channels, such as -1 for an RGB picture.
        device: A name or a `Context`; by default where the data is.

    Returns:
        A dict of NumPy columns. `flatten` makes it fit for pandas.

    >>> table = vp.label_stats([0, 1, 1, 2], [3.0, 5.0, 7.0, 9.0], stats=["mean", "bbox"], background=0)
    >>> {name: column.tolist() for name, column in table.items()}
    {'label': [1, 2], 'count': [2, 1], 'mean': [6.0, 9.0], 'bbox': [[1, 3], [3, 4]]}
    >>> film = vp.label_stats([[1, 1, 2], [1, 2, 2]], axes=1, stats="diameter")
    >>> film["batch"].tolist(), film["label"].tolist(), film["count"].tolist()
    ([0, 0, 1, 1], [1, 2, 1, 2], [2, 1, 1, 2])
    """
    context = context_for(device)
    taken = take_labels(labels, context)
    options = stats_options(
        id_type(taken), taken.shape, stats, ids, background, spacing, nan, channel_axis, quantiles, axes
    )
    taken_values = take_optional(values, "values", context)
    return give_table(_native.label_stats(context.native, taken, taken_values, options))


def flatten(table: Mapping[str, ArrayLike]) -> Table:
    """Makes every column one-dimensional, so that ``pandas.DataFrame`` takes the table.

    A column with several values in each row becomes several columns, named as in the command's CSV files.

    >>> list(vp.flatten(vp.label_stats([[1, 2]], stats="centroid")))
    ['label', 'count', 'centroid_0', 'centroid_1']
    """
    columns = {name: np.asarray(values) for name, values in table.items()}
    return {
        "_".join([name, *map(str, index)]): column[(slice(None), *index)]
        for name, column in columns.items()
        for index in np.ndindex(column.shape[1:])
    }

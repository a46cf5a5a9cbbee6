"""Sums and statistics of an image that comes in chunks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from voxpace._arguments import integer, one_or_each
from voxpace._arrays import AnyArray, Table, give_table, take, take_optional
from voxpace._context import DeviceLike, context_for
from voxpace._core import labels as _native
from voxpace._label_options import stats_options, sums_options
from voxpace._labels import Labels, id_type, take_labels

__all__ = ["LabelSubtotals", "LabelTallies", "label_stats_partial", "label_sums_partial"]

_Self = TypeVar("_Self", bound="_Partial")


class _Partial:
    _native_type: ClassVar[Any]
    _maker: ClassVar[str]

    def __init__(self, native: Any) -> None:
        if not isinstance(native, self._native_type):
            raise TypeError(f"{type(self).__name__} come from vp.{self._maker}")
        self._native = native

    def merge(self: _Self, *others: _Self) -> _Self:
        """Joins this with the results of other chunks, in any order, and returns the whole.

        The chunks must not overlap, and must have been measured with the same options.
        """
        for other in others:
            if type(other) is not type(self):
                raise TypeError(f"cannot merge {type(self).__name__} with {type(other).__name__}")
        return type(self)(self._native_type.merge([each._native for each in (self, *others)]))

    @classmethod
    def _from_bytes(cls: type[_Self], data: bytes) -> _Self:
        return cls(cls._native_type.from_bytes(data))

    def __reduce__(self) -> tuple[Callable[[bytes], _Partial], tuple[bytes]]:
        return self._from_bytes, (self._native.to_bytes(),)

    def __sizeof__(self) -> int:
        return int(super().__sizeof__() + self._native.nbytes)


class LabelTallies(_Partial):
    """The statistics of some chunks of an image, from `label_stats_partial`. They can be pickled."""

    _native_type = _native.Tallies
    _maker = "label_stats_partial"

    def finish(self) -> Table:
        """The table that `label_stats` gives, for the chunks that were merged."""
        return give_table(self._native.finish())


class LabelSubtotals(_Partial):
    """The sums of some chunks of an image, from `label_sums_partial`. They can be pickled."""

    _native_type = _native.Subtotals
    _maker = "label_sums_partial"

    def finish(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """``(ids, sums)`` for the chunks that were merged. An integer sum that overflows is a ValueError."""
        ids, sums = self._native.finish()
        return np.asarray(ids), np.asarray(sums)


def _integers(values: Any, name: str) -> tuple[int, ...]:
    return tuple(one_or_each(values, name, integer))


def label_sums_partial(
    values: AnyArray,
    labels: AnyArray | Labels,
    *,
    origin: Iterable[int],
    whole_shape: Iterable[int],
    border: int = 0,
    ids: Iterable[int] | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    dtype: Any = None,
    channel_axis: int | None = None,
    device: DeviceLike = "auto",
) -> LabelSubtotals:
    """`label_sums` of one chunk of a larger image, to be merged with the sums of the other chunks.

    The other arguments are those of `label_sums`.

    Args:
        origin: The index in the whole label image at which the chunk's labels start.
        whole_shape: The shape of the whole label image.
        border: Pixels to leave out at both ends of each axis of the whole image.

    >>> left = vp.label_sums_partial([1, 2], [5, 9], origin=[0], whole_shape=[3])
    >>> right = vp.label_sums_partial([3], [5], origin=[2], whole_shape=[3])
    >>> left.merge(right).finish()
    (array([5, 9]), array([4, 2]))
    """
    context = context_for(device)
    taken = take_labels(labels, context)
    place = _integers(origin, "origin"), _integers(whole_shape, "whole_shape")
    options = sums_options(id_type(taken), border, ids, nan, dtype, channel_axis)
    arrays = take(values, "values", context), taken
    return LabelSubtotals(_native.label_sums_partial(context.native, *arrays, *place, options))


def label_stats_partial(
    labels: AnyArray | Labels,
    values: AnyArray | None = None,
    *,
    origin: Iterable[int],
    whole_shape: Iterable[int],
    stats: str | Iterable[str] | None = None,
    ids: Iterable[int] | None = None,
    background: int | None = None,
    spacing: float | Iterable[float] | None = None,
    nan: Literal["propagate", "omit"] = "propagate",
    channel_axis: int | None = None,
    halo: bool = False,
    device: DeviceLike = "auto",
) -> LabelTallies:
    """`label_stats` of one chunk of a larger image, to be merged with the statistics of the other chunks.

    Coordinates and positions are those of the whole image. The median cannot be merged, so it is refused.
    The other arguments are those of `label_stats`.

    Args:
        origin: The index in the whole label image at which the chunk starts.
        whole_shape: The shape of the whole label image.
        halo: Whether ``labels`` has one more pixel than the chunk on every side, which "surface" needs.
            Outside the image, those pixels may hold anything.

    >>> left = vp.label_stats_partial([5, 9], origin=[0], whole_shape=[3])
    >>> right = vp.label_stats_partial([5], origin=[2], whole_shape=[3])
    >>> left.merge(right).finish()["bbox"].tolist()
    [[0, 3], [1, 2]]
    """
    context = context_for(device)
    taken = take_labels(labels, context)
    shape = _integers(whole_shape, "whole_shape")
    options = stats_options(id_type(taken), shape, stats, ids, background, spacing, nan, channel_axis)
    arrays = taken, take_optional(values, "values", context)
    place = _integers(origin, "origin"), shape
    return LabelTallies(_native.label_stats_partial(context.native, *arrays, *place, options, bool(halo)))

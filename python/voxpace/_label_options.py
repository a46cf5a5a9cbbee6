"""Checks the options of label_sums and label_stats, and gives them as the native functions take them."""

from __future__ import annotations

from typing import Any

from voxpace._arguments import axis_list, dtype_name, given_spacing, integer, one_or_each, real, scalar, text
from voxpace._core.labels import StatsOptions, SumsOptions


def _id_bits(value: Any, name: str, id_type: str) -> int:
    """An id as int64, which for uint64 labels means the same bits."""
    value = scalar(value)
    if isinstance(value, float):  # as np.unique gives for an atlas stored so
        if not value.is_integer():
            raise ValueError(f"{name} must be whole, but has {value}")
        value = int(value)
    if id_type == "uint64" and isinstance(value, int):
        if not 0 <= value < 2**64:
            raise ValueError(f"{name} has {value}, which uint64 labels cannot hold")
        return value - 2**64 * (value >> 63)
    return integer(value, name)


def _id_list(ids: Any, id_type: str) -> list[int] | None:
    return None if ids is None else one_or_each(ids, "ids", lambda each, name: _id_bits(each, name, id_type))


def optional_axis(axis: Any) -> int | None:
    return None if axis is None else integer(axis, "channel_axis")


def sums_options(id_type: str, border: Any, ids: Any, nan: Any, dtype: Any, channel_axis: Any) -> SumsOptions:
    return SumsOptions(
        integer(border, "border"),
        _id_list(ids, id_type),
        text(nan, "nan"),
        None if dtype is None else dtype_name(dtype),
        optional_axis(channel_axis),
    )


def stats_list(stats: Any) -> list[str] | None:
    return None if stats is None else one_or_each(stats, "each of stats", text)


def stats_options(
    id_type: str,
    shape: tuple[int, ...],
    stats: Any,
    ids: Any,
    background: Any,
    spacing: Any,
    nan: Any,
    channel_axis: Any,
    quantiles: Any = None,
    axes: Any = None,
) -> StatsOptions:
    fractions = [] if quantiles is None else one_or_each(quantiles, "quantiles", real)
    if quantiles is not None and not fractions:
        raise ValueError("quantiles is empty: list fractions from 0 to 1, or leave it out")
    return StatsOptions(
        stats_list(stats),
        _id_list(ids, id_type),
        None if background is None else _id_bits(background, "background", id_type),
        given_spacing(spacing, len(shape)),
        text(nan, "nan"),
        fractions,
        axis_list(axes, "axes"),
        optional_axis(channel_axis),
    )

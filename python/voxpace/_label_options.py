"""Checks the options of label_sums and label_stats, and gives them as the native functions take them."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import Any

from voxpace._arguments import axis_list, integer, real, text
from voxpace._core.labels import StatsOptions, SumsOptions
from voxpace._gaussian import _dtype_name


def _plain(value: Any) -> Any:
    """An array of any library as Python numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def _id_bits(value: Any, name: str, id_type: str) -> int:
    """An id as int64, which for uint64 labels means the same bits."""
    value = _plain(value)
    if isinstance(value, float):  # as np.unique gives for an atlas stored so
        if not value.is_integer():
            raise ValueError(f"{name} must be whole, but has {value}")
        value = int(value)
    if id_type == "uint64" and isinstance(value, int):
        if not 0 <= value < 2**64:
            raise ValueError(f"{name} has {value}, which uint64 labels cannot hold")
        return value - 2**64 * (value >> 63)
    return integer(value, name)


def one_or_more(value: Any) -> Iterable[Any]:
    value = _plain(value)
    return [value] if isinstance(value, str | numbers.Number) or not isinstance(value, Iterable) else value


def _id_list(ids: Any, id_type: str) -> list[int] | None:
    return None if ids is None else [_id_bits(each, "ids", id_type) for each in one_or_more(ids)]


def optional_axis(axis: Any) -> int | None:
    return None if axis is None else integer(axis, "channel_axis")


def sums_options(id_type: str, border: Any, ids: Any, nan: Any, dtype: Any, channel_axis: Any) -> SumsOptions:
    return SumsOptions(
        integer(border, "border"),
        _id_list(ids, id_type),
        text(nan, "nan"),
        None if dtype is None else _dtype_name(dtype),
        optional_axis(channel_axis),
    )


def spacing_list(spacing: Any, shape: tuple[int, ...], axes: list[int] | None) -> list[float]:
    steps = [] if spacing is None else [real(step, "spacing") for step in one_or_more(spacing)]
    if isinstance(_plain(spacing), Iterable) and len(steps) not in (len(shape), len(axes or shape)):
        raise ValueError(f"spacing has {len(steps)} values, but labels has shape {shape}")
    return steps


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
    image_axes = axis_list(axes, "axes")
    fractions = [] if quantiles is None else [real(each, "quantiles") for each in one_or_more(quantiles)]
    if quantiles is not None and not fractions:
        raise ValueError("quantiles is empty: list fractions from 0 to 1, or leave it out")
    return StatsOptions(
        None if stats is None else [text(name, "each of stats") for name in one_or_more(stats)],
        _id_list(ids, id_type),
        None if background is None else _id_bits(background, "background", id_type),
        spacing_list(spacing, shape, image_axes),
        text(nan, "nan"),
        fractions,
        image_axes,
        optional_axis(channel_axis),
    )

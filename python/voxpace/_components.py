"""Connected components and holes."""

from __future__ import annotations

from typing import Any

from voxpace._arguments import AxesLike, axis_list, dtype_name, integer
from voxpace._arrays import AnyArray, give, take, take_output
from voxpace._context import DeviceLike, context_for
from voxpace._core import components as _native

__all__ = ["fill_holes", "label"]


def _connectivity(value: Any) -> int:
    connectivity = integer(value, "connectivity")
    if abs(connectivity) >= 2**31:
        raise ValueError(f"connectivity must be from 1 to the number of axes, not {connectivity}")
    return connectivity


def _label_options(connectivity: Any, by_value: Any, axes: AxesLike, dtype: Any) -> _native.LabelOptions:
    name = None if dtype is None else dtype_name(dtype)
    return _native.LabelOptions(_connectivity(connectivity), bool(by_value), axis_list(axes, "axes"), name)


def _fill_options(connectivity: Any, axes: AxesLike) -> _native.FillHolesOptions:
    return _native.FillHolesOptions(_connectivity(connectivity), axis_list(axes, "axes"))


def label(
    a: AnyArray,
    *,
    connectivity: int = 1,
    by_value: bool = False,
    axes: AxesLike = None,
    dtype: Any = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> tuple[AnyArray, int]:
    """Numbers the connected components of the samples that are not zero, with the ids that SciPy gives.

    Args:
        a: Any array.
        connectivity: Which samples are neighbours. With 1, they share a face: 4 in 2-D, and 6 in 3-D. With
            the number of ``axes``, they may also touch at an edge or a corner: 8 in 2-D, and 26 in 3-D.
        by_value: Join neighbours only if their values are equal, as scikit-image does. NaN equals NaN.
        axes: The axes of one image; by default all. Nothing joins along the others, and no two images share
            an id.
        dtype: An integer type for the labels. By default int32, or int64 if the count needs it. One that
            cannot hold the count raises ValueError.
        out: An integer array for the labels.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``(labels, count)``. The labels are ``out``, or a new array of the same kind as ``a``. They are 0
        where ``a`` is 0, and count from 1 in the C order of each component's first sample.

    >>> vp.label([[1, 1, 0], [0, 0, 1]])
    (array([[1, 1, 0],
           [0, 0, 2]], dtype=int32), 2)
    >>> vp.label([[1, 1, 0], [0, 0, 1]], connectivity=2)[1]
    1
    """
    context = context_for(device)
    data, options = take(a, "a", context), _label_options(connectivity, by_value, axes, dtype)
    if out is not None:
        return out, _native.label_into(context.native, data, take_output(out, "out", context), options)
    labels, count = _native.label(context.native, data, options)
    return give(labels, a), count


def fill_holes(
    mask: AnyArray,
    *,
    connectivity: int = 1,
    axes: AxesLike = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """A mask with its holes filled. A hole is a component of zeros that does not touch the border.

    Args:
        mask: Any array. What is not zero counts as true.
        connectivity: Which zeros are neighbours, as in `label`. Above 1, a hole can leak through a corner.
        axes: The axes of one image; by default all. Name two axes of a volume to fill each slice by itself.
        out: A bool array for the result. It may be ``mask``.
        device: A name or a `Context`; by default where ``mask`` is.

    Returns:
        ``out``, or a new bool array of the same kind as ``mask``.

    >>> vp.fill_holes([0, 1, 0, 0, 1, 0])
    array([False,  True,  True,  True,  True, False])
    """
    context = context_for(device)
    data, options = take(mask, "mask", context), _fill_options(connectivity, axes)
    if out is None:
        return give(_native.fill_holes(context.native, data, options), mask)
    _native.fill_holes_into(context.native, data, take_output(out, "out", context), options)
    return out

"""Comparison of an array with a number."""

from __future__ import annotations

import math
import sys
from contextlib import suppress
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from voxpace._arguments import scalar, text
from voxpace._arrays import AnyArray, give, take, take_output
from voxpace._context import DeviceLike, context_for
from voxpace._core import compare as _native

__all__ = ["compare"]

Comparison = Literal["<", "<=", "==", "!=", ">=", ">"]

_LARGEST_FLOAT = Fraction(sys.float_info.max)


def compare(
    a: AnyArray,
    comparison: Comparison,
    number: Any,
    *,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """Compares each element with a number, as ``a > 5`` does. The operators of an `Array` call this.

    As in NumPy, a Python int or float is first rounded to the type of a floating-point array. Nothing else
    is rounded or wraps around. With NaN on either side, only "!=" holds.

    Args:
        a: Any array.
        comparison: "<", "<=", "==", "!=", ">=" or ">".
        number: A real number, or an array with no axes.
        out: A bool array for the result.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``out``, or a new bool array of the same kind as ``a``.

    >>> vp.compare(np.uint8([0, 2, 255]), ">", 1.5)
    array([False,  True,  True])
    >>> vp.to_device(np.float32([0.1, 0.2, np.nan]), "cpu") == 0.1
    <Array of bool (3,) on cpu: [True, False, False]>
    """
    context = context_for(device)
    data = take(a, "a", context)
    test = _in_64_bits(text(comparison, "comparison"), number, data.dtype)
    if out is None:
        return give(_native.compare(context.native, data, *test), a)
    _native.compare_into(context.native, data, take_output(out, "out", context), *test)
    return out


def _in_64_bits(comparison: str, number: Any, dtype: str) -> tuple[str, int | float]:
    """A comparison with a 64-bit integer or float that has the same results for elements of this type."""
    is_float = dtype.startswith("float")
    if is_float and type(number) in (int, float):
        with suppress(ArithmeticError), np.errstate(over="raise", under="ignore"):
            return comparison, float(np.dtype(dtype).type(number))
    number = scalar(number)
    if not hasattr(number, "as_integer_ratio"):
        other = f"an array of shape {number.shape}" if getattr(number, "shape", ()) else repr(number)
        raise TypeError(f"an array can be compared only with one real number, not with {other}")
    try:
        exact = Fraction(*number.as_integer_ratio())
    except (OverflowError, ValueError):  # infinity and NaN
        return comparison, float(number)

    # No element lies between the number and its stand-in, so only one that equals the stand-in needs care.
    near: int | float
    if not is_float and -(2**63) <= exact < 2**64:
        near = math.floor(exact)
    else:
        near = float(max(-_LARGEST_FLOAT, min(exact, _LARGEST_FLOAT)))
    if near == exact:
        return comparison, near
    if comparison in ("==", "!="):
        return comparison, math.nan
    changes = {"<": "<=", ">=": ">"} if near < exact else {"<=": "<", ">": ">="}
    return changes.get(comparison, comparison), near

"""Checks of plain arguments, so that an error names the argument."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex, TypeVar

import numpy as np

AxesLike = SupportsIndex | Iterable[SupportsIndex] | None
_T = TypeVar("_T")
# Most arguments are of these types, and asking an abstract base class about one takes far longer.
_PLAIN_NUMBERS = (int, float)
_PLAIN = (*_PLAIN_NUMBERS, str)


def integer(value: Any, name: str) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, but is {value!r}") from None
    if not -(2**63) <= whole < 2**63:
        raise ValueError(f"{name} is too large: {whole}")
    return whole


def scalar(value: Any) -> Any:
    """The number in an array with no axes, as reductions return. Anything else stays as it is."""
    return value.item() if getattr(value, "shape", None) == () and hasattr(value, "item") else value


def real(value: Any, name: str) -> float:
    if type(value) not in _PLAIN_NUMBERS and not isinstance(value := scalar(value), numbers.Real):
        raise TypeError(f"{name} must be a number, but is {value!r}")
    return float(value)


def text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, but is {value!r}")
    return value


def dtype_name(dtype: Any) -> str:
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        raise TypeError(f"dtype must be an element type, but is {dtype!r}") from None


def one_or_each(value: Any, name: str, check: Callable[[Any, str], _T]) -> list[_T]:
    """A value or several, such as one for all axes or one each, as a checked list."""
    if type(value) in _PLAIN:
        return [check(value, name)]
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return [check(value, name)]
    return [check(each, name) for each in value]


def spacing_list(value: Any) -> list[float]:
    return [1.0] if value is None else one_or_each(value, "spacing", real)


def given_spacing(value: Any, rank: int) -> list[float]:
    """For the native options in which an empty list means that none was given."""
    steps = [] if value is None else spacing_list(value)
    if value is not None and not steps and rank > 0:
        raise ValueError("spacing has 0 values: give one for all axes, or one each")
    return steps


def axis_list(value: Any, name: str) -> list[int] | None:
    """One axis or several; None stays None, for all of them."""
    if value is None:
        return None
    is_single = type(value) is int or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0
    return [integer(value, name)] if is_single else [integer(axis, name) for axis in value]

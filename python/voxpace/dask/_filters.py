"""The filters that need nothing but their declaration."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec

from voxpace import _core, _features, _median, _morphology
from voxpace._arrays import AnyArray
from voxpace._neighbourhood import declare_neighbourhood_filter
from voxpace.dask._filter_driver import run_filter
from voxpace.dask._inputs import DaskArray

__all__ = [
    "closing",
    "gradient_magnitude",
    "hessian_eigenvalues",
    "laplace",
    "maximum_filter",
    "median_filter",
    "minimum_filter",
    "opening",
    "top_hat",
]

Arguments = ParamSpec("Arguments")


def _lazy(
    function: Callable[Arguments, AnyArray], declare: Callable[..., _core.filters.Filter]
) -> Callable[Arguments, DaskArray]:
    """The filter's Dask form. ``declare(name, dtype, shape, **options)`` gives its C++ declaration."""
    name = function.__name__
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "out"]
    signature = inspect.Signature(parameters, return_annotation="DaskArray")

    def lazy(*args: Arguments.args, **kwargs: Arguments.kwargs) -> DaskArray:
        given = signature.bind(*args, **kwargs)
        given.apply_defaults()
        return run_filter(function, functools.partial(declare, name), **given.arguments)

    lazy.__name__ = lazy.__qualname__ = name
    lazy.__doc__ = f"`voxpace.{name}` as a Dask array with the chunks of ``a``. It takes no ``out``."
    vars(lazy)["__signature__"] = signature
    return lazy


def _declare_feature(name: str, dtype: str, shape: tuple[int, ...], **options: Any) -> _core.filters.Filter:
    return _core.features.declare(_core.features.Feature[name], dtype, shape, _features._options(**options))


minimum_filter = _lazy(_morphology.minimum_filter, declare_neighbourhood_filter)
maximum_filter = _lazy(_morphology.maximum_filter, declare_neighbourhood_filter)
opening = _lazy(_morphology.opening, declare_neighbourhood_filter)
closing = _lazy(_morphology.closing, declare_neighbourhood_filter)
top_hat = _lazy(_morphology.top_hat, declare_neighbourhood_filter)
median_filter = _lazy(_median.median_filter, declare_neighbourhood_filter)
gradient_magnitude = _lazy(_features.gradient_magnitude, _declare_feature)
laplace = _lazy(_features.laplace, _declare_feature)
hessian_eigenvalues = _lazy(_features.hessian_eigenvalues, _declare_feature)

"""Histograms and thresholds, whose bins come from one read of the chunks and whose counts from the next."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from voxpace import _core, _histogram
from voxpace._arguments import text
from voxpace._arrays import AnyArray, take, take_optional, to_numpy
from voxpace._context import DeviceLike, context_for
from voxpace._core import histogram as _native
from voxpace._histogram import Method, _ends_of, _is_count
from voxpace.dask._inputs import DaskArray, check_device, chunked, chunked_mask, stand_in, take_partial
from voxpace.dask._passes import read_anew
from voxpace.dask._reduction_driver import Reduction

__all__ = ["histogram", "threshold"]

# The least and the greatest of some samples, as C++ orders them. The first is greater if there is none.
_Keys = tuple[int, int]


@dataclass(frozen=True)
class _Partial:
    """A range of keys, or counts."""

    value: Any

    def merge(self, *others: _Partial) -> _Partial:
        values = [each.value for each in (self, *others)]
        if isinstance(self.value, tuple):
            return _Partial((min(first for first, _ in values), max(last for _, last in values)))
        return _Partial(sum(values))

    def finish(self) -> Any:
        return self.value

    def __sizeof__(self) -> int:
        return int(getattr(self.value, "nbytes", 0))


def _partial(step: Callable[..., Any], origin: Any, whole_shape: Any, **arguments: Any) -> _Partial:
    return _Partial(step(**arguments))


def _native_chunk(
    a: AnyArray, mask: AnyArray | None, device: DeviceLike
) -> tuple[Any, _core.Array, _core.Array | None]:
    context = context_for(device)
    return context.native, take(a, "a", context), take_optional(mask, "mask", context)


def _key_range(a: AnyArray, is_finite: bool, device: DeviceLike, mask: AnyArray | None = None) -> _Keys:
    return _native.key_range(*_native_chunk(a, mask, device), is_finite)


def _level_counts(
    a: AnyArray, keys: _Keys, method: str, device: DeviceLike, mask: AnyArray | None = None
) -> Any:
    return np.asarray(_native.count_levels(*_native_chunk(a, mask, device), method, keys))


def _bin_counts(a: AnyArray, **arguments: Any) -> NDArray[np.int64]:
    return to_numpy(_histogram.histogram(a, **arguments)[0], "counts")


def _edges(dtype: str, bins: int, keys: _Keys) -> NDArray[Any]:
    return np.asarray(_native.edges_for(dtype, keys, bins))


def _crowded_range(dtype: str, method: str, keys: _Keys, counts: NDArray[np.int64]) -> _Keys:
    return _native.crowded_range(dtype, method, keys, take_partial(counts))


def _level(dtype: str, method: str, result: Any, keys: _Keys, counts: Any, crowded_counts: Any = None) -> Any:
    finer = counts[:0] if crowded_counts is None else crowded_counts
    return result.type(_native.threshold_from(dtype, method, keys, take_partial(counts), take_partial(finer)))


def _then(
    function: Callable[..., Any], *arguments: Any, of: list[DaskArray], dtype: Any = object
) -> DaskArray:
    """``function(*arguments, *results)``, where each result is the one block of an array with no axes."""
    return da.map_blocks(functools.partial(function, *arguments), *of, meta=np.empty((), dtype))


def _as_vector(block: DaskArray, like: NDArray[Any]) -> DaskArray:
    return block.map_blocks(np.asarray, new_axis=0, chunks=(like.shape,), meta=like[:0])


class _Samples:
    """An array and its mask, in the same chunks."""

    def __init__(self, a: Any, mask: Any, device: DeviceLike) -> None:
        check_device(device)
        self.array, self.device = chunked(a, "a"), device
        self.dtype: str = take(stand_in(self.array), "a", context_for("cpu")).dtype
        self.inputs = {"a": self.array}
        if mask is not None:
            self.inputs["mask"] = chunked_mask(mask, self.array)

    def read(
        self, step: Callable[..., Any], given: dict[str, DaskArray] | None = None, **options: Any
    ) -> DaskArray:
        """Merges ``step`` of every chunk. Its arguments in ``given`` come from an earlier read."""
        given = given or {}
        token, after = tokenize(step, self.inputs, given, options), next(iter(given.values()), None)
        inputs = {name: read_anew(array, tokenize(token, name), after) for name, array in self.inputs.items()}
        name = step.__name__.strip("_")
        reduction = Reduction(name, functools.partial(_partial, step), self.array.shape, options, self.device)
        return reduction.blocks(inputs | given)


def histogram(
    a: Any,
    bins: Any = 256,
    *,
    range: tuple[float, float] | None = None,
    mask: Any = None,
    device: DeviceLike = "auto",
) -> tuple[DaskArray, DaskArray]:
    """`voxpace.histogram` as two Dask arrays. Each chunk is read twice, or once if there is a range or edges.

    >>> import dask, dask.array, voxpace.dask
    >>> dask.compute(*voxpace.dask.histogram(dask.array.arange(7, chunks=3), 3))
    (array([2, 2, 3]), array([0., 2., 4., 6.]))
    """
    samples = _Samples(a, mask, device)
    if not _is_count(bins):
        bins, range = np.array(bins), None
    counts, edges = _histogram.histogram(np.empty(0, samples.dtype), bins, range=range, device="cpu")
    if range is not None or not _is_count(bins):
        found = samples.read(_bin_counts, bins=bins, range=None if range is None else _ends_of(range))
        return _as_vector(found, counts), da.from_array(edges, chunks=-1)
    found_edges = _then(_edges, samples.dtype, counts.size, of=[samples.read(_key_range, is_finite=False)])
    return _as_vector(samples.read(_bin_counts, {"bins": found_edges}), counts), _as_vector(
        found_edges, edges
    )


def threshold(a: Any, method: Method = "otsu", *, mask: Any = None, device: DeviceLike = "auto") -> DaskArray:
    """`voxpace.threshold` as a Dask array with no axes.

    Each chunk is read twice, and by Li's method three times if its elements have 32 bits or more. The result
    has the type of ``a``, or float64 where an integer array's threshold could be a fraction or NaN.

    >>> import dask.array, voxpace.dask
    >>> a = dask.array.from_array([100, 100, 101, 200, 201, 201], chunks=4)
    >>> voxpace.dask.threshold(a).compute()
    np.int64(101)
    """
    samples = _Samples(a, mask, device)
    dtype, method_name = samples.dtype, text(method, "method")
    may_be_crowded = _native.may_be_crowded(dtype, method_name)
    keys = samples.read(_key_range, is_finite=True)
    results = [keys, samples.read(_level_counts, {"keys": keys}, method=method_name)]
    if may_be_crowded:
        crowded = _then(_crowded_range, dtype, method_name, of=results)
        results.append(samples.read(_level_counts, {"keys": crowded}, method=method_name))
    is_a_sample = method != "li" and mask is None and samples.array.size > 0
    result = np.dtype(dtype if is_a_sample or dtype == "float32" else "float64")
    return _then(_level, dtype, method_name, result, of=results, dtype=result)

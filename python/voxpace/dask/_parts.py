"""Blocks with bad samples, between the passes of a Gaussian.

What such samples do to a result cannot be taken one axis at a time. So, as in src/gaussian/marks.h, each kind
is filtered apart and joined at the end. Other blocks stay plain arrays, and pay nothing for this.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voxpace._arrays import AnyArray
from voxpace._minmax import minmax
from voxpace.dask._windows import Window

_LEAST_NO_DATA = 1e20
# Divided by this, no-data values cannot overflow a filter.
_NO_DATA_SCALE = 2.0**64


def is_ordinary(samples: AnyArray) -> bool:
    return samples.dtype.kind != "f" or all(abs(float(end)) < _LEAST_NO_DATA for end in minmax(samples))


@dataclass(frozen=True)
class Parts:
    """``arrays`` has "ordinary" samples, and those of these that are needed.

    - "no_data": the no-data values, scaled.
    - "spoilt": the NaN or infinity that a result is to be, and elsewhere 0.
    - "weight": that of the valid samples, where gaps are omitted.
    """

    arrays: dict[str, AnyArray]
    # The range that finite results of smoothing are held to.
    low: float
    high: float

    @staticmethod
    def of(block: Any, real: np.dtype[Any], omits: bool) -> Parts:
        if isinstance(block, Parts):
            return block
        samples = block.astype(real, copy=False)
        is_finite = np.isfinite(samples)
        arrays = {}
        values = samples
        if not is_finite.all():
            values = np.where(is_finite, samples, real.type(0))
            arrays["spoilt"] = np.where(is_finite, real.type(0), real.type(np.nan) if omits else samples)
            if omits:
                arrays["weight"] = is_finite.astype(real)
        is_no_data = np.abs(values) >= _LEAST_NO_DATA
        arrays["ordinary"] = np.where(is_no_data, real.type(0), values)
        if is_no_data.any():
            arrays["no_data"] = (values - arrays["ordinary"]) / real.type(_NO_DATA_SCALE)
        counted = values[is_finite] if omits else values
        low, high = map(float, minmax(counted)) if counted.size else (math.inf, -math.inf)
        return Parts(arrays, low, high)

    @staticmethod
    def assembled(window: Window, pieces: Sequence[Parts]) -> Parts:
        names = {name for piece in pieces for name in piece.arrays}
        arrays = {name: window.assemble([piece.part(name) for piece in pieces]) for name in names}
        return Parts(arrays, min(piece.low for piece in pieces), max(piece.high for piece in pieces))

    def part(self, name: str) -> AnyArray:
        if name in self.arrays:
            return self.arrays[name]
        return np.full_like(self.arrays["ordinary"], 1 if name == "weight" else 0)

    def beside(self, other: Parts) -> Parts:
        """The same samples, ready to be mixed with others."""
        arrays = {name: self.part(name) for name in self.arrays | other.arrays}
        return Parts(arrays, min(self.low, other.low), max(self.high, other.high))

    def joined(self, only_smooths: bool) -> AnyArray:
        result = self.arrays["ordinary"]
        with np.errstate(over="ignore", invalid="ignore"):
            if "no_data" in self.arrays:
                result = result + self.arrays["no_data"] * result.dtype.type(_NO_DATA_SCALE)
            if (weight := self.arrays.get("weight")) is not None:
                # The filter's ripple can outweigh a few samples in the corners of the window.
                result = result / np.where(weight > 0, weight, weight.dtype.type(1))
        if only_smooths and self.low <= self.high:
            result = result.clip(self.low, self.high)
        spoilt = self.arrays.get("spoilt")
        return result if spoilt is None else np.where(spoilt == 0, result, spoilt)

    # As for an array: pieces are cut and copied, and a worker weighs what it holds.

    def __getitem__(self, index: tuple[slice, ...]) -> Parts:
        return replace(self, arrays={name: array[index] for name, array in self.arrays.items()})

    def copy(self) -> Parts:
        return replace(self, arrays={name: array.copy() for name, array in self.arrays.items()})

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

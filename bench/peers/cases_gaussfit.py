"""No library has this search, so the peer is the same search in plain array operations."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial

LENGTH, BINS, SIGMA = 64, 16384, 3.51
PEAK_THRESH, CHISQ_THRESH, NULL_THRESH, HIT_Z = 3.2, 1.42, 2.1, 6.7
LEAST_HEIGHT = 2
"""Below that of every hit, and of the highest z in any spectrogram of this size."""

Best = tuple[bool, float, int, int, int]
"""Whether it is a hit, then its z, batch, bin and offset."""


class ArraySearch:
    """Gates every offset with two matrix products, and tests those that pass. It assumes raw spectra."""

    def __init__(self, xp: Any) -> None:
        self.xp = xp
        self.half_width = round(SIGMA)
        distances = abs(np.subtract.outer(range(self.half_width, LENGTH - self.half_width), range(LENGTH)))
        curves = np.exp(-0.693 * distances**2 / SIGMA**2)
        cores = np.where(distances <= self.half_width, curves, 0)
        wings = np.where(distances > 2 * self.half_width, 1.0, 0)
        self.curves, self.cores, self.wings = (
            xp.asarray(table.astype(np.float32))
            for table in (curves, cores / cores.sum(1)[:, None], wings / wings.sum(1)[:, None])
        )

    def z(self, height: Any, rows: Any) -> Any:
        b, c = ((weights**2).sum(axis=1)[rows] / 9 for weights in (self.wings, self.cores))
        q = self.xp.cbrt(1 + height)
        return ((1 - b) * q - (1 - c)) / self.xp.sqrt(b * q**2 + c)

    def passes_client(self, excess: Any, height: Any, curves: Any) -> Any:
        model = height[:, None] * curves
        variance = 1 + 2 * self.xp.sqrt(model)
        chisq = ((excess - model) ** 2 / variance).mean(axis=1)
        null_chisq = (excess**2 / variance).mean(axis=1)
        return (height >= PEAK_THRESH) & (chisq <= CHISQ_THRESH) & (null_chisq >= NULL_THRESH)

    def is_bell_shaped(self, points: Any, curves: Any) -> Any:
        e = points - points.mean(axis=1, keepdims=True)
        k = self.xp.arange(1, LENGTH)
        bell = (curves * e).sum(axis=1) ** 2 / (LENGTH * curves.var(axis=1))
        spike = e.max(axis=1) ** 2 * LENGTH / (LENGTH - 1)
        step = (e.cumsum(axis=1)[:, :-1] ** 2 * LENGTH / (k * (LENGTH - k))).max(axis=1)
        return (bell >= 0.9 * spike) & (bell >= step)

    def best_in(self, power: Any, first_batch: int) -> Best:
        xp = self.xp
        means = self.wings @ power
        heights = (self.cores @ power) / means - 1
        batches, rows, bins = xp.nonzero(heights >= LEAST_HEIGHT)
        height, curves = heights[batches, rows, bins], self.curves[rows]
        excess = power.transpose(0, 2, 1)[batches, bins] / means[batches, rows, bins][:, None] - 1
        z = self.z(height, rows)
        hits = ((z >= HIT_Z) | self.passes_client(excess, height, curves)) & self.is_bell_shaped(
            excess, curves
        )
        has_hits = bool(hits.any())
        best = int((z * hits if has_hits else z).argmax())
        offset = self.half_width + int(rows[best])
        return has_hits, float(z[best]), first_batch + int(batches[best]), int(bins[best]), offset

    def best(self, power: Any, step: int) -> Best:
        return max(self.best_in(power[first : first + step], first) for first in range(0, len(power), step))

    def agrees(self, ours: vp.GaussFitResult, theirs: Best) -> bool:
        has_hits, z, *place = theirs
        return (
            ours.best is not None
            and has_hits == (len(ours.hits["bin"]) > 0)
            and place == [ours.best[name] for name in ("batch", "bin", "offset")]
            and abs(ours.best["z"] - z) < 1e-2
        )


def trial(name: str, search: ArraySearch, batches: int, step: int) -> Trial:
    xp = search.xp
    power = xp.random.default_rng(0).random((batches, LENGTH, BINS), dtype=np.float32)
    power = -xp.log(xp.maximum(power, np.float32(2**-24)))
    peer = Peer(lambda: search.best(power, step), search.agrees)
    return Trial(int(power.nbytes), lambda: vp.gaussfit(power, SIGMA), {name: peer})


def on_gpu(batches: int) -> Trial:
    import cupy

    return trial("CuPy", ArraySearch(cupy), batches, step=batches)


def on_cpu(batches: int) -> Trial:
    # One spectrogram at a time stays in the cache.
    return trial("NumPy", ArraySearch(np), batches, step=1)


GPU_CASES = [Case("gaussfit/noise", "gaussfit 256 × 64 × 16384 f32, σ = 3.51", partial(on_gpu, 256), 5)]
CPU_CASES = [Case("gaussfit/noise", "gaussfit 64 × 64 × 16384 f32, σ = 3.51", partial(on_cpu, 64), 10)]

"""No library has this search, so the peer is the same search in plain array operations."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial

LENGTH, BINS, SIGMA = 64, 16384, 3.51
PEAK_THRESH, CHISQ_THRESH, NULL_THRESH = 3.2, 1.42, 2.1

Best = tuple[bool, float, int, int, int]
"""Whether it is a hit, then its score, batch, bin and offset."""


class ArraySearch:
    """Gates every offset with two matrix products, and fits those that pass."""

    def __init__(self, xp: Any, gammaincc: Any) -> None:
        self.xp, self.gammaincc = xp, gammaincc
        self.half_width = round(SIGMA)
        distances = abs(np.subtract.outer(range(self.half_width, LENGTH - self.half_width), range(LENGTH)))
        curves = np.exp(-0.693 * distances**2 / SIGMA**2)
        cores = np.where(distances <= self.half_width, curves, 0)
        wings = np.where(distances > 2 * self.half_width, 1.0, 0)
        self.curves, self.cores, self.wings = (
            xp.asarray(table.astype(np.float32))
            for table in (curves, cores / cores.sum(1)[:, None], wings / wings.sum(1)[:, None])
        )

    def log_odds(self, chisq: Any, null_chisq: Any) -> Any:
        def log_tail(degrees: int, statistic: Any) -> Any:
            x = self.xp.maximum(LENGTH / 2 * statistic.astype(np.float64), degrees / 2 + 1)
            return self.xp.log(self.gammaincc(degrees / 2, x))

        return log_tail(LENGTH - 2, chisq) - log_tail(LENGTH - 1, null_chisq)

    def best_in(self, power: Any, first_batch: int) -> Best:
        xp = self.xp
        means = self.wings @ power
        heights = (self.cores @ power) / means - 1
        batches, rows, bins = xp.nonzero(heights >= PEAK_THRESH / 3)
        height = heights[batches, rows, bins]
        excess = power.transpose(0, 2, 1)[batches, bins] / means[batches, rows, bins][:, None] - 1
        model = height[:, None] * self.curves[rows]
        variance = 1 + 2 * xp.sqrt(model)
        chisq = ((excess - model) ** 2 / variance).mean(axis=1)
        null_chisq = (excess**2 / variance).mean(axis=1)

        contends = chisq <= CHISQ_THRESH
        hits = contends & (height >= PEAK_THRESH) & (null_chisq >= NULL_THRESH)
        has_hits = bool(hits.any())
        chosen = xp.flatnonzero(hits if has_hits else contends)
        scores = self.log_odds(chisq[chosen], null_chisq[chosen])
        best = int(chosen[int(scores.argmax())])
        offset = self.half_width + int(rows[best])
        return has_hits, float(scores.max()), first_batch + int(batches[best]), int(bins[best]), offset

    def best(self, power: Any, step: int) -> Best:
        return max(self.best_in(power[first : first + step], first) for first in range(0, len(power), step))

    def agrees(self, ours: vp.GaussFitResult, theirs: Best) -> bool:
        has_hits, log_odds, *place = theirs
        at_thresholds = float(
            self.log_odds(self.xp.asarray([CHISQ_THRESH]), self.xp.asarray([NULL_THRESH]))[0]
        )
        return (
            ours.best is not None
            and has_hits == (len(ours.hits["bin"]) > 0)
            and place == [ours.best[name] for name in ("batch", "bin", "offset")]
            and abs(ours.best["score"] - (log_odds - at_thresholds)) < 1e-2
        )


def trial(name: str, search: ArraySearch, batches: int, step: int) -> Trial:
    xp = search.xp
    power = xp.random.default_rng(0).random((batches, LENGTH, BINS), dtype=np.float32)
    power = -xp.log(xp.maximum(power, np.float32(2**-24)))
    peer = Peer(lambda: search.best(power, step), search.agrees)
    return Trial(int(power.nbytes), lambda: vp.gaussfit(power, SIGMA), {name: peer})


def on_gpu(batches: int) -> Trial:
    import cupy
    from cupyx.scipy.special import gammaincc

    return trial("CuPy", ArraySearch(cupy, gammaincc), batches, step=batches)


def on_cpu(batches: int) -> Trial:
    from scipy.special import gammaincc

    # One spectrogram at a time stays in the cache.
    return trial("NumPy", ArraySearch(np, gammaincc), batches, step=1)


GPU_CASES = [Case("gaussfit/noise", "gaussfit 256 × 64 × 16384 f32, σ = 3.51", partial(on_gpu, 256), 5)]
CPU_CASES = [Case("gaussfit/noise", "gaussfit 64 × 64 × 16384 f32, σ = 3.51", partial(on_cpu, 64), 10)]

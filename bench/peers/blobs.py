"""The masks of the segmentation benchmarks, by the recipes of bench/blobs.cpp. `library` is NumPy or CuPy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import voxpace as vp

NOISE_MEAN = 127.5
NOISE_VARIANCE = (256**2 - 1) / 12


def noise(shape: tuple[int, ...], library: Any, seed: int) -> Any:
    size = math.prod(shape)
    words = library.random.default_rng(seed).integers(0, 2**32 - 1, -(-size // 4), dtype=np.uint32)
    return words.view(np.uint8)[:size].reshape(shape)


def blobs(shape: tuple[int, ...], library: Any = np, seed: int = 0) -> Any:
    """Smoothed noise, cut 1.2 standard deviations above its mean."""
    sigma = 4 if len(shape) <= 2 else 3
    variance = NOISE_VARIANCE / (2 * math.sqrt(math.pi) * sigma) ** len(shape)
    return vp.gaussian(noise(shape, library, seed), sigma) > NOISE_MEAN + 1.2 * math.sqrt(variance)


def speckle(shape: tuple[int, ...], library: Any = np, seed: int = 0) -> Any:
    """Half the samples, at random."""
    return noise(shape, library, seed) > 127

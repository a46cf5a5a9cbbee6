"""The label images of the benchmarks, as bench/label_images.cpp makes them."""

from __future__ import annotations

from typing import Any

import numpy as np

# Both are in cells.
AMPLITUDE = 0.125
WAVELENGTH = 1.7


def wavy_labels(shape: tuple[int, ...], cells: tuple[int, ...], library: Any = np) -> Any:
    """An int32 NumPy or CuPy image of compact regions with wavy edges, numbered from 0 in C order."""
    grid = library.ix_(
        *[library.arange(extent) * count / extent for extent, count in zip(shape, cells, strict=True)]
    )
    labels = library.zeros(shape, np.int32)
    for axis, count in enumerate(cells):
        # Each coordinate, in cells, is pushed aside by a wave along the next axis.
        push = AMPLITUDE * library.sin(2 * np.pi * grid[(axis + 1) % len(shape)] / WAVELENGTH)
        labels *= count
        labels += library.minimum((grid[axis] + push).astype(np.int32), count - 1)
    return labels


def ragged_labels(shape: tuple[int, int], side: int, fraying: int, library: Any = np) -> Any:
    """Squares of ``side`` pixels, each pixel of which has strayed by up to ``fraying`` along both axes."""
    strays = library.random.default_rng(0).integers(-fraying, fraying + 1, (2, *shape))
    y, x = (
        library.clip(at, 0, extent - 1) // side
        for at, extent in zip(library.indices(shape) + strays, shape, strict=True)
    )
    return (y * -(-shape[1] // side) + x).astype(np.int32)

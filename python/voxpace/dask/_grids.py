"""Chooses the blocks that a filter works on, so that halos waste little and no block outgrows memory."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

# Where blocks begin along an axis, and last its length.
Edges = tuple[int, ...]
Grid = tuple[Edges, ...]

# With their halos, the blocks of a pass hold at most this many times the array's samples.
_MOST_WORK = 2
# Blocks this many halos long keep to that on one axis, and on three.
_HALOS_PER_BLOCK = (4, 8)
# A stop on the way between two grids costs a copy, so it must divide the number of tasks by this.
_LEAST_SAVING = 1.5


def grid_of(chunks: Sequence[Sequence[int]]) -> Grid:
    return tuple((0, *itertools.accumulate(sizes)) for sizes in chunks)


def _longest(edges: Edges) -> int:
    return max(stop - start for start, stop in itertools.pairwise(edges))


def largest_block(grid: Grid, halo: Sequence[int]) -> int:
    """In samples, with its halo. An axis that is one block needs none."""
    return math.prod(
        _longest(edges) + 2 * reach * (len(edges) > 2) for edges, reach in zip(grid, halo, strict=True)
    )


def _work(grid: Grid, halo: Sequence[int]) -> float:
    return math.prod(
        1 + 2 * reach * (len(edges) - 2) / edges[-1] for edges, reach in zip(grid, halo, strict=True)
    )


def _merged(edges: Edges, least: int) -> Edges:
    kept = [0]
    for edge in edges[1:]:
        if edge - kept[-1] >= least or edge == edges[-1]:
            kept.append(edge)
    return tuple(kept)


def _halved(edges: Edges) -> Edges:
    half = _longest(edges) // 2
    middles = [(start + stop) // 2 for start, stop in itertools.pairwise(edges) if stop - start > half]
    return tuple(sorted({*edges, *middles}))


def _fitted(chunks: Grid, halo: Sequence[int], halos_per_block: int, most_samples: int) -> Grid:
    """Merges chunks that are short beside their halo, then makes room by cutting where that wastes least."""
    least = [max(halos_per_block * reach, 1) for reach in halo]
    grid = list(map(_merged, chunks, least))
    while largest_block(tuple(grid), halo) > most_samples:
        lengths = list(map(_longest, grid))
        cuttable = [axis for axis, length in enumerate(lengths) if length >= 2 * least[axis]]
        if not cuttable:
            break
        axis = min(cuttable, key=lambda axis: halo[axis] / lengths[axis])
        grid[axis] = _halved(grid[axis])
    return tuple(grid)


def blocks_for(chunks: Grid, halo: Sequence[int], most_samples: int) -> tuple[Grid, bool]:
    """The blocks of one pass, and whether they keep to the limits on work and on size."""
    grids = [_fitted(chunks, halo, halos_per_block, most_samples) for halos_per_block in _HALOS_PER_BLOCK]
    for grid in grids:
        if _work(grid, halo) <= _MOST_WORK and largest_block(grid, halo) <= most_samples:
            return grid, True
    return grids[0], False


def plan_passes(chunks: Grid, halo: Sequence[int], most_samples: int) -> list[tuple[list[int], Grid]]:
    """Shares the axes of a separable filter among as few passes as will do, each with its blocks."""

    def blocks_along(axes: list[int]) -> tuple[Grid, bool]:
        return blocks_for(chunks, [reach * (axis in axes) for axis, reach in enumerate(halo)], most_samples)

    # Axes with no halo cost nothing, so they go with the first that has one.
    groups = [[axis for axis, reach in enumerate(halo) if reach == 0]]
    for number, axis in enumerate(axis for axis in reversed(range(len(halo))) if halo[axis]):
        if number == 0 or blocks_along([axis, *groups[-1]])[1]:
            groups[-1].append(axis)
        else:
            groups.append([axis])
    return [(axes, blocks_along(axes)[0]) for axes in groups]


def _halfway(first: Edges, second: Edges) -> Edges:
    coarse, fine = sorted((first, second), key=len)
    step = round(math.sqrt((len(fine) - 1) / (len(coarse) - 1)))
    return tuple(sorted({*coarse, *fine[::step]}))


def _pieces(first: Grid, second: Grid) -> int:
    return math.prod(len({*one, *other}) - 1 for one, other in zip(first, second, strict=True))


def grids_between(first: Grid, last: Grid) -> list[Grid]:
    """Stops on the way from one grid to another, lest every block be cut into a piece for every other."""
    middle = tuple(map(_halfway, first, last))
    tasks = _pieces(first, middle) + _pieces(middle, middle) + _pieces(middle, last)
    if _LEAST_SAVING * tasks > _pieces(first, last):
        return []
    return [*grids_between(first, middle), middle, *grids_between(middle, last)]

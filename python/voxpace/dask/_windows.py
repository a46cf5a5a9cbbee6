"""Tasks that gather each block of one grid, with its halo, from the blocks of another.

Dask's own overlap needs chunks as long as the halo, takes 27 tasks for a chunk of a volume where this takes
7, and moves nothing but arrays.
"""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from voxpace._arrays import AnyArray
from voxpace.dask._grids import Edges, Grid

Bounds = tuple[int, int]


class _Segment(NamedTuple):
    """What a window takes from one source block, along an axis."""

    source: int
    # In the source block: the samples wanted, and all of them unless several windows split it.
    wanted: Bounds
    shared: Bounds
    # Where they go in the window.
    offset: int


class _Span(NamedTuple):
    """A window along one axis."""

    segments: tuple[_Segment, ...]
    length: int
    core: slice
    meets_border: bool


def _spans(source: Edges, target: Edges, halo: int, wraps: bool) -> list[_Span]:
    length = target[-1]
    split_blocks = {bisect.bisect(source, edge) - 1 for edge in set(target) - set(source)}
    goes_round = wraps and len(target) > 2
    spans = []
    for start, stop in itertools.pairwise(target):
        first = start - halo if goes_round else max(start - halo, 0)
        last = stop + halo if goes_round else min(stop + halo, length)
        segments = []
        offset = 0
        while offset < last - first:
            place = (first + offset) % length
            block = bisect.bisect(source, place) - 1
            origin, end = source[block : block + 2]
            count = min(end - place, last - first - offset)
            wanted = (place - origin, place - origin + count)
            segments.append(
                _Segment(block, wanted, wanted if block in split_blocks else (0, end - origin), offset)
            )
            offset += count
        meets_border = not goes_round and (first == 0 or last == length)
        spans.append(_Span(tuple(segments), last - first, slice(start - first, stop - first), meets_border))
    return spans


def _piece_bounds(segments: Sequence[_Segment]) -> list[Bounds]:
    """A halo is cut out along one axis only, so that the face of a block also serves for its corners."""
    bounds = [segment.shared for segment in segments]
    for axis, segment in enumerate(segments):
        if segment.wanted != segment.shared:
            bounds[axis] = segment.wanted
            break
    return bounds


def _cut(bounds: Sequence[Bounds], block: Any) -> Any:
    # A copy, or it would keep the whole block in memory.
    return block[tuple(slice(*each) for each in bounds)].copy()


class Window:
    """A block with its halo."""

    def __init__(self, spans: Sequence[_Span]) -> None:
        self._spans = spans

    def meets_border(self, axis: int) -> bool:
        return self._spans[axis].meets_border

    def assemble(self, pieces: Sequence[AnyArray]) -> AnyArray:
        """Its samples, from the pieces that its task is given."""
        if len(pieces) == 1:
            return pieces[0]
        whole = np.empty_like(pieces[0], shape=[span.length for span in self._spans], order="C")
        for piece, segments in zip(pieces, self._sources(), strict=True):
            into, out_of = [], []
            for segment, (origin, _) in zip(segments, _piece_bounds(segments), strict=True):
                start, stop = segment.wanted
                into.append(slice(segment.offset, segment.offset + stop - start))
                out_of.append(slice(start - origin, stop - origin))
            whole[tuple(into)] = piece[tuple(out_of)]
        return whole

    def without_halo(self, block: Any) -> Any:
        if all(span.core == slice(0, span.length) for span in self._spans):
            return block
        return block[tuple(span.core for span in self._spans)].copy()

    def _sources(self) -> itertools.product[tuple[_Segment, ...]]:
        return itertools.product(*(span.segments for span in self._spans))


class BlockGraph:
    """A growing Dask graph, whose latest blocks are on ``grid`` and have the keys ``(name, *index)``."""

    def __init__(self, name: str, grid: Grid) -> None:
        self.name = name
        self.grid = grid
        self.tasks: dict[Any, Any] = {}

    def map_windows(
        self,
        function: Callable[..., Any],
        name: str,
        grid: Grid,
        halo: Sequence[int] | None = None,
        wrapped_axes: Sequence[int] = (),
    ) -> None:
        """Makes each block of a new grid as ``function(window, *pieces)``."""
        spans = [
            _spans(source, target, halo[axis] if halo else 0, axis in wrapped_axes)
            for axis, (source, target) in enumerate(zip(self.grid, grid, strict=True))
        ]
        for index in np.ndindex(*map(len, spans)):
            window = Window([along[i] for along, i in zip(spans, index, strict=True)])
            pieces = [self._piece(segments) for segments in window._sources()]
            self.tasks[(name, *index)] = (functools.partial(function, window), *pieces)
        self.name, self.grid = name, grid

    def _piece(self, segments: Sequence[_Segment]) -> tuple[Any, ...]:
        """The key of a piece of one of the latest blocks."""
        index = [segment.source for segment in segments]
        bounds = _piece_bounds(segments)
        if bounds == [(0, edges[i + 1] - edges[i]) for edges, i in zip(self.grid, index, strict=True)]:
            return (self.name, *index)
        key = (f"piece-{self.name}", *index, *itertools.chain(*bounds))
        if key not in self.tasks:
            self.tasks[key] = (functools.partial(_cut, bounds), (self.name, *index))
        return key

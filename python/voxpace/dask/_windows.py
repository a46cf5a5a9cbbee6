"""Tasks that gather each block of one grid, with its halo, from the blocks of another.

Dask's own overlap needs chunks as long as the halo, takes 27 tasks for a chunk of a volume where this takes
7, and moves nothing but arrays.
"""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from voxpace._arrays import AnyArray
from voxpace.dask._grids import Edges, Grid

Bounds = tuple[int, int]
# A halo, whether it wraps round, and perhaps a number that windows start at multiples of.
Reach = tuple[int, bool] | tuple[int, bool, int]
VALUES = "values"


class State(NamedTuple):
    """A block that holds more than values between the passes of a filter. See src/exec/block_filter.hpp."""

    planes: dict[str, AnyArray]
    notes: list[float]

    @staticmethod
    def of(block: Block) -> State:
        return block if isinstance(block, State) else State({VALUES: block}, [])

    def simplest(self) -> Block:
        return self if len(self.planes) > 1 else self.planes[VALUES]


Block = Any  # an array, or a State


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
    core: Bounds
    meets_border: bool


def _spans(source: Edges, target: Edges, halo: int, wraps: bool, alignment: int = 1) -> list[_Span]:
    length = target[-1]
    split_blocks = {bisect.bisect(source, edge) - 1 for edge in set(target) - set(source)}
    goes_round = wraps and len(target) > 2
    spans = []
    for start, stop in itertools.pairwise(target):
        first = start - halo if goes_round else max(start - halo, 0)
        first -= first % alignment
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
        spans.append(_Span(tuple(segments), last - first, (start - first, stop - first), meets_border))
    return spans


def _piece_bounds(segments: Sequence[_Segment]) -> list[Bounds]:
    """A halo is cut out along one axis only, so that the face of a block also serves for its corners."""
    bounds = [segment.shared for segment in segments]
    for axis, segment in enumerate(segments):
        if segment.wanted != segment.shared:
            bounds[axis] = segment.wanted
            break
    return bounds


def _cut(bounds: Sequence[Bounds], block: Block) -> Block:
    if isinstance(block, State):
        return State({name: _cut(bounds, plane) for name, plane in block.planes.items()}, block.notes)
    # A copy, or it would keep the whole block in memory.
    return block[(..., *(slice(*each) for each in bounds))].copy()


class Window:
    """A block with its halo. Any further axes that the blocks have come first, and stay whole."""

    def __init__(self, spans: Sequence[_Span]) -> None:
        self._spans = spans

    def inner_axes(self) -> list[int]:
        """Those along which it meets no border of the array."""
        return [axis for axis, span in enumerate(self._spans) if not span.meets_border]

    def sources(self) -> itertools.product[tuple[_Segment, ...]]:
        return itertools.product(*(span.segments for span in self._spans))

    def assemble(self, *pieces: Block) -> Block:
        """Its samples, from the pieces that its task is given."""
        if len(pieces) == 1:
            return pieces[0]
        shape = [span.length for span in self._spans]
        whole = State({}, [])
        for piece, segments in zip(map(State.of, pieces), self.sources(), strict=True):
            into, out_of = [], []
            for segment, (origin, _) in zip(segments, _piece_bounds(segments), strict=True):
                start, stop = segment.wanted
                into.append(slice(segment.offset, segment.offset + stop - start))
                out_of.append(slice(start - origin, stop - origin))
            for name, plane in piece.planes.items():
                if name not in whole.planes:
                    new = np.empty_like if name == VALUES else np.zeros_like
                    whole.planes[name] = new(plane, shape=[*plane.shape[: -len(shape)], *shape], order="C")
                whole.planes[name][(..., *into)] = plane[(..., *out_of)]
            whole.notes.extend(piece.notes)
        return whole.simplest()

    def without_halo(self, block: Block) -> Block:
        if all(span.core == (0, span.length) for span in self._spans):
            return block
        return _cut([span.core for span in self._spans], block)


class BlockGraph:
    """A growing Dask graph, whose latest blocks are on ``grid`` and have the keys ``(name, *index)``."""

    def __init__(self, name: str, grid: Grid) -> None:
        self.name = name
        self.grid = grid
        self.tasks: dict[Any, Any] = {}

    def map_windows(
        self, function: Callable[..., Any], name: str, grid: Grid, reach: Mapping[int, Reach] | None = None
    ) -> None:
        """Makes each block of a new grid as ``function(window, *pieces)``, with a halo on some axes."""
        spans = [
            _spans(source, target, *(reach or {}).get(axis, (0, False)))
            for axis, (source, target) in enumerate(zip(self.grid, grid, strict=True))
        ]
        for index in np.ndindex(*map(len, spans)):
            window = Window([along[i] for along, i in zip(spans, index, strict=True)])
            pieces = [self._piece(segments) for segments in window.sources()]
            self.tasks[(name, *index)] = (functools.partial(function, window), *pieces)
        self.name, self.grid = name, grid

    def add_first_axis(self, name: str) -> None:
        """Ends the graph, with keys for blocks that have one more axis than the grid, in one chunk."""
        for index in np.ndindex(*(len(edges) - 1 for edges in self.grid)):
            self.tasks[(name, 0, *index)] = (self.name, *index)
        self.name = name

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

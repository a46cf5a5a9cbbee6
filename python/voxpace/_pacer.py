"""Pacing for a caller's own kernels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from voxpace import _core
from voxpace._arguments import integer, real
from voxpace._context import DeviceLike, context_for

__all__ = ["Launch", "Pacer"]


@dataclass(frozen=True)
class Launch:
    """A range of tiles to launch on ``stream``, the handle of a CUDA stream or OpenCL queue."""

    first: int
    count: int
    stream: int

    def __cuda_stream__(self) -> tuple[int, int]:
        """The protocol by which CuPy and cuda.core take another library's stream."""
        return 0, self.stream


class Pacer:
    """Cuts a kernel into launches that keep a context's budget. Use one per kernel: it remembers the rate.

    Args:
        device: A CUDA or OpenCL device's name, or a `Context` on one.
        dearest: How many times longer a tile can take on the dearest data than on the cheapest.
        max_tiles: The most tiles in one launch.
    """

    def __init__(self, device: DeviceLike, *, dearest: float = 1.0, max_tiles: int | None = None) -> None:
        most = None if max_tiles is None else integer(max_tiles, "max_tiles")
        self._context = context_for(device)
        self._native = _core.Pacer(self._context.native, real(dearest, "dearest"), most)

    def run(self, tiles: int, launch: Callable[[Launch], object]) -> None:
        """Call ``launch`` with ranges that cover ``tiles`` equal, independent tiles, and wait."""
        if not callable(launch):
            raise TypeError(f"launch must be a function, but is {launch!r}")
        self._native.run(
            integer(tiles, "tiles"), lambda first, count, stream: launch(Launch(first, count, stream))
        )

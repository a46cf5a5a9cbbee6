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
    """A range of tiles that `Pacer.run` asks your function to launch."""

    first: int
    """The index of the first tile."""
    count: int
    """How many tiles to launch."""
    stream: int
    """The handle of the CUDA stream or OpenCL queue to launch them on."""

    def __cuda_stream__(self) -> tuple[int, int]:
        """The protocol by which CuPy and cuda.core take another library's stream."""
        return 0, self.stream


class Pacer:
    """Cuts your own GPU kernel into launches that stay within a context's time budget.

    A tile is a unit of work that you choose, such as a row or a block of threads. Use one pacer for each
    kernel, as it remembers how fast the kernel ran.

    Args:
        device: A CUDA or OpenCL device's name, or a `Context` on one.
        dearest: How many times longer a tile can take on the slowest data than on the fastest.
        max_tiles: The most tiles in one launch.
    """

    def __init__(self, device: DeviceLike, *, dearest: float = 1.0, max_tiles: int | None = None) -> None:
        most = None if max_tiles is None else integer(max_tiles, "max_tiles")
        self._context = context_for(device)
        self._native = _core.Pacer(self._context.native, real(dearest, "dearest"), most)

    def run(self, tiles: int, launch: Callable[[Launch], object]) -> None:
        """Calls ``launch`` with one `Launch` after another, and returns when all ``tiles`` are finished.

        The tiles must be independent of each other, and of equal size.
        """
        if not callable(launch):
            raise TypeError(f"launch must be a function, but is {launch!r}")
        self._native.run(
            integer(tiles, "tiles"), lambda first, count, stream: launch(Launch(first, count, stream))
        )

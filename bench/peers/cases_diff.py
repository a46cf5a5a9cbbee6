from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from blobs import noise
from cases_minmax import agrees
from harness import Case, Peer, Trial

# Flips the lowest bit of some voxels of a uint8 volume, given NumPy or CuPy.
Edit = Callable[[Any, Any], None]


def stroke(library: Any, volume: Any) -> None:
    """A wavy tube through every slice: 317 voxels in each."""
    radius = 10
    dy, dx = (
        np.array(np.nonzero(np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius))
        - radius
    )
    z = np.arange(volume.shape[0])[:, None]
    y = volume.shape[1] // 2 + np.rint(200 * np.sin(z / 100)).astype(int) + dy
    x = volume.shape[2] // 2 + np.rint(200 * np.cos(0.7 * z / 100)).astype(int) + dx
    indices = library.asarray(((z * volume.shape[1] + y) * volume.shape[2] + x).ravel())
    volume.reshape(-1)[indices] ^= 1


def scattered(library: Any, volume: Any) -> None:
    volume ^= (library.random.default_rng(1).random(volume.shape, dtype=np.float32) < 0.01).astype(np.uint8)


def every_voxel(library: Any, volume: Any) -> None:
    volume ^= 1


def edited_pair(library: Any, shape: tuple[int, int, int], edit: Edit) -> tuple[Any, Any, int]:
    """The volume before and after, and the least bytes that listing its changes must move."""
    before = noise(shape, library, 0)
    after = before.copy()
    edit(library, after)
    return before, after, 2 * before.nbytes + 10 * int(library.count_nonzero(before != after))


def list_with(flatnonzero: Callable[[Any], Any], before: Any, after: Any) -> tuple[Any, Any, Any]:
    before, after = before.reshape(-1), after.reshape(-1)
    indices = flatnonzero(before != after)
    return indices, before[indices], after[indices]


def on_gpu(edit: Edit) -> Trial:
    import cupy
    import torch

    import cub

    before, after, least_bytes = edited_pair(cupy, (1024, 1024, 1024), edit)
    tensors = torch.from_dlpack(before), torch.from_dlpack(after)
    peers = {
        "PyTorch": Peer(partial(list_with, lambda mask: torch.nonzero(mask).reshape(-1), *tensors), agrees),
        "CuPy": Peer(partial(list_with, cupy.flatnonzero, before, after), agrees),
        "CUB": Peer(cub.changes(before, after), agrees),
    }
    return Trial(least_bytes, lambda: vp.changes(before, after), peers)


def cropped_on_gpu() -> Trial:
    """Views that leave out a column, the first in one and the last in the other."""
    import cupy
    import torch

    *dense, least_bytes = edited_pair(cupy, (1001, 999, 1002), stroke)
    before, after = (cupy.empty((1001, 999, 1003), np.uint8)[..., part] for part in (np.s_[1:], np.s_[:-1]))
    before[...], after[...] = dense

    def listed(flatnonzero: Callable[[Any], Any], was: Any, now: Any) -> tuple[Any, Any, Any]:
        indices = flatnonzero((was != now).reshape(-1))
        rows, columns = indices // 1002, indices % 1002
        return indices, was.reshape(-1, 1002)[rows, columns], now.reshape(-1, 1002)[rows, columns]

    tensors = torch.from_dlpack(before), torch.from_dlpack(after)
    peers = {
        "PyTorch": Peer(partial(listed, lambda mask: torch.nonzero(mask).reshape(-1), *tensors), agrees),
        "CuPy": Peer(partial(listed, cupy.flatnonzero, before, after), agrees),
    }
    return Trial(least_bytes, lambda: vp.changes(before, after), peers)


def on_cpu(edit: Edit) -> Trial:
    before, after, least_bytes = edited_pair(np, (256, 1024, 1024), edit)
    peers = {"NumPy": Peer(partial(list_with, np.flatnonzero, before, after), np.array_equal)}
    return Trial(least_bytes, lambda: vp.changes(before, after), peers)


GPU_CASES = [
    Case("changes/stroke", "changes 1024³ u8, a stroke", partial(on_gpu, stroke), 1.1),
    Case("changes/scattered", "changes 1024³ u8, 1% scattered", partial(on_gpu, scattered), 2),
    Case("changes/every-voxel", "changes 1024³ u8, every voxel", partial(on_gpu, every_voxel), 1.5),
    Case("changes/cropped", "changes 1001 × 999 × 1003 u8, cropped", cropped_on_gpu, target_ms=0.7),
]

CPU_CASES = [
    Case("changes/stroke", "changes 256 MiB u8, a stroke", partial(on_cpu, stroke), 1.2),
    Case("changes/scattered", "changes 256 MiB u8, 1% scattered", partial(on_cpu, scattered)),
]

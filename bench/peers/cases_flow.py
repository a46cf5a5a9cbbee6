from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial
from label_images import wavy_labels
from moving_scenes import fractal_textures, moving_shapes

SHAPE = (1080, 1920)
SEGMENTS = 2040
RADIUS = 7
SIDE = 2 * RADIUS + 1
COST_BYTES = (1 + 1 + 4) * SHAPE[0] * SHAPE[1] + 8 * SEGMENTS * SIDE**2


def frames_and_labels() -> tuple[Any, Any, Any]:
    a, b = np.random.default_rng(0).integers(0, 256, (2, *SHAPE), np.uint8)
    return a, b, wavy_labels(SHAPE, (34, 60))


def costs_by_pytorch(a: Any, b: Any, labels: Any) -> Any:
    """Through the whole cost volume. These sums are small enough to be exact in float32."""
    import torch

    padded = torch.nn.functional.pad(b.float()[None], (RADIUS,) * 4, mode="replicate")[0]
    volume = torch.empty((SIDE, SIDE, *SHAPE), device=a.device)
    torch.sub(padded.unfold(0, SHAPE[0], 1).unfold(1, SHAPE[1], 1), a.float(), out=volume)
    sums = torch.zeros((SIDE**2, SEGMENTS), device=a.device)
    return sums.index_add_(1, labels.view(-1), volume.abs_().view(SIDE**2, -1)).T


def costs_on_gpu() -> Trial:
    import torch

    a, b, labels = (torch.from_numpy(each).cuda() for each in frames_and_labels())
    peer = Peer(
        lambda: costs_by_pytorch(a, b, labels),
        lambda ours, theirs: torch.equal(ours[1].reshape(SEGMENTS, -1), theirs.long()),
    )
    return Trial(COST_BYTES, lambda: vp.segment_costs(a, b, labels, RADIUS), {"PyTorch": peer})


def costs_on_cpu() -> Trial:
    import cv2

    a, b, labels = frames_and_labels()

    def by_bincount() -> Any:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(b, RADIUS, "edge"), SHAPE)
        rows = labels.ravel().astype(np.intp)
        return [[np.bincount(rows, cv2.absdiff(a, moved).ravel()) for moved in line] for line in windows]

    peer = Peer(by_bincount, lambda ours, theirs: np.array_equal(np.moveaxis(ours[1], 0, 2), theirs))
    return Trial(COST_BYTES, lambda: vp.segment_costs(a, b, labels, RADIUS), {"OpenCV and NumPy": peer})


def dis_flow(a: Any, b: Any, *, finest: bool) -> Callable[[], Any]:
    """OpenCV's DIS at its medium preset, which stops at half size unless ``finest``. It takes grey frames."""
    import cv2

    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    if finest:
        dis.setFinestScale(0)

    def grey(frame: Any) -> Any:
        return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame

    return lambda: dis.calc(grey(a), grey(b), None)


def flow_case(shape: tuple[int, ...], *, has_labels: bool, on_gpu: bool = False, **targets: float) -> Case:
    def prepare() -> Trial:
        a, b, _ = moving_shapes(fractal_textures(shape), shape[:2], seed=0, most_motion=16, shapes=8)
        inputs = [a, b, wavy_labels(shape[:2], (shape[0] // 10, shape[1] // 10))][: 2 + has_labels]
        least_bytes = sum(each.nbytes for each in inputs) + 8 * shape[0] * shape[1]
        if on_gpu:
            import cupy

            inputs = [cupy.asarray(each) for each in inputs]

        def agrees(ours: Any, theirs: Any) -> bool:
            return bool(np.median(abs((ours.field.get() if on_gpu else ours.field) - theirs)) < 0.25)

        peers = {}
        if not on_gpu or find_spec("cv2"):
            place = " on the CPU" if on_gpu else ""
            peers = {
                f"OpenCV DIS medium{place}": Peer(dis_flow(a, b, finest=False), agrees),
                f"OpenCV DIS at its finest scale{place}": Peer(dis_flow(a, b, finest=True), agrees),
            }
        return Trial(least_bytes, lambda: vp.segment_flow(*inputs), peers)

    size = "1080p" if shape[:2] == SHAPE else "vga"
    kind = "colour" if len(shape) == 3 else "superpixels" if has_labels else "grid"
    segments = "segments of 100 pixels" if has_labels else "no labels"
    title = f"segment_flow {shape[0]} × {shape[1]} {'RGB' if len(shape) == 3 else 'grey'} u8, {segments}"
    return Case(f"segment_flow/{size}-{kind}", title, prepare, **targets)


COSTS_TITLE = "segment_costs 1080p grey u8, r = 7, 2040 labels"

GPU_CASES = [
    Case("segment_costs/u8-grey", COSTS_TITLE, costs_on_gpu, target_ms=0.6),
    flow_case(SHAPE, has_labels=False, on_gpu=True, target_ms=8),
    flow_case(SHAPE, has_labels=True, on_gpu=True, target_ms=8),
]

CPU_CASES = [
    Case("segment_costs/u8-grey", COSTS_TITLE, costs_on_cpu),
    flow_case(SHAPE, has_labels=False),
    flow_case((480, 640, 3), has_labels=True, target_ms=1000),
]

from __future__ import annotations

from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial
from label_images import wavy_labels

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


def flow_on_cpu() -> Trial:
    import cv2

    u, v = 21, 9
    noise = np.random.default_rng(0).integers(0, 256, (480 + v, 640 + u, 3), np.uint8)
    scene = cv2.GaussianBlur(noise, (0, 0), 1)
    a, b = scene[v:, u:].copy(), scene[:-v, :-u].copy()
    labels = wavy_labels((480, 640), (48, 64))
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)

    def by_dis() -> Any:
        return dis.calc(cv2.cvtColor(a, cv2.COLOR_RGB2GRAY), cv2.cvtColor(b, cv2.COLOR_RGB2GRAY), None)

    peer = Peer(by_dis, lambda ours, theirs: bool(np.median(abs(ours.field - theirs)) < 0.25))
    least_bytes = 2 * a.nbytes + 3 * labels.nbytes
    return Trial(least_bytes, lambda: vp.segment_flow(a, b, labels), {"OpenCV DIS": peer})


COSTS_TITLE = "segment_costs 1080p grey u8, r = 7, 2040 labels"

GPU_CASES = [Case("segment_costs/u8-grey", COSTS_TITLE, costs_on_gpu, target_ms=0.6)]

CPU_CASES = [
    Case("segment_costs/u8-grey", COSTS_TITLE, costs_on_cpu),
    Case(
        "segment_flow/vga-colour", "segment_flow 480 × 640 RGB u8, 3072 labels", flow_on_cpu, target_ms=1000
    ),
]

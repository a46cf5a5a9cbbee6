"""Times each operation's first call in a new process, with no kernel cached by voxpace or by the driver.

Starting the driver is timed apart, as every GPU program pays for it.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import voxpace as vp
from cases_segment import nuclei
from report import PAGES, figure, table_row, target_text

SIDE = 2048
TARGET_MS = {"segment": 8000}
USUAL_TARGET_MS = 1000


def calls(device: str) -> dict[str, Callable[[], object]]:
    """The inputs are made on the CPU, so that no kernel has run before the call."""
    image = nuclei(SIDE)
    mask = vp.gaussian(image, 2) > 200
    labels = vp.label(mask)[0]
    depth = -vp.distance(mask)
    with_nan = np.where(mask, image, np.nan).astype(np.float32)

    def call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Callable[[], object]:
        return lambda: function(*arguments, **options, device=device)

    return {
        "minmax": call(vp.minmax, image),
        "gaussian, σ = 2": call(vp.gaussian, image, 2),
        "gaussian, σ = 8": call(vp.gaussian, image, 8),
        "gaussian, with NaN": call(vp.gaussian, with_nan, 2, nan="omit"),
        "median_filter": call(vp.median_filter, image, 5),
        "maximum_filter": call(vp.maximum_filter, image, radius=5),
        "hessian_eigenvalues": call(vp.hessian_eigenvalues, image, 2),
        "threshold": call(vp.threshold, image),
        "quantiles": call(vp.quantiles, depth, [0.01, 0.99]),
        "label": call(vp.label, mask),
        "fill_holes": call(vp.fill_holes, mask),
        "filter_labels": call(vp.filter_labels, labels, min_size=50),
        "distance": call(vp.distance, mask),
        "peaks": call(vp.peaks, -depth),
        "watershed": call(vp.watershed, depth, labels * (depth < -5), mask=mask),
        "label_stats": call(vp.label_stats, labels, image),
        "label_stats, the median": call(vp.label_stats, labels, image, stats=["median"]),
        "changes": call(vp.changes, image, image * mask),
        "segment_flow": call(vp.segment_flow, image[:1080, :1920], image[2:1082, 3:1923]),
        "segment": call(vp.segment, image),
    }


def elapsed_ms(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def time_here(device: str, name: str) -> None:
    call = calls(device)[name]
    start_ms = elapsed_ms(lambda: vp.to_device(np.zeros(1), device))  # a transfer needs no kernel
    print(start_ms, elapsed_ms(call), elapsed_ms(call))


def time_in_new_process(device: str, name: str) -> list[float]:
    with tempfile.TemporaryDirectory() as empty:
        caches = dict.fromkeys(["VOXPACE_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"], empty)
        command = [sys.executable, __file__, "--device", device, "--here", name]
        return list(map(float, subprocess.check_output(command, env=os.environ | caches).split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="beginnings of case names; then the docs are left alone")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--page", type=Path, default=PAGES / "first-calls.md")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.here:
        time_here(args.device, args.here)
        return

    lines = [
        "# First calls",
        "",
        f"Written by `python bench/peers/first_calls.py` on {vp.Context(args.device).device.name}, "
        f"with {os.cpu_count()} cores.",
        f"Each call is the first of a new process, on {SIDE}² samples in host memory, with no kernel cached.",
        "",
        "| Call | Starting the driver, ms | First call, ms | Second call, ms | Target |",
        "|---|--:|--:|--:|---|",
    ]
    for name in calls(args.device):
        if name.startswith(tuple(args.cases) or ""):
            times = time_in_new_process(args.device, name)
            target = target_text(times[1], 0, None, TARGET_MS.get(name, USUAL_TARGET_MS))
            lines.append(table_row(name, *map(figure, times), target))
    if not args.cases:
        args.page.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

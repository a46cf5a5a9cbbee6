"""Measures how well every operation keeps its launch budget, and what that costs.

On CUDA the data takes 8 GiB and needs CuPy. On OpenCL it starts in host memory, and each case grows until
it takes a second.
"""

from __future__ import annotations

import argparse
import math
import statistics
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import voxpace as vp
from harness import median_ms
from label_images import wavy_labels
from report import PAGES, figure

# Given a context, runs an operation and returns its arrays.
Work = Callable[[vp.Context], list[Any]]

CUDA_SIZE = 2**31
SIZES = [2**power for power in range(20, 30)]


def segmentation_cases(xp: Any, image: Any) -> Iterator[tuple[str, Work]]:
    """The steps from an image to its objects, each on its costliest data."""

    def call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Work:
        def work(context: vp.Context) -> list[Any]:
            result = function(*arguments, **options, device=context)
            return [result[0] if isinstance(result, tuple) else getattr(result, "labels", result)]

        return work

    rows, columns = image.shape
    y, x = xp.arange(rows)[:, None], xp.arange(columns)
    ring = xp.minimum(xp.minimum(y, rows - 1 - y), xp.minimum(x, columns - 1 - x))
    spiral = (ring % 2 == 0) != ((x == ring) & (y == ring + 1))
    del ring
    markers = (image < 1e-4) * xp.arange(1, columns + 1, dtype=np.int32)
    yield "maximum_filter, radius 25", call(vp.maximum_filter, image, radius=25)
    yield "median_filter, size 15", call(vp.median_filter, image[: rows // 4], 15)
    yield "hessian_eigenvalues, σ = 2", call(vp.hessian_eigenvalues, image, 2)
    yield "peaks, noise", call(vp.peaks, image)
    yield "quantiles", call(vp.quantiles, image, [0.01, 0.99])
    yield "label, a spiral", call(vp.label, spiral)
    yield "label, a checkerboard", call(vp.label, (y + x) % 2 == 0)
    yield "distance, rare zeros", call(vp.distance, image > 1e-6)
    yield "watershed, one plateau", call(vp.watershed, xp.zeros_like(image), markers)
    yield (
        "segment, spots",
        call(vp.segment, image + 4 * ((y % 32 - 16) ** 2 + (x % 32 - 16) ** 2 < 100).astype(np.float32)),
    )


def cases(xp: Any, count: int) -> Iterator[tuple[str, Work]]:
    """Each operation on `count` float32 values, a power of two: in its usual shape, then in awkward ones."""
    values = xp.random.default_rng(0).random(count, dtype=np.float32)
    octets = values.view(np.uint8)
    side = 2 ** (count.bit_length() // 2)
    image = values.reshape(-1, side)

    def extremes(a: Any, axis: int) -> Work:
        return lambda context: list(vp.minmax(a, axis, device=context))

    yield "minmax, rows", extremes(image, 1)
    yield "minmax, columns", extremes(image, 0)
    yield "minmax, one row of bytes", extremes(octets, 0)
    yield "minmax, rows of one", extremes(values.reshape(-1, 1), 1)
    yield "minmax, every second column, reversed", extremes(image[::-1, ::2], 1)

    def smooth(a: Any, sigma: float) -> Work:
        return lambda context: [vp.gaussian(a, sigma, device=context)]

    yield "gaussian, σ = 1", smooth(image, 1)
    yield "gaussian, σ = 8", smooth(image, 8)
    yield "gaussian, σ = 100, one row", smooth(values, 100)
    yield "gaussian, σ = 8, rows of two", smooth(values.reshape(-1, 2), 8)
    yield "a copy, transposed", smooth(image.T, 0)

    yield from segmentation_cases(xp, image[: len(image) // 4, : side // 4].copy())

    def sums(labels: Any) -> Work:
        return lambda context: list(vp.label_sums(values.reshape(-1, *labels.shape), labels, device=context))

    def stats(labels: Any) -> Work:
        frames = values.reshape(-1, *labels.shape)
        return lambda context: list(vp.label_stats(labels, frames, device=context).values())

    compact = wavy_labels((side // 8, side // 8), (32, 32), xp)
    noise = (values[: compact.size] * (compact.size // 32)).astype(np.int32).reshape(compact.shape)
    turning = xp.concatenate([xp.zeros_like(compact[::2]), noise[::2] % 4096])
    yield "label_sums, 1024 labels", sums(compact)
    yield "label_sums, one label", sums(xp.zeros_like(compact))
    yield f"label_sums, {compact.size // 32} labels as noise", sums(noise)
    yield "label_stats, 1024 labels", stats(compact)
    yield "label_stats, one label that turns to noise", stats(turning)

    cube = values[: count // 2].reshape(-1, *2 * [2 ** ((count.bit_length() - 2) // 3)])
    cells = wavy_labels(cube.shape, tuple(extent // 32 for extent in cube.shape), xp)

    def cell_stats(*columns: str) -> Work:
        return lambda context: list(vp.label_stats(cells, cube, stats=columns, device=context).values())

    yield "label_stats, a volume of 32³ cells", cell_stats("mean", "variance", "min", "max")
    yield "label_stats, their medians", cell_stats("median")

    def costs(frames: Any, radius: int) -> Work:
        labels = wavy_labels(frames.shape[1:3], (32, 32), xp)
        return lambda context: list(vp.segment_costs(frames[0], frames[1], labels, radius, device=context))

    yield "segment_costs, r = 1", costs(values.reshape(2, -1, side // 2, 4), 1)
    yield (
        "segment_costs, small frames, r = 64",
        costs(octets[: side * side // 512].reshape(2, side // 32, -1), 64),
    )

    scene = octets[: (side // 16 + 8) ** 2].reshape(side // 16 + 8, -1)

    def motion(*labels: Any) -> Work:
        return lambda context: list(vp.segment_flow(scene[8:, 3:-5], scene[:-8, 8:], *labels, device=context))

    yield "segment_flow, a grid", motion()
    yield "segment_flow, one label that turns to noise", motion(turning[::2, ::2])

    def differences(before: Any, after: Any) -> Work:
        return lambda context: list(vp.changes(before, after, device=context))

    before = values[: count // 2]
    after = before.copy()
    after[::100_003] = 2
    yield "changes, few", differences(before, after)
    after[after.size // 2 :] = 2
    yield "changes, none and then all", differences(before, after)

    def round_trip(context: vp.Context) -> list[Any]:
        patch = vp.diff(before, after, device=context)
        patch.revert(after, device=context)
        patch.apply(after, device=context)
        return [after]

    yield "a patch's apply, none and then all", round_trip

    def pulses(power: Any) -> Work:
        return lambda context: list(vp.gaussfit(power, 3.5, device=context).hits.values())

    spectrograms = values.reshape(-1, 64, 4096)
    yield "gaussfit", pulses(spectrograms)
    spectrograms[len(spectrograms) // 2 :, 4::16] += 40  # which most fits pass the gate for, and none fits
    yield "gaussfit, noise and then spikes", pulses(spectrograms)


def brief_ms(run: Callable[[], object]) -> float:
    """The median of as many calls as take about a tenth of a second."""
    return median_ms(run, lambda: None, warm_ups=0, most_seconds=0.1)[0]


def cancel_ms(work: Work, device: str, budget_ms: float, after_seconds: float) -> float:
    """From the moment that a cancel is wanted to the call's return."""
    wanted_at = time.perf_counter() + after_seconds
    try:
        work(vp.Context(device, budget_ms, progress=lambda _: time.perf_counter() < wanted_at))
    except vp.Cancelled:
        return 1e3 * (time.perf_counter() - wanted_at)
    return math.nan


def measure(work: Work, device: str, tight_ms: float, usual_ms: float, first_ms: float | None) -> list[str]:
    """``first_ms`` is the longest launch of the case's first call, if it has had one."""
    tight, usual, unpaced = (vp.Context(device, budget) for budget in (tight_ms, usual_ms, math.inf))
    paced = [each.copy() for each in work(tight)]
    longest = [tight.last_run.longest_launch_ms]
    same = all(vp.diff(a, b).count == 0 for a, b in zip(paced, work(unpaced), strict=True))
    del paced
    whole, cut = (brief_ms(partial(work, each)) for each in (unpaced, usual))
    for _ in range(2):
        work(tight)
        longest.append(tight.last_run.longest_launch_ms)
    launches = tight.last_run.launches
    cancel = cancel_ms(work, device, tight_ms, whole / 3e3)
    cells = [
        whole,
        (first_ms or longest[0]) / tight_ms,
        statistics.median(longest) / tight_ms,
        cut / whole,
        cancel / tight_ms,
    ]
    return [str(launches), *map(figure, cells), "yes" if same else "**no**"]


def grown_cases(
    device: str, budget_ms: float, prefixes: tuple[str, ...]
) -> Iterator[tuple[int, str, Work, float]]:
    """Each case at the first size that takes a second, with its place and its first call's longest launch."""
    context = vp.Context(device, budget_ms)
    first_ms: dict[int, float] = {}

    def takes_a_second(place: int, work: Work) -> bool:
        start = time.perf_counter()
        work(context)
        first_ms.setdefault(place, context.last_run.longest_launch_ms)
        return time.perf_counter() - start >= 1

    waiting = {place for place, (title, _) in enumerate(cases(np, SIZES[0])) if title.startswith(prefixes)}
    for count in SIZES:
        for place, (title, work) in enumerate(cases(np, count)):
            # A first call may compile, and the second may still be learning.
            if place in waiting and (
                all(takes_a_second(place, work) for _ in range(3)) or count == SIZES[-1]
            ):
                waiting.remove(place)
                yield place, f"{title}; {4 * count >> 20} MiB", work, first_ms[place]
            if place >= max(waiting, default=0):
                break


def compositor_wait_ms(job: Callable[[], object]) -> float:
    """The worst wait of a thread that runs a tiny kernel every 16 ms on a stream of its own, beside a job."""
    import cupy

    waits: list[float] = []
    done = threading.Event()
    pixels = cupy.zeros(1 << 18, np.float32)
    pixels += 1

    def draw_frames() -> None:
        with cupy.cuda.Stream(non_blocking=True) as stream:
            while not done.wait(0.016):
                start = time.perf_counter()
                cupy.add(pixels, 1, out=pixels)
                stream.synchronize()
                waits.append(time.perf_counter() - start)

    thread = threading.Thread(target=draw_frames)
    thread.start()
    time.sleep(0.1)
    del waits[:]
    job()
    done.set()
    thread.join()
    return 1e3 * max(waits)


def compositor_lines(xp: Any, device: str) -> list[str]:
    frames = xp.random.default_rng(0).random((2, 4096, 4096), dtype=np.float32)
    labels = wavy_labels(frames.shape[1:], (8, 8), xp)
    lines = ["", "A second thread runs a tiny kernel every 16 ms beside a wide `segment_costs` search.", ""]
    lines += [
        "| Budget, ms | Job, ms | Longest launch, ms | The thread's worst wait, ms |",
        "|---|--:|--:|--:|",
    ]
    for budget in (4, math.inf):
        context = vp.Context(device, budget)

        def job(context: vp.Context = context) -> list[Any]:
            return list(vp.segment_costs(frames[0], frames[1], labels, 100, device=context))

        job()
        ms = brief_ms(job)
        cells = [ms, context.last_run.longest_launch_ms, compositor_wait_ms(job)]
        lines.append(f"| {budget if budget < math.inf else 'none'} | {' | '.join(map(figure, cells))} |")
    return lines


def streaming_lines(cupy: Any, device: str) -> list[str]:
    """Host data four times the memory limit, beside a plain copy from pinned memory."""
    limit = 1 << 30
    pinned = cupy.cuda.alloc_pinned_memory(limit)
    target = cupy.cuda.alloc(limit)
    pinned_ms, _ = median_ms(
        lambda: target.copy_from_host(pinned.ptr, limit), cupy.cuda.runtime.deviceSynchronize
    )

    values = cupy.random.default_rng(0).random((1024, 1024, 1024), dtype=np.float32).get()
    before, after = values[:512], values[:512].copy()
    after[::50, ::50, ::50] = 2
    labels = wavy_labels(before.shape, (16, 16, 16), cupy).get()
    frames = values.reshape(-1, 2048, 1024)
    regions = wavy_labels(frames.shape[1:], (32, 32), np)
    context = vp.Context(device, memory_limit=limit)
    lines = [
        "",
        "4 GiB in ordinary host memory, with a memory limit of 1 GiB.",
        f"Pinned memory moves {figure(limit / pinned_ms * 1e-6)} GB/s.",
        "",
        "| Streamed | ms | Of the pinned rate | Peak MiB |",
        "|---|--:|--:|--:|",
    ]
    jobs: dict[str, Callable[[], object]] = {
        "minmax": lambda: vp.minmax(values, -1, device=context),
        "diff": lambda: vp.diff(before, after, device=context),
        "label_stats, 4096 labels": lambda: vp.label_stats(labels, before, device=context),
        "label_sums, 1024 labels in 512 planes": lambda: vp.label_sums(frames, regions, device=context),
    }
    for title, job in jobs.items():
        ms, _ = median_ms(job, lambda: None)
        peak = context.last_run.peak_device_bytes
        lines.append(f"| {title} | {figure(ms)} | {4 * pinned_ms / ms:.0%} | {peak >> 20} |")
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="beginnings of case names; then the docs are left alone")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--bits", type=int, help="use 2**BITS values, at least 18, for a quick look")
    parser.add_argument("--output", type=Path, help="the folder for the page; by default docs")
    args = parser.parse_args()
    family = args.device.partition(":")[0]
    prefixes = tuple(args.cases) or ("",)
    sized: Iterator[tuple[int, str, Work, float | None]]
    xp, tight_ms, usual_ms = (__import__("cupy"), 0.5, 4.0) if family == "cuda" else (np, 50.0, 50.0)
    if family == "cuda" or args.bits:
        count = 2**args.bits if args.bits else CUDA_SIZE
        sized = ((place, *case, None) for place, case in enumerate(cases(xp, count)))
        method = (
            f"The data takes {4 * count / 2**30:g} GiB. "
            f"The budget is {tight_ms:g} ms, but {usual_ms:g} ms for the cost."
        )
    else:
        sized = grown_cases(args.device, tight_ms, prefixes)
        method = "Each case is grown until it takes a second, or 2 GiB. The budget is 50 ms."

    lines = [
        f"# Pacing on {vp.Context(args.device).device.name}",
        "",
        f"Written by `python bench/peers/pacing.py --device {family}`.",
        method,
        "[Pacing](../internals/pacing.md#the-measurements) explains the columns.",
        "",
        "| Case | Launches | Unpaced, ms | Longest, first | Longest, median | Cost | Cancel | Same bits |",
        "|---|--:|--:|--:|--:|--:|--:|---|",
    ]
    rows = {}
    for place, title, work, first_ms in sized:
        if not title.startswith(prefixes):
            continue
        try:
            cells = measure(work, args.device, tight_ms, usual_ms, first_ms)
        except Exception:
            traceback.print_exc()
            cells = ["failed"]
        rows[place] = f"| {title} | {' | '.join(cells)} |"
        print(rows[place], flush=True)
    lines += [rows[place] for place in sorted(rows)]
    if family == "cuda" and not args.cases:
        for section in (compositor_lines, streaming_lines):
            more = section(xp, args.device)
            print(*more, sep="\n", flush=True)
            lines += more
    if args.output or not (args.cases or args.bits):
        ((args.output or PAGES) / f"pacing-{family}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return 0 if all(row.endswith("| yes |") for row in rows.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

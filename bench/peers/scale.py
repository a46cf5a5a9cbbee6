"""Writes a section of the page on scale: each operation at ten times its size, and streamed on a GPU."""

from __future__ import annotations

import argparse
import ctypes
import importlib
import re
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import voxpace as vp
from blobs import blobs
from cases_segment import nuclei
from harness import median_ms
from label_images import wavy_labels
from report import PAGES, figure, replace_section, table_row

GROWTH = 10
TIMES_THE_LIMIT = 4
# Smaller inputs are streamed at their larger size.
LEAST_STREAMED_BYTES = 256 << 20
# A virtual machine can take a second to provide memory that has lain idle. Later calls must outvote that.
MOST_SECONDS = 4

Library = Any  # NumPy or CuPy


@dataclass
class Operation:
    title: str
    inputs: Callable[[Library, tuple[int, ...], int], Sequence[Any]]
    """Given a shape that is so many times the benchmark's along its first axis."""
    run: Callable[..., Sequence[Any]]
    """Takes the inputs and ``device``, and returns arrays."""
    gpu_shape: tuple[int, ...]
    cpu_shape: tuple[int, ...]
    tolerance: float = 0
    """Of floats in a streamed result, as a share of the largest."""
    streams: bool = True


def noise(xp: Library, shape: tuple[int, ...], seed: int = 0) -> Any:
    return xp.random.default_rng(seed).random(shape, dtype=np.float32)


def random_bytes(xp: Library, shape: tuple[int, ...], seed: int = 0) -> Any:
    words = xp.random.default_rng(seed).integers(0, 2**32 - 1, (*shape[:-1], shape[-1] // 4), dtype=np.uint32)
    return words.view(np.uint8)


def regions(xp: Library, shape: tuple[int, ...], cells: tuple[int, ...], times: int) -> Any:
    """Labels of one size, and so more of them in a larger image."""
    one = wavy_labels((shape[0] // times, *shape[1:]), cells, xp)
    return xp.concatenate([one + i * int(np.prod(cells)) for i in range(times)])


def image(xp: Library, shape: tuple[int, ...], _times: int) -> Sequence[Any]:
    return (noise(xp, shape),)


def planes(xp: Library, shape: tuple[int, ...], _times: int) -> Sequence[Any]:
    return noise(xp, shape), wavy_labels(shape[1:], (shape[1] // 31, shape[2] // 32), xp)


def labelled_volume(xp: Library, shape: tuple[int, ...], times: int) -> Sequence[Any]:
    return regions(xp, shape, (16, 16, 16), times), noise(xp, shape)


def frames(xp: Library, shape: tuple[int, ...], times: int) -> Sequence[Any]:
    a = random_bytes(xp, shape)
    return a, xp.roll(a, (2, 3), (0, 1)), regions(xp, shape, (34, 60), times)


def edited_volume(xp: Library, shape: tuple[int, ...], _times: int) -> Sequence[Any]:
    before = random_bytes(xp, shape)
    after = before.copy()
    after.reshape(-1)[::101] ^= 1
    return before, after


def spectrograms(xp: Library, shape: tuple[int, ...], _times: int) -> Sequence[Any]:
    power = xp.random.default_rng(0).standard_exponential(shape, dtype=np.float32)
    power[:, 27:34, 100] += 10
    return (power,)


def mask(xp: Library, shape: tuple[int, ...], _times: int) -> Sequence[Any]:
    return (blobs(shape, xp),)


def objects(xp: Library, shape: tuple[int, ...], _times: int) -> Sequence[Any]:
    return (vp.label(blobs(shape, xp))[0],)


def basins(xp: Library, shape: tuple[int, ...], _times: int) -> Sequence[Any]:
    inside = blobs(shape, xp)
    depth = vp.distance(inside)
    places = vp.peaks(depth, 5, mask=inside)
    markers = xp.zeros(shape, np.int32)
    markers[tuple(places.T)] = xp.arange(1, len(places) + 1)
    return depth, markers, inside


def tiled_nuclei(xp: Library, shape: tuple[int, ...], times: int) -> Sequence[Any]:
    return (xp.tile(xp.asarray(nuclei(shape[1])), (times, 1)),)


def segmented(a: Any, device: vp.Context) -> Sequence[Any]:
    return (vp.segment(a, device=device).labels,)


def flooded(depth: Any, markers: Any, inside: Any, device: vp.Context) -> Sequence[Any]:
    return (vp.watershed(depth, markers, mask=inside, descending=True, device=device),)


def on_a_picture(
    title: str, inputs: Callable[..., Sequence[Any]], function: Callable[..., Any], **options: Any
) -> Operation:
    def run(a: Any, device: vp.Context) -> Sequence[Any]:
        result = function(a, **options, device=device)
        return result if isinstance(result, tuple) else (result,)

    return Operation(title, inputs, run, (8192, 8192), (4096, 4096))


def statistics(labels: Any, values: Any, device: vp.Context) -> Sequence[Any]:
    stats = ["sum", "mean", "variance", "min", "max"]
    return list(vp.label_stats(labels, values, stats=stats, device=device).values())


def patch_size(before: Any, after: Any, device: vp.Context) -> Sequence[Any]:
    return (np.array(vp.diff(before, after, device=device).count),)


OPERATIONS = [
    Operation(
        "minmax, f32 rows",
        image,
        lambda a, device: vp.minmax(a, 1, device=device),
        (16384, 16384),
        (8192, 8192),
    ),
    Operation(
        "gaussian, f32, σ = 8",
        image,
        lambda a, device: (vp.gaussian(a, 8, device=device),),
        (8192, 8192),
        (8192, 8192),
    ),
    Operation(
        "gaussian, f32, σ = 2",
        image,
        lambda a, device: (vp.gaussian(a, 2, device=device),),
        (512, 512, 512),
        (256, 512, 512),
    ),
    on_a_picture("laplace, f32, σ = 2", image, vp.laplace, sigma=2),
    on_a_picture("maximum_filter, f32, size 51", image, vp.maximum_filter, size=51),
    on_a_picture("median_filter, f32, size 3", image, vp.median_filter, size=3),
    on_a_picture("peaks, f32, 5 apart", image, vp.peaks, min_distance=5),
    on_a_picture("threshold, f32", image, vp.threshold),
    on_a_picture("label, blobs", mask, vp.label),
    on_a_picture("distance, blobs", mask, vp.distance),
    on_a_picture("filter_labels, blobs", objects, vp.filter_labels, min_size=20),
    Operation("watershed, blobs", basins, flooded, (8192, 8192), (4096, 4096), streams=False),
    Operation("segment, u16 nuclei", tiled_nuclei, segmented, (8192, 8192), (4096, 4096), streams=False),
    Operation("label_sums, f32", planes, vp.label_sums, (225, 1080, 1920), (225, 540, 960), 1e-6),
    Operation("label_stats, f32", labelled_volume, statistics, (512, 512, 512), (256, 512, 512), 1e-6),
    Operation("segment_costs, u8", frames, vp.segment_costs, (1080, 1920), (1080, 1920)),
    Operation(
        "segment_flow, u8",
        frames,
        lambda *inputs, device: (vp.segment_flow(*inputs, device=device).vectors,),
        (1080, 1920),
        (1080, 1920),
    ),
    Operation("changes, 1% of u8", edited_volume, vp.changes, (1024, 1024, 1024), (256, 1024, 1024)),
    Operation("diff, 1% of u8", edited_volume, patch_size, (1024, 1024, 1024), (256, 1024, 1024)),
    Operation(
        "gaussfit, f32",
        spectrograms,
        lambda power, device: list(vp.gaussfit(power, 3.51, device=device).hits.values()),
        (256, 64, 16384),
        (64, 64, 16384),
    ),
]


def to_host(array: Any) -> Any:
    return array.get() if hasattr(array, "get") else np.asarray(array)


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def peak_bytes(call: Callable[[], Any], context: vp.Context) -> int:
    """What a call allocates, its result included. On the CPU, that is the growth of the process, on Linux."""
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse memory that the process already has
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident_bytes("VmRSS")
    call()
    return (
        resident_bytes("VmHWM") - before if context.device.id == "cpu" else context.last_run.peak_device_bytes
    )


def megabytes(count: float) -> str:
    return figure(count / 1e6) if count >= 1e5 else "< 0.1"


def streamed_row(operation: Operation, inputs: Sequence[Any], context: vp.Context) -> str:
    expected = [to_host(each) for each in operation.run(*inputs, device=context)]
    on_host = [to_host(each) for each in inputs]
    size = sum(each.nbytes for each in on_host)
    limited = vp.Context(context.device.id, memory_limit=size // TIMES_THE_LIMIT)
    operation.run(*on_host, device=limited)  # compiles, and pins its buffers
    start = time.perf_counter()
    found = operation.run(*on_host, device=limited)
    seconds = time.perf_counter() - start

    error = 0.0
    for ours, theirs in zip(found, expected, strict=True):
        if not np.array_equal(ours, theirs):
            is_close = ours.dtype.kind == "f" and ours.shape == theirs.shape
            error = max(error, np.abs(ours - theirs).max() / np.abs(theirs).max() if is_close else np.inf)
    peak = limited.last_run.peak_device_bytes
    if not error <= operation.tolerance or peak > size // TIMES_THE_LIMIT:
        raise AssertionError(f"{operation.title}: streamed with an error of {error}, in {peak} bytes")
    sizes = map(megabytes, (size, size / TIMES_THE_LIMIT, peak))
    verdict = f"within {error:.0e}" if error else "the same"
    return table_row(operation.title, *sizes, figure(size / seconds / 1e9), verdict)


def measure(operation: Operation, xp: Library, context: vp.Context) -> tuple[str, list[str]]:
    """A row of the table of growth, and on a GPU one of the table of streaming."""
    shape = operation.cpu_shape if xp is np else operation.gpu_shape
    times: list[float] = []
    peaks: list[int] = []
    streamed: list[str] = []
    for growth in (1, GROWTH):
        inputs = operation.inputs(xp, (growth * shape[0], *shape[1:]), growth)

        def call(inputs: Sequence[Any] = inputs) -> Any:
            return operation.run(*inputs, device=context)

        peaks.append(peak_bytes(call, context))
        times.append(
            median_ms(call, lambda: None, warm_ups=0 if xp is np else 1, most_seconds=MOST_SECONDS)[0]
        )
        is_large = growth == GROWTH or sum(each.nbytes for each in inputs) >= LEAST_STREAMED_BYTES
        if context.device.id != "cpu" and operation.streams and is_large and not streamed:
            streamed.append(streamed_row(operation, inputs, context))
        del inputs, call
        vp.release_cached_memory()
        if xp is not np:
            xp.get_default_memory_pool().free_all_blocks()
    cells = [*map(figure, times), f"{times[1] / times[0]:.1f}×", *map(megabytes, peaks)]
    return table_row(operation.title, " × ".join(map(str, shape)), *cells), streamed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"], help="cuda needs CuPy, and a GPU of 40 GB or more")
    parser.add_argument("--page", type=Path, default=PAGES / "scale.md", help="the page to change")
    args = parser.parse_args()
    context = vp.Context(args.device)
    xp = importlib.import_module("cupy") if args.device == "cuda" else np

    growth, streaming = [], []
    for operation in OPERATIONS:
        try:
            row, streamed = measure(operation, xp, context)
            growth.append(row)
            streaming += streamed
        except Exception:
            traceback.print_exc()
    lines = [
        f"{context.device.name}, by `python bench/peers/scale.py {args.device}`.",
        "",
        "| Operation | Shape at 1× | ms at 1× | ms at 10× | Growth | MB at 1× | MB at 10× |",
        "|---|---|--:|--:|--:|--:|--:|",
        *growth,
    ]
    if streaming:
        lines += [
            "",
            f"Ordinary host arrays, {TIMES_THE_LIMIT} times the memory limit:",
            "",
            "| Operation | Input, MB | Limit, MB | Peak, MB | GB/s of input | Beside the resident result |",
            "|---|--:|--:|--:|--:|---|",
            *streaming,
        ]
    replace_section(args.page, "CPU" if xp is np else "GPU", lines)
    return 0 if len(growth) == len(OPERATIONS) else 1


if __name__ == "__main__":
    sys.exit(main())

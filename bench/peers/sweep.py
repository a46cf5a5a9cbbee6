"""Writes a section of the page on awkward inputs: odd shapes, types, layouts and contents.

Each input differs from a plain square image in one way, so that a slow row names its own cause.
"""

from __future__ import annotations

import argparse
import importlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import voxpace as vp
from blobs import blobs, noise, speckle
from report import PAGES, figure, replace_section, table_row

Library = Any  # NumPy or CuPy
PLAIN = "plain"
REPEATS = 3


@dataclass(frozen=True)
class Data:
    values: Any
    twin: Any
    """The same values in other memory."""
    mask: Any
    labels: Any
    axes: tuple[int, ...] | None = None

    def with_values(self, change: Callable[..., Any], *arguments: Any) -> Data:
        return replace(self, values=change(self.values, *arguments), twin=change(self.twin, *arguments))

    def viewed(self, view: Callable[[Any], Any]) -> Data:
        return replace(self.with_values(view), mask=view(self.mask), labels=view(self.labels))


@dataclass(frozen=True)
class Operation:
    reads: tuple[str, ...]
    """The fields of `Data` that are its arguments."""
    run: Callable[..., Any]


def unless_a_batch(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    return lambda *arrays, axes: function(*arrays, **options) if axes is None else None


OPERATIONS = {
    "gaussian, σ = 2": Operation(("values",), lambda a, axes: vp.gaussian(a, 2, axes=axes)),
    "gaussian, σ = 12": Operation(("values",), lambda a, axes: vp.gaussian(a, 12, axes=axes)),
    "laplace, σ = 2": Operation(("values",), lambda a, axes: vp.laplace(a, 2, axes=axes)),
    "maximum_filter, size 7": Operation(("values",), lambda a, axes: vp.maximum_filter(a, 7, axes=axes)),
    "median_filter, size 3": Operation(("values",), lambda a, axes: vp.median_filter(a, 3, axes=axes)),
    "peaks": Operation(("values",), lambda a, axes: vp.peaks(a, 3, axes=axes)),
    "threshold": Operation(("values",), unless_a_batch(vp.threshold)),
    "quantiles": Operation(("values",), unless_a_batch(vp.quantiles, q=[0.01, 0.99], nan="omit")),
    "minmax, first axis": Operation(("values",), unless_a_batch(vp.minmax, axis=0)),
    "minmax, last axis": Operation(("values",), unless_a_batch(vp.minmax, axis=-1)),
    "changes": Operation(("values", "twin"), unless_a_batch(vp.changes)),
    "label": Operation(("mask",), vp.label),
    "fill_holes": Operation(("mask",), vp.fill_holes),
    "distance": Operation(("mask",), vp.distance),
    "filter_labels": Operation(("labels",), lambda a, axes: vp.filter_labels(a, min_size=20, axes=axes)),
    "label_stats": Operation(("labels", "values"), vp.label_stats),
    "label_sums": Operation(("values", "labels"), unless_a_batch(vp.label_sums)),
    "watershed": Operation(
        ("values", "labels"), lambda a, markers, axes: vp.watershed(a, markers, axes=axes)
    ),
}


def image_of(xp: Library, shape: tuple[int, ...], axes: tuple[int, ...] | None = None) -> Data:
    values, mask = vp.gaussian(noise(shape, xp, 1), 2), blobs(shape, xp)
    return Data(values, values.copy(), mask, vp.label(mask, axes=axes)[0], axes)


def shapes(xp: Library, side: int) -> Iterator[tuple[str, Data]]:
    samples = side * side
    edge = 2 ** math.ceil(math.log2(samples) / 3)
    yield "odd sides", image_of(xp, (side - 1, side + 1))
    yield "a volume", image_of(xp, (samples // edge**2, edge, edge))
    yield "an odd volume", image_of(xp, (samples // edge**2 - 1, edge + 1, edge - 3))
    yield "5 slices", image_of(xp, (5, side // 2, side // 2))
    yield "one line", image_of(xp, (samples,))
    yield "9 rows", image_of(xp, (9, samples // 9))
    yield "9 columns", image_of(xp, (samples // 9, 9))
    yield "3 channels last", image_of(xp, (side // 2, side * 2 // 3, 3), (0, 1))
    yield "a batch of 64²", image_of(xp, (samples // 64**2, 64, 64), (1, 2))


def types(plain: Data) -> Iterator[tuple[str, Data]]:
    for dtype, gain in {"uint8": 1, "uint16": 16, "int32": 4096, "float64": 1}.items():
        yield dtype, plain.with_values(lambda a, gain, dtype: (a * gain).astype(dtype), gain, dtype)
    yield "int64 labels", replace(plain, labels=plain.labels.astype("int64"))


def layouts(xp: Library, plain: Data) -> Iterator[tuple[str, Data]]:
    yield "Fortran order", plain.viewed(xp.asfortranarray)
    yield "Fortran values alone", plain.with_values(xp.asfortranarray)
    yield "cropped", plain.viewed(lambda a: a[1:-2, 1:-2])
    yield "mirrored", plain.viewed(lambda a: a[::-1, ::-1])
    yield "every second column", plain.viewed(lambda a: xp.repeat(a, 2, axis=1)[:, ::2])


def contents(xp: Library, plain: Data) -> Iterator[tuple[str, Data]]:
    shape = plain.values.shape
    y, x = xp.ogrid[: shape[0], : shape[1]]
    from_centre = xp.hypot(y - shape[0] // 2, x - shape[1] // 2)
    inside = from_centre < 0.4 * shape[0]
    yield "one NaN", plain.with_values(lambda a: xp.where(from_centre > 0, a, np.float32(np.nan)))
    yield "NaN outside a disc", plain.with_values(lambda a: xp.where(inside, a, np.float32(np.nan)))
    yield "flat", plain.with_values(xp.ones_like)
    yield "sparse ids", replace(plain, labels=plain.labels * 20011)
    yield "one object", replace(plain, mask=inside, labels=inside.astype("int32"))
    dots = speckle(shape, xp)
    yield "speckle", replace(plain, mask=dots, labels=noise(shape, xp, 2).astype("int32"))
    stripes = xp.broadcast_to((x + 1) // 2 * (x % 2), shape).astype("int32", order="C")
    yield "thin stripes", replace(plain, mask=stripes > 0, labels=stripes)


def inputs(xp: Library, plain: Data) -> Iterator[tuple[str, Data]]:
    yield PLAIN, plain
    yield from shapes(xp, len(plain.values))
    yield from types(plain)
    yield from layouts(xp, plain)
    yield from contents(xp, plain)


def least_ms(run: Callable[[], Any]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def bytes_in(result: Any) -> int:
    if isinstance(result, dict):
        result = tuple(result.values())
    return sum(map(bytes_in, result)) if isinstance(result, tuple) else int(getattr(result, "nbytes", 0))


def copy_bytes_per_ms(xp: Library, source: Any, wait: Callable[[], object]) -> float:
    target = xp.empty_like(source)
    return 2 * int(source.nbytes) / least_ms(lambda: (xp.copyto(target, source), wait()))


def ratio_to_floor(operation: Operation, data: Data, bytes_per_ms: float) -> float | None:
    arrays = [getattr(data, field) for field in operation.reads]
    result = operation.run(*arrays, axes=data.axes)  # also compiles
    if result is None:
        return None
    floor_ms = bytes_in((*arrays, result)) / bytes_per_ms
    del result
    return least_ms(lambda: operation.run(*arrays, axes=data.axes)) / floor_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hardware", choices=["gpu", "cpu"], help="gpu is CUDA, and needs CuPy")
    parser.add_argument("operations", nargs="*", help="beginnings of names; then the docs are left alone")
    parser.add_argument("--side", type=int, help="of the plain image: by default 8192, or 4096 on the CPU")
    args = parser.parse_args()
    on_gpu = args.hardware == "gpu"
    xp: Library = importlib.import_module("cupy") if on_gpu else np
    wait = xp.cuda.runtime.deviceSynchronize if on_gpu else lambda: None
    side = args.side or (8192 if on_gpu else 4096)
    plain = image_of(xp, (side, side))
    rate = copy_bytes_per_ms(xp, xp.ones(1 << (28 if on_gpu else 26), np.float32), wait)

    ratios: dict[str, dict[str, float]] = {
        name: {} for name in OPERATIONS if name.startswith(tuple(args.operations) or "")
    }
    for title, data in inputs(xp, plain):
        wait()
        for name, found in ratios.items():
            operation = OPERATIONS[name]
            is_new = data is plain or any(getattr(data, f) is not getattr(plain, f) for f in operation.reads)
            if is_new and (ratio := ratio_to_floor(operation, data, rate)) is not None:
                found[title] = ratio
                print(f"{name}; {title}: {figure(ratio)}×", flush=True)

    lines = [
        f"{vp.Context('cuda' if on_gpu else 'cpu').device.name}; the plain image is {side}². "
        f"A large copy moves {rate * 1e-6:.0f} GB/s.",
        "",
        "| Operation | Plain | Median | The three worst |",
        "|---|--:|--:|---|",
    ]
    for name, found in ratios.items():
        worst = sorted(found, key=found.__getitem__, reverse=True)[:3]
        typical = [f"{figure(ratio)}×" for ratio in (found[PLAIN], float(np.median(list(found.values()))))]
        lines.append(table_row(name, *typical, ", ".join(f"{each} {figure(found[each])}×" for each in worst)))
    if not args.operations and not args.side:
        replace_section(PAGES / "sweep.md", args.hardware.upper(), lines)


if __name__ == "__main__":
    main()

"""voxpace.dask beside dask-image, on the CPU with Dask's threaded scheduler. It writes its page."""

from __future__ import annotations

import argparse
import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask_image import ndfilters, ndmeasure

import voxpace as vp
import voxpace.dask as vd
from blobs import blobs
from cases_components import same_components
from harness import median_ms
from label_images import wavy_labels
from report import PAGES, figure

SHAPE = (256, 256, 256)
CHUNK = 128
# For data from 0 to 1: what SciPy loses on three axes by cutting its kernel at 4 sigma.
GAUSSIAN_TOLERANCE = 3 * 1.2e-4


@dataclass
class Comparison:
    """The functions make lazy results. Making them is timed too."""

    name: str
    title: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    in_memory: Callable[[], Any]
    agree: Callable[[Any, Any], bool]


def in_chunks(array: Any) -> Any:
    return da.from_array(array, CHUNK).map_blocks(np.ascontiguousarray).persist()


def comparisons() -> list[Comparison]:
    whole = np.random.default_rng(0).random(SHAPE, dtype=np.float32)
    values = in_chunks(whole)

    def smoothing(sigma: float) -> Comparison:
        return Comparison(
            f"gaussian/{sigma}",
            f"gaussian, σ = {sigma}",
            lambda: vd.gaussian(values, sigma),
            lambda: ndfilters.gaussian_filter(values, sigma),
            lambda: vp.gaussian(whole, sigma),
            lambda ours, theirs: np.allclose(ours, theirs, rtol=0, atol=GAUSSIAN_TOLERANCE),
        )

    def measuring(cells: int, peers: dict[str, Callable[..., Any]]) -> Comparison:
        whole_labels = wavy_labels(SHAPE, (cells,) * 3)
        labels = in_chunks(whole_labels)
        ids = np.arange(cells**3)
        return Comparison(
            f"label_stats/{len(ids)}",
            f"label_stats, {len(ids)} labels: {', '.join(peers)}",
            lambda: vd.label_stats(labels, values, stats=list(peers)),
            lambda: {name: peer(values, labels, ids) for name, peer in peers.items()},
            lambda: vp.label_stats(whole_labels, whole, stats=list(peers)),
            lambda ours, theirs: all(
                np.allclose(ours[name], theirs[name], rtol=1e-5, atol=0) for name in peers
            ),
        )

    def labelling() -> Comparison:
        whole_mask = blobs(SHAPE)
        mask = in_chunks(whole_mask)
        return Comparison(
            "label/blobs",
            "label, a bool mask of blobs",
            lambda: vd.label(mask)[0],
            lambda: ndmeasure.label(mask)[0],
            lambda: vp.label(whole_mask),
            functools.partial(same_components, np),
        )

    several = {
        "mean": ndmeasure.mean,
        "variance": ndmeasure.variance,
        "min": ndmeasure.minimum,
        "max": ndmeasure.maximum,
    }
    return [
        *map(smoothing, (2, 8, 30)),
        labelling(),
        measuring(2, several),
        measuring(4, {"sum": ndmeasure.sum_labels}),
    ]


def row(each: Comparison) -> str:
    def timed(make: Callable[[], Any], warm_ups: int) -> tuple[float, Any]:
        return median_ms(lambda: dask.compute(make())[0], lambda: None, warm_ups)

    (our_ms, ours), (their_ms, theirs) = timed(each.ours, 1), timed(each.theirs, 0)
    if not each.agree(ours, theirs):
        sys.exit(f"{each.title}: dask-image gives another answer")
    whole_ms, _ = median_ms(each.in_memory, lambda: None)
    cells = [each.title, figure(our_ms), figure(their_ms), f"{their_ms / our_ms:.0f}×", figure(whole_ms)]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="beginnings of case names; then the docs are left alone")
    prefixes = tuple(parser.parse_args().cases)
    lines = [
        "# Beside the peers: Dask",
        "",
        "Written by `python bench/peers/on_dask.py`, which also checks that the answers agree. The array is",
        f"{SHAPE[0]}³ float32 in chunks of {CHUNK}³, already in memory. Times include making the graph and",
        "joining the result.",
        "",
        f"{vp.devices()[0].name}, {dask.system.CPU_COUNT} threads; Dask {version('dask')}, "
        f"dask-image {version('dask-image')}, SciPy {version('scipy')}.",
        "",
        "| Case | voxpace.dask, ms | dask-image, ms | Gain | voxpace without Dask, ms |",
        "|---|--:|--:|--:|--:|",
    ]
    for each in comparisons():
        if each.name.startswith(prefixes or ""):
            lines.append(row(each))
            print(lines[-1], flush=True)
    if not prefixes:
        (PAGES / "dask.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

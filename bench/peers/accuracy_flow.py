"""Prints the accuracy table of docs/flow.md. Usage: accuracy_flow.py [FOLDER...]

Each folder holds a Middlebury pair: frame10.png, frame11.png, flow10.flo and superpixels in slic10.png.
Neither the pictures nor the seeds of the made scenes may be used to choose the flow's parameters.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
from skimage import color, data, io, segmentation

import voxpace as vp
from cases_flow import dis_flow
from moving_scenes import moving_shapes

SHAPE = (300, 400)
SEEDS = range(1000, 1008)
MADE = {
    "One surface, motion up to 4 pixels": {"most_motion": 4, "shapes": 0},
    "One surface that turns and stretches by about 3%": {"most_motion": 36, "shapes": 0},
    "Six shapes, up to 4 pixels": {"most_motion": 4, "shapes": 6},
    "Six shapes, up to 16 pixels": {"most_motion": 16, "shapes": 6},
    "The same, with noise of σ = 8": {"most_motion": 16, "shapes": 6, "noise": 8},
}


def errors(a: Any, b: Any, truth: Any, labels: Any = None) -> list[float]:
    if labels is None:
        labels = segmentation.slic(a, a.shape[0] * a.shape[1] // 100, compactness=20)
    fields = [vp.segment_flow(a, b, labels).field, vp.segment_flow(a, b).field]
    fields += [dis_flow(a, b, finest=finest)() for finest in (False, True)]
    known = (abs(truth) < 1e9).all(2)
    return [float(np.linalg.norm((field - truth)[known], axis=1).mean()) for field in fields]


def print_row(name: str, figures: Any) -> None:
    print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)


def main() -> None:
    print("| | Superpixels | No labels | DIS, medium | DIS, finest scale |\n|---|--:|--:|--:|--:|")
    for folder in map(Path, sys.argv[1:]):
        a, b, labels = (io.imread(folder / name) for name in ("frame10.png", "frame11.png", "slic10.png"))
        truth = np.fromfile(folder / "flow10.flo", np.float32)[3:].reshape(*labels.shape, 2)
        print_row(folder.name, errors(a, b, truth, labels))

    pictures = [data.immunohistochemistry(), data.hubble_deep_field(), data.retina()[::2, ::2]]
    pictures += [color.gray2rgb(grey) for grey in (data.coins(), data.moon())]
    for name, options in MADE.items():
        scenes = (moving_shapes(pictures, SHAPE, seed=seed, order=3, **options) for seed in SEEDS)
        print_row(name, np.mean([errors(*scene) for scene in scenes], 0))


if __name__ == "__main__":
    main()

"""Prints the accuracy table of docs/internals/gaussian.md. Usage: accuracy_gaussian.py [DEVICE]

Each figure is the summed error of the impulse response over the summed magnitude of the true kernel. For a
linear filter that is the worst error on any data, as a share of max|input| times the kernel's absolute sum.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import SimpleITK
from scipy import ndimage

import voxpace as vp

SIGMAS = (2, 8, 32, 128)
Filter = Callable[[Any, float, int], Any]


def ours(a: Any, sigma: float, order: int, dtype: str, method: Any = "auto") -> Any:
    device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
    return vp.gaussian(a.astype(dtype), sigma, order=order, method=method, device=device)


def scipy_default(a: Any, sigma: float, order: int) -> Any:
    return ndimage.gaussian_filter(a, sigma, order=order)


def opencv(a: Any, sigma: float, _order: int) -> Any:
    return cv2.GaussianBlur(a[None], (0, 1), sigma)[0]


def itk(a: Any, sigma: float, order: int) -> Any:
    image = SimpleITK.GetImageFromArray(a[None])
    return SimpleITK.GetArrayFromImage(SimpleITK.RecursiveGaussian(image, sigma, False, order, 0))[0]


# Each filter, and the highest order to show.
FILTERS: dict[str, tuple[Filter, int]] = {
    "voxpace, float32": (partial(ours, dtype="float32"), 2),
    "voxpace, float64": (partial(ours, dtype="float64"), 2),
    "SciPy `gaussian_filter`": (scipy_default, 2),
    "OpenCV `GaussianBlur`": (opencv, 0),
    "ITK `RecursiveGaussian`": (itk, 2),
    "voxpace, `young-van-vliet`": (partial(ours, dtype="float64", method="young-van-vliet"), 0),
}


def error_of(apply: Filter, sigma: float, order: int) -> float:
    impulse = np.zeros(int(60 * sigma) + 1)
    impulse[impulse.size // 2] = 1
    exact = ndimage.gaussian_filter(impulse, sigma, order=order, truncate=12)
    return float(np.abs(apply(impulse, sigma, order) - exact).sum() / np.abs(exact).sum())


def main() -> None:
    print("| Order | Filter | " + " | ".join(f"σ = {sigma}" for sigma in SIGMAS) + " |")
    print("|---" * (2 + len(SIGMAS)) + "|")
    for order in range(3):
        for name, (apply, highest_order) in FILTERS.items():
            if order <= highest_order:
                errors = (f"{error_of(apply, sigma, order):.1e}".replace("e-0", "e-") for sigma in SIGMAS)
                print(f"| {order} | {name} | " + " | ".join(errors) + " |")


if __name__ == "__main__":
    main()

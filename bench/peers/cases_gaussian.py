"""Each peer runs with its usual kernel and border, and is compared with us away from the borders."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial

IMAGE = (8192, 8192)
# Kernels cut at 4 sigma are off by about 1e-4, and ITK's recursion by about 3e-3.
TRUNCATED_TOLERANCE = 3e-4
ITK_TOLERANCE = 1e-2


def agrees_inside(sigmas: tuple[float, ...], tolerance: float) -> Callable[[Any, Any], bool]:
    inside = tuple(slice(int(6 * sigma), -int(6 * sigma) or None) for sigma in sigmas)
    return lambda ours, theirs: bool(abs(ours[inside].astype("float64") - theirs[inside]).max() <= tolerance)


def fft_peer(a: Any, sigma: float) -> Callable[[], Any]:
    """Wrapped borders only. The kernel's spectrum is made beforehand."""
    import cupy

    frequencies = [*map(cupy.fft.fftfreq, a.shape[:-1]), cupy.fft.rfftfreq(a.shape[-1])]
    squares = sum(each * each for each in cupy.meshgrid(*frequencies, indexing="ij", sparse=True))
    spectrum = cupy.exp(-2 * (math.pi * sigma) ** 2 * squares).astype(a.dtype)
    return lambda: cupy.fft.irfftn(cupy.fft.rfftn(a) * spectrum, a.shape, axes=tuple(range(a.ndim)))


def on_gpu(shape: tuple[int, ...], dtype: str, sigma: float) -> Trial:
    import cupy
    from cupyx.scipy import ndimage

    import npp

    a = cupy.random.default_rng(0).random(shape, dtype=dtype)
    out = cupy.empty_like(a)
    agrees = agrees_inside((sigma,) * a.ndim, TRUNCATED_TOLERANCE)
    peers = {"CuPy": Peer(lambda: ndimage.gaussian_filter(a, sigma), agrees)}
    if sigma >= 2:  # a narrower Gaussian has a spectrum that sampling folds over
        peers["FFT"] = Peer(fft_peer(a, sigma), agrees)
    if a.ndim == 2 and dtype == "float32":
        taps = np.exp(-0.5 * (np.arange(-4 * sigma, 4 * sigma + 1) / sigma) ** 2)
        peers["NPP"] = Peer(partial(npp.separable_filter, a, cupy.asarray(taps / taps.sum(), dtype)), agrees)
    return Trial(2 * a.nbytes, lambda: vp.gaussian(a, sigma, out=out), peers)


def picture_on_gpu(shape: tuple[int, ...], sigma: float) -> Trial:
    import cupy
    from cupyx.scipy import ndimage

    a = (255 * cupy.random.default_rng(0).random(shape, dtype="float32")).astype("uint8")
    out = cupy.empty_like(a)
    sigmas = (sigma, sigma, 0)
    # CuPy drops the fraction after each axis, where we round once.
    peers = {"CuPy": Peer(lambda: ndimage.gaussian_filter(a, sigmas), agrees_inside(sigmas, 3))}
    return Trial(2 * a.nbytes, lambda: vp.gaussian(a, sigmas, out=out), peers)


def on_cpu(shape: tuple[int, ...], sigma: float) -> Trial:
    import cv2
    import SimpleITK
    from scipy import ndimage

    a = np.random.default_rng(0).random(shape, dtype=np.float32)
    out = np.empty_like(a)
    theirs = np.empty_like(a)
    image = SimpleITK.GetImageFromArray(a)
    agrees = agrees_inside((sigma,) * a.ndim, TRUNCATED_TOLERANCE)
    agrees_roughly = agrees_inside((sigma,) * a.ndim, ITK_TOLERANCE)
    peers = {
        "SciPy": Peer(lambda: ndimage.gaussian_filter(a, sigma, output=theirs), agrees),
        "ITK": Peer(
            lambda: SimpleITK.SmoothingRecursiveGaussian(image, sigma),
            lambda ours, smooth: agrees_roughly(ours, SimpleITK.GetArrayViewFromImage(smooth)),
        ),
    }
    if a.ndim == 2:
        peers["OpenCV"] = Peer(lambda: cv2.GaussianBlur(a, (0, 0), sigma, dst=theirs), agrees)
    return Trial(2 * a.nbytes, lambda: vp.gaussian(a, sigma, out=out), peers)


GPU_CASES = [
    *(
        Case(
            f"gaussian/f32-sigma-{sigma}",
            f"gaussian 8192² f32, σ = {sigma}",
            partial(on_gpu, IMAGE, "float32", sigma),
            target,
        )
        for sigma, target in ((1, 2), (2, 2.5), (8, 4), (32, 4), (128, 4))
    ),
    Case("gaussian/f64-sigma-8", "gaussian 8192² f64, σ = 8", partial(on_gpu, IMAGE, "float64", 8), 7),
    *(
        Case(
            f"gaussian/volume-sigma-{sigma}",
            f"gaussian 512³ f32, σ = {sigma}",
            partial(on_gpu, (512, 512, 512), "float32", sigma),
            target,
        )
        for sigma, target in ((2, 4), (8, 5.5))
    ),
    Case(
        "gaussian/rgb-sigma-8",
        "gaussian 4320 × 7680 RGB u8 to u8, σ = 8",
        partial(picture_on_gpu, (4320, 7680, 3), 8),
        20,
    ),
]

CPU_CASES = [
    *(
        Case(
            f"gaussian/f32-sigma-{sigma}",
            f"gaussian 8192² f32, σ = {sigma}",
            partial(on_cpu, IMAGE, sigma),
            target,
        )
        for sigma, target in ((1, 3), (2, 4), (8, 7), (32, 7))
    ),
    Case(
        "gaussian/volume-sigma-4", "gaussian 256 × 512² f32, σ = 4", partial(on_cpu, (256, 512, 512), 4), 10
    ),
]

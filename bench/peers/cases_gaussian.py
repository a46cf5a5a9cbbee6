"""Each peer runs with its usual kernel and border, and is compared with us away from the borders."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from harness import Case, Peer, Trial

IMAGE = (8192, 8192)
BRAIN = (182, 218, 182)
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


def along_axes(
    on: str, shape: tuple[int, ...], dtype: str, sigmas: tuple[float, ...], order: str = "C"
) -> Trial:
    xp = importlib.import_module("cupy" if on == "gpu" else "numpy")
    ndimage = importlib.import_module("cupyx.scipy.ndimage" if on == "gpu" else "scipy.ndimage")
    largest = 1 if dtype == "float32" else np.iinfo(dtype).max
    a = (largest * xp.random.default_rng(0).random(shape, dtype="float32")).astype(dtype, order=order)
    out = xp.empty_like(a, "float32")
    theirs = Peer(
        lambda: ndimage.gaussian_filter(a, sigmas, output="float32"),
        lambda ours, other: bool(abs(ours - other).max() <= TRUNCATED_TOLERANCE * largest),
    )
    peers = {"CuPy" if on == "gpu" else "SciPy": theirs}
    return Trial(a.nbytes + out.nbytes, lambda: vp.gaussian(a, sigmas, out=out), peers)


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


def picture_on_cpu(shape: tuple[int, ...], sigma: float) -> Trial:
    import cv2

    a = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    out, theirs = np.empty_like(a), np.empty_like(a)
    sigmas = (sigma, sigma, 0)
    # OpenCV cuts its kernel at 3 sigma, and has weights of 8 bits.
    peers = {"OpenCV": Peer(lambda: cv2.GaussianBlur(a, (0, 0), sigma, dst=theirs), agrees_inside(sigmas, 3))}
    return Trial(2 * a.nbytes, lambda: vp.gaussian(a, sigmas, out=out), peers)


def with_gaps(on: str, shape: tuple[int, ...], sigma: float, gaps: str) -> Trial:
    """The gaps are one NaN, or all outside an ellipsoid of 80% of each axis: as NaN, omitted or masked."""
    xp = importlib.import_module("cupy" if on == "gpu" else "numpy")
    ndimage = importlib.import_module("cupyx.scipy.ndimage" if on == "gpu" else "scipy.ndimage")
    a = xp.random.default_rng(0).random(shape, dtype="float32")
    out = xp.empty_like(a)
    head: Any = (
        sum(
            axis**2
            for axis in xp.meshgrid(*(xp.linspace(-1, 1, n) for n in shape), indexing="ij", sparse=True)
        )
        < 0.64
    )
    if gaps == "one-nan":
        a.ravel()[a.size * 3 // 7] = xp.nan
    if gaps in ("nan-outside", "omit"):
        a[~head] = xp.nan

    def theirs() -> Any:
        if gaps not in ("mask", "omit"):
            return ndimage.gaussian_filter(a, sigma)
        weights = ndimage.gaussian_filter(head.astype("float32"), sigma)
        return ndimage.gaussian_filter(xp.where(head, a, 0), sigma) / xp.maximum(weights, 1e-30) * head

    def agrees(ours: Any, other: Any) -> bool:
        if gaps == "omit":
            ours = xp.where(head, ours, 0)
        return bool(xp.allclose(ours, other, rtol=0, atol=TRUNCATED_TOLERANCE, equal_nan=True))

    mask = head if gaps == "mask" else None
    peers = {"CuPy" if on == "gpu" else "SciPy": Peer(theirs, agrees)}
    nan: Any = "omit" if gaps == "omit" else "propagate"
    return Trial(2 * a.nbytes, lambda: vp.gaussian(a, sigma, mask=mask, nan=nan, out=out), peers)


GPU_CASES = [
    *(
        Case(
            f"gaussian/f32-sigma-{sigma}",
            f"gaussian 8192² f32, σ = {sigma}",
            partial(on_gpu, IMAGE, "float32", sigma),
            target,
        )
        for sigma, target in ((1, 2), (2, 2.5), (8, 2.5), (32, 2.5), (128, 2.5))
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
    *(
        Case(
            f"gaussian/{gaps}-sigma-{sigma}",
            f"gaussian 8192² f32 with {title}, σ = {sigma}",
            partial(with_gaps, "gpu", IMAGE, sigma, gaps),
            target,
        )
        for gaps, title, targets in (("one-nan", "one NaN", (2.55, 5.1)), ("mask", "a mask", (4.25, 8.5)))
        for sigma, target in zip((2, 8), targets, strict=True)
    ),
    Case(
        "gaussian/nan-outside-sigma-2",
        "gaussian 8192² f32 with NaN outside a disc, σ = 2",
        partial(with_gaps, "gpu", IMAGE, 2, "nan-outside"),
        2.55,
    ),
    Case(
        "gaussian/small-u16-sigma-2",
        "gaussian 2048² u16, σ = 2",
        partial(along_axes, "gpu", (2048, 2048), "uint16", (2, 2)),
        target_ms=0.03,
    ),
    Case(
        "gaussian/small-sigma-10",
        "gaussian 2048² f32, σ = 10",
        partial(along_axes, "gpu", (2048, 2048), "float32", (10, 10)),
        target_ms=0.06,
    ),
    Case(
        "gaussian/fmri",
        "gaussian 400 × 91 × 109 × 91 f32, σ = 1.3 in space",
        partial(along_axes, "gpu", (400, 91, 109, 91), "float32", (0, 1.3, 1.3, 1.3)),
        target_ms=2,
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
    *(
        Case(
            f"gaussian/brain{suffix}",
            f"gaussian 182 × 218 × 182 f32 in {title} order, σ = 2",
            partial(along_axes, "cpu", BRAIN, "float32", (2, 2, 2), title[0]),
        )
        for suffix, title in (("", "C"), ("-fortran", "Fortran"))
    ),
    *(
        Case(
            f"gaussian/brain-{gaps}",
            f"gaussian 182 × 218 × 182 f32 with {title}, σ = 2",
            partial(with_gaps, "cpu", BRAIN, 2, gaps),
        )
        for gaps, title in (
            ("one-nan", "one NaN"),
            ("nan-outside", "NaN outside the head"),
            ("omit", "that NaN omitted"),
            ("mask", "a mask"),
        )
    ),
    *(
        Case(
            f"gaussian/rgb-1080p-sigma-{sigma}",
            f"gaussian 1080p RGB u8 to u8, σ = {sigma}",
            partial(picture_on_cpu, (1080, 1920, 3), sigma),
        )
        for sigma in (1, 2, 4)
    ),
    Case(
        "gaussian/batch-of-28-squared",
        "gaussian 60000 × 28² f32, σ = 1",
        partial(along_axes, "cpu", (60000, 28, 28), "float32", (0, 1, 1)),
    ),
    Case(
        "gaussian/rows-sigma-8",
        "gaussian 4096² f32 along rows, σ = 8",
        partial(along_axes, "cpu", (4096, 4096), "float32", (0, 8)),
    ),
]

"""Each peer runs with its usual kernel and border, and is compared with us away from the borders."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import voxpace as vp
from cases_components import is_installed
from harness import Case, Peer, Trial

Shape = tuple[int, ...]
SIGMA = 2
# Of the largest result. Most peers cut their kernels at 3 or 4 sigma, which costs a second derivative dearly.
TOLERANCE = 0.1


def agrees_inside(
    rank: int, convert: Callable[[Any], Any] = lambda theirs: theirs
) -> Callable[[Any, Any], bool]:
    inside = (..., *[slice(6 * SIGMA, -6 * SIGMA)] * rank)
    return lambda ours, theirs: bool(abs(ours - convert(theirs))[inside].max() <= TOLERANCE * abs(ours).max())


def hessian_on_gpu(shape: Shape) -> Trial:
    import cupy
    from cucim.skimage.feature import hessian_matrix, hessian_matrix_eigvals

    a = cupy.random.default_rng(0).random(shape, dtype="float32")
    peers = {
        "cuCIM": Peer(
            lambda: hessian_matrix_eigvals(hessian_matrix(a, SIGMA, use_gaussian_derivatives=True)),
            agrees_inside(a.ndim),
        )
    }
    if is_installed("pyclesperanto"):
        import pyclesperanto as cle

        def agrees_in_shape(ours: Any, planes: Any) -> bool:
            """Its kernels have another scale."""
            theirs = cupy.asarray(np.stack([cle.pull(plane) for plane in planes]))
            return agrees_inside(a.ndim)(ours, theirs * (ours.std() / theirs.std()))

        pushed = cle.push(a.get())
        peers["pyclesperanto"] = Peer(
            lambda: cle.hessian_gaussian_eigenvalues(pushed, sigma=SIGMA), agrees_in_shape
        )
    return Trial((1 + a.ndim) * a.nbytes, lambda: vp.hessian_eigenvalues(a, SIGMA), peers)


def sum_on_gpu(name: str, shape: Shape) -> Trial:
    import cupy
    from cupyx.scipy import ndimage

    a = cupy.random.default_rng(0).random(shape, dtype="float32")
    peers = {"CuPy": Peer(partial(getattr(ndimage, f"gaussian_{name}"), a, SIGMA), agrees_inside(a.ndim))}
    return Trial(2 * a.nbytes, partial(getattr(vp, name), a, SIGMA), peers)


def hessian_on_cpu(shape: Shape) -> Trial:
    a = np.random.default_rng(0).random(shape, dtype=np.float32)
    agrees = agrees_inside(a.ndim, lambda theirs: np.moveaxis(np.asarray(theirs), -1, 0))
    peers = {}
    if is_installed("bioimage_cpp"):
        from bioimage_cpp import filters

        peers["bioimage-cpp"] = Peer(lambda: filters.hessian_of_gaussian_eigenvalues(a, SIGMA), agrees)
    if is_installed("diplib"):
        import diplib

        def by_value(theirs: Any) -> Any:
            return np.moveaxis(np.sort(np.asarray(theirs))[..., ::-1], -1, 0)

        image = diplib.Image(a, None)
        peers["DIPlib"] = Peer(
            lambda: diplib.Eigenvalues(diplib.Hessian(image, [SIGMA])), agrees_inside(a.ndim, by_value)
        )
    return Trial((1 + a.ndim) * a.nbytes, lambda: vp.hessian_eigenvalues(a, SIGMA), peers)


def laplace_on_cpu(shape: Shape) -> Trial:
    from scipy import ndimage

    a = np.random.default_rng(0).random(shape, dtype=np.float32)
    peers = {"SciPy": Peer(lambda: ndimage.gaussian_laplace(a, SIGMA), agrees_inside(a.ndim))}
    if is_installed("bioimage_cpp"):
        from bioimage_cpp import filters

        peers["bioimage-cpp"] = Peer(lambda: filters.laplacian_of_gaussian(a, SIGMA), agrees_inside(a.ndim))
    return Trial(2 * a.nbytes, lambda: vp.laplace(a, SIGMA), peers)


GPU_CASES = [
    Case(
        "features/hessian-image",
        "hessian_eigenvalues 8192² f32, σ = 2",
        partial(hessian_on_gpu, (8192, 8192)),
        target_ms=0.6,
    ),
    Case(
        "features/hessian-volume",
        "hessian_eigenvalues 512³ f32, σ = 2",
        partial(hessian_on_gpu, (512, 512, 512)),
        target_ms=3,
    ),
    Case(
        "features/laplace-volume",
        "laplace 256 × 512² f32, σ = 2",
        partial(sum_on_gpu, "laplace", (256, 512, 512)),
        target_ms=0.9,
    ),
    Case(
        "features/gradient-volume",
        "gradient_magnitude 256 × 512² f32, σ = 2",
        partial(sum_on_gpu, "gradient_magnitude", (256, 512, 512)),
        target_ms=0.9,
    ),
]

CPU_CASES = [
    Case(
        "features/hessian-image",
        "hessian_eigenvalues 4096² f32, σ = 2",
        partial(hessian_on_cpu, (4096, 4096)),
    ),
    Case(
        "features/hessian-volume",
        "hessian_eigenvalues 256³ f32, σ = 2",
        partial(hessian_on_cpu, (256, 256, 256)),
    ),
    Case("features/laplace-volume", "laplace 256³ f32, σ = 2", partial(laplace_on_cpu, (256, 256, 256))),
]

"""Features made of the derivatives of a Gaussian: edges, spots and ridges."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from voxpace._arguments import AxesLike, axis_list, one_or_each, real, spacing_list
from voxpace._arrays import AnyArray, give, take, take_output
from voxpace._border import Mode, mode_list
from voxpace._context import DeviceLike, context_for
from voxpace._core import features as _native

__all__ = ["gradient_magnitude", "hessian_eigenvalues", "laplace"]


def _options(sigma: Any, mode: Any, cval: Any, axes: Any, spacing: Any) -> _native.Options:
    return _native.Options(
        one_or_each(sigma, "sigma", real),
        mode_list(mode),
        real(cval, "cval"),
        axis_list(axes, "axes"),
        spacing_list(spacing),
    )


def _run(
    feature: _native.Feature, a: AnyArray, options: _native.Options, out: AnyArray | None, device: DeviceLike
) -> AnyArray:
    context = context_for(device)
    data = take(a, "a", context)
    if out is None:
        return give(_native.run(feature, context.native, data, None, options), a)
    _native.run(feature, context.native, data, take_output(out, "out", context), options)
    return out


def gradient_magnitude(
    a: AnyArray,
    sigma: float | Iterable[float],
    *,
    mode: Mode | Iterable[Mode] = "reflect",
    cval: float = 0.0,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """The length of the gradient after smoothing with a Gaussian. It is high on edges.

    ``sigma``, ``mode`` and ``spacing`` take one value for all of ``axes``, or one each.

    Args:
        a: Any array. A NaN or infinity makes the results within 4 sigma NaN.
        sigma: The Gaussian's standard deviation, in the unit of ``spacing``. 0 leaves an axis out.
        mode: What lies beyond the borders, as in SciPy.
        cval: The value beyond a "constant" border.
        axes: The axes that form one image; by default all. The others are a batch.
        spacing: The distance between samples, by default 1. Derivatives are per unit of it.
        out: A float32 or float64 array for the result. It may be ``a``, or overlap it.
        device: A name or a `Context`; by default where ``a`` is.

    Returns:
        ``out``, or a new array of the same kind as ``a``. That is float64 for float64 and for integers of
        32 bits or more, and otherwise float32.

    >>> y, x = np.mgrid[:20, :20]
    >>> round(float(vp.gradient_magnitude(3 * y - 4 * x, 1)[10, 10]), 6)
    5.0
    """
    return _run(
        _native.Feature.gradient_magnitude, a, _options(sigma, mode, cval, axes, spacing), out, device
    )


def laplace(
    a: AnyArray,
    sigma: float | Iterable[float],
    *,
    mode: Mode | Iterable[Mode] = "reflect",
    cval: float = 0.0,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """The Laplacian of Gaussian: the sum of the second derivatives. It is negative on a bright spot.

    The arguments and the result's type are those of `gradient_magnitude`.

    >>> y, x = np.mgrid[:20, :20]
    >>> round(float(vp.laplace(y**2 + 2 * x**2, 1)[10, 10]), 6)
    6.0
    """
    return _run(_native.Feature.laplace, a, _options(sigma, mode, cval, axes, spacing), out, device)


def hessian_eigenvalues(
    a: AnyArray,
    sigma: float | Iterable[float],
    *,
    mode: Mode | Iterable[Mode] = "reflect",
    cval: float = 0.0,
    axes: AxesLike = None,
    spacing: float | Iterable[float] | None = None,
    out: AnyArray | None = None,
    device: DeviceLike = "auto",
) -> AnyArray:
    """The eigenvalues of the Hessian after smoothing with a Gaussian, for an image with 2 or 3 axes.

    They lie along a new first axis, from the highest to the lowest. On a bright line, the first is near 0
    and the others are negative. On a bright spot, all are negative.

    The arguments and the result's type are those of `gradient_magnitude`.

    >>> y, x = np.mgrid[:20, :20]
    >>> vp.hessian_eigenvalues(y**2 + 4 * x * y - 2 * x**2, 1)[:, 10, 10].round(6)
    array([ 4., -6.])
    """
    return _run(
        _native.Feature.hessian_eigenvalues, a, _options(sigma, mode, cval, axes, spacing), out, device
    )

#!/usr/bin/env python3
"""Fits the Gaussian and its two derivatives with complex exponentials, and prints fits.hpp.

Each fit is g(x) = Re sum(a * exp(-rate * x)) for x >= 0. The rates are found by nonlinear least squares, and
for given rates the weights by linear least squares, with the moments that define a derivative held exact.

Usage: scripts/fit_gaussian.py > src/ops/filter/gaussian/design/fits.hpp
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

Reals = NDArray[np.float64]
Complexes = NDArray[np.complex128]

X = np.linspace(0, 14, 1401)
GAUSSIAN = np.exp(-X * X / 2) / math.sqrt(2 * math.pi)
CURVES = (GAUSSIAN, -X * GAUSSIAN, (X * X - 1) * GAUSSIAN)
# For each order, {n: the integral of x^n times the curve over x >= 0}.
MOMENTS = ({0: 0.5}, {1: -0.5}, {0: 0.0, 2: 1.0})


def as_real(terms: Complexes) -> Reals:
    """The matrix that takes the weights' real and imaginary parts to Re(terms @ weights)."""
    return np.hstack([terms.real, -terms.imag])


def as_complex(parts: Reals) -> Complexes:
    real, imaginary = np.split(parts, 2)
    return np.asarray(real + 1j * imaginary, dtype=np.complex128)


def solve_weights(rates: Complexes, order: int) -> tuple[Complexes, Reals]:
    """The best weights for these rates, and the error that they leave at each x."""
    basis = as_real(np.exp(-np.outer(X, rates)))
    moments = as_real(np.array([math.factorial(n) / rates ** (n + 1) for n in MOMENTS[order]]))
    exact = linalg.lstsq(moments, list(MOMENTS[order].values()))[0]
    free = linalg.null_space(moments)
    parts = exact + free @ linalg.lstsq(basis @ free, CURVES[order] - basis @ exact)[0]
    return as_complex(parts), basis @ parts - CURVES[order]


def fit(poles: int, order: int) -> tuple[Complexes, Complexes, float]:
    """The rates, the weights and the relative L1 error."""
    start = np.concatenate([np.full(poles, 1.1 + 0.35 * poles), 0.55 + 1.15 * np.arange(poles)])
    found = optimize.least_squares(
        lambda parts: solve_weights(as_complex(parts), order)[1],
        start,
        jac="3-point",
        xtol=1e-14,
        ftol=1e-14,
        gtol=None,
        max_nfev=400,
    )
    rates = as_complex(found.x)
    weights, error = solve_weights(rates, order)
    return rates, weights, float(np.abs(error).sum() / np.abs(CURVES[order]).sum())


def literal(number: complex) -> str:
    return f"{{{number.real:.17g}, {number.imag:.17g}}}"


def main() -> None:
    print("#pragma once\n\n// Written by scripts/fit_gaussian.py.\n")
    print('#include "ops/filter/gaussian/design/line_filter.hpp"\n\nnamespace voxpace::gaussian_detail {')
    for name, poles in (("float32", 3), ("float64", 5)):
        print(f"\n/// The unit Gaussian and its two derivatives, to the accuracy wanted of {name}.")
        print(f"inline constexpr Term {name}_fits[3][{poles}] = {{")
        for order in range(3):
            rates, weights, error = fit(poles, order)
            terms = [f"{{{literal(r)}, {literal(w)}}}" for r, w in zip(rates, weights, strict=True)]
            print(f"    // Order {order}, with a relative L1 error of {error:.1e}.")
            print("    {" + ",\n     ".join(terms) + "},")
        print("};")
    print("\n}  // namespace voxpace::gaussian_detail")


if __name__ == "__main__":
    main()

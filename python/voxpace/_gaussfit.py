"""SETI@home's search for bell-shaped pulses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from voxpace._arguments import integer, real, text
from voxpace._arrays import AnyArray, Table, give_table, take
from voxpace._context import DeviceLike, context_for
from voxpace._core import gaussfit as _native

__all__ = ["GaussFitResult", "gaussfit"]


@dataclass(frozen=True, eq=False)
class GaussFitResult:
    hits: Table
    """Columns "batch", "bin", "offset", "peak", "mean", "chisq", "null_chisq" and "score", sorted by the
    first three. The batch is the flat index over the axes before time."""
    best: dict[str, Any] | None
    """One such row: the hit with the highest score or, if there are no hits, the highest among the evaluated
    fits that meet ``chisq_thresh``. The first wins a tie."""
    skipped_bins: int
    """Bins that were not searched because they are all zero, or hold a negative or non-finite power."""


def gaussfit(
    power: AnyArray,
    sigma: float,
    *,
    rebin: int = 1,
    integrations: float = 1,
    peak_thresh: float = 3.2,
    chisq_thresh: float = 1.42,
    null_thresh: float = 2.1,
    prefilter: bool = False,
    power_thresh: float = 3.0,
    keep: Literal["hits", "evaluated", "all"] = "hits",
    device: DeviceLike = "auto",
) -> GaussFitResult:
    """Slide a bell curve along time in every bin of a spectrogram, and report where it fits.

    The default thresholds are SETI@home's, for 64 points of the power of Gaussian noise.

    Args:
        power: Non-negative powers, as ``[..., time, bin]``.
        sigma: The pulse's half width at half maximum, in co-added points.
        rebin: Consecutive spectra to add into one point. It must leave 16 to 1024 points.
        integrations: Independent power spectra that were added or averaged into each one of ``power``.
        peak_thresh: A hit's peak is at least this many times its mean.
        chisq_thresh: A hit's reduced chi-square is at most this. Very strong pulses fail that test:
            ``inf`` keeps them.
        null_thresh: The reduced chi-square of a flat line through a hit is at least this.
        prefilter: Pass over the bins that SETI@home's client does, which can lose hits.
        power_thresh: With ``prefilter``, a bin needs a point above this many times its average.
        keep: List the "hits", every fit that passes the gates and is "evaluated", or "all" fits.
        device: A name or a `Context`; by default where ``power`` is.

    >>> power = np.random.default_rng(1).exponential(size=(64, 100))
    >>> power[:, 70] += 12 * 0.5 ** (((np.arange(64) - 25) / 3.5) ** 2)
    >>> found = vp.gaussfit(power, 3.5)
    >>> found.best["bin"], 25 in found.hits["offset"]
    (70, True)
    """
    context = context_for(device)
    hits, best, skipped_bins = _native.gaussfit(
        context.native,
        take(power, "power", context),
        real(sigma, "sigma"),
        integer(rebin, "rebin"),
        real(integrations, "integrations"),
        real(peak_thresh, "peak_thresh"),
        real(chisq_thresh, "chisq_thresh"),
        real(null_thresh, "null_thresh"),
        bool(prefilter),
        real(power_thresh, "power_thresh"),
        text(keep, "keep"),
    )
    best_row = {name: values.item() for name, values in give_table(best).items()}
    return GaussFitResult(give_table(hits), best_row or None, skipped_bins)

"""The search for bell-shaped pulses."""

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
    """What `gaussfit` found."""

    hits: Table
    """A row for each hit, with the columns "batch", "bin", "offset", "peak", "mean", "chisq", "null_chisq",
    "score" and "z". They are sorted by the first three. The batch is the flat index over the axes
    before time."""
    best: dict[str, Any] | None
    """One such row: the hit with the highest z or, if there are no hits, the evaluated fit with the highest.
    Test "seti" goes by score, among the fits that meet ``chisq_thresh``. The first wins a tie."""
    skipped_bins: int
    """How many bins were not searched because they are all zero, or hold NaN or infinity."""
    spectra_per_point: float
    """The noise that the statistics assume, as the number of raw spectra whose sum is as noisy as a point.
    It is infinite for input without noise."""


def _real_if_given(value: float | None, name: str) -> float | None:
    return None if value is None else real(value, name)


def gaussfit(
    power: AnyArray,
    sigma: float,
    *,
    rebin: int = 1,
    test: Literal["auto", "seti"] | None = None,
    keep: Literal["hits", "evaluated", "all"] = "hits",
    spectra_per_point: float | None = None,
    integrations: float | None = None,
    peak_thresh: float | None = None,
    chisq_thresh: float | None = None,
    null_thresh: float | None = None,
    prefilter: bool | None = None,
    power_thresh: float | None = None,
    device: DeviceLike = "auto",
) -> GaussFitResult:
    """Slides a bell curve along time in every bin of a spectrogram, and reports where it fits.

    By default it measures the noise. A fit is then a hit if it stands out from the noise, and looks more
    like a bell than like a spike or a step.

    The options from ``integrations`` to ``power_thresh`` belong to another test, that of SETI@home's client.
    Giving any of them selects it.

    Args:
        power: Linear powers, raw or averaged, as ``[..., time, bin]``. A negative one is a ValueError.
        sigma: The pulse's half width at half maximum, in co-added points.
        rebin: Consecutive spectra to add into one point. It must leave 16 to 1024 points.
        test: "auto", the default, or the client's "seti", which suits raw spectra and rejects strong pulses.
        keep: List the "hits", every fit that passes the gates and is "evaluated", or "all" fits.
        spectra_per_point: For "auto": the noise's mean² / variance in a point, in place of measuring it.
        integrations: Independent power spectra that were added or averaged into each one of ``power``;
            by default 1.
        peak_thresh: A hit's peak is at least this many times its mean; by default 3.2.
        chisq_thresh: A hit's reduced chi-square is at most this; by default 1.42.
        null_thresh: The reduced chi-square of a flat line through a hit is at least this; by default 2.1.
        prefilter: Skip the bins that the client skips. This can lose hits.
        power_thresh: With ``prefilter``, a bin needs a point above this many times its average; by default 3.
        device: A name or a `Context`; by default where ``power`` is.

    Returns:
        A `GaussFitResult`, with a table of the hits and the best fit.

    >>> power = np.random.default_rng(1).exponential(size=(64, 100))
    >>> power[:, 70] += 12 * 0.5 ** (((np.arange(64) - 25) / 3.5) ** 2)
    >>> found = vp.gaussfit(power, 3.5)
    >>> found.best["bin"], 25 in found.hits["offset"]
    (70, True)
    """
    context = context_for(device)
    if test is None and prefilter is not None:
        test = "seti"
    hits, best, skipped_bins, noise = _native.gaussfit(
        context.native,
        take(power, "power", context),
        real(sigma, "sigma"),
        integer(rebin, "rebin"),
        _real_if_given(integrations, "integrations"),
        _real_if_given(peak_thresh, "peak_thresh"),
        _real_if_given(chisq_thresh, "chisq_thresh"),
        _real_if_given(null_thresh, "null_thresh"),
        bool(prefilter),
        _real_if_given(power_thresh, "power_thresh"),
        text(keep, "keep"),
        None if test is None else text(test, "test"),
        _real_if_given(spectra_per_point, "spectra_per_point"),
    )
    best_row = {name: values.item() for name, values in give_table(best).items()}
    return GaussFitResult(give_table(hits), best_row or None, skipped_bins, noise)

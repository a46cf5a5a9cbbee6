"""Finds the Gaussians in a raw SETI@home work unit, with NumPy's or CuPy's FFT in front of voxpace.

    python examples/work_unit.py reference_work_unit.sah [--cupy] [--chirp-rates HZ_PER_S ...]

The client tries thousands of chirp rates. The defaults here are the two at which the official result for
SETI@home's reference work unit has its six Gaussians.
"""

from __future__ import annotations

import argparse
import base64
import importlib
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

import voxpace as vp

OFFICIAL_CHIRP_RATES = [39.173824038504, 49.451592142226]
FFT_LENGTH = 16384
WIDTH_PER_SIGMA = 2.35482


class WorkUnit:
    """An XML-like header, then one-bit complex samples as text."""

    def __init__(self, path: Path) -> None:
        header, marker, self._text = path.read_bytes().partition(b'encoding="x-setiathome">')
        if not marker:
            raise SystemExit(f"{path} is not a SETI@home work unit")
        self._header = header.decode("latin-1")

    def number(self, tag: str) -> float:
        """The last value with this tag: the subband's sample rate comes after the recorder's."""
        return float(re.findall(f"<{tag}>([^<]*)<", self._header)[-1])

    def sigma(self) -> float:
        """How many points a fixed source takes to drift through the beam, as a standard deviation."""
        beam_degrees = self.number("beam_width") * self.number("center_freq") * 1e6 / self.number("center")
        degrees_per_point = self.number("true_angle_range") / self.number("gauss_pot_length")
        return beam_degrees / WIDTH_PER_SIGMA / degrees_per_point

    def samples(self) -> Any:
        count = int(self.number("nsamples"))
        # Each character holds six bits, lowest first. Backwards, that is Base64 with another alphabet.
        characters = b"".join(self._text.splitlines())[: 4 * math.ceil(count / 12)]
        alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
        backwards = characters[::-1].translate(bytes.maketrans(bytes(range(32, 96)), alphabet))
        words = np.frombuffer(base64.b64decode(backwards)[::-1], ">u2", count // 8)
        # A word holds eight samples from its low end, each with the sign of its real part above the other.
        pairs = (words[:, None] >> np.arange(0, 16, 2)) & 3
        return np.array([-1 - 1j, -1 + 1j, 1 - 1j, 1 + 1j])[pairs.ravel()]


def flatten_baseline(xp: Any, samples: Any, block_length: int, boxcar: int) -> Any:
    """Divides out the receiver's response. SETI@home's transform has a plus sign, so it is our inverse."""
    spectra = xp.fft.fftshift(xp.fft.ifft(samples.reshape(-1, block_length)), axes=1)
    power = xp.abs(spectra) ** 2
    totals = xp.cumsum(power, axis=1)
    levels = (totals[:, boxcar - 1 :] - (totals - power)[:, : 1 - boxcar]) / boxcar
    levels = xp.pad(levels, ((0, 0), (boxcar // 2 - 1, boxcar // 2)), mode="edge")
    return xp.fft.fft(xp.fft.ifftshift(spectra / xp.sqrt(levels), axes=1)).ravel()


def power_over_time(xp: Any, samples: Any, sample_rate: float, chirp_rate: float) -> Any:
    """The spectrogram in which a signal that drifts at this rate stays in one bin."""
    seconds = xp.arange(samples.size) / sample_rate
    phase = math.pi * float(np.float32(chirp_rate)) * seconds**2  # the client rounds the rate
    return xp.abs(xp.fft.ifft((samples * xp.exp(1j * phase)).reshape(-1, FFT_LENGTH))) ** 2


def main() -> None:
    parser = argparse.ArgumentParser(description="Finds the Gaussians in a raw SETI@home work unit.")
    parser.add_argument("work_unit", type=Path)
    parser.add_argument("--cupy", action="store_true", help="do all the work on an NVIDIA GPU")
    parser.add_argument("--chirp-rates", type=float, nargs="+", default=OFFICIAL_CHIRP_RATES, help="in Hz/s")
    arguments = parser.parse_args()
    xp = importlib.import_module("cupy" if arguments.cupy else "numpy")

    unit = WorkUnit(arguments.work_unit)
    block_length, boxcar = int(unit.number("bsmooth_chunk_size")), int(unit.number("bsmooth_boxcar_length"))
    samples = flatten_baseline(xp, xp.asarray(unit.samples()), block_length, boxcar)
    sample_rate = unit.number("sample_rate")
    bins_below_base = FFT_LENGTH // (2 * int(unit.number("ifft_len")))

    print("chirp_rate,bin,offset,frequency_hz,peak,mean,chisq,null_chisq,score")
    for chirp_rate in arguments.chirp_rates:
        power = power_over_time(xp, samples, sample_rate, chirp_rate)
        hits = vp.gaussfit(
            power[:, 1:],  # bin 0 holds the receiver's own offset
            unit.sigma(),
            rebin=len(power) // int(unit.number("gauss_pot_length")),
        ).hits
        for row, fft_bin in enumerate(hits["bin"] + 1):
            from_base = (fft_bin + bins_below_base) % FFT_LENGTH - bins_below_base
            frequency = unit.number("base") + from_base * sample_rate / FFT_LENGTH
            values = (f"{hits[name][row]:.6f}" for name in ("peak", "mean", "chisq", "null_chisq", "score"))
            print(chirp_rate, fft_bin, hits["offset"][row], f"{frequency:.3f}", *values, sep=",")


if __name__ == "__main__":
    main()

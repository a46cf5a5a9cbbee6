import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2

import voxpace as vp

COLUMNS = ["batch", "bin", "offset", "peak", "mean", "chisq", "null_chisq", "score", "z"]


def with_pulse(shape, bin_, offset, sigma, height=12.0, seed=0):
    power = np.random.default_rng(seed).exponential(size=shape)
    power[..., bin_] += height * 0.5 ** (((np.arange(shape[-2]) - offset) / sigma) ** 2)
    return power.astype(np.float32)


def plain_fit(powers, offset, sigma, rebin):
    """The peak, mean, chisq, null_chisq and score of one bin at one offset."""
    points = powers.astype(float).reshape(-1, rebin).sum(axis=1)
    points /= points.mean()
    length, half_width = len(points), int(sigma + 0.5)
    distance = abs(np.arange(length) - offset)
    curve = np.exp(-0.693 * (distance / sigma) ** 2)
    mean = points[distance > 2 * half_width].mean()
    peak = np.average(points - mean, weights=curve * (distance <= half_width))
    variance = mean**2 * (1 + 2 * np.sqrt(max(peak / mean, 0) * curve)) / rebin
    chisq, null = (np.mean((points - mean - height * curve) ** 2 / variance) for height in (peak, 0))

    def log_odds(chisq, null):
        curve_tail = chi2.logsf(max(length * chisq, length), length - 2)
        return curve_tail - chi2.logsf(max(length * null, length + 1), length - 1)

    return peak, mean, chisq, null, log_odds(chisq, null) - log_odds(1.42, 2.1)


@st.composite
def searches(draw):
    length, rebin = draw(st.integers(16, 90)), draw(st.sampled_from([1, 1, 2, 5]))
    sigma = draw(st.floats(0.5, (length - 2) // 4 + 0.49))
    shape = (*draw(st.lists(st.integers(1, 2), max_size=2)), length * rebin, draw(st.integers(1, 5)))
    noise = np.random.default_rng(draw(st.integers(0, 1000))).exponential(100, shape)
    power = noise.astype(draw(st.sampled_from([np.float32, np.uint16])), order=draw(st.sampled_from("CF")))
    return power[..., :: draw(st.sampled_from([1, -1])), :], sigma, rebin


@given(searches(), st.data())
def test_matches_numpy_and_scipy(device, search, data):
    power, sigma, rebin = search
    fits = vp.gaussfit(power, sigma, rebin=rebin, test="seti", keep="all", device=device).hits
    spectra, bins = power.shape[-2:]
    batches = power.reshape(-1, spectra, bins)
    offsets = range(int(sigma + 0.5), spectra // rebin - int(sigma + 0.5))
    places = [(batch, bin_, t) for batch in range(len(batches)) for bin_ in range(bins) for t in offsets]
    assert list(fits) == COLUMNS
    assert_array_equal(np.transpose([fits[name] for name in COLUMNS[:3]]), places)
    for row in data.draw(st.lists(st.integers(0, len(places) - 1), min_size=4, max_size=4)):
        batch, bin_, offset = places[row]
        *values, score = plain_fit(batches[batch, :, bin_], offset, sigma, rebin)
        assert_allclose([fits[name][row] for name in COLUMNS[3:7]], values, rtol=1e-3, atol=1e-5)
        if np.isfinite(score):  # SciPy's tails underflow
            assert fits["score"][row] == pytest.approx(score, abs=1e-2, rel=1e-3)


def test_seti_hits_are_the_fits_that_meet_the_thresholds(device):
    power = with_pulse((3, 64, 200), 70, 25, 3.5)
    power[1, 5, 3] = np.nan
    fits = vp.gaussfit(power, 3.5, test="seti", keep="evaluated", device=device).hits
    found = vp.gaussfit(power, 3.5, test="seti", device=device)
    is_hit = (fits["peak"] >= 3.2 * fits["mean"]) & (fits["chisq"] <= 1.42) & (fits["null_chisq"] >= 2.1)
    assert 0 < is_hit.sum() < len(is_hit)
    for name in COLUMNS:
        assert_array_equal(found.hits[name], fits[name][is_hit], strict=True)
    assert found.best == {name: found.hits[name][found.hits["score"].argmax()] for name in COLUMNS}
    assert found.skipped_bins == 1


def test_integrated_spectra_fit_like_those_that_rebin_adds():
    power = with_pulse((64 * 9, 4), 2, 300, 30, height=2)
    added = vp.gaussfit(power, 3.5, rebin=9, test="seti", keep="all").hits
    averaged = vp.gaussfit(power.reshape(64, 9, 4).mean(axis=1), 3.5, integrations=9, keep="all").hits
    for name in COLUMNS:
        assert_allclose(averaged[name], added[name], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("spectra", "height"), [(1, 100), (1, 1e6), (102, 1), (102, 1e4)])
def test_finds_strong_pulses_and_those_in_averaged_spectra(device, spectra, height):
    power = np.random.default_rng(0).gamma(spectra, 1 / spectra, (64, 500))
    power[:, 70] += height * 0.5 ** (((np.arange(64) - 25) / 3.5) ** 2)
    found = vp.gaussfit(power, 3.5, device=device)
    assert set(found.hits["bin"]) == {70}
    assert found.best == {name: found.hits[name][found.hits["z"].argmax()] for name in COLUMNS}
    assert found.best["offset"] == 25
    assert found.spectra_per_point == pytest.approx(spectra, rel=0.05)
    assert vp.gaussfit(power, 3.5, spectra_per_point=7, device=device).spectra_per_point == 7


@pytest.mark.parametrize(
    "option",
    [
        {"test": "seti"},
        {"integrations": 1},
        {"peak_thresh": 3.2},
        {"chisq_thresh": 1.42},
        {"null_thresh": 2.1},
        {"power_thresh": 3},
        {"prefilter": True},
        {"prefilter": False},
    ],
)
def test_any_option_of_the_client_selects_its_test_which_rejects_strong_pulses(option):
    assert len(vp.gaussfit(with_pulse((64, 50), 7, 25, 3.5, height=1000), 3.5, **option).hits["bin"]) == 0


def test_finds_nothing_in_zeros(device):
    found = vp.gaussfit(np.zeros((64, 5), np.float32), 3, device=device)
    assert {name: len(column) for name, column in found.hits.items()} == dict.fromkeys(COLUMNS, 0)
    assert (found.best, found.skipped_bins) == (None, 5)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"sigma": 16}, ValueError, "below 15.5"),
        ({"sigma": "wide"}, TypeError, "sigma"),
        ({"rebin": 3}, ValueError, "try rebin 1, 2, 4"),
        ({"rebin": 1.5}, TypeError, "rebin"),
        ({"test": "best"}, ValueError, "test must be"),
        ({"test": "auto", "integrations": 4}, ValueError, "integrations belongs to test 'seti'"),
        ({"power": 10 * np.log10(with_pulse((64, 9), 7, 25, 3))}, ValueError, "negative powers"),
        ({"power": with_pulse((64, 9), 7, 25, 3) - 1, "test": "seti"}, ValueError, "negative powers"),
        ({"keep": "best"}, ValueError, "keep"),
        ({"null_thresh": np.nan}, ValueError, "null_thresh"),
        ({"power": np.ones(64)}, ValueError, "power"),
        ({"power": np.ones((64, 2), complex)}, TypeError, "power"),
    ],
)
def test_bad_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        vp.gaussfit(**{"power": np.ones((64, 2)), "sigma": 3, **arguments})


def test_the_example_finds_the_six_official_gaussians(data_file):
    example = Path(__file__).parents[3] / "examples" / "work_unit.py"
    command = [sys.executable, example, data_file("radio/reference_work_unit.sah")]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    found = np.genfromtxt(lines, delimiter=",", names=True)
    *official, best = json.loads(data_file("radio/gaussfit_cases.json").read_text())["official_v8"]
    assert found[["bin", "offset"]].tolist() == [(each["bin"], each["offset"]) for each in official]
    names = {"peak": "peak_power", "mean": "mean_power", "chisq": "chisqr", "null_chisq": "null_chisqr"}
    for ours, theirs in names.items():
        assert_allclose(found[ours], [each[theirs] for each in official], rtol=1e-4)
    assert found[["bin", "offset"]][found["score"].argmax()].tolist() == (best["bin"], best["offset"])
    assert f"<freq>{found['frequency_hz'][0]:.3f}" in data_file("radio/reference_result_unit.sah").read_text()

import json
import re
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import voxpace as vp
from test_gaussfit import COLUMNS, with_pulse


def filterbank(values, bits, **fields):
    """The bytes of a file that holds values[time, IF, channel]."""

    def string(text):
        return struct.pack("<i", len(text)) + text.encode()

    def encoded(value):
        if type(value) is str:
            return string(value)
        return struct.pack({int: "<i", float: "<d", np.int8: "b"}[type(value)], value)

    fields = {
        "source_name": "test",
        "nbits": bits,
        "nifs": values.shape[1],
        "nchans": values.shape[2],
        **fields,
    }
    header = b"".join(string(key) + encoded(value) for key, value in fields.items())
    if bits < 8:
        data = np.packbits((values.astype(int)[..., None] >> np.arange(bits)) & 1, bitorder="little")
    else:
        data = values.astype({8: "u1", 16: "<u2", 32: "<f4"}[bits])
    return string("HEADER_START") + header + string("HEADER_END") + data.tobytes()


def table_in(text):
    return np.genfromtxt(text.splitlines(), delimiter=",", names=True, ndmin=1)


def assert_same_fits(table, fits):
    assert len(table) > 0
    for name in COLUMNS:
        assert_array_equal(table[name], fits[name], err_msg=name)


def test_lists_and_plots_what_python_finds(run_voxpace, tmp_path, device):
    power = with_pulse((2, 2, 200, 30), 7, 120, 8, height=4)
    np.save(tmp_path / "power.npy", power)
    flags = ["--sigma", 4, "--rebin", 2, "--peak-thresh", 2, "--chisq-thresh", "inf", "--null-thresh", 1.5]
    done = run_voxpace("gaussfit", "power.npy", *flags, "--device", device, "-o", "a.csv", "--plot", "a.png")
    found = vp.gaussfit(power, 4, rebin=2, peak_thresh=2, chisq_thresh=np.inf, null_thresh=1.5, device=device)
    table = table_in((tmp_path / "a.csv").read_text())
    assert list(table.dtype.names) == COLUMNS
    assert_same_fits(table, found.hits)
    assert "batch {batch}, bin {bin}, offset {offset}".format(**found.best) in done.stderr

    run_voxpace("convert", "a.png", "a.npy")
    red, _, blue = np.load(tmp_path / "a.npy").astype(int).transpose(2, 0, 1)
    curve = red > blue + 100
    assert (blue > red + 50).any()
    assert np.median(np.flatnonzero(curve[curve.any(axis=1)][0])) / curve.shape[1] == pytest.approx(
        0.6, abs=0.04
    )


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16, 32])
def test_reads_filterbanks_of_every_depth_in_any_blocks(run_voxpace, tmp_path, bits):
    values = np.random.default_rng(bits).integers(0, 2 ** min(bits, 16), (96, 2, 13))
    (tmp_path / "a.fil").write_bytes(filterbank(values, bits, fch1=1500.0, foff=-0.25, tsamp=0.5))
    fits = vp.gaussfit(values.transpose(1, 0, 2), 2, rebin=3, keep="all").hits
    for block_bytes in (10**6, 2000):
        flags = ["--sigma", 2, "--rebin", 3, "--keep", "all", "--block-bytes", block_bytes]
        table = table_in(run_voxpace("gaussfit", "a.fil", *flags).stdout)
        assert_same_fits(table, fits)
    assert_allclose(table["frequency_mhz"], 1500 - 0.25 * fits["bin"])
    assert_allclose(table["time_s"], 1.5 * (fits["offset"] + 0.5))


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("signed", "level", "is_refused"),
    [
        (1, 128, False),  # SIGPROC's unsigned
        (1, 30, False),
        (0, 200, False),
        (-1, 64, False),  # SIGPROC's signed
        (-1, 128, True),
        (-1, 0, True),
        (1, 0, True),  # PRESTO's signed
    ],
)
def test_obeys_the_sign_of_a_filterbank(run_voxpace, tmp_path, bits, signed, level, is_refused):
    values = (np.random.default_rng(0).normal(level, 6, (64, 1, 20)) * 2 ** (bits - 8)).astype(int)
    (tmp_path / "a.fil").write_bytes(filterbank(values, bits, signed=np.int8(signed), tsamp=1.0))
    done = run_voxpace("gaussfit", "a.fil", "--sigma", 3, "--keep", "all", status=int(is_refused))
    if is_refused:
        assert "negative powers" in done.stderr
    else:
        assert_same_fits(table_in(done.stdout), vp.gaussfit(values[:, 0], 3, keep="all").hits)


def test_measures_the_noise_of_a_long_recording_once_and_finds_wide_pulses(run_voxpace, tmp_path):
    power = np.random.default_rng(0).gamma(102, size=(2000, 1, 40))
    power[:, 0, 7] += 102 * 0.5 ** (((np.arange(2000) - 1500) / 12) ** 2)
    (tmp_path / "a.fil").write_bytes(filterbank(power, 32))
    whole, blocks = (
        run_voxpace("gaussfit", "a.fil", "--sigma", 12, "--block-bytes", n) for n in (10**7, 5000)
    )
    assert (blocks.stdout, blocks.stderr) == (whole.stdout, whole.stderr)
    assert set(table_in(whole.stdout)["bin"]) == {7}
    assert int(re.search(r"bin 7, offset (\d+)", whole.stderr)[1]) == pytest.approx(1500, abs=2)
    assert float(re.search(r"spectra per point: (\S+)", whole.stderr)[1]) == pytest.approx(102, rel=0.05)


@pytest.mark.parametrize(("name", "rebin"), [("frb180417_8bit.fil", 160), ("gbt_sgrb2_32bit.fil", 1)])
def test_reads_real_filterbanks(run_voxpace, data_file, name, rebin):
    facts = json.loads(data_file("radio/filterbank.json").read_text())[name]
    path, header = data_file(f"radio/{name}"), facts["header"]
    power = np.fromfile(path, facts["dtype"], offset=facts["header_bytes"]).reshape(
        facts["shape_time_channel"]
    )
    table = table_in(run_voxpace("gaussfit", path, "--sigma", 7, "--rebin", rebin, "--keep", "all").stdout)
    assert_same_fits(table, vp.gaussfit(power, 7, rebin=rebin, keep="all").hits)
    assert_allclose(table["frequency_mhz"], header["fch1"] + header["foff"] * table["bin"], rtol=1e-15)
    assert_allclose(table["time_s"], header["tsamp"] * rebin * (table["offset"] + 0.5))


@pytest.mark.parametrize("block_bytes", [10**7, 5000, 600])
@pytest.mark.parametrize(("test", "merit"), [("auto", "z"), ("seti", "score")])
def test_windows_cover_a_long_recording_and_report_each_place_once(
    run_voxpace, tmp_path, block_bytes, test, merit
):
    values = np.random.default_rng(0).exponential(size=(2 * 1111, 2, 3)).astype(np.float32)
    (tmp_path / "long.fil").write_bytes(filterbank(values, 32))
    flags = ["--sigma", 3, "--rebin", 2, "--test", test, "--keep", "all", "--block-bytes", block_bytes]
    table = table_in(run_voxpace("gaussfit", "long.fil", *flags).stdout)

    scores = np.full((2, 3, 1111), -np.inf)
    for start in [*range(0, 1111 - 64, 32), 1111 - 64]:
        fits = vp.gaussfit(
            values[2 * start : 2 * start + 128].transpose(1, 0, 2), 3, rebin=2, test=test, keep="all"
        ).hits
        np.maximum.at(scores, (fits["batch"], fits["bin"], start + fits["offset"]), fits[merit])
    assert_array_equal(table[merit], scores[..., 3:-3].ravel())
    assert_array_equal(table["offset"], np.tile(np.arange(3, 1108), 6))
    assert np.isin(table["offset"] - table["window_start"], range(3, 61)).all()


def test_finds_pulses_on_the_edges_of_windows_and_blocks(run_voxpace, tmp_path):
    centres = [3, 31, 32, 61, 63, 64, 95, 96, 127, 128, 1055, 1056, 1087, 1096]
    power = 1 + 8 * 0.5 ** (((np.arange(1100)[:, None] - centres) / 3) ** 2)
    (tmp_path / "a.fil").write_bytes(filterbank(power[:, None], 32))
    command = ["gaussfit", "a.fil", "--sigma", 3, "--null-thresh", 0.5]
    text = run_voxpace(*command).stdout
    assert set(enumerate(centres)) <= set(table_in(text)[["bin", "offset"]].tolist())
    for block_bytes in (1, 1000, 11000):
        assert run_voxpace(*command, "--block-bytes", block_bytes).stdout == text


def test_a_window_with_no_floor_does_not_hide_the_fit_of_the_next(run_voxpace, tmp_path):
    power = np.zeros((96, 1))
    power[48], power[64:] = 50, 1
    np.save(tmp_path / "a.npy", power)
    flags = ["--sigma", 2, "--test", "seti", "--window", 64, "--keep", "all"]
    table = table_in(run_voxpace("gaussfit", "a.npy", *flags).stdout)
    (fit,) = table[table["offset"] == 48]
    assert fit["window_start"] == 32
    assert np.isfinite(fit["score"])


def test_verbose_counts_the_launches_of_every_block(run_voxpace, tmp_path, device):
    if device == "cpu":
        pytest.skip("the CPU has no launches")
    np.save(tmp_path / "a.npy", with_pulse((64, 30), 7, 20, 3))
    done = run_voxpace("gaussfit", "a.npy", "--sigma", 3, "--block-bytes", 1, "--device", device, "--verbose")
    assert int(re.search(r"(\d+) launches", done.stderr)[1]) >= 2 * 30


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda file: file[:-3], "truncated after 63 whole spectra"),
        (lambda file: file[:30], "truncated"),
        (lambda file: file[1:], "not a SIGPROC"),
        (lambda file: file.replace(b"nifs", b"nofs"), "unknown keyword 'nofs'"),
        (lambda file: file.replace(b"nbits\x08", b"nbits\x03"), "nbits is 3"),
        (lambda file: file.replace(b"nchans\x08", b"nchans\x00"), "nchans is 0"),
        (lambda file: file.replace(b"nsamples\x40", b"nsamples\x41"), "truncated after 64"),
        (lambda file: file.replace(b"\x04\0\0\0test", b"\xff\xff\xff\x7ftest"), "damaged"),
    ],
)
def test_refuses_a_damaged_filterbank(run_voxpace, tmp_path, change, words):
    (tmp_path / "bad.fil").write_bytes(change(filterbank(np.ones((64, 1, 8)), 8, nsamples=64)))
    error = run_voxpace("gaussfit", "bad.fil", "--sigma", 3, "-o", "hits.csv", status=1).stderr
    assert "bad.fil" in error
    assert words in error
    assert not (tmp_path / "hits.csv").exists()


def test_cuts_a_recording_only_when_asked(run_voxpace, tmp_path):
    values = np.random.default_rng(0).integers(0, 256, (3002, 1, 2))
    (tmp_path / "cut.fil").write_bytes(filterbank(values, 8)[:-1])
    command = ["gaussfit", "cut.fil", "--sigma", 3, "--rebin", 2, "--keep", "all"]
    assert "--spectra 3000" in run_voxpace(*command, "--spectra", 3001, status=1).stderr
    assert "3001" in run_voxpace(*command, "--spectra", 3002, status=1).stderr
    assert "--window" in run_voxpace(*command, "--spectra", 100, "--window", 51, status=1).stderr
    assert table_in(run_voxpace(*command, "--spectra", 3000).stdout)["offset"].max() == 1496

"""What the command says on machines where something is missing. The NVIDIA driver is a stand-in."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import voxpace as vp

FAKE_CUDA = (Path(vp.__file__).parent / "bin").resolve().parent / "fake_cuda"


@pytest.fixture
def pretend(monkeypatch, tmp_path):
    if not FAKE_CUDA.exists():
        pytest.skip("the stand-in driver is built with the C++ tests")
    np.save(tmp_path / "a.npy", [3, 1, 2])

    def pretend(version, arch, status=0):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(FAKE_CUDA), prepend=os.pathsep)
        for name, value in {"VERSION": version, "ARCH": arch, "STATUS": status}.items():
            monkeypatch.setenv(f"FAKE_CUDA_{name}", str(value))

    return pretend


@pytest.mark.parametrize(
    ("version", "arch", "advice"),
    [
        (13000, 0, "nvidia-smi"),
        (11080, 75, "driver 525"),
        (13000, 35, "pip install nvidia-cuda-nvrtc-cu12"),  # no NVRTC of ours knows a card this old
    ],
)
def test_an_unusable_card_is_explained_and_auto_still_works(pretend, run_voxpace, version, arch, advice):
    pretend(version, arch)
    listing = run_voxpace("devices")
    assert "cuda:0 " not in listing.stdout
    assert advice in listing.stderr
    assert advice in run_voxpace("minmax", "a.npy", "--device", "cuda", status=1).stderr
    assert run_voxpace("minmax", "a.npy").stdout == "min,max\n1,3\n"


@pytest.mark.parametrize(("status", "is_reset"), [(701, False), (702, True), (719, True), (999, True)])
def test_a_watchdog_reset_says_what_to_do(pretend, run_voxpace, status, is_reset):
    pretend(13000, 90, status)
    cards = [each for each in json.loads(run_voxpace("devices", "--json").stdout) if each["id"] == "cuda:0"]
    if not cards:
        pytest.skip("no NVRTC")
    assert cards[0]["watchdog"] is True
    message = run_voxpace("minmax", "a.npy", "--device", "cuda", status=1).stderr
    assert ("watchdog" in message, "restart" in message) == (is_reset, is_reset)


def test_no_opencl_platform_is_explained(run_voxpace, monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    listing = run_voxpace("devices")
    assert "opencl:" not in listing.stdout
    assert "apt install" in listing.stderr

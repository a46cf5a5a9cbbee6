"""Machines with several cards, a crowded card, or something missing. The drivers are stand-ins."""

import ctypes
import json
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import voxpace as vp

FAKE_DRIVERS = (Path(vp.__file__).parent / "bin").resolve().parent / "fake_drivers"
MIB = 2**20
CARD_BYTES = 64 * MIB


@pytest.fixture
def pretend(monkeypatch, tmp_path):
    if not FAKE_DRIVERS.exists():
        pytest.skip("the stand-in drivers are built with the C++ tests")
    np.save(tmp_path / "a.npy", [3, 1, 2])

    def pretend(version=13000, arch=90, status=0, integrated=0, opencl_gib=""):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(FAKE_DRIVERS), prepend=os.pathsep)
        monkeypatch.setenv("VOXPACE_NVRTC_DIR", str(FAKE_DRIVERS))
        monkeypatch.setenv("FAKE_OPENCL_GIB", opencl_gib)
        for name, value in {
            "VERSION": version,
            "ARCH": arch,
            "STATUS": status,
            "INTEGRATED": integrated,
        }.items():
            monkeypatch.setenv(f"FAKE_CUDA_{name}", str(value))

    return pretend


def in_new_process(work, *arguments):
    """Drivers are loaded once, so only a new process meets the stand-ins."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def fake_driver():
    driver = ctypes.CDLL("libcuda.so.1")
    driver.fake_create.restype = ctypes.c_void_p
    driver.fake_create.argtypes = ctypes.c_int, ctypes.c_size_t
    driver.fake_destroy.argtypes = (ctypes.c_void_p,)
    driver.fake_most_used.restype = ctypes.c_size_t
    return driver


def run_of(array, *arguments, **options):
    context = vp.Context(*arguments, **options)
    vp.minmax(array, device=context)
    return context.last_run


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
    [_, card] = json.loads(run_voxpace("devices", "--json").stdout)
    assert card["watchdog"] is True
    message = run_voxpace("minmax", "a.npy", "--device", "cuda", status=1).stderr
    assert ("watchdog" in message, "restart" in message) == (is_reset, is_reset)


@pytest.mark.posix("OpenCL loader")
def test_no_opencl_platform_is_explained(run_voxpace, monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    listing = run_voxpace("devices")
    assert "opencl:" not in listing.stdout
    assert "apt install" in listing.stderr


@pytest.mark.parametrize(
    ("machine", "name", "chosen"),
    [
        ({"arch": 0, "opencl_gib": "12 8"}, "gpu", "opencl:1"),
        ({"arch": 0, "opencl_gib": "12 8"}, "opencl", "opencl:1"),
        ({"arch": 0, "opencl_gib": "12"}, "gpu", "opencl:0"),
        ({"opencl_gib": "12 8"}, "gpu", "cuda:0"),
        ({"arch": "87 90", "integrated": 1}, "cuda", "cuda:1"),
        ({"integrated": 1, "opencl_gib": "12 8"}, "gpu", "opencl:1"),
        ({"integrated": 1, "opencl_gib": "12"}, "gpu", "cuda:0"),
    ],
)
def test_a_discrete_gpu_is_preferred(pretend, run_voxpace, machine, name, chosen):
    pretend(**machine)
    assert f"device {chosen} " in run_voxpace("devices", "--device", name, "--verbose").stderr


@pytest.mark.parametrize(
    ("arch", "target"),
    [
        (61, "sm_61"),
        (101, "sm_101"),
        (88, "compute_80"),
        (103, "compute_100"),
        (110, "compute_100"),
        (130, "compute_120"),
    ],
)
def test_a_card_that_nvrtc_does_not_know_gets_ptx(pretend, run_voxpace, monkeypatch, tmp_path, arch, target):
    pretend(arch=arch)
    monkeypatch.setenv("VOXPACE_CACHE_DIR", str(tmp_path / "cache"))
    run_voxpace("minmax", "a.npy", "--device", "cuda")
    [entry] = (tmp_path / "cache").iterdir()
    assert f"-arch={target}".encode() in entry.read_bytes()


def test_a_cached_kernel_is_compiled_again_only_if_damaged(pretend, run_voxpace, monkeypatch, tmp_path):
    pretend()
    monkeypatch.setenv("VOXPACE_CACHE_DIR", str(tmp_path / "cache"))

    def entry_after_a_run():
        run_voxpace("minmax", "a.npy", "--device", "cuda")
        [entry] = (tmp_path / "cache").iterdir()
        return entry, entry.stat().st_ino

    entry, written = entry_after_a_run()
    assert entry_after_a_run() == (entry, written)
    entry.write_bytes(entry.read_bytes()[:-1])
    assert entry_after_a_run() != (entry, written)


def use_the_second_card():
    host = np.arange(6.0)
    array = vp.to_device(host, "cuda:1")
    stream = fake_driver().fake_create(1, 0)
    assert run_of(host, "cuda").device == "cuda:0"
    assert run_of(array, "cuda:0").device == "cuda:0"
    assert run_of(array, "cuda").device == "cuda:1"
    assert run_of(array, "gpu").device == "cuda:1"
    assert run_of(array, "cuda", stream=1).device == "cuda:1"
    assert run_of(array, "cuda", stream=stream).device == "cuda:1"
    assert run_of(host, "cuda", stream=stream).device == "cuda:1"
    with pytest.raises(ValueError, match="stream belongs to cuda:1"):
        run_of(vp.to_device(host, "cuda:0"), "cuda", stream=stream)
    with pytest.raises(ValueError, match="stream belongs to cuda:1"):
        vp.Context("cuda:0", stream=stream)
    with pytest.raises(ValueError, match="not a CUDA stream"):
        vp.Context("cuda", stream=5)


def test_a_call_runs_on_the_card_of_its_arrays_or_stream(pretend):
    pretend(arch="90 90")
    in_new_process(use_the_second_card)


def share_a_card():
    driver = fake_driver()
    host = np.zeros(40 * MIB, np.uint8)
    vp.to_device(host[: 12 * MIB], "cuda")  # leaves an idle block
    taken = driver.fake_create(0, 44 * MIB)
    assert run_of(host, "cuda").peak_device_bytes <= 20 * MIB
    assert vp.to_device(host[: 17 * MIB], "cuda").size == 17 * MIB
    with pytest.raises(vp.OutOfMemory, match="free"):
        vp.to_device(host, "cuda")
    assert driver.fake_most_used(0) <= CARD_BYTES
    driver.fake_destroy(taken)
    assert vp.to_device(host, "cuda").size == host.size


def test_a_call_keeps_within_the_free_memory(pretend):
    pretend()
    in_new_process(share_a_card)


def count_memory_queries(calls):
    array = vp.to_device(np.arange(6.0), "cuda")
    vp.minmax(array)
    start, before = time.monotonic(), fake_driver().fake_memory_queries()
    for _ in range(calls):
        vp.minmax(array)
    return fake_driver().fake_memory_queries() - before, time.monotonic() - start


def test_small_calls_seldom_ask_for_the_free_memory(pretend):
    pretend()
    queries, seconds = in_new_process(count_memory_queries, 200)
    assert queries <= seconds / 0.02 + 1


def reset_between_calls(is_dropped_first):
    driver, context, host = fake_driver(), vp.Context("cuda"), np.arange(6.0)
    for _ in range(3):
        vp.minmax(host, device=context)
        # The pool would keep the small one, and release the large one.
        arrays = [vp.to_device(each, context) for each in (host, np.zeros(20 * MIB, np.uint8))]
        assert_array_equal(arrays[0], host)
        driver.fake_reset(0)
        with pytest.raises(ValueError, match="not device memory"):
            vp.minmax(arrays[0])
        if is_dropped_first:
            arrays.clear()
            vp.release_cached_memory()
        assert_array_equal(vp.to_device(host, context), host)
        arrays.clear()


@pytest.mark.parametrize("is_dropped_first", [True, False])
def test_calls_work_after_a_device_reset(pretend, is_dropped_first):
    pretend()
    in_new_process(reset_between_calls, is_dropped_first)

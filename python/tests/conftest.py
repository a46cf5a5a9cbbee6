"""`device` runs a test on every device, and `library` on every array library."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import voxpace as vp
from libraries import LIBRARIES, REQUIRED

# A shell starts background jobs with Ctrl-C ignored, which tests and their children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.setdefault("VOXPACE_CACHE_DIR", "")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes most of the GPU
settings.register_profile("voxpace", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("voxpace")

DATA = Path(os.environ.get("VOXPACE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))


def pytest_runtest_setup(item):
    if sys.platform == "win32" and (mark := item.get_closest_marker("posix")):
        pytest.skip(f"needs POSIX's {mark.args[0]}")


def device_ids():
    ids = [device.id for device in vp.devices()]
    chosen = os.environ.get("VOXPACE_TEST_DEVICES")
    if chosen is not None:
        ids = [each for each in ids if {each, each.partition(":")[0]} & set(chosen.split(","))]
    for family in {"cuda", "opencl"}.intersection(REQUIRED):
        assert any(each.startswith(family) for each in ids), f"{family} is required. {vp.device_problems()}"
    return ids


@pytest.fixture(scope="session", params=device_ids())
def device(request):
    return request.param


@pytest.fixture(scope="session", params=LIBRARIES)
def library(request):
    """See libraries.py. Those that are not installed, or need a missing GPU, are skipped."""
    return LIBRARIES[request.param]()


@pytest.fixture(scope="session")
def data_file():
    def find(name):
        path = DATA / name
        if not path.exists():
            (pytest.fail if "data" in REQUIRED else pytest.skip)(f"no test data: {path}")
        return path

    return find


@pytest.fixture
def run_voxpace(tmp_path):
    """Runs the command in the test's temporary folder, and checks its exit status."""

    def run(*arguments, status=0):
        command = [Path(vp.__file__).parent / "bin" / "voxpace", *map(str, arguments)]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            errors="backslashreplace",
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    return run

"""The array libraries whose arrays go in and come back."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import voxpace as vp

REQUIRED = os.environ.get("VOXPACE_REQUIRE", "").split(",")


@dataclass
class Library:
    name: str
    array_type: type
    from_numpy: Callable
    to_numpy: Callable
    on_gpu: bool = False


def require_cuda():
    if not any(device.id.startswith("cuda") for device in vp.devices()):
        pytest.skip("no CUDA device")


def require(module):
    """Imports an optional library. Without it the test is skipped, unless VOXPACE_REQUIRE names it."""
    is_required = module.partition(".")[0] in REQUIRED
    return importlib.import_module(module) if is_required else pytest.importorskip(module)


def numpy():
    return Library("numpy", np.ndarray, np.array, np.asarray)


def cupy():
    require_cuda()
    cp = require("cupy")
    return Library("cupy", cp.ndarray, cp.array, cp.asnumpy, on_gpu=True)


def torch_on(place):
    if place == "cuda":
        require_cuda()
    torch = require("torch")
    return Library(
        "torch",
        torch.Tensor,
        lambda a: torch.tensor(a, device=place),
        lambda t: t.cpu().numpy(),
        place == "cuda",
    )


def voxpace_on(family):
    chosen = os.environ.get("VOXPACE_TEST_DEVICES", family)
    if family not in chosen or not any(device.id.startswith(family) for device in vp.devices()):
        pytest.skip(f"no {family} device")
    return Library("voxpace", vp.Array, lambda a: vp.to_device(a, family), np.asarray, family != "cpu")


LIBRARIES = {
    "numpy": numpy,
    "voxpace_opencl": lambda: voxpace_on("opencl"),
    "cupy": cupy,
    "torch_cpu": lambda: torch_on("cpu"),
    "torch_cuda": lambda: torch_on("cuda"),
}

"""The array libraries whose arrays go in and come back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import voxpace as vp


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


def numpy():
    return Library("numpy", np.ndarray, np.array, np.asarray)


def cupy():
    require_cuda()
    cp = pytest.importorskip("cupy")
    return Library("cupy", cp.ndarray, cp.array, cp.asnumpy, on_gpu=True)


def torch_on(place):
    if place == "cuda":
        require_cuda()
    torch = pytest.importorskip("torch")
    return Library(
        "torch",
        torch.Tensor,
        lambda a: torch.tensor(a, device=place),
        lambda t: t.cpu().numpy(),
        place == "cuda",
    )


LIBRARIES = {
    "numpy": numpy,
    "cupy": cupy,
    "torch_cpu": lambda: torch_on("cpu"),
    "torch_cuda": lambda: torch_on("cuda"),
}

"""voxpace beside CuPy, cuCIM, PyTorch, pyclesperanto, CUB and NPP, on CUDA."""

import sys

import cupy
import pyclesperanto
import torch

import voxpace as vp
from harness import Machine, median_ms
from report import main

COPY_BYTES = 2 << 30


def free_memory() -> None:
    cupy.fft.config.get_plan_cache().clear()
    cupy.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()
    vp.release_cached_memory()


def open_machine() -> Machine:
    # It has an OpenCL queue of its own, which CUDA does not wait for.
    pyclesperanto.wait_for_kernel_to_finish()
    wait = cupy.cuda.runtime.deviceSynchronize
    source = cupy.random.default_rng(0).random(COPY_BYTES // 4, dtype=cupy.float32)
    target = cupy.empty_like(source)
    ms, _ = median_ms(lambda: target.data.copy_from_device(source.data, COPY_BYTES), wait)
    description = f"{vp.Context('cuda').device.name}; CuPy {cupy.__version__}, PyTorch {torch.__version__}"
    return Machine(description, wait, free_memory, 2 * COPY_BYTES / ms)


if __name__ == "__main__":
    sys.exit(main("gpu", open_machine))

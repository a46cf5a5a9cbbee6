"""voxpace beside NumPy, SciPy, OpenCV and SimpleITK, on the CPU."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import scipy
import SimpleITK

import voxpace as vp
from harness import Machine, median_ms
from report import main

COPY_BYTES = 256 << 20


def open_machine() -> Machine:
    cores = len(os.sched_getaffinity(0))
    sources = np.array_split(np.random.default_rng(0).random(COPY_BYTES // 8), cores)
    targets = [np.empty_like(part) for part in sources]
    with ThreadPoolExecutor(cores) as pool:
        ms, _ = median_ms(lambda: list(pool.map(np.copyto, targets, sources)), lambda: None)
    description = (
        f"{vp.devices()[0].name}, {cores} cores; NumPy {np.__version__}, SciPy {scipy.__version__}, "
        f"OpenCV {cv2.__version__}, SimpleITK {SimpleITK.__version__}"
    )
    return Machine(description, lambda: None, lambda: None, 2 * COPY_BYTES / ms)


if __name__ == "__main__":
    sys.exit(main("cpu", open_machine))

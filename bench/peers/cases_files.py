from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cases_segment import nuclei
from harness import Case, Peer, Trial

FILES = 200
SIDE = 1024
SIGMA = 2


def smoothing_a_folder() -> Trial:
    import tifffile
    from scipy import ndimage

    folder = TemporaryDirectory()  # goes with the functions below
    image = nuclei(SIDE)
    inputs = [Path(folder.name, f"{number}.tif") for number in range(FILES)]
    for number, path in enumerate(inputs):
        tifffile.imwrite(path, np.roll(image, number, axis=1))

    def ours() -> Path:
        results = Path(folder.name, "ours")
        options = ["--sigma", str(SIGMA), "--device", "cpu", "--out-dir", str(results), "--overwrite"]
        subprocess.run([sys.executable, "-m", "voxpace", "smooth", *map(str, inputs), *options], check=True)
        return results

    def loop() -> Path:
        results = Path(folder.name, "theirs")
        results.mkdir(exist_ok=True)
        for path in inputs:
            smooth = ndimage.gaussian_filter(tifffile.imread(path), SIGMA, output=np.float32)
            tifffile.imwrite(results / path.name, smooth)
        return results

    def agrees(*results: Path) -> bool:
        first, second = (tifffile.imread(each / inputs[-1].name) for each in results)
        return bool(np.allclose(first, second, rtol=0, atol=1))

    return Trial(3 * FILES * image.nbytes, ours, {"SciPy and tifffile": Peer(loop, agrees)})


GPU_CASES: list[Case] = []
CPU_CASES = [
    Case("smooth/folder", f"`voxpace smooth`, {FILES} TIFF files of {SIDE}² u16", smoothing_a_folder)
]

"""Tries an installed voxpace as a new user would: the example that is named, then the command."""

import runpy
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import numpy as np

import voxpace as vp


def run_command(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [Path(sysconfig.get_path("scripts"), "voxpace"), *arguments]
    return subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=False)


def main() -> None:
    assert Path(vp.__file__).is_relative_to(sys.prefix), vp.__file__
    files = {file.name for file in metadata.files("voxpace") or []}
    assert {"__init__.pyi", "py.typed", "LICENSE", "onetbb.txt", "teem.txt", "Apache-2.0"} <= files, files

    example = runpy.run_path(sys.argv[1])
    assert example["found"].count == 64

    image = example["image"].astype(np.uint16)
    name = "Zellkern é 細胞.npy"
    np.save(name, image)
    for ending in "png", "tif", "nii.gz", "nrrd", "npy":
        previous, name = name, f"細胞.{ending}"
        done = run_command("convert", previous, name)
        assert done.returncode == 0, done.stderr
    assert np.array_equal(np.load(name), image)
    assert "64 objects" in run_command("segment", "細胞.tif", "--table", "cells.csv").stdout
    assert run_command("segment").returncode == 2
    print(f"voxpace {vp.__version__} works in Python {sys.version.split()[0]}, on {sys.platform}")


if __name__ == "__main__":
    main()

"""Finds the NVRTC that pip or conda installed, for us or for CuPy or PyTorch."""

import sys
from pathlib import Path

_WHEEL_FOLDERS = ("cu13/lib", "cu13/bin/x86_64", "cuda_nvrtc/lib", "cuda_nvrtc/bin")
_CONDA_FOLDERS = ("lib", "Library/bin", "Library/bin/x64")


def installed_folders() -> list[Path]:
    folders = [Path(entry, "nvidia", folder) for entry in sys.path if entry for folder in _WHEEL_FOLDERS]
    folders += [Path(sys.prefix, folder) for folder in _CONDA_FOLDERS]
    return [folder for folder in folders if any(folder.glob("*nvrtc*"))]

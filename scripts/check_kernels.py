"""Compile the kernel variants in a folder with NVRTC, which needs no GPU.

A program run with VOXPACE_DUMP_KERNELS=FOLDER leaves there each variant that it used.
"""

from __future__ import annotations

import argparse
import ctypes
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"


class Nvrtc:
    def __init__(self, library: Path) -> None:
        for companion in library.parent.glob("libnvrtc-builtins.so.*"):
            ctypes.CDLL(str(companion))
        self._api = ctypes.CDLL(str(library))

    def compile(self, source: str, options: Sequence[str]) -> tuple[bool, str]:
        """Return whether the source compiles, and the compiler's log."""
        program = ctypes.c_void_p()
        self._api.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
        arguments = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        status = self._api.nvrtcCompileProgram(program, len(options), arguments)
        size = ctypes.c_size_t()
        self._api.nvrtcGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value)
        self._api.nvrtcGetProgramLog(program, log)
        self._api.nvrtcDestroyProgram(ctypes.byref(program))
        return status == 0, log.value.decode()


def variants_by_kernel(folder: Path) -> dict[str, list[Path]]:
    variants: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(folder.glob("*.cl")):
        variants[path.stem.rpartition("-")[0]].append(path)
    return variants


def unused_kernels(variants: dict[str, list[Path]]) -> list[str]:
    sources = "\n".join(path.read_text() for path in SOURCES.rglob("*.cl"))
    return sorted(set(re.findall(r"^KERNEL\s+void\s+(\w+)", sources, re.MULTILINE)) - set(variants))


def unguarded_features() -> list[str]:
    """Return each use of float64 or 64-bit atomics by a name that VOXPACE_HIDE cannot take away."""
    names = re.compile(r"\b(?:double\d*|atom_[a-z]+|atomic[A-Z]\w*|cl_khr_\w+)\b")
    return [
        f"{path.relative_to(SOURCES)}: {name}"
        for pattern in ("*.cl", "*.h")
        for path in sorted(SOURCES.rglob(pattern))
        if path.name not in ("cuda.cl", "opencl.cl")
        for name in names.findall(re.sub(r"//.*", "", path.read_text()))
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--nvrtc", type=Path, help="the library; without it nothing is compiled")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--most", type=int, help="variants to compile of each kernel; by default all")
    parser.add_argument("--complete", action="store_true", help="fail if a kernel in src has no variant here")
    parser.add_argument("--resources", action="store_true", help="print registers, spills and local memory")
    parser.add_argument("--without", nargs="+", default=(), help="features to leave out, such as HAS_PTX")
    args = parser.parse_args()

    if unguarded := unguarded_features():
        print("use the dialect's names in place of:", ", ".join(unguarded))
        return 1
    variants = variants_by_kernel(args.folder)
    if args.complete and (unused := unused_kernels(variants)):
        print("never launched:", ", ".join(unused))
        return 1
    if args.nvrtc is None:
        print(f"{len(variants)} kernels were launched")
        return 0

    nvrtc = Nvrtc(args.nvrtc)
    features = ("HAS_FLOAT64", "HAS_INT64_ATOMICS", "HAS_PTX", "IS_GPU")
    dialect = "".join(f"#define {name} {int(name not in args.without)}\n" for name in features)
    dialect += (SOURCES / "backend/prelude/cuda.cl").read_text()
    options = [f"-arch={args.arch}", "-std=c++17", *(["--ptxas-options=-v"] if args.resources else [])]
    # Kernels that share a source have the same text, which is compiled once.
    texts = {path.read_text(): path for paths in variants.values() for path in paths[: args.most]}
    with ThreadPoolExecutor(cpu_count()) as pool:
        results = list(pool.map(lambda text: nvrtc.compile(dialect + text, options), texts))
    for (text, path), (compiled, log) in zip(texts.items(), results, strict=True):
        if args.resources or not compiled:
            defines = text.partition("#line")[0].replace("#define ", "").replace("\n", "; ")
            print(f"{path.name}: {defines}\n{log}")
    failures = sum(not compiled for compiled, _ in results)
    print(f"{args.arch}: {len(results) - failures} of {len(results)} variants compile")
    return 1 if failures or not results else 0


if __name__ == "__main__":
    sys.exit(main())

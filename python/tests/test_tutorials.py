"""The tutorials, followed from top to bottom in an empty folder."""

import codeop
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tutorials import FOLDER, MAX_PICTURE_BYTES, PAGES, follow, has_device, pictures


def lines(text):
    return [line.rstrip() for line in text.splitlines()]


def looks_the_same(drawn_path, kept_path):
    with Image.open(drawn_path) as drawn, Image.open(kept_path) as kept:
        # Each version of Matplotlib letters and places the axes a little differently.
        if drawn.info.get("Software", "") != kept.info["Software"]:
            return drawn.size == kept.size
        # Blocks of pixels are averaged, which hides the kept picture's small palette.
        blocks = [np.asarray(each.convert("RGB").reduce(8), float) for each in (drawn, kept)]
        return drawn.size == kept.size and abs(blocks[0] - blocks[1]).max() < 32


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.posix("shell")
def test_a_tutorial_prints_and_draws_what_it_shows(page, tmp_path, monkeypatch):
    if page.stem == "atlas" and not Path("/usr/share/mricron/templates").exists():
        pytest.skip("MRIcron's data is not installed")
    if page.stem == "cuda-kernel" and not has_device("opencl"):
        pytest.skip("no OpenCL device")
    monkeypatch.chdir(tmp_path)

    outputs = [(shown, printed) for shown, printed in follow(page) if shown is not None]
    assert len(outputs) == page.read_text(encoding="utf-8").count("```text")
    for shown, printed in outputs:
        assert lines(printed) == lines(shown)
    for name in pictures(page):
        assert looks_the_same(name, FOLDER / name), f"{name} has changed: run scripts/tutorial_pictures"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_blocks_can_be_pasted_at_pythons_prompt(page):
    # There, a loop or a function ends at its first empty line, and only there.
    for block in re.findall(r"^```py(?:thon)?\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        typed = []
        for line in [*block.splitlines(), ""]:
            typed.append(line)
            if codeop.compile_command("\n".join(typed)):
                typed = []
        assert typed == []


def test_every_picture_is_shown_and_small():
    kept = {path.name: path.stat().st_size for path in FOLDER.glob("*.png")}
    assert set(kept) == {name for page in PAGES for name in pictures(page)}
    assert max(kept.values()) < MAX_PICTURE_BYTES


@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
def test_the_cuda_kernel_compiles(tmp_path):
    page = (FOLDER / "cuda-kernel.md").read_text(encoding="utf-8")
    (tmp_path / "kernel.cu").write_text(re.search(r'source = """(.*?)"""', page, re.DOTALL)[1])
    subprocess.run(["nvcc", "--ptx", "--Werror=all-warnings", "kernel.cu"], cwd=tmp_path, check=True)

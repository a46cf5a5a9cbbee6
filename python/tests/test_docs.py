"""The manual's code. Blocks marked `python` run, as do the `voxpace` lines of pages and help texts. Blocks
marked `py` need a GPU or a cluster. tests/manual runs the C++ blocks, and the README's is an example."""

import os
import re
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import voxpace as vp
from libraries import require_cuda
from test_gaussfit_command import filterbank

BIN = Path(vp.__file__).parent / "bin"
ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = [page for page in PAGES if page.parent.name != "tutorials"]  # test_tutorials.py runs the rest


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize(
    "page", [page for page in GUIDES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "py")], ids=lambda page: page.name)
def test_blocks_that_need_more_hardware_parse(page):
    for block in blocks(page, "py"):
        compile(block, page.name, "exec")


def gpu_blocks(page):
    return [block for block in blocks(page, "py") if "import cupy" in block]


@pytest.mark.parametrize("page", [page for page in GUIDES if gpu_blocks(page)], ids=lambda page: page.name)
def test_gpu_blocks_run(page, tmp_path, monkeypatch):
    require_cuda()
    pytest.importorskip("cupy")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python") + gpu_blocks(page)), page.name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_is_of_a_known_kind(page):
    fences = re.findall(r"^\s*```(.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    assert set(fences[::2]) <= {"python", "py", "cpp", "sh", "text", "cmake"}


@pytest.fixture
def run_example(run_voxpace, tmp_path):
    """Runs a shell line among the files that examples name."""
    random = np.random.default_rng(0)
    scan = random.random((12, 10, 8), np.float32)
    volumes = {
        "scan": scan,
        "edited": np.minimum(scan, 0.9),
        "atlas": (4 * scan).astype(np.uint8),
        "fmri": random.random((*scan.shape, 3), np.float32),
    }
    for name, values in volumes.items():
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), tmp_path / f"{name}.nii.gz")
    frame = random.integers(0, 256, (48, 64), np.uint8)
    for name, pixels in {"frame10": frame, "frame11": np.roll(frame, 1, 1), "segments": frame // 64}.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    (tmp_path / "drift.fil").write_bytes(filterbank(random.exponential(size=(64, 1, 20)), 32))
    (tmp_path / "names.txt").write_text("1 cortex\n")
    (tmp_path / "plate").mkdir()
    spots = np.hypot(*(np.mgrid[:48, :64] % 16 - 8)) < 5
    for well in "A1", "A2":
        channels = random.poisson(100 + 200 * spots, (2, *spots.shape)).astype(np.uint16)
        metadata = {"axes": "CYX", "unit": "um"}
        tifffile.imwrite(
            tmp_path / f"plate/{well}.tif", channels, imagej=True, resolution=(1, 1), metadata=metadata
        )
    run_voxpace("diff", "scan.nii.gz", "edited.nii.gz", "-o", "edit.vxp")

    def run(line):
        # A benchmark would take minutes.
        command = ["bash", "-c", line.replace("voxpace bench", "voxpace bench --list")]
        environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        # The device is looked for only after the line has been parsed.
        lacks_device = re.fullmatch(r"voxpace: device '\w+' is not available.*\n", done.stderr)
        assert done.returncode == 0 or lacks_device, f"{line}: {done.stderr}"

    return run


def command_lines(page):
    text = page.read_text(encoding="utf-8")
    lines = "".join(blocks(page, "sh")).splitlines() + re.findall(r"^    (\S.*)", text, re.MULTILINE)
    return [line for line in lines if re.match(r"(source <\()?voxpace ", line)]


@pytest.mark.parametrize("page", [page for page in GUIDES if command_lines(page)], ids=lambda page: page.name)
@pytest.mark.posix("shell")
def test_command_lines_run(page, run_example):
    for line in command_lines(page):
        run_example(line)


@pytest.mark.posix("shell")
def test_every_command_has_help_with_an_example_that_runs(run_voxpace, run_example):
    listing = run_voxpace("--help").stdout
    commands = [path.stem.replace("_", "-") for path in (ROOT / "cli/commands").iterdir()]
    for command in [*commands, "completion"]:
        assert f"  {command} " in listing
        example = run_voxpace(command, "--help").stdout.partition("Example:")[2].strip()
        assert f"voxpace {command} " in example
        run_example(example)


def test_help_fits_a_terminal_and_names_choices_and_defaults(run_voxpace):
    options = run_voxpace("smooth", "--help").stdout.partition("Example:")[0]
    assert max(map(len, options.splitlines())) <= 80
    words = " ".join(options.split())
    assert "--axes INT,... The axes" in words
    assert "--overwrite Let an output" in words
    assert (
        "--nan propagate|omit Whether a NaN makes the result NaN, or is left out; by default propagate"
        in words
    )
    assert "The shell: bash, zsh, fish" in run_voxpace("completion", "--help").stdout


def test_the_readme_shows_the_example_that_is_built():
    assert blocks(ROOT / "README.md", "cpp") == [(ROOT / "examples/quick_start.cpp").read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

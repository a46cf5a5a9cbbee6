"""Follows a tutorial as its reader would. Run as a script, this remakes the tutorials' pictures."""

import contextlib
import importlib.util
import io
import os
import re
import subprocess
import tempfile
from pathlib import Path

import matplotlib as mpl
from PIL import Image, PngImagePlugin

import voxpace as vp

FOLDER = Path(__file__).parents[2] / "docs" / "tutorials"
PAGES = sorted(FOLDER.glob("*.md"))
# A block of code, and the text block right under it that shows its output.
STEP = re.compile(r"^```(python|py|sh)\n(.*?)^```\n(?:\s*```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
MAX_PICTURE_BYTES = 100_000


def has_device(family):
    return any(device.id.startswith(family) for device in vp.devices())


def run_python(code, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def run_commands(lines):
    """Runs the `voxpace` lines. The others install things."""
    environment = {
        **os.environ,
        "PATH": f"{Path(vp.__file__).parent / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    printed = ""
    for line in re.findall(r"^voxpace .*", lines, re.MULTILINE):
        done = subprocess.run(
            ["bash", "-c", line], env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, f"{line}: {done.stderr}"
        printed += done.stderr + done.stdout
    return printed


def follow(page):
    """Runs a page in the current folder. Returns what each step shows, if anything, and what it printed."""
    mpl.use("agg")
    has_cupy = has_device("cuda") and importlib.util.find_spec("cupy")
    names = {}
    outputs = []
    for step in STEP.finditer(page.read_text(encoding="utf-8")):
        language, code, shown = step.groups()
        if language != "py" or has_cupy:
            outputs.append((shown, run_commands(code) if language == "sh" else run_python(code, names)))
    names["plt"].close("all")
    return outputs


def pictures(page):
    return re.findall(r"!\[.*\]\((.+)\)", page.read_text(encoding="utf-8"))


def keep_picture(name):
    """Noise does not compress, so a picture is kept with a palette that makes it small enough."""
    with Image.open(name) as picture:
        notes = PngImagePlugin.PngInfo()
        notes.add_text("Software", picture.info.get("Software", ""))
        for colours in 96, 64, 48, 32:
            small = picture.convert("RGB").quantize(colours, Image.Quantize.MAXCOVERAGE)
            small.save(FOLDER / name, optimize=True, pnginfo=notes)
            if (FOLDER / name).stat().st_size < MAX_PICTURE_BYTES:
                return


def remake_pictures(page):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        follow(page)
        for name in pictures(page):
            keep_picture(name)
        os.chdir(FOLDER)


if __name__ == "__main__":
    for page in PAGES:
        remake_pictures(page)

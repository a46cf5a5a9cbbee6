"""Starts the voxpace command, a native program inside this package."""

import os
import signal
import sys
from pathlib import Path

from voxpace import _nvrtc


def main() -> None:
    chosen = filter(None, [os.environ.get("VOXPACE_NVRTC_DIR")])
    os.environ["VOXPACE_NVRTC_DIR"] = os.pathsep.join([*chosen, *map(str, _nvrtc.installed_folders())])
    _restore_default_signals()
    os.execv(Path(__file__).parent / "bin" / "voxpace", ["voxpace", *sys.argv[1:]])


def _restore_default_signals() -> None:
    """Python ignores SIGPIPE, which the command would inherit and then complain when piped into head."""
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)


if __name__ == "__main__":
    main()

"""Starts the voxpace command, a native program inside this package."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from voxpace import _nvrtc

PROGRAM = Path(__file__).parent / "bin" / ("voxpace.exe" if sys.platform == "win32" else "voxpace")


def main() -> None:
    if not PROGRAM.exists():
        sys.exit("voxpace: this package was built without the command (VOXPACE_BUILD_CLI=OFF)")
    chosen = filter(None, [os.environ.get("VOXPACE_NVRTC_DIR")])
    os.environ["VOXPACE_NVRTC_DIR"] = os.pathsep.join([*chosen, *map(str, _nvrtc.installed_folders())])
    if sys.platform == "win32":
        # Windows has no exec. Ctrl-C reaches the command too, which needs us to wait while it cleans up.
        for event in signal.SIGINT, signal.SIGBREAK:
            signal.signal(event, signal.SIG_IGN)
        status = subprocess.call([PROGRAM, *sys.argv[1:]])
        sys.exit(status - 2**32 if status >= 2**31 else status)  # it must fit a signed 32-bit number
    else:
        # Python ignores SIGPIPE, which the command would inherit and then complain when piped into head.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(PROGRAM, ["voxpace", *sys.argv[1:]])


if __name__ == "__main__":
    main()

"""Writes the tables of docs/benchmarks/library.md from the output of `voxpace bench --json`.

Give it the results for the CPU, or those for CUDA and then for OpenCL on the same card.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

from report import PAGES, figure, replace_section, target_on_gpu, target_text

Rows = list[dict[str, Any]]


def table(main: Rows, opencl: Rows) -> list[str]:
    first = main[0]
    by_case = {row["case"]: row["time_ms"] for row in opencl}
    lines = [
        f"{first['device_name']}. A large copy moves {first['copy_bytes_per_second'] * 1e-9:.0f} GB/s.",
        "",
        "| Case | Time, ms | Floor, ms | Ratio | Target |" + (" OpenCL over CUDA |" if opencl else ""),
        "|---|--:|--:|--:|---|" + ("--:|" if opencl else ""),
    ]
    for row in main:
        ms, floor_ms = row["time_ms"], row["floor_ms"]
        target_ms = row["target_ms"]
        if row["device"] != "cpu":
            target_ms = target_on_gpu(row["case"], target_ms, row["copy_bytes_per_second"] * 1e-3)
        cells = [f"`{row['case']}`", figure(ms)]
        cells += ["", ""] if target_ms else [figure(floor_ms), f"{ms / floor_ms:.2f}×"]
        cells.append(target_text(ms, floor_ms, row["target_ratio"], target_ms))
        if opencl:
            cells.append(f"{by_case[row['case']] / ms:.2f}×")
        lines.append(f"| {' | '.join(cells)} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("opencl_results", type=Path, nargs="?")
    args = parser.parse_args()
    rows = json.loads(args.results.read_text())
    opencl = json.loads(args.opencl_results.read_text()) if args.opencl_results else []
    heading = "CPU" if rows[0]["device"] == "cpu" else "GPU"
    replace_section(PAGES / "library.md", heading, table(rows, opencl))


if __name__ == "__main__":
    main()

"""The command line of the peer benchmarks, and the page and chart that they write."""

from __future__ import annotations

import argparse
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import Machine, Result, load_cases, measure

PAGES = Path(__file__).resolve().parents[2] / "docs/benchmarks"
# A GPU's targets in milliseconds are set for this rate, which is an H200's.
REFERENCE_COPY_BYTES_PER_MS = 4e9
# These cases have the same target on any card.
FIXED_TARGETS = ("history/", "minmax/latency", "segment_costs/", "segment_flow/")


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def table_row(*cells: str) -> str:
    row = f"| {' | '.join(cells)} |"
    print(row, flush=True)
    return row


def replace_section(page: Path, heading: str, lines: Sequence[str]) -> None:
    before, found, rest = page.read_text(encoding="utf-8").partition(f"\n## {heading}\n")
    after = rest[rest.index("\n## ") :] if "\n## " in rest else ""
    section = "\n".join([found or f"\n## {heading}\n", *lines, ""])
    page.write_text(before + section + after, encoding="utf-8")


def target_on_gpu(case: str, target_ms: float | None, copy_bytes_per_ms: float) -> float | None:
    """A card with slower memory is allowed as much more time. A tenth is only the spread between runs."""
    slowness = REFERENCE_COPY_BYTES_PER_MS / copy_bytes_per_ms
    if target_ms is None or slowness < 1.1 or case.startswith(FIXED_TARGETS):
        return target_ms
    return float(f"{target_ms * slowness:.3g}")


def target_text(ms: float, floor_ms: float, target_ratio: float | None, target_ms: float | None) -> str:
    if target_ratio is not None:
        text, limit = f"{target_ratio:g}×", target_ratio * floor_ms
    elif target_ms is not None:
        text, limit = f"{target_ms:g} ms", target_ms
    else:
        return ""
    return text if ms <= limit else f"{text}, **missed**"


def row(result: Result) -> str:
    peers = [f"{name} {figure(ms)}" for name, ms in sorted(result.peer_ms.items(), key=lambda peer: peer[1])]
    ratio = "" if result.case.target_ms is not None else f"{result.ms / result.floor_ms:.2f}×"
    cells = [
        result.case.title,
        figure(result.ms),
        ratio,
        target_text(result.ms, result.floor_ms, result.case.target_ratio, result.case.target_ms),
        ", ".join(peers + result.failures),
    ]
    return f"| {' | '.join(cells)} |"


def write_page(path: Path, hardware: str, machine: Machine, results: Sequence[Result]) -> None:
    lines = [
        f"# Beside the peers: {hardware.upper()}",
        "",
        f"Written by `python bench/peers/{hardware}.py`, in one run from Python.",
        "[Performance](../performance.md) gives the method.",
        "",
        f"{machine.description}. A large copy moves {machine.copy_bytes_per_ms * 1e-6:.0f} GB/s.",
        "",
        f"![Times beside the best peer]({path.with_suffix('.svg').name})",
        "",
        "| Case | voxpace, ms | Of the floor | Target | Peers, ms |",
        "|---|--:|--:|---|---|",
        *map(row, results),
    ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_chart(path: Path, machine: Machine, results: Sequence[Result]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    compared = [result for result in results if result.peer_ms]
    best = [min(result.peer_ms.items(), key=lambda peer: peer[1]) for result in compared]
    gains = [ms / result.ms for result, (_, ms) in zip(compared, best, strict=True)]
    chart = Figure(figsize=(9, 1 + 0.27 * len(compared)), layout="constrained")
    axes = chart.subplots()
    bars = axes.barh(range(len(gains)), [gain - 1 for gain in gains], left=1, color="#2a6f97")
    axes.bar_label(
        bars,
        [f"{figure(gain)}× {name}" for gain, (name, _) in zip(gains, best, strict=True)],
        padding=3,
        fontsize=8,
    )
    axes.set_yticks(range(len(gains)), [result.case.title for result in compared], fontsize=8)
    axes.set(
        xscale="log",
        xlim=(min(0.8, min(gains) / 4) if min(gains) < 1 else 0.9, 6 * max(gains)),
        ylim=(len(gains), -1),
    )
    axes.set_xlabel(f"Speed relative to the fastest peer, {machine.description.partition(';')[0]}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "voxpace"}):
        chart.savefig(path, metadata={"Date": None})


def main(hardware: str, open_machine: Callable[[], Machine]) -> int:
    parser = argparse.ArgumentParser(
        description=f"Time voxpace beside its {hardware.upper()} peers, and compare the answers."
    )
    parser.add_argument("cases", nargs="*", help="beginnings of case names; then the docs are left alone")
    parser.add_argument("--output", type=Path, help="another folder for the page and chart")
    args = parser.parse_args()

    machine = open_machine()
    results: list[Result] = []
    cases = load_cases(f"{hardware.upper()}_CASES", args.cases)
    for case in cases:
        if hardware == "gpu":
            case.target_ms = target_on_gpu(case.name, case.target_ms, machine.copy_bytes_per_ms)
        try:
            results.append(measure(case, machine))
            print(row(results[-1]), flush=True)
        except Exception:
            traceback.print_exc()
        machine.free_memory()
    if results and (args.output or not args.cases):
        page = (args.output or PAGES) / f"{hardware}.md"
        write_page(page, hardware, machine, results)
        write_chart(page.with_suffix(".svg"), machine, results)
    return (
        0 if results and len(results) == len(cases) and not any(result.failures for result in results) else 1
    )

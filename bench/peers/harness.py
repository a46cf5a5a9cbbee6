"""Runs benchmark cases beside their peers.

Each cases_*.py file lists its cases in GPU_CASES and CPU_CASES. It imports peers inside its functions, so
that a CPU run needs no GPU library.
"""

from __future__ import annotations

import importlib
import statistics
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Peer:
    run: Callable[[], Any]
    agrees: Callable[[Any, Any], bool]
    """Given our result and the peer's."""


@dataclass
class Trial:
    """A case with its data on the device."""

    bytes: int
    """The least that the job must move: each input read once, and each output written once."""
    ours: Callable[[], Any]
    peers: dict[str, Peer]


@dataclass
class Case:
    name: str
    """As in `voxpace bench`."""
    title: str
    """For the table, such as "minmax, 16384² float32, rows"."""
    prepare: Callable[[], Trial]
    target_ratio: float | None = None
    target_ms: float | None = None


@dataclass
class Machine:
    description: str
    wait: Callable[[], object]
    """Returns when the device is idle."""
    free_memory: Callable[[], object]
    copy_bytes_per_ms: float = 0.0


@dataclass
class Result:
    case: Case
    ms: float
    floor_ms: float
    peer_ms: dict[str, float] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def load_cases(listing: str, prefixes: Sequence[str]) -> list[Case]:
    modules = [
        importlib.import_module(file.stem) for file in sorted(Path(__file__).parent.glob("cases_*.py"))
    ]
    cases: list[Case] = [case for module in modules for case in getattr(module, listing)]
    return [case for case in cases if case.name.startswith(tuple(prefixes) or "")]


def median_ms(
    run: Callable[[], Any], wait: Callable[[], object], warm_ups: int = 1, most_seconds: float = 0.5
) -> tuple[float, Any]:
    """The median time by the wall clock, and the last result. Slow calls are repeated less often."""
    for _ in range(warm_ups):
        run()
    wait()
    times: list[float] = []
    result = None
    while len(times) < 501 and sum(times) < (most_seconds if len(times) < 9 else 0.1):
        result = None  # so that its memory can be reused
        start = time.perf_counter()
        result = run()
        wait()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times), result


def measure(case: Case, machine: Machine) -> Result:
    trial = case.prepare()
    machine.wait()
    # Our calls return when their result is ready. The warm-ups compile kernels and teach the pacer.
    ms, ours = median_ms(trial.ours, lambda: None, warm_ups=3)
    result = Result(case, ms, trial.bytes / machine.copy_bytes_per_ms)
    for name, peer in trial.peers.items():
        try:
            result.peer_ms[name], theirs = median_ms(peer.run, machine.wait)
            if not peer.agrees(ours, theirs):
                result.failures.append(f"{name} gives another answer")
        except Exception:
            traceback.print_exc()
            result.failures.append(f"{name} failed")
        theirs = None
        machine.free_memory()
    return result

"""Devices, and contexts: where and how operations run."""

from __future__ import annotations

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from voxpace import _core
from voxpace._arguments import integer, real

__all__ = ["Context", "Device", "Run", "device_problems", "devices", "release_cached_memory"]

# DLPack's name for CUDA's default stream, which our own streams follow.
DEFAULT_STREAM = 1
_MOST_THREADS = 2**31 - 1


@dataclass(frozen=True)
class Device:
    """One of `devices`. Any function takes it as its ``device``."""

    id: str
    """What to pass as ``device``, such as "cpu", "cuda:0" or "opencl:1"."""
    name: str
    """The maker's name for it."""
    memory: int
    """Its total memory, in bytes."""
    is_gpu: bool
    """False for the CPU, and for an OpenCL device that runs on the CPU."""
    has_float64: bool
    """Whether it can compute in float64."""
    watchdog: bool | None
    """Whether the system resets the device when a launch runs long; None if it does not say."""


@dataclass(frozen=True)
class Run:
    """What a call did, from `Context.last_run`."""

    device: str
    """The id of the device that ran it."""
    launches: int
    """The number of kernels and transfers. There are none on the CPU."""
    longest_launch_ms: float
    """How long the longest of those took, to compare with ``budget_ms``."""
    peak_device_bytes: int
    """The most device memory that the call had allocated at one time."""


def _device_from(info: _core.DeviceInfo) -> Device:
    return Device(info.id, info.name, info.memory, info.is_gpu, info.has_float64, info.watchdog)


def devices() -> list[Device]:
    """Every usable device, the CPU first.

    >>> vp.devices()[0].id
    'cpu'
    """
    return [_device_from(info) for info in _core.devices()]


def device_problems() -> list[str]:
    """Sentences that say why CUDA or OpenCL devices are missing from `devices`, and what to do about it."""
    return _core.device_problems()


def release_cached_memory() -> None:
    """Frees the device and host memory that voxpace keeps for reuse, so that other libraries can have it."""
    _core.release_cached_memory()


class _ProgressBar(threading.local):
    """A tqdm bar for each call, and for each thread that makes one."""

    def __init__(self) -> None:
        from tqdm.auto import tqdm

        self._open = functools.partial(
            tqdm, total=100, desc="voxpace", bar_format="{l_bar}{bar}| {elapsed}<{remaining}"
        )
        self._bar: Any = None

    def __call__(self, fraction: float) -> None:
        if self._bar is not None and 100 * fraction < self._bar.n:  # the last call failed
            self._close()
        if self._bar is None:
            self._bar = self._open()
        self._bar.update(int(100 * fraction) - self._bar.n)
        if fraction >= 1:
            self._close()

    def _close(self) -> None:
        self._bar.close()
        self._bar = None


def _stream_handle(stream: Any) -> int:
    if callable(protocol := getattr(stream, "__cuda_stream__", None)):
        _, stream = protocol()
    for attribute in ("ptr", "cuda_stream", "int_ptr"):  # CuPy, PyTorch, PyOpenCL
        stream = getattr(stream, attribute, stream)
    handle = integer(stream, "stream")
    if handle < 0:
        raise ValueError(f"stream must be a handle, but is {handle}")
    return handle


def _progress_of(context: Context) -> Callable[[float], object]:
    """The garbage collector cannot see into C++, so a callback held there would keep its owner for good."""
    reference = weakref.ref(context)

    def report(fraction: float) -> object:
        alive = reference()
        return alive._progress(fraction) if alive and alive._progress is not None else None

    return report


class Context:
    """Says where and how operations run. Pass it as their ``device``. Threads may share one.

    Args:
        device: "auto" (where the data is), "cpu", "gpu" (the best real GPU), "cuda[:n]" or "opencl[:n]".
        budget_ms: The longest that one launch should take. By default 4, or 100 on a device known to have
            no watchdog.
        threads: CPU threads; by default one per core.
        memory_limit: The most device memory that one call may allocate, in bytes.
        stream: A CuPy or PyTorch stream, or the handle of a CUDA stream or OpenCL queue, to run on.
        progress: True for a tqdm bar, or a function of the fraction done. If that returns False, the call
            raises `Cancelled`.

    >>> context = vp.Context("cpu", threads=1, progress=lambda fraction: False)
    >>> try:
    ...     vp.minmax([1, 2, 3], device=context)
    ... except vp.Cancelled:
    ...     print("stopped on", context.last_run.device)
    stopped on cpu
    """

    def __init__(
        self,
        device: str = "auto",
        budget_ms: float | None = None,
        threads: int | None = None,
        memory_limit: int | None = None,
        stream: Any = None,
        progress: Callable[[float], object] | bool | None = None,
    ) -> None:
        if not isinstance(device, str):
            raise TypeError(f"device must be a name such as 'cuda', but is {device!r}")
        if isinstance(progress, bool):
            progress = _ProgressBar() if progress else None
        if not (progress is None or callable(progress)):
            raise TypeError(f"progress must be True or a function, but is {progress!r}")
        handle = 0 if stream is None else _stream_handle(stream)
        self._name = device
        self._progress = progress
        self._stream = stream  # its handle lasts only as long as it does
        self._portable = None if handle or progress else (device, budget_ms, threads, memory_limit)
        self._dlpack_stream = handle if handle and device.startswith("cuda") else DEFAULT_STREAM
        self.native = _core.Context(
            device,
            None if budget_ms is None else real(budget_ms, "budget_ms"),
            None if threads is None else max(-_MOST_THREADS, min(integer(threads, "threads"), _MOST_THREADS)),
            None if memory_limit is None else integer(memory_limit, "memory_limit"),
            handle,
            None if progress is None else _progress_of(self),
        )

    @property
    def device(self) -> Device:
        """The device that the context names, or the CPU for "auto"."""
        return _device_from(self.native.device())

    @property
    def last_run(self) -> Run:
        """The record of the call that ended last, whether it returned or raised."""
        record = self.native.last_run()
        return Run(record.device, record.launches, record.longest_launch_ms, record.peak_device_bytes)

    def __reduce__(self) -> tuple[type[Context], tuple[Any, ...]]:
        if self._portable is None:
            raise TypeError("a Context with a stream or a progress callback cannot go to another process")
        return Context, self._portable

    def __repr__(self) -> str:
        return f"Context({self._name!r})"


DeviceLike = str | Device | Context | None

_named: dict[str, Context] = {}
if sys.platform != "win32":
    # A context knows which thread gets signals, and another thread may have held its lock during the fork.
    os.register_at_fork(after_in_child=_named.clear)


def context_for(device: DeviceLike) -> Context:
    """The context that a ``device`` argument stands for."""
    if isinstance(device, str):
        return _named.get(device) or _named.setdefault(device, Context(device))
    if isinstance(device, Context):
        return device
    if device is None or isinstance(device, Device):
        return context_for("auto" if device is None else device.id)
    raise TypeError(f"device must be a name such as 'cuda' or a Context, but is {device!r}")

from collections.abc import Callable
from os import PathLike

version: str

class View:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def is_read_only(self) -> bool: ...
    @property
    def is_on_host(self) -> bool: ...

class Array(View):
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

def from_buffer(exporter: object, dtype: str, /) -> Array: ...
def from_capsule(capsule: object, /) -> Array: ...
def to_capsule(array: Array, stream: int, /) -> object: ...

class DeviceInfo:
    id: str
    name: str
    memory: int
    is_gpu: bool
    has_float64: bool
    watchdog: bool | None

def devices() -> list[DeviceInfo]: ...
def device_problems() -> list[str]: ...
def release_cached_memory() -> None: ...
def add_nvrtc_folder(folder: PathLike[str], /) -> None: ...

class RunRecord:
    device: str
    launches: int
    longest_launch_ms: float
    peak_device_bytes: int

class Context:
    def __init__(
        self,
        device: str,
        budget_ms: float | None,
        threads: int | None,
        memory_limit: int | None,
        stream: int,
        progress: Callable[[float], object] | None,
        /,
    ) -> None: ...
    def device(self) -> DeviceInfo: ...
    def last_run(self) -> RunRecord: ...
    def to_device(self, source: View, /) -> Array: ...
    def to_host(self, source: View, /) -> Array: ...

class Pacer:
    def __init__(self, context: Context, dearest: float, max_tiles: int | None, /) -> None: ...
    def run(self, tiles: int, launch: Callable[[int, int, int], object], /) -> None: ...

from collections.abc import Sequence

from voxpace._core import Array, Context, View

class Labels:
    def __init__(self, context: Context, labels: View | Labels, /) -> None: ...
    @property
    def ids(self) -> Array: ...
    @property
    def rows(self) -> Array: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Labels: ...

class SumsOptions:
    def __init__(self, border: int, ids: Sequence[int] | None, nan: str, /) -> None: ...

class Subtotals:
    @property
    def nbytes(self) -> int: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Subtotals: ...
    @staticmethod
    def merge(parts: Sequence[Subtotals], /) -> Subtotals: ...
    def finish(self) -> list[Array]: ...

def label_sums(
    context: Context, values: View, labels: View | Labels, options: SumsOptions, /
) -> list[Array]: ...
def label_sums_partial(
    context: Context,
    values: View,
    labels: View | Labels,
    origin: Sequence[int],
    whole_shape: Sequence[int],
    options: SumsOptions,
    /,
) -> Subtotals: ...

class StatsOptions:
    def __init__(
        self,
        stats: Sequence[str] | None,
        ids: Sequence[int] | None,
        background: int | None,
        spacing: Sequence[float],
        nan: str,
        /,
    ) -> None: ...

class Tallies:
    @property
    def nbytes(self) -> int: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Tallies: ...
    @staticmethod
    def merge(parts: Sequence[Tallies], /) -> Tallies: ...
    def finish(self) -> dict[str, Array]: ...

def label_stats(
    context: Context, labels: View | Labels, values: View | None, options: StatsOptions, /
) -> dict[str, Array]: ...
def label_stats_partial(
    context: Context,
    labels: View | Labels,
    values: View | None,
    origin: Sequence[int],
    whole_shape: Sequence[int],
    options: StatsOptions,
    /,
) -> Tallies: ...

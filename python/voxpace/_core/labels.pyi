from collections.abc import Sequence

from voxpace._core import Array, Context, View

class Labels:
    def __init__(self, context: Context, labels: View, /) -> None: ...
    @property
    def ids(self) -> Array: ...
    @property
    def shape(self) -> tuple[int, ...]: ...

def label_sums(
    context: Context, values: View, labels: View | Labels, border: int, ids: Sequence[int] | None, nan: str, /
) -> list[Array]: ...
def label_stats(
    context: Context,
    labels: View | Labels,
    values: View | None,
    stats: Sequence[str] | None,
    ids: Sequence[int] | None,
    background: int | None,
    spacing: Sequence[float],
    nan: str,
    /,
) -> dict[str, Array]: ...

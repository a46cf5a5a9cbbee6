from collections.abc import Sequence

from voxpace._core import Array, Context, View

def minmax(
    context: Context, input: View, axes: Sequence[int] | None, nan: str, positions: bool, /
) -> list[Array]: ...
def partial(
    context: Context,
    chunk: View,
    origin: Sequence[int],
    whole_shape: Sequence[int],
    axes: Sequence[int],
    nan: str,
    positions: bool,
    /,
) -> list[Array]: ...
def merge(context: Context, a: Sequence[Array], b: Sequence[Array], nan: str, /) -> list[Array]: ...

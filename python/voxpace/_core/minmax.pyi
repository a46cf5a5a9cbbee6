from collections.abc import Sequence

from voxpace._core import Array, Context, View

def minmax(
    context: Context, input: View, axes: Sequence[int] | None, nan: str, positions: bool, /
) -> list[Array]: ...

from collections.abc import Sequence

from voxpace._core import Array, Context, View

class Options:
    def __init__(
        self,
        sigma: Sequence[float],
        order: Sequence[int],
        mode: Sequence[str],
        cval: float,
        axes: Sequence[int] | None,
        spacing: Sequence[float],
        method: str,
        truncate: float | None,
        nan: str,
        dtype: str | None,
        /,
    ) -> None: ...

def gaussian(context: Context, input: View, options: Options, /) -> Array: ...
def gaussian_into(context: Context, input: View, out: View, options: Options, /) -> None: ...
def halo(dtype: str, shape: Sequence[int], options: Options, /) -> tuple[int, ...]: ...

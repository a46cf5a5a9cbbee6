from voxpace._core import Array, Context, View
from voxpace._core.labels import Labels

def segment_costs(
    context: Context, a: View, b: View, labels: View | Labels, radius: int, border: int, /
) -> list[Array]: ...
def flow_of_segments(
    context: Context, a: View, b: View, labels: View | Labels, radius: int | None, border: int, /
) -> list[Array]: ...
def flow_of_cells(
    context: Context, a: View, b: View, cell: int, radius: int | None, border: int, /
) -> list[Array]: ...

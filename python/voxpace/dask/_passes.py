"""For operations that read their input twice, with a reduction in between.

If both passes used the input's own tasks, or one did beside any other use of it, Dask would keep every chunk
in memory from the first use to the last. So each pass gets a copy of the tasks.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import dask.array as da
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.utils import key_split

from voxpace.dask._inputs import DaskArray


def _run(node: Any, keys: Sequence[Any], *values: Any) -> Any:
    """Values beyond the keys were only waited for."""
    return node(dict(zip(keys, values, strict=False)))


def read_anew(array: DaskArray, token: str, after: DaskArray | None = None) -> DaskArray:
    """The same array from tasks of its own, none of which starts before ``after`` has been computed."""
    # dask.graph_manipulation has this purpose, but fails on tasks that are objects rather than tuples.
    from dask._task_spec import Alias, DataNode, Task, TaskRef, convert_legacy_graph

    chunks = list(flatten(array.__dask_keys__()))
    nodes = convert_legacy_graph(dict(array.__dask_optimize__(array.__dask_graph__(), chunks)))
    # Data in the graph, or on a cluster, is in memory anyway.
    tasks = {key: node for key, node in nodes.items() if isinstance(node, DataNode)}
    copies = {key: (f"{key_split(key)}-{token}", i) for i, key in enumerate(nodes) if key not in tasks}
    waits = [] if after is None else list(flatten(after.__dask_keys__()))
    for key, copy in copies.items():
        needs = list(nodes[key].dependencies)
        is_first = not any(each in copies for each in needs)
        references = [copies.get(each, each) for each in needs] + waits * is_first
        tasks[copy] = Task(copy, functools.partial(_run, nodes[key], needs), *map(TaskRef, references))
    name = f"read_anew-{token}"
    for key in chunks:
        tasks[(name, *key[1:])] = Alias((name, *key[1:]), copies.get(key, key))
    graph = HighLevelGraph.from_collections(name, tasks, [array] if after is None else [array, after])
    return da.Array(graph, name, array.chunks, meta=da.utils.meta_from_array(array))

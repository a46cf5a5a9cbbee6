"""For operations that read their input twice, with a reduction in between.

If both passes used the input's own tasks, or one did beside any other use of it, Dask would keep every chunk
in memory from the first use to the last. So each pass gets a copy of the tasks. Those of the second wait for
a barrier: a task that does nothing, once the reduction is done.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
from dask.base import tokenize
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.utils import key_split

from voxpace.dask._inputs import DaskArray

Key = Any
_BARRIER = "voxpace_barrier-"


def _nothing(*results: Any) -> None:
    return None


def _run(node: Any, keys: Sequence[Any], *values: Any) -> Any:
    """Values beyond the keys were only waited for."""
    return node(dict(zip(keys, values, strict=False)))


def _barriers_of(array: DaskArray) -> set[str]:
    return {name for name in array.dask.layers if name.startswith(_BARRIER)}


def _copy(
    array: DaskArray, token: str, awaited: Sequence[Any], wait_for: Callable[[Key], list[Key]]
) -> DaskArray:
    """The first tasks of each chunk wait for ``wait_for(chunk)``: keys of the ``awaited`` collections."""
    # dask.graph_manipulation has this purpose, but fails on tasks that are objects rather than tuples.
    from dask._task_spec import Alias, DataNode, Task, TaskRef, convert_legacy_graph

    chunks = list(flatten(array.__dask_keys__()))
    nodes = convert_legacy_graph(dict(array.__dask_optimize__(array.dask, chunks)))
    # The reductions of earlier operations are small, and need not be made again.
    shared = {key for name in _barriers_of(array) for key in (name, *array.dask.layers[name][name][1:])}
    tasks: dict[Key, Any] = {}
    copies: dict[Key, Key] = {}
    first_users: dict[Key, Key] = {}
    pending = [(chunk, chunk) for chunk in reversed(chunks)]
    while pending:
        key, chunk = pending.pop()
        if key in copies or key in shared or key not in nodes:
            continue
        if isinstance(nodes[key], DataNode):  # in memory anyway, as is what a cluster holds
            tasks[key] = nodes[key]
            continue
        copies[key], first_users[key] = (f"{key_split(key)}-{token}", len(copies)), chunk
        pending += [(each, chunk) for each in sorted(nodes[key].dependencies, key=str)]

    for key, copy in copies.items():
        needs = list(nodes[key].dependencies)
        references = [copies.get(each, each) for each in needs]
        if not any(each in copies for each in needs):
            references += wait_for(first_users[key])
        tasks[copy] = Task(copy, functools.partial(_run, nodes[key], needs), *map(TaskRef, references))
    name = f"read_anew-{tokenize(token)}"  # unlike any copy's
    for key in chunks:
        tasks[(name, *key[1:])] = Alias((name, *key[1:]), copies.get(key, key))
    graph = HighLevelGraph.from_collections(name, tasks, [array, *awaited])
    return da.Array(graph, name, array.chunks, meta=da.utils.meta_from_array(array))


def read_anew(array: DaskArray, token: str, after: DaskArray | None = None) -> DaskArray:
    """The same array from tasks of its own, none of which starts before ``after`` has been computed."""
    if after is None:
        return _copy(array, token, [], lambda chunk: [])
    name = _BARRIER + tokenize(after.name)
    task = (_nothing, *flatten(after.__dask_keys__()))
    barrier = Delayed(name, HighLevelGraph.from_collections(name, {name: task}, [after]))
    return _copy(array, token, [barrier], lambda chunk: [name])


def in_step_with(leader: DaskArray, array: DaskArray) -> DaskArray:
    """``array``, where each chunk is used with the one of ``leader`` on its last axes.

    If only the leader waits for a barrier, Dask would compute all of one before it turned to the other. Then
    each chunk is made to wait for the leader's.
    """
    leading = array.ndim - leader.ndim
    is_paired = leader.npartitions > 1 and array.numblocks[leading:] == leader.numblocks
    if not is_paired or _barriers_of(leader) <= _barriers_of(array):
        return array
    return _copy(
        array, tokenize(leader, array), [leader], lambda chunk: [(leader.name, *chunk[1 + leading :])]
    )

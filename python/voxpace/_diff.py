"""What changed between two arrays, as a list or a patch, and an undo history made of patches."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from types import EllipsisType
from typing import Any, Literal, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from voxpace import _core
from voxpace._arguments import integer, text
from voxpace._arrays import AnyArray, give, take, take_output
from voxpace._context import DeviceLike, context_for
from voxpace._core import diff as _native

__all__ = ["History", "Patch", "Step", "changes", "compile_diff_kernels", "diff"]

_AxisIndex = SupportsIndex | slice | EllipsisType
BoxLike = _AxisIndex | Sequence[_AxisIndex] | None
PathName = str | PathLike[str]


def _corners(box: BoxLike, shape: tuple[int, ...]) -> tuple[list[int], list[int]] | None:
    """The starts and stops of what ``array[box]`` selects."""
    if box is None:
        return None
    # NumPy reads a list of numbers as indices along one axis, so only a list of slices passes for a tuple.
    is_slices = isinstance(box, list) and all(isinstance(item, slice | EllipsisType) for item in box)
    items: list[Any] = (
        list(box) if isinstance(box, Sequence) and (is_slices or isinstance(box, tuple)) else [box]
    )
    gap = next((place for place, item in enumerate(items) if item is ...), len(items))
    del items[gap : gap + 1]
    if len(items) > len(shape):
        raise ValueError(f"box has {len(items)} indices, but the shape is {shape}")
    items[gap:gap] = [slice(None)] * (len(shape) - len(items))
    try:
        ranges = [_selected(item, extent) for item, extent in zip(items, shape, strict=True)]
    except (TypeError, ValueError) as error:
        raise type(error)(f"cannot use box {box!r}: {error}") from None
    return [each.start for each in ranges], [max(each.start, each.stop) for each in ranges]


def _selected(item: Any, extent: int) -> range:
    """The indices that one item of a box selects along an axis."""
    if isinstance(item, slice):
        selected = range(extent)[item]
        if selected.step != 1:
            raise ValueError("its slices must have steps of 1")
        return selected
    if isinstance(item, bool | np.bool_) or not isinstance(item, SupportsIndex):
        raise TypeError("it must hold only integers, slices and one ellipsis")
    index = operator.index(item)
    if not -extent <= index < extent:
        raise ValueError(f"index {index} is outside an axis of {extent}")
    return range(index % extent, index % extent + 1)


def changes(
    before: AnyArray,
    after: AnyArray,
    *,
    box: BoxLike = None,
    values: bool = True,
    device: DeviceLike = "auto",
) -> Any:
    """Lists the elements that differ between two arrays, with their old and new values.

    Bits are compared, so an untouched NaN is no change, and +0 to -0 is one.
    Bools differ only as true and false, whichever bytes stand for true.

    Args:
        before: Any array.
        after: Another of the same shape and type.
        box: Where to look, as slices and integers such as ``np.s_[5, 10:20]``. A small box is quicker.
        values: If false, the indices alone are returned, which is quicker.
        device: A name or a `Context`; by default where the arrays are.

    Returns:
        ``(indices, old, new)``, as arrays of the same kind as ``after``. The indices are int64, ascending,
        and flat in C order over the whole array.

    >>> indices, old, new = vp.changes([[1, 2], [3, 4]], [[1, 9], [3, 0]])
    >>> indices, old, new
    (array([1, 3]), array([2, 4]), array([9, 0]))
    >>> vp.changes([[1, 2], [3, 4]], [[1, 9], [3, 0]], box=np.s_[1:, :], values=False)
    array([3])
    """
    context = context_for(device)
    first, second = take(before, "before", context), take(after, "after", context)
    corners = None if box is None else _corners(box, second.shape)
    if not values:
        return give(_native.indices(context.native, first, second, corners), after)
    indices, old, new = _native.changes(context.native, first, second, corners)
    return give(indices, after), give(old, after), give(new, after)


def diff(before: AnyArray, after: AnyArray, *, box: BoxLike = None, device: DeviceLike = "auto") -> Patch:
    """Makes a `Patch` that turns ``before`` into ``after``, and back.

    The arguments are those of `changes`. The patch is kept on the device that holds ``after``.

    >>> volume = np.array([1, 2, 3])
    >>> patch = vp.diff(volume, [1, 5, 3])
    >>> patch.apply(volume)
    >>> patch.count, volume
    (1, array([1, 5, 3]))
    """
    context = context_for(device)
    first, second = take(before, "before", context), take(after, "after", context)
    return Patch(_native.diff(context.native, first, second, _corners(box, second.shape)))


def compile_diff_kernels(dtype: DTypeLike, *, device: DeviceLike) -> None:
    """Compiles the kernels of `changes`, `diff` and `Patch` for a type, so that no later call waits.

    A `History` does this for itself.

    >>> vp.compile_diff_kernels(np.uint8, device="cpu")
    """
    _native.compile_kernels(context_for(device).native, np.dtype(dtype).name)


class Patch:
    """The difference between two arrays, from `diff` or `load`. It never changes, and it can be pickled."""

    def __init__(self, native: _native.Patch) -> None:
        if not isinstance(native, _native.Patch):
            raise TypeError("a Patch comes from vp.diff, Patch.load or Patch.from_bytes")
        self._native = native

    @property
    def count(self) -> int:
        """The number of elements that it changes."""
        return self._native.count

    @property
    def nbytes(self) -> int:
        """The memory that it takes, in bytes."""
        return self._native.nbytes

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the arrays that it fits."""
        return self._native.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type of the arrays that it fits."""
        return np.dtype(self._native.dtype)

    def apply(self, a: AnyArray, *, device: DeviceLike = "auto") -> None:
        """Turns ``before`` into ``after`` in place.

        Raises TypeError or ValueError, with ``a`` untouched, unless its type, its shape and every value to be
        replaced fit. A cancel leaves it untouched or fully patched.
        """
        context = context_for(device)
        self._native.apply(context.native, take_output(a, "a", context))

    def revert(self, a: AnyArray, *, device: DeviceLike = "auto") -> None:
        """Turns ``after`` into ``before`` in place, with the checks of `apply`."""
        context = context_for(device)
        self._native.revert(context.native, take_output(a, "a", context))

    def save(self, path: PathName) -> None:
        """Writes a .vxp file, whole or not at all."""
        self._native.save(Path(path))

    @classmethod
    def load(cls, path: PathName) -> Patch:
        """Reads a .vxp file. Raises `FileError` if it is truncated, damaged or newer than this release."""
        return cls(_native.Patch.load(Path(path)))

    def to_bytes(self) -> bytes:
        """The content of a .vxp file.

        >>> vp.Patch.from_bytes(vp.diff([1.0, 2.0], [1.0, 3.0]).to_bytes())
        <Patch of 1 changes to float64 (2,)>
        """
        return self._native.to_bytes()

    @classmethod
    def from_bytes(cls, content: bytes | bytearray | memoryview) -> Patch:
        """The inverse of `to_bytes`, with the errors of `load`."""
        return cls(
            _native.Patch.from_bytes(content if type(content) is bytes else bytes(memoryview(content)))
        )

    def __reduce__(self) -> tuple[Callable[[bytes], Patch], tuple[bytes]]:
        return Patch.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Patch of {self.count} changes to {self.dtype} {self.shape}>"


@dataclass(frozen=True)
class Step:
    """One step of a `History`."""

    name: str
    """The name that `History.commit` was given."""
    count: int
    """The number of voxels that it changes."""
    nbytes: int
    """The memory that it takes, in bytes."""
    box: tuple[slice, ...] = field(hash=False)
    """The bounding box of those voxels, so that ``volume[step.box]`` is what to redraw."""


def _step_from(step: _native.Step) -> Step:
    box = tuple(map(slice, step.start, step.stop))
    return Step(step.name.decode(errors="surrogateescape"), step.count, step.nbytes, box)


class History:
    """Undo and redo for a volume that you edit in place. It holds one copy of it, and what each step changes.

    Args:
        volume: Any array in memory that can be written to, or a memory map. The history keeps it alive.
        max_bytes: A commit that takes `nbytes` above this drops the oldest steps, but never its own.
        max_steps: The most steps to keep. The oldest are dropped.
        device: A name or a `Context`; by default where the volume is.

    >>> volume = np.zeros(4, np.uint8)
    >>> history = vp.History(volume)
    >>> volume[1:3] = 7
    >>> history.commit("brush")
    2
    >>> history.undo().box, volume.tolist()
    ((slice(1, 3, None),), [0, 0, 0, 0])
    >>> history.redo().name, volume.tolist()
    ('brush', [0, 7, 7, 0])
    >>> history.redo()
    False
    >>> [(step.name, step.count) for step in history.steps]
    [('brush', 2)]
    """

    def __init__(
        self,
        volume: AnyArray,
        *,
        max_bytes: int | None = None,
        max_steps: int | None = None,
        device: DeviceLike = "auto",
    ) -> None:
        byte_limit = None if max_bytes is None else integer(max_bytes, "max_bytes")
        step_limit = None if max_steps is None else integer(max_steps, "max_steps")
        array = self._watch(volume, device)
        self._native = _native.History.start(self._context.native, array, byte_limit, step_limit)

    def _watch(self, volume: AnyArray, device: DeviceLike) -> _core.Array:
        self._volume = volume
        self._context = context_for(device)
        array = take_output(volume, "volume", self._context)
        self._shape = array.shape
        return array

    def _ready(self) -> _native.History:
        # Taking the volume again makes our work follow the edits that its library has queued.
        take_output(self._volume, "volume", self._context)
        return self._native

    def commit(self, name: str = "", box: BoxLike = None) -> int:
        """Makes a step of the edits since the last one, and returns the number of voxels changed.

        The steps that could be redone are dropped. If nothing changed, nothing happens. With a ``box``,
        such as ``np.s_[5, 10:20]``, only that is read, and edits outside it wait for a later commit.
        """
        return self._ready().commit(
            text(name, "name").encode(errors="surrogateescape"), _corners(box, self._shape)
        )

    def undo(self, box: BoxLike = None, *, scan: bool = True) -> Step | Literal[False]:
        """Commits any edits, then takes back the latest step and returns it, or False if there is none.

        Looking for uncommitted edits reads the whole volume. To save that time, give a ``box`` that holds
        them, or ``scan=False`` if there are none. An edit elsewhere is still never lost: it waits for a later
        commit, and if the step would overwrite it, the whole volume is scanned after all.
        """
        step = self._ready().undo(_corners(box, self._shape), bool(scan))
        return False if step is None else _step_from(step)

    def redo(self, box: BoxLike = None, *, scan: bool = True) -> Step | Literal[False]:
        """Commits any edits as `undo` does, then repeats the step undone last and returns it, or False."""
        step = self._ready().redo(_corners(box, self._shape), bool(scan))
        return False if step is None else _step_from(step)

    @property
    def steps(self) -> list[Step]:
        """Every `Step`, oldest first, including those that have been undone."""
        return [_step_from(step) for step in self._native.steps()]

    @property
    def position(self) -> int:
        """How many of the steps are in effect. The rest can be redone."""
        return self._native.position()

    @property
    def nbytes(self) -> int:
        """The memory that the steps take, in bytes."""
        return self._native.nbytes()

    def save(self, path: PathName) -> None:
        """Commits any edits, then writes the steps and limits to a .vxh file. The volume is not in it."""
        self._ready().save(Path(path))

    @classmethod
    def load(cls, path: PathName, volume: AnyArray, *, device: DeviceLike = "auto") -> History:
        """Reads a .vxh file. Raises TypeError or ValueError unless the volume is as it was when saved."""
        history = cls.__new__(cls)
        array = history._watch(volume, device)
        history._native = _native.History.load(history._context.native, Path(path), array)
        return history

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a History is bound to its volume, so it cannot be copied or pickled: use save and load"
        )

    def __repr__(self) -> str:
        return f"<History at step {self.position} of {len(self.steps)}>"

"""A napari labels layer whose undo is a voxpace History. Run it with: python examples/napari_undo.py

napari's own undo knows only its brush and its bucket. This one also takes back whatever a plugin or the
console does to the array, and a step costs what it changed. There is one history, so the two cannot disagree:
napari's menu and keys call `undo` and `redo`, and those are replaced here.
"""

from __future__ import annotations

from typing import Any

import napari
import numpy as np

import voxpace as vp


class UndoableLabels(napari.layers.Labels):  # type: ignore[misc]
    data: Any
    # napari still stages a stroke, so that it can be aborted, but keeps none that has ended.
    _history_limit = 0
    # It picks file writers by this, which would otherwise be the name of the class.
    _type_string = "labels"

    def __init__(self, data: Any, max_bytes: int = 1 << 30, **options: Any) -> None:
        super().__init__(data, **options)
        self._max_bytes = max_bytes
        self._watched = self.data
        self.history = vp.History(self.data, max_bytes=max_bytes)
        self.events.paint.connect(lambda event: self.history.commit("paint"))
        self.events.data.connect(self._on_new_data)

    def _save_history(self, value: Any) -> None:
        """napari calls this before it writes. Whatever came before a stroke is a step of its own."""
        if not self._staged_history:
            self.history.commit("edit")
        super()._save_history(value)

    def _on_new_data(self, event: Any) -> None:
        """`layer.data = other` is one more step, unless the other array is of another kind."""
        if (self.data.shape, self.data.dtype) != (self._watched.shape, self._watched.dtype):
            self._watched = self.data
            self.history = vp.History(self.data, max_bytes=self._max_bytes)
        elif self.data is not self._watched:
            self.history.commit("edit")
            self._watched[...] = self.data
            self.data = self._watched
        else:
            self.history.commit("data")

    def undo(self) -> None:
        if self.history.undo():
            self.refresh()

    def redo(self) -> None:
        if self.history.redo():
            self.refresh()


if __name__ == "__main__":
    viewer = napari.Viewer()
    viewer.add_layer(UndoableLabels(np.zeros((64, 256, 256), np.uint8)))
    napari.run()

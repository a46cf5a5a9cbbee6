import runpy
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal


def test_one_history_covers_strokes_plugins_and_new_data():
    from napari.layers.labels._labels_key_bindings import redo, undo

    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "napari_undo.py"))
    layer = example["UndoableLabels"](np.zeros((4, 30, 40), np.uint8))
    states = [layer.data.copy()]

    with layer.block_history():  # one drag of the brush
        layer.paint((1, 10, 10), 3)
        layer.paint((1, 12, 20), 3)
    states.append(layer.data.copy())
    layer.fill((2, 0, 0), 5)
    states.append(layer.data.copy())
    layer.data = layer.data * 2
    states.append(layer.data.copy())
    layer.data[3] = 9  # as a plugin may, unknown to napari
    states.append(layer.data.copy())
    assert len({state.tobytes() for state in states}) == 5

    for state in states[-2::-1] + states[:1]:
        undo(layer)
        assert_array_equal(layer.data, state)
    for state in states[1:]:
        redo(layer)
        assert_array_equal(layer.data, state)
    assert not layer._undo_history
    assert layer.as_layer_data_tuple()[2] == "labels"

    layer.data = np.ones((5, 6, 7), np.uint16)
    undo(layer)
    assert layer.data.all()

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

import voxpace as vp


@st.composite
def arrays_and_axes(draw):
    dtype = draw(st.sampled_from([np.uint8, np.int16, np.float32]))
    a = draw(hnp.arrays(dtype, hnp.array_shapes(min_dims=0, max_dims=4, max_side=9)))
    a = a.transpose(draw(st.permutations(range(a.ndim))))
    a = a[(*(slice(None, None, draw(st.sampled_from([1, -1, 2]))) for _ in a.shape), ...)]
    return a, draw(st.none() | hnp.valid_tuple_axes(a.ndim))


@given(arrays_and_axes())
def test_matches_numpy(device, case):
    a, axis = case
    lo, hi = vp.minmax(a, axis, device=device)
    assert_array_equal(lo, a.min(axis), strict=True)
    assert_array_equal(hi, a.max(axis), strict=True)


@given(arrays_and_axes())
def test_positions_are_flat_over_the_reduced_axes(device, case):
    a, axis = case
    reduced = sorted(range(a.ndim) if axis is None else {each % a.ndim for each in axis})
    kept = [each for each in range(a.ndim) if each not in reduced]
    lines = a.transpose(kept + reduced).reshape([a.shape[each] for each in kept] + [-1])
    _, _, argmin, argmax = vp.minmax(a, axis, positions=True, device=device)
    assert_array_equal(argmin, lines.argmin(-1), strict=True)
    assert_array_equal(argmax, lines.argmax(-1), strict=True)


def test_omit_matches_nanmin(device):
    a = np.array([[1, np.nan, 3], [np.nan, np.nan, np.nan]], np.float32)
    lo, hi, argmin, _ = vp.minmax(a, 1, nan="omit", positions=True, device=device)
    assert_array_equal([lo, hi, argmin], [[1, np.nan], [3, np.nan], [0, -1]])


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"axis": 2}, ValueError, "axis 2"),
        ({"axis": (0, 0)}, ValueError, "twice"),
        ({"axis": 0.5}, TypeError, "axis"),
        ({"nan": "skip"}, ValueError, "nan.*skip"),
        ({"nan": True}, TypeError, "nan"),
        ({"device": "tpu"}, ValueError, "tpu"),
        ({"device": "cuda:99"}, vp.DeviceError, "cuda:99"),
        ({"device": 0}, TypeError, "device"),
    ],
)
def test_bad_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        vp.minmax(np.zeros((2, 2)), **arguments)


def test_an_empty_reduction_is_an_error():
    with pytest.raises(ValueError, match="empty"):
        vp.minmax(np.zeros((0, 3)), 0)
    assert vp.minmax(np.zeros((0, 3)), 1)[0].shape == (0,)

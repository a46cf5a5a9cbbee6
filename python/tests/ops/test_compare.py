import math
import operator
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import voxpace as vp

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
EDGES = [0, 1, 127, 255, 2**15, 2**24, 2**31, 2**32, 2**53, 2**63, 2**64]
INTEGERS = sorted({sign * edge + step for edge in EDGES for sign in (-1, 1) for step in (-1, 0, 1)})
FLOATS = [*map(float, INTEGERS), -0.0, 0.1, -2.5, 1e-45, 5e-324, 3.4e38, 1e300, math.inf, -math.inf, math.nan]
OTHERS = [True, 10**400, -(10**400), Fraction(1, 3), Fraction(2**61 + 1, 2), Fraction(-5, 2)]


def edges_of(dtype):
    if np.dtype(dtype).kind == "f":
        with np.errstate(over="ignore"):
            return np.array([*FLOATS, 1 / 3, np.finfo(dtype).max, np.finfo(dtype).min], dtype)
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.array([each for each in INTEGERS if low <= each <= high], dtype)


@pytest.mark.parametrize("dtype", [np.dtype(code).name for code in "?bhiqBHIQfd"])
def test_every_type_is_compared_exactly_with_any_number(dtype):
    a = edges_of(dtype)
    d = vp.to_device(a, "cpu")
    for number in INTEGERS + FLOATS + OTHERS:
        is_rounded = a.dtype.kind == "f" and type(number) in (int, float) and abs(number) <= float(a[-2])
        exact = a.dtype.type(number).item() if is_rounded else number
        for name, holds in OPERATORS.items():
            assert holds(d, number).tolist() == [holds(each, exact) for each in a.tolist()], (name, number)


@pytest.mark.parametrize(
    "number", [0.1, np.float32(0.1), np.float64(0.1), np.array(0.1), np.int8(1), 2**24 + 1, 3.4028235e38]
)
@pytest.mark.parametrize("holds", OPERATORS.values())
def test_floats_compare_as_in_numpy_from_either_side(holds, number, device):
    a = np.float32([[3.4028235e38, 0.1, 1], [2**24, np.nan, -np.inf]]).T
    d = vp.to_device(a, device)
    for found, expected in ((holds(d, number), holds(a, number)), (holds(number, d), holds(number, a))):
        assert (type(found), found.device, found.strides) == (vp.Array, device, expected.strides)
        assert_array_equal(np.asarray(found), expected, strict=True)


def test_a_reduction_or_a_decimal_serves_as_the_number(device):
    d = vp.to_device(np.float32([3, 0.1, 4]), device)
    assert (d == vp.minmax(d)[1]).tolist() == [False, False, True]
    assert (d > Decimal("0.1")).tolist() == [True, True, True]
    assert d[0] < d[2]


def test_any_library_is_compared_and_written_to(library):
    a = library.from_numpy(np.float32([[3, 1, 4], [1, 5, 9]]))
    found = vp.compare(a, ">", 3)
    assert isinstance(found, library.array_type)
    assert library.to_numpy(found).tolist() == [[False, False, True], [False, True, True]]
    assert vp.compare(a, "==", 1, out=found) is found
    assert library.to_numpy(found).tolist() == [[False, True, False], [True, False, False]]


@pytest.mark.parametrize("other", [[1, 2], np.arange(2), vp.to_device([1, 2], "cpu"), 1j])
@pytest.mark.parametrize("holds", [operator.eq, operator.ne, operator.lt])
def test_anything_but_one_real_number_is_refused(holds, other):
    d = vp.to_device([1, 2], "cpu")
    for pair in ((d, other), (other, d)):
        with pytest.raises(TypeError, match="one real number"):
            holds(*pair)


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match=r"comparison must be .* but is '=>'"):
        vp.compare([1], "=>", 0.5)
    with pytest.raises(TypeError, match="out"):
        vp.compare([1], ">", 0, out=np.zeros(1))


def test_a_mask_is_inverted_on_its_device(device):
    d = vp.to_device([3, 1, 4], device)
    inverse = ~(d > 2)
    assert (inverse.device, inverse.tolist()) == (device, [False, True, False])
    with pytest.raises(TypeError, match="int64"):
        _ = ~d

"""Operations that take the same option take the same values, and refuse the others in the same words."""

import re
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_equal

import voxpace as vp

IMAGE = np.uint8(np.hypot(*np.ogrid[-10:10, -15:15]) < 6)

WITH_SPACING = {
    "gaussian": partial(vp.gaussian, IMAGE, 2),
    "laplace": partial(vp.laplace, IMAGE, 2),
    "median_filter": partial(vp.median_filter, IMAGE, radius=2),
    "peaks": partial(vp.peaks, IMAGE, 2),
    "distance": partial(vp.distance, IMAGE),
    "expand_labels": partial(vp.expand_labels, IMAGE, 4),
    "segment": lambda spacing: vars(vp.segment(100 * IMAGE, spacing=spacing)),
    "label_stats": partial(vp.label_stats, IMAGE),
    "label_stats of a batch": partial(vp.label_stats, IMAGE, axes=(0, 1)),
}


def refusal(message):
    return pytest.raises(ValueError, match=f"^{re.escape(message)}$")


@pytest.mark.parametrize("call", WITH_SPACING.values(), ids=WITH_SPACING)
def test_spacing(call):
    assert_equal(call(spacing=[2]), call(spacing=2))
    assert_equal(call(spacing=[2, 2]), call(spacing=2))
    with refusal(
        "spacing has 3 values for the 2 axes (0, 1) of shape (20, 30): give one for all, or one each"
    ):
        call(spacing=[1, 2, 3])
    with pytest.raises(ValueError, match="spacing has 0 values"):
        call(spacing=[])
    for step in 0, -1, np.inf, np.nan:
        with refusal(f"spacing must be finite and above 0, not {step}"):
            call(spacing=[1, step])


@pytest.mark.parametrize("function", [vp.label, vp.fill_holes, partial(vp.watershed, IMAGE)])
@pytest.mark.parametrize("connectivity", [0, 3])
def test_connectivity(function, connectivity):
    with refusal(f"connectivity must be from 1 to 2, the number of axes, not {connectivity}"):
        function(IMAGE, connectivity=connectivity)


@pytest.mark.parametrize("function", [vp.segment, vp.filter_labels])
def test_min_size(function):
    with refusal("min_size must be 0 or more, not -1"):
        function(IMAGE, min_size=-1)


def test_fractions():
    with refusal("q must be from 0 to 1, but holds 50"):
        vp.quantiles(IMAGE, [0.5, 50])
    with refusal("quantiles must be from 0 to 1, but holds 50"):
        vp.label_stats(IMAGE, IMAGE, quantiles=[0.5, 50])


@pytest.mark.parametrize("call", [partial(vp.quantiles, IMAGE, [0, 1]), partial(vp.distance, [0, 1])])
def test_shapes_are_shown_as_tuples(call):
    with refusal("out must have shape (2,), but has shape (3,)"):
        call(out=np.empty(3, call().dtype))

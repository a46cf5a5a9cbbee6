import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import voxpace as vp

measure = pytest.importorskip("skimage.measure")

SHAPE = ["diameter", "axis_lengths", "touches_border", "surface"]


def objects(shape):
    noise = np.random.default_rng(0).random(shape)
    return ndimage.label(ndimage.gaussian_filter(noise, 1.5) > 0.52)[0]


def ball(radius, spacing):
    grid = np.ix_(*[np.arange(-radius - 2 * step, radius + 2 * step, step) for step in spacing])
    return (sum((axis + 0.1) ** 2 for axis in grid) <= radius**2).astype(np.int32)


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 2.0), (1, 1, 1), (3.0, 0.7, 0.5)])
def test_shapes_match_regionprops(device, spacing):
    labels = objects((90, 110) if len(spacing) == 2 else (20, 30, 34))
    stats = SHAPE + ["eccentricity", "orientation"] * (labels.ndim == 2)
    table = vp.label_stats(labels, stats=stats, background=0, spacing=spacing, device=device)
    inside = labels[(slice(1, -1),) * labels.ndim]
    regions = measure.regionprops(labels, spacing=spacing)
    assert len(regions) > 10
    for row, region in enumerate(regions):
        found = {name: column[row] for name, column in table.items()}
        assert_allclose(found["diameter"], region.equivalent_diameter_area, rtol=1e-12)
        assert_allclose(found["axis_lengths"][0], region.axis_major_length, atol=1e-6)
        assert found["touches_border"] == (np.sum(inside == region.label) < region.num_pixels)
        if labels.ndim == 3 and found["axis_lengths"][-1] < 1e-3:
            continue  # scikit-image takes the root of a rounding error
        assert_allclose(found["axis_lengths"][-1], region.axis_minor_length, atol=1e-6)
        if labels.ndim == 2:
            assert_allclose(found["eccentricity"], region.eccentricity, atol=1e-6)
        if labels.ndim == 2 and found["eccentricity"] > 1e-3:
            assert_allclose(np.sin(found["orientation"] - region.orientation), 0, atol=1e-9)
        if spacing == (1, 1):
            assert_allclose(found["surface"], region.perimeter_crofton, rtol=1e-12)


@pytest.mark.parametrize("image", [[[1]], [[1, 1]], [[1], [1]], np.eye(3), np.eye(3)[::-1], np.ones((4, 4))])
def test_orientations_of_symmetric_shapes_match_regionprops(image):
    labels = np.pad(np.int32(image), 3)
    table = vp.label_stats(labels, stats="orientation", background=0)
    assert_allclose(table["orientation"], measure.regionprops(labels)[0].orientation, atol=1e-15)


@pytest.mark.parametrize("spacing", [(1, 1), (1, 0.4), (1, 1, 1), (2, 0.5, 0.5), (0.6, 1, 1.5)])
def test_a_balls_surface_follows_the_spacing(spacing):
    radius = 25
    table = vp.label_stats(ball(radius, spacing), stats=SHAPE, background=0, spacing=spacing)
    assert_allclose(table["surface"], 2 * np.pi * radius * (2 * radius) ** (len(spacing) - 2), rtol=0.01)
    assert_allclose(table["diameter"], 2 * radius, rtol=0.005)
    assert_allclose(table["axis_lengths"], 2 * radius, rtol=0.01)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_quantiles_are_numpys_to_the_bit(device, dtype):
    labels = objects((90, 110))
    values = (np.random.default_rng(1).random((*labels.shape, 2)) * 5000).astype(dtype)
    fractions = [0, 0.1, 1 / 3, 0.5, 0.975, 1]
    table = vp.label_stats(labels, values, stats="std", quantiles=fractions, channel_axis=-1, device=device)
    samples = [values[labels == label].astype(np.float64) for label in table["label"]]
    assert_array_equal(table["quantiles"], [np.quantile(each, fractions, axis=0).T for each in samples])
    assert_allclose(table["std"], [each.std(axis=0) for each in samples], rtol=1e-12)


def test_a_film_has_rows_for_each_frame(device):
    film = np.stack([objects((30, 40)), np.zeros((30, 40), np.int32), objects((40, 30)).T], axis=1)
    options = {"stats": ["centroid", "mean"], "background": 0, "spacing": (2, 3), "device": device}
    values = np.random.default_rng(2).random(film.shape, np.float32)
    table = vp.label_stats(film, values, axes=(0, 2), **options)
    frames = [vp.label_stats(film[:, t], values[:, t], **options) for t in range(3)]
    assert list(table) == ["batch", *frames[0]]
    assert_array_equal(table["batch"], np.repeat([0, 1, 2], [len(frame["label"]) for frame in frames]))
    for name in frames[0]:
        assert_array_equal(table[name], np.concatenate([frame[name] for frame in frames]), strict=True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"values": np.ones((2, 4, 5, 3))}, r"\(2, 4, 5, 3\).*channel_axis=-1"),
        ({"channel_axis": 7}, "channel_axis is 7"),
        ({"quantiles": [0.5, np.nan]}, "quantiles.*nan"),
        ({"quantiles": []}, "quantiles is empty"),
        ({"stats": "quantiles"}, "quantiles lists none"),
        ({"stats": "eccentricity"}, "eccentricity.*rank 3"),
        ({"axes": (1, 1)}, "1"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        vp.label_stats(**{"labels": np.ones((2, 4, 5), int), "values": np.ones((2, 4, 5)), **arguments})

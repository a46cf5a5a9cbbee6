import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import segmentation

import voxpace as vp


@pytest.fixture(scope="module")
def labels():
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(150, 170)), 2)
    return ndimage.label(smooth > 0.1)[0]


def test_matches_scikit_image(labels, device):
    sizes = np.bincount(labels.ravel())[labels]
    kept = segmentation.clear_border(np.where((sizes >= 10) & (sizes <= 150), labels, 0))
    options = {"min_size": 10, "max_size": 150, "clear_border": True, "device": device}
    filtered, count = vp.filter_labels(labels, **options)
    assert_array_equal(filtered, segmentation.relabel_sequential(kept)[0], strict=True)
    assert 10 < count == filtered.max() < labels.max()
    assert_array_equal(vp.filter_labels(labels, relabel=False, **options)[0], kept, strict=True)


@pytest.mark.parametrize(
    ("dtype", "step"), [("u8", 2**56), ("i8", 10**15), ("f8", 1e200), ("f4", 1), ("u2", 300)]
)
def test_ids_may_be_far_apart(labels, dtype, step):
    filtered, count = vp.filter_labels(labels.astype(dtype) * np.dtype(dtype).type(step), min_size=30)
    expected, expected_count = vp.filter_labels(labels, min_size=30)
    assert_array_equal(filtered, expected.astype(dtype), strict=True)
    assert count == expected_count


def test_each_image_of_a_batch_is_filtered_alone(labels):
    film = np.stack([labels, np.roll(labels, 40, 0), labels // 2], axis=-1)
    options = {"min_size": 30, "clear_border": True, "relabel": False}
    alone = np.stack([vp.filter_labels(film[..., frame], **options)[0] for frame in range(3)], axis=-1)
    filtered, count = vp.filter_labels(film, axes=(0, 1), **options)
    assert_array_equal(filtered, alone)
    assert count == len(np.unique(alone)) - 1


def test_works_in_place_on_a_device(labels, device):
    there = vp.to_device(labels, device)
    assert vp.filter_labels(there, min_size=30, out=there)[0] is there
    assert_array_equal(np.asarray(there), vp.filter_labels(labels, min_size=30)[0])


def test_bad_arguments_are_named(labels):
    with pytest.raises(TypeError, match="min_size"):
        vp.filter_labels(labels, min_size=2.5)
    with pytest.raises(TypeError, match="out must hold int32"):
        vp.filter_labels(labels, out=labels.astype("u1"))


def test_a_mask_is_one_object(device):
    mask = np.uint8([255, 0, 1, 7] * 5000).view(bool)
    kept, count = vp.filter_labels(mask, min_size=15000, device=device)
    assert (kept.view(np.uint8).tolist(), count) == ([1, 0, 1, 1] * 5000, 1)
    assert not vp.filter_labels(mask, min_size=15001, device=device)[0].any()

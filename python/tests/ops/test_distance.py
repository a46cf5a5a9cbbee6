import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import ndimage
from skimage import segmentation

import voxpace as vp

SHAPES = hnp.array_shapes(min_dims=1, max_dims=4, max_side=9)


def blobs(shape, seed=0):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), 3)
    return smooth > smooth.mean() + 1.2 * smooth.std()


def rare_zeros(shape, count, seed=0):
    mask = np.ones(shape, bool)
    mask.flat[np.random.default_rng(seed).integers(0, mask.size, count)] = False
    return mask


@pytest.mark.parametrize("shape", [(300, 410), (40, 150, 70)])
@pytest.mark.parametrize("make", [blobs, lambda shape: ~blobs(shape), lambda shape: rare_zeros(shape, 3)])
def test_distance_is_scipys_rounded_to_float32(device, make, shape):
    mask = make(shape)
    found = vp.distance(mask, device=device)
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found, ndimage.distance_transform_edt(mask).astype(np.float32))


@given(st.data(), SHAPES)
def test_distance_follows_spacing(data, shape):
    spacing = [data.draw(st.floats(0.01, 100)) for _ in shape]
    mask = rare_zeros(shape, data.draw(st.integers(1, 6)))
    right = ndimage.distance_transform_edt(mask, sampling=spacing)
    np.testing.assert_allclose(vp.distance(mask, spacing=spacing), right, rtol=5e-7)


def test_distance_keeps_a_batch_apart(device):
    film = np.stack([rare_zeros((30, 40), 2), np.ones((30, 40), bool)], axis=-1)
    found = vp.distance(film, axes=(0, 1), spacing=(2, 1), device=device)
    np.testing.assert_allclose(found[..., 0], ndimage.distance_transform_edt(film[..., 0], (2, 1)), rtol=1e-7)
    assert np.isposinf(found[..., 1]).all()


def test_results_follow_the_input_and_out(device):
    mask = np.asfortranarray(blobs((50, 60)))
    right = vp.distance(mask)
    assert right.flags.f_contiguous
    on_device = vp.distance(vp.to_device(mask, device))
    assert isinstance(on_device, vp.Array)
    np.testing.assert_array_equal(on_device, right)
    image = mask.astype(np.float32)
    assert vp.distance(image, out=image, device=device) is image
    np.testing.assert_array_equal(image, right)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize(
    ("distance", "spacing"), [(1, 1), (6, 1), (5, (2.5, 1)), (4.1, (0.7, 0.33)), (500, 1)]
)
def test_expand_labels_is_scikit_images_but_for_ties(device, dtype, distance, spacing):
    labels, count = ndimage.label(blobs((90, 120)), output=dtype)
    found = vp.expand_labels(labels, distance, spacing=spacing, device=device)
    assert found.dtype == dtype

    each = np.stack([ndimage.distance_transform_edt(labels != id, spacing) for id in range(1, count + 1)])
    is_nearest = each <= each.min(axis=0) * (1 + 1e-12)
    theirs = segmentation.expand_labels(labels, distance, spacing)
    np.testing.assert_array_equal(found, np.where(theirs > 0, is_nearest.argmax(axis=0) + 1, 0))
    is_clear = is_nearest.sum(axis=0) == 1
    np.testing.assert_array_equal(found[is_clear], theirs[is_clear])


@given(hnp.arrays(np.int8, SHAPES, elements=st.integers(-2, 2), fill=st.just(0)), st.floats(0, 9), st.data())
def test_expand_labels_commutes_with_flips_and_transposes(labels, distance, data):
    order = data.draw(st.permutations(range(labels.ndim)))
    turned = np.ascontiguousarray(labels[::-1].transpose(order))
    np.testing.assert_array_equal(
        vp.expand_labels(turned, distance), vp.expand_labels(labels, distance)[::-1].transpose(order)
    )


def test_expand_labels_keeps_every_bit_of_a_label(device):
    labels = np.array([2**64 - 1, 0, 2**64 - 2, 0], np.uint64)
    vp.expand_labels(labels, 1, out=labels, device=device)
    assert labels.tolist() == [2**64 - 1, 2**64 - 2, 2**64 - 2, 2**64 - 2]


def test_errors_name_the_argument():
    mask = np.ones((3, 4), bool)
    with pytest.raises(ValueError, match="spacing has 3 values"):
        vp.distance(mask, spacing=(1, 2, 3))
    with pytest.raises(TypeError, match="spacing must be a number"):
        vp.distance(mask, spacing="1mm")
    with pytest.raises(TypeError, match="out"):
        vp.distance(mask, out=np.empty((3, 4)))
    with pytest.raises(TypeError, match="mask"):
        vp.distance(mask.astype(complex))
    with pytest.raises(ValueError, match="distance must be 0 or more, not -1"):
        vp.expand_labels(mask, -1)
    with pytest.raises(TypeError, match="distance must be a number"):
        vp.expand_labels(mask, None)

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import voxpace as vp

SCIPY = {
    "minimum_filter": ndimage.minimum_filter,
    "maximum_filter": ndimage.maximum_filter,
    "opening": ndimage.grey_opening,
    "closing": ndimage.grey_closing,
    "top_hat": ndimage.white_tophat,
}
MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def samples(random, shape, dtype):
    """64-bit integers stay within what SciPy's doubles hold."""
    if dtype == "?":
        return random.random(shape) < random.choice([0.05, 0.5, 0.95])
    if dtype.startswith("f"):
        return random.normal(size=shape).astype(dtype)
    limits = np.iinfo(dtype)
    return random.integers(max(limits.min, -(2**52)), min(limits.max, 2**52), shape, dtype, endpoint=True)


def random_case(random, name, dtypes):
    shape = random.integers(1, 14, random.integers(1, 4))
    a = samples(random, shape, str(random.choice(dtypes)))
    a = np.asfortranarray(a) if random.random() < 0.3 else a
    axes = np.flatnonzero(random.random(a.ndim) < 0.8).tolist() or [0]
    options = {"axes": axes, "mode": str(random.choice(MODES)), "cval": int(random.integers(2))}
    if random.random() < 0.5:
        extents = options["size"] = random.integers(1, random.choice([6, 60]), len(axes)).tolist()
    else:
        # SciPy's own footprints go wrong where they reach several lengths beyond a reflected border.
        extents = random.integers(1, np.minimum(2 * shape[axes] + 2, 8))
        options["footprint"] = random.random(extents) < 0.6
        options["footprint"].flat[0] = True
    if name.endswith("filter"):
        options["origin"] = [int(random.integers(-(each // 2), (each + 1) // 2)) for each in extents]
    return a, options


@pytest.mark.parametrize("name", SCIPY)
def test_equals_scipy(device, name):
    # Each size of sample compiles kernels of its own.
    count, dtypes = (300, DTYPES) if device == "cpu" else (20, ["i2", "u2"])
    for seed in range(count):
        a, options = random_case(np.random.default_rng(seed), name, dtypes)
        found = getattr(vp, name)(a, **options, device=device)
        assert_array_equal(found, SCIPY[name](a, **options), f"seed {seed}", strict=True)


@pytest.mark.parametrize(
    ("radius", "spacing"), [(5, (1, 1)), (2.6, (0.5, 1.25)), (4, (2, 1, 1)), (30, (1, 1))]
)
def test_a_radius_holds_the_samples_within_that_distance(device, radius, spacing):
    a = samples(np.random.default_rng(0), (20,) * len(spacing), "u2")
    steps = np.meshgrid(
        *(step * np.arange(-(radius // step), radius // step + 1) for step in spacing), indexing="ij"
    )
    ball = sum(step**2 for step in steps) <= radius**2
    assert_array_equal(
        vp.top_hat(a, radius=radius, spacing=spacing, device=device), ndimage.white_tophat(a, footprint=ball)
    )


def test_on_bool_they_are_binary_erosion_and_dilation():
    mask = samples(np.random.default_rng(1), (70, 200), "?")
    cross = ndimage.generate_binary_structure(2, 1)
    assert_array_equal(
        vp.minimum_filter(mask, radius=1, mode="constant"), ndimage.binary_erosion(mask, cross)
    )
    assert_array_equal(vp.maximum_filter(mask, footprint=cross), ndimage.binary_dilation(mask, cross))


def test_closing_does_not_eat_the_border():
    mask = np.ones((3, 5), bool)
    mask[:, 2] = False
    assert vp.closing(mask, 3).all()


def test_64_bit_integers_are_exact():
    a = np.uint64([2**64 - 1, 2**64 - 3, 2**64 - 2, 2**64 - 2])
    assert_array_equal(vp.minimum_filter(a, 2), a[[0, 1, 1, 2]], strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", SCIPY)
def test_nan_spreads_as_far_as_the_neighbourhood(name, dtype):
    a = np.ones(21, dtype)
    a[10] = np.nan
    reach = 2 if name.endswith("filter") else 4
    assert_array_equal(np.isnan(getattr(vp, name)(a, 5)), abs(np.arange(21) - 10) <= reach)


def test_arrays_without_axes_or_samples():
    assert vp.opening(np.float32(3), 5) == 3
    assert vp.top_hat(np.zeros((0, 4), bool), radius=2).shape == (0, 4)
    assert_array_equal(vp.maximum_filter([[1, 2]], 3, axes=()), [[1, 2]])


def test_arrays_and_footprints_on_a_device(device):
    a = samples(np.random.default_rng(2), (9, 30), "u2")
    on_device = vp.to_device(a, device)
    assert vp.closing(on_device, footprint=vp.to_device(np.eye(3), device), out=on_device) is on_device
    assert_array_equal(np.asarray(on_device), ndimage.grey_closing(a, footprint=np.eye(3)))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({}, ValueError, "one of size, radius and footprint"),
        ({"size": 3, "radius": 1}, ValueError, "one of size, radius and footprint"),
        ({"size": 0}, ValueError, "size must be at least 1, not 0"),
        ({"size": 2.5}, TypeError, "size must be an integer"),
        ({"size": 10**30}, ValueError, "size is too large"),
        ({"size": (3, 3, 3)}, ValueError, "size has 3 values"),
        ({"size": ()}, ValueError, "size"),
        ({"radius": -1}, ValueError, "radius must be finite and not negative, not -1"),
        ({"radius": np.inf}, ValueError, "radius must be finite"),
        ({"radius": 1, "spacing": 0}, ValueError, "spacing"),
        ({"footprint": np.zeros((3, 3))}, ValueError, "footprint .* holds no sample"),
        ({"footprint": [1, 1]}, ValueError, r"footprint has shape \(2"),
        ({"footprint": np.broadcast_to(True, (10**6, 10**6))}, ValueError, "footprint has shape"),
        ({"footprint": "disc"}, TypeError, "footprint"),
        ({"size": 3, "origin": 2}, ValueError, "origin must be from -1 to 1"),
        ({"size": 3, "mode": "edge"}, ValueError, "mode"),
        ({"size": 3, "mode": "constant", "cval": np.nan}, ValueError, "cval nan"),
    ],
)
def test_bad_options_are_named(options, error, words):
    with pytest.raises(error, match=words):
        vp.maximum_filter(np.zeros((4, 5), np.uint8), **options)

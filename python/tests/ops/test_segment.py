import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import segmentation

import voxpace as vp

Y, X = np.mgrid[:200, :240]


def f1(found, truth):
    """The share of objects matched, at an intersection over union above a half."""
    both = np.zeros((found.max() + 1, int(truth.max()) + 1))
    np.add.at(both, (found, truth), 1)
    in_found, in_truth = both.sum(1), both.sum(0)
    matches = (both / np.maximum(in_found[:, None] + in_truth - both, 1))[1:, 1:] > 0.5
    return 2 * matches.sum() / (np.count_nonzero(in_found[1:]) + np.count_nonzero(in_truth[1:]))


def pairs(radius=9):
    """Twelve pairs of discs that touch."""
    near = np.hypot(Y % 50 - 25, abs(X % 80 - 40) - 0.9 * radius) < radius
    return near * (1 + Y // 50 * 6 + X // 40)


def exposed(light, seed=0):
    return np.random.default_rng(seed).poisson(light).astype("uint16")


def test_the_watershed_agrees_with_scikit_image_where_no_levels_tie(device, library):
    random = np.random.default_rng(0)
    land = ndimage.gaussian_filter(random.random((70, 90), "float32"), 2)
    markers = ndimage.label(
        land == ndimage.minimum_filter(land, footprint=[[0, 1, 0], [1, 1, 1], [0, 1, 0]])
    )[0]
    found = vp.watershed(library.from_numpy(land), library.from_numpy(markers), device=device)
    assert_array_equal(library.to_numpy(found), segmentation.watershed(land, markers), strict=True)


def test_touching_discs_are_parted(device):
    found = vp.segment(vp.to_device(exposed(100 + 200 * (pairs() > 0)), device))
    assert found.labels.device == device
    assert (found.count, f1(np.asarray(found.labels), pairs())) == (24, 1)
    assert 100 < found.threshold < 300
    assert found.diameter == pytest.approx(18, rel=0.15)


def test_nuclei_reach_their_score(data_file):
    truths = sorted(data_file("nuclei").glob("*-truth.png"))
    images = [np.asarray(Image.open(str(path).replace("-truth", ""))) for path in truths]
    scores = [
        f1(vp.segment(a).labels, np.asarray(Image.open(path))) for a, path in zip(images, truths, strict=True)
    ]
    assert len(scores) == 61
    assert np.mean(scores) >= 0.87


def test_a_crowded_volume_is_segmented(data_file):
    image, truth = (
        tifffile.imread(data_file(f"images/tiff/nuclei_{name}3d.tif")) for name in ("img", "mask")
    )
    assert f1(vp.segment(image, spacing=(2, 1, 1)).labels, truth) > 0.75


def spoiled(kind):
    image = exposed(100 + 200 * (pairs() > 0)).astype("float32")
    if kind == "uneven light":
        return exposed(100 + 200 * (pairs() > 0) + 3 * X)
    if kind == "heavy noise":
        return exposed(400 + 50 * (pairs() > 0))
    if kind == "bright and dim":
        return exposed(100 + np.where(pairs() > 12, 800, 200) * (pairs() > 0))
    if kind == "gaps":
        image[:8], image[::17, ::13] = np.nan, np.inf
    if kind == "hot pixels":
        image[::17, ::13] = 65535
    changed = {
        "tiny values": image * 1e-30,
        "huge values": image.astype("float64") * 1e300,
        "a large offset": image.astype("int64") - 2**45,
        "a mask": pairs() > 0,
        "Fortran order": np.asfortranarray(image),
        "one plane of a volume": image[None],
    }
    return changed.get(kind, image)


@pytest.mark.parametrize(
    "kind",
    [
        "uneven light",
        "heavy noise",
        "bright and dim",
        "gaps",
        "hot pixels",
        "tiny values",
        "huge values",
        "a large offset",
        "a mask",
        "Fortran order",
        "one plane of a volume",
    ],
)
def test_the_same_objects_are_found_despite(kind):
    assert f1(vp.segment(spoiled(kind)).labels.squeeze(), pairs()) == 1


def test_a_saturated_speck_hides_no_objects():
    speck = np.hypot(Y - 100, X - 80) < 7
    found = vp.segment(np.where(speck, 65535, exposed(100 + 400 * (pairs() > 0))))
    assert f1(found.labels, np.where(speck, 25, pairs())) > 0.95


@pytest.mark.parametrize(
    ("radius", "softness", "brightness"),
    [(20, 1, 60000), (45, 1, 60000), (70, 1, 60000), (45, 1, 3000), (30, 6, 40000)],
)
def test_large_bright_debris_is_one_object_and_hides_no_others(radius, softness, brightness):
    truth = np.pad(pairs(), ((0, 0), (0, 240)))
    y, x = np.mgrid[:200, :480]
    debris = brightness * (1 - np.tanh((np.hypot(y - 100, x - 340) - radius) / softness)) / 2
    found = vp.segment(exposed(100 + 300 * (truth > 0) + debris))
    assert f1(found.labels[:, :240], pairs()) == 1
    assert (found.count, found.diameter) == (25, pytest.approx(18, rel=0.25))


@pytest.mark.parametrize("brightness", [4000, 60000])
def test_a_bright_fibre_hides_no_objects(brightness):
    y, x = np.mgrid[:300, :480]
    fibre = abs(y - 250 - 20 * np.sin(x / 40)) < 6
    found = vp.segment(exposed(100 + 300 * np.pad(pairs() > 0, ((0, 100), (0, 240))) + brightness * fibre))
    assert f1(found.labels[:200, :240], pairs()) == 1


def test_the_glow_of_debris_out_of_focus_hides_no_objects():
    y, x = np.mgrid[:200, :600]
    glow = 30000 * np.exp(-((np.hypot(y - 100, x - 470) / 50) ** 2) / 2)
    found = vp.segment(exposed(100 + 300 * np.pad(pairs() > 0, ((0, 0), (0, 360))) + glow))
    assert f1(found.labels[:, :240], pairs()) == 1


def test_debris_among_real_nuclei_leaves_their_score(data_file):
    scores = []
    for path in sorted(data_file("nuclei").glob("*-truth.png"))[::6]:
        image, truth = np.asarray(Image.open(str(path).replace("-truth", ""))), np.asarray(Image.open(path))
        y, x = np.indices(image.shape)
        from_centre = np.hypot(y - 90, x - 110)
        found = vp.segment(np.where(from_centre < 40, 65535, image.astype("uint16"))).labels
        beside = [np.where(np.isin(each, each[from_centre < 42]), 0, each) for each in (found, truth)]
        scores.append(f1(*beside))
    assert np.mean(scores) >= 0.85


def test_few_bright_objects_are_not_debris_on_a_textured_ground():
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=Y.shape), 3)
    disc = np.hypot(Y - 100, X - 110) < 8
    assert f1(vp.segment(exposed(600 + 1000 * texture + 3000 * disc)).labels, disc.astype(int)) == 1


@pytest.mark.parametrize("pad", [12, 150, ((0, 300), (0, 0))])
def test_padding_is_not_taken_for_the_ground(device, pad):
    image = exposed(2000 + 400 * (pairs() > 0))
    for padded, dark in [
        (np.pad(image, pad), False),
        (np.asfortranarray(np.pad(image, pad, constant_values=50)), False),
        (np.pad(image.astype("float32"), pad, constant_values=np.nan), False),
        (np.pad(4000 - image, pad), True),
        (np.pad(4000 - image, pad, constant_values=4095), True),
    ]:
        assert f1(vp.segment(padded, dark=dark, device=device).labels, np.pad(pairs(), pad)) == 1


@pytest.mark.parametrize(
    "truth", [pairs(), np.hypot(Y - 100, X - 110) < 40, np.hypot(4 * (Y - 100), X - 110) < 90]
)
def test_objects_on_a_blank_ground_are_not_a_padded_field(truth):
    assert f1(vp.segment(exposed(500 * (truth > 0))).labels, truth.astype(int)) == 1


@pytest.mark.parametrize("radius", [2, 5, 20, 70])
def test_a_lone_object_of_any_size_is_found(radius):
    disc = np.hypot(Y - 100, X - 110) < radius
    assert f1(vp.segment(exposed(100 + 100 * disc)).labels, disc.astype(int)) == 1


def test_an_object_that_fills_a_crop_or_is_large_and_soft_is_found():
    disc = np.hypot(*(np.mgrid[:32, :32] - 16)) < 12
    assert f1(vp.segment(exposed(100 + 200 * disc)).labels, disc.astype(int)) == 1
    glow = np.exp(-((np.hypot(*(np.mgrid[:512, :512] - 250)) / 40) ** 2) / 2)
    assert f1(vp.segment(exposed(100 + 500 * glow)).labels, (glow > 1 / 3).astype(int)) == 1


EMPTY_WELLS = {
    "noise": lambda: exposed(np.full((512, 512), 100)),
    "few photons": lambda: exposed(np.full((512, 512), 0.3)),
    "blurred noise": lambda: ndimage.gaussian_filter(exposed(np.full((300, 300), 100)) * 1.0, 1),
    "a vignette": lambda: exposed(3000 * np.exp(-(np.hypot(Y - 100, X - 120) ** 2) / 50000)),
    "a ramp from zero": lambda: np.maximum(exposed(np.full(X.shape, 100)) + 10 * X - 700, 0),
    "padded": lambda: np.pad(exposed(np.full((300, 300), 500)), 30),
    "rotated": lambda: ndimage.rotate(exposed(np.full((300, 300), 500)), 20, order=1),
    "a ramp": lambda: exposed(100 + 4 * X),
    "hot pixels": lambda: exposed(100 + 9000 * ((Y % 31 == 0) & (X % 37 == 0))),
    "a volume": lambda: exposed(np.full((20, 50, 60), 20)),
    "a constant": lambda: np.full((50, 60), 7),
    "NaN": lambda: np.full((9, 9), np.nan),
    "one sample": lambda: np.ones((1, 1)),
    "no sample": lambda: np.ones((0, 5)),
}


@pytest.mark.parametrize("kind", EMPTY_WELLS)
def test_an_empty_well_has_no_objects(kind):
    image = EMPTY_WELLS[kind]()
    found = vp.segment(image)
    assert found.count == 0
    assert_array_equal(found.labels, np.zeros(image.shape, "int32"), strict=True)


VIGNETTES = {
    "a bell": lambda r: np.exp(-8 * r**2),
    "a narrow bell": lambda r: np.exp(-22 * r**2),
    "the fourth power of a cosine": lambda r: (1 + 11 * r**2) ** -2,
    "a flat top": lambda r: np.exp(-24 * r**4),
    "a field stop": lambda r: 1 - np.tanh(25 * (r - 0.55)),
}


def vignette(kind, side):
    y, x = np.mgrid[:side, :side] / side
    return VIGNETTES[kind](np.hypot(y - 0.48, x - 0.5))


@pytest.mark.parametrize("kind", VIGNETTES)
@pytest.mark.parametrize("side", [128, 240, 600])
def test_an_empty_well_under_a_steep_vignette_has_no_objects(kind, side):
    light = 100 + 30000 * vignette(kind, side)
    assert [vp.segment(image).count for image in (light, exposed(light), exposed(light / 30))] == [0, 0, 0]


@pytest.mark.parametrize("kind", list(VIGNETTES)[:4])
def test_dim_objects_are_found_under_a_steep_vignette(kind):
    truth = ndimage.label(np.hypot(*(np.mgrid[:1000, :1000] % 50 - 25)) < 9)[0]
    image = exposed(100 + 10000 * vignette(kind, 1000) + 1000 * (truth > 0))
    assert f1(vp.segment(image).labels, truth) > 0.98


def test_options_are_obeyed():
    image = exposed(1000 + np.where(pairs() > 12, 800, 300) * (pairs() > 0))
    found = vp.segment(image)
    assert_array_equal(vp.segment(image, threshold=found.threshold).labels, found.labels)
    assert vp.segment(image, threshold=1500).count == 12
    assert vp.segment(image, threshold=3000).count == 0
    assert vp.segment(image, split=False).count == 12
    assert vp.segment(image, min_size=1000).count == 0
    assert vp.segment(image, diameter=9, spacing=0.5).count == 24
    assert vp.segment(image, spacing=0.5).diameter == pytest.approx(found.diameter / 2)
    dark = vp.segment(5000 - image, dark=True)
    assert (f1(dark.labels, pairs()), dark.threshold) == (1, pytest.approx(5000 - found.threshold, abs=5))


def test_balls_are_parted_in_a_volume_of_thick_slices():
    z, y, x = np.mgrid[:14, :50, :80]
    balls = (np.hypot(np.hypot(y - 25, abs(x - 39.5) - 11), 3 * (z - 7)) < 12) * (1 + (x >= 40))
    found = vp.segment(exposed(100 + 200 * (balls > 0)), spacing=(3, 1, 1))
    assert (f1(found.labels, balls), found.diameter) == (1, pytest.approx(24, rel=0.2))


@pytest.mark.parametrize(("slices", "spacing"), [(2, 1), (5, None)])
def test_a_thin_volume_needs_a_spacing_only_if_it_could_be_channels(slices, spacing):
    truth = np.stack([pairs()] * slices)
    assert f1(vp.segment(exposed(100 + 200 * (truth > 0)), spacing=spacing).labels, truth) == 1


@pytest.mark.parametrize(
    ("shape", "options", "words"),
    [
        ((9,), {}, r"\(9,?\)"),
        ((9, 9, 2), {}, "one channel"),
        ((9, 9, 3), {}, "one channel"),
        ((2, 9, 9), {}, "one channel"),
        ((4, 9, 9), {}, "one channel"),
        ((9, 9), {"diameter": 0}, "diameter"),
        ((9, 9), {"threshold": np.nan}, "threshold"),
        ((9, 9), {"min_size": -1}, "min_size"),
        ((9, 9), {"spacing": (1, 2, 3)}, "spacing"),
    ],
)
def test_bad_arguments_are_named(shape, options, words):
    with pytest.raises(ValueError, match=words):
        vp.segment(np.zeros(shape), **options)

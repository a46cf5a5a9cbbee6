import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import voxpace as vp


def shifted_pair(u, v, shape=(64, 80)):
    scene = ndimage.gaussian_filter(np.random.default_rng(0).random((160, 160)), 1.2)
    crop = np.s_[40 : 40 + shape[0], 40 : 40 + shape[1]]
    return scene[crop], ndimage.shift(scene, (v, u))[crop]


def blocks(shape, side=16):
    y, x = np.indices(shape) // side
    return 100 * y + x


@st.composite
def cost_problems(draw):
    grid = draw(hnp.array_shapes(min_dims=2, max_dims=2, max_side=20))
    shape = grid + draw(st.sampled_from([(), (1,), (3,)]))
    frames = hnp.arrays(draw(st.sampled_from([np.uint8, np.float32])), shape)
    labels = hnp.arrays(np.int32, grid, elements=st.integers(-2, 3))
    border = st.integers(0, (min(grid) - 1) // 2)
    return draw(frames), draw(frames)[::-1], draw(labels), draw(st.integers(0, 3)), draw(border)


@given(cost_problems())
def test_costs_match_numpy(device, problem):
    a, b, labels, radius, border = problem
    ids, costs = vp.segment_costs(a, b, labels, radius, border=border, device=device)

    wide = np.float64 if a.dtype.kind == "f" else np.int64
    height, width = labels.shape
    inside = np.s_[..., border : height - border, border : width - border]
    with np.errstate(invalid="ignore"):
        padded = np.pad(np.atleast_3d(b).astype(wide), [(radius, radius)] * 2 + [(0, 0)], "edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, labels.shape, (0, 1))
        volume = abs(windows - np.moveaxis(np.atleast_3d(a), 2, 0)).sum(2)[inside]
    assert_array_equal(ids, np.unique(labels))
    expected = np.stack([volume[..., labels[inside] == each].sum(-1) for each in ids])
    assert_allclose(costs, expected, rtol=1e-12 if wide is np.float64 else 0, strict=True)


@pytest.mark.parametrize(("u", "v"), [(0.4, -1.3), (-21, 14.5)])
def test_flow_finds_a_shift(device, u, v):
    a, b = shifted_pair(u, v)
    labels = blocks(a.shape).astype(np.int32)
    flow = vp.segment_flow(a, b, labels, device=device)
    assert_array_equal(flow.ids, np.unique(labels))
    assert_array_equal(flow.field, flow.vectors[np.searchsorted(flow.ids, labels)], strict=True)
    assert flow.reliable.dtype == bool
    assert flow.reliable.mean() > 0.5
    assert abs(flow.vectors - (u, v)).max() < 0.1


def test_each_segment_can_move_its_own_way():
    random = np.random.default_rng(1)
    b = random.integers(0, 256, (96, 96), np.uint8)
    labels = blocks(b.shape)
    _, rows = np.unique(labels, return_inverse=True)
    motions = random.integers(-5, 6, (36, 2))
    u, v = np.moveaxis(motions[rows.reshape(b.shape)], 2, 0)
    y, x = np.indices(b.shape)
    flow = vp.segment_flow(b[(y + v).clip(0, 95), (x + u).clip(0, 95)], b, labels)
    assert abs(flow.vectors - motions).max() < 0.1
    assert flow.reliable.all()


def like_cells(seed, grid, spacing, most_motion, noisy, ground=0):
    """Two frames of identical blobs that each move alone, their labels on a background of 0, and motions."""
    random = np.random.default_rng(seed)
    centres = (np.indices(grid).reshape(2, -1).T + 0.5) * spacing
    motions = random.uniform(-most_motion, most_motion, centres.shape)
    y, x = (np.arange(count * spacing)[:, None] for count in grid)

    def frame(places):
        mean = (
            100
            + ground
            + 1000 * np.exp(-((y - places[:, 0]) ** 2) / 32) @ np.exp(-((x - places[:, 1]) ** 2) / 32).T
        )
        return random.poisson(mean).astype(np.uint16) if noisy else mean.astype(np.float32)

    is_cell = np.hypot(y % spacing - spacing / 2, x.T % spacing - spacing / 2) <= 8
    labels = is_cell * (1 + y // spacing * grid[1] + x.T // spacing)
    return frame(centres), frame(centres + motions), labels, motions[:, ::-1]


@pytest.mark.parametrize(
    ("grid", "spacing", "most_motion", "noisy"),
    [((9, 12), 50, 5, False), ((9, 12), 50, 12, True), ((6, 7), 64, 12, True), ((3, 3), 70, 6, True)],
)
def test_identical_cells_match_themselves_and_not_a_distant_lookalike(grid, spacing, most_motion, noisy):
    for seed in range(8):
        a, b, labels, motions = like_cells(seed, grid, spacing, most_motion, noisy)
        assert abs(vp.segment_flow(a, b, labels, device="cpu").vectors[1:] - motions).max() < 1, seed


@pytest.mark.parametrize(("contrast", "grain"), [(60, 1), (60, 3), (100, 1), (100, 2)])
@pytest.mark.parametrize("ground_is_tiled", [False, True])
def test_cells_over_a_strong_ground_are_found_as_often_as_by_their_least_cost(
    contrast, grain, ground_is_tiled
):
    ground = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(324, 432)), grain)
    ground = contrast * (ground - ground.min()) / ground.std()
    a, b, labels, motions = like_cells(0, (9, 12), 36, 6.4, True, ground)
    labels = np.where(labels > 0, labels - 1, 1000 + ground_is_tiled * blocks(a.shape, 10))
    least = vp.segment_costs(a, b, labels, device="cpu")[1][:108].reshape(108, -1).argmin(1)
    errors_of_least = np.hypot(least % 15 - 7 - motions[:, 0], least // 15 - 7 - motions[:, 1])
    errors = np.hypot(*(vp.segment_flow(a, b, labels, device="cpu").vectors[:108] - motions).T)
    assert errors[errors_of_least <= 1].max() < 2
    assert (errors > 1).sum() <= (errors_of_least > 1).sum()


def test_a_pan_does_not_carry_a_still_object_out_of_the_frame():
    random = np.random.default_rng(0)
    ground = ndimage.gaussian_filter(random.normal(size=(160, 220)), 1.5)
    a, b = ground[:, 18:218].copy(), ground[:, :200].copy()
    labels = np.zeros(a.shape, np.int32)
    for label, top in enumerate(range(10, 140, 26), 1):
        place = np.s_[top : top + 9, 184:193]
        a[place] = b[place] = 0.1 * random.normal(size=(9, 9))
        labels[place] = label
    vectors = vp.segment_flow(a, b, labels, device="cpu").vectors
    assert abs(vectors - [(18, 0), *5 * [(0, 0)]]).max() < 0.5


@pytest.mark.parametrize("angle", [0, 0.3, 0.8, 2])
def test_a_brightening_sky_is_not_taken_to_move(angle):
    y, x = np.indices((128, 160))
    random = np.random.default_rng(0)
    land = 300 * ndimage.gaussian_filter(random.random(y.shape), 1) - 100
    scene = np.where(y < 64, 200 + 0.4 * (y * np.cos(angle) + x * np.sin(angle)), land)
    a, b = (random.normal(gain * scene, 1).astype(np.float32) for gain in (1, 1.04))
    labels = np.where(y < 64, -1, blocks(y.shape))
    assert abs(vp.segment_flow(a, b, labels, device="cpu").vectors[0]).max() < 0.5


def test_a_few_identical_cells_are_seldom_taken_for_a_pan():
    """Now and then, their motions happen to make a shift by one place the best match of the whole frame."""
    scenes = [like_cells(seed, grid, 50, 5, True) for seed in range(100) for grid in [(2, 3), (2, 2), (1, 4)]]
    errors = [vp.segment_flow(*scene, device="cpu").vectors[1:] - motions for *scene, motions in scenes]
    assert (abs(np.concatenate(errors)).max(1) > 1).mean() < 0.01


def test_evenly_spaced_cells_are_not_taken_to_have_all_moved_one_place_on():
    for seed in range(8):
        a, b, labels, motions = like_cells(seed, (6, 7), 80, 20, True)
        flow = vp.segment_flow(a, b, labels, device="cpu")
        is_right = abs(flow.vectors[1:] - motions).max(1) < 1
        assert abs(flow.vectors[0]).max() < 20, seed
        assert is_right[flow.reliable[1:]].all(), seed
        assert flow.reliable[1:].mean() > 0.9, seed


@pytest.mark.parametrize(("u", "v"), [(-90, 30), (100, 0), (77, 25), (38, -90), (-109, -68)])
def test_a_pan_over_a_brick_wall_is_not_off_by_a_brick(device, u, v):
    wall = pytest.importorskip("skimage.data").brick()
    random = np.random.default_rng(0)
    corners = (max(v, 0), max(u, 0)), (max(-v, 0), max(-u, 0))
    a, b = (random.normal(wall[y : y + 240, x : x + 280], 3).astype(np.float32) for y, x in corners)
    vectors = vp.segment_flow(a, b, device=device).vectors
    assert np.hypot(*(vectors - (u, v)).T).mean() < 0.3
    assert_array_equal(vectors, vp.segment_flow(a, b, device="cpu").vectors)


@pytest.mark.parametrize("is_checkered", [True, False])
def test_no_wrong_match_in_an_aliased_pattern_is_reliable(is_checkered):
    def frame(y, x, period, angle, noise, random):
        across = np.sin((x * np.cos(angle) + y * np.sin(angle)) * 2 * np.pi / period + 0.1)
        down = np.sin((y * np.cos(angle) - x * np.sin(angle)) * 2 * np.pi / period + 0.1)
        return random.normal(np.sign(across * down) if is_checkered else across, noise).astype(np.float32)

    y, x = np.indices((130, 170))
    for seed in range(60):
        random = np.random.default_rng(seed)
        pattern = random.uniform(6, 8), random.uniform(0, 3) * (seed % 2), 0.02, random
        u, v = random.uniform(-10, 10, 2)
        flow = vp.segment_flow(frame(y, x, *pattern), frame(y - v, x - u, *pattern), device="cpu")
        assert (abs(flow.vectors[flow.reliable] - (u, v)) < 1).all(), seed


def test_options_reach_the_flow():
    a, b = shifted_pair(6, 0)
    assert len(vp.segment_flow(a, b).ids) == 8 * 10
    assert len(vp.segment_flow(a, b, cell=32).ids) == 2 * 3
    assert not vp.segment_flow(a, b, radius=3).reliable.any()
    assert vp.segment_flow(a, b, border=16).reliable.sum() == 4 * 6


def test_prepared_labels_stand_in_for_an_array(device):
    a, b = shifted_pair(2, 1, (20, 30))
    labels = blocks(a.shape).astype(np.int32)
    prepared = vp.Labels(labels, device=device)
    for function in vp.segment_costs, vp.segment_flow:
        for ours, expected in zip(
            function(a, b, prepared, device=device), function(a, b, labels, device=device), strict=True
        ):
            assert_array_equal(ours, expected, strict=True)


def test_results_are_arrays_of_the_inputs_library(library):
    pair = shifted_pair(2, 1)
    a, b, labels = map(library.from_numpy, (*pair, blocks((64, 80))))
    _, costs = vp.segment_costs(a, b, labels, 2)
    flow = vp.segment_flow(a, b, labels)
    assert all(isinstance(each, library.array_type) for each in (costs, *flow[1:]))
    assert library.to_numpy(costs).sum(0).argmin() == 3 * 5 + 4
    assert abs(library.to_numpy(flow.field) - (2, 1)).max() < 0.1


@pytest.mark.parametrize("function", [vp.segment_costs, vp.segment_flow])
@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"b": np.zeros((4, 5))}, ValueError, r"\(4, 6\).*\(4, 5\)"),
        ({"b": np.zeros((4, 6), np.uint8)}, TypeError, "uint8"),
        ({"labels": np.zeros(24, int)}, ValueError, "labels"),
        ({"radius": 1.5}, TypeError, "radius"),
        ({"radius": 10**6}, ValueError, "radius"),
        ({"border": 2}, ValueError, "border"),
    ],
)
def test_errors_name_the_argument(function, arguments, error, words):
    with pytest.raises(error, match=words):
        function(**{"a": np.zeros((4, 6)), "b": np.zeros((4, 6)), "labels": blocks((4, 6)), **arguments})

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import voxpace as vp
from chunkings import chunkings

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
vd = pytest.importorskip("voxpace.dask")

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
# The stated accuracy of each axis, for smoothing and for derivatives.
ACCURACY = {"float32": (1.5e-5, 3e-4), "float64": (2e-8, 2e-7)}


@pytest.fixture(autouse=True, scope="module")
def _small_blocks():
    """Otherwise arrays this small would become one block."""
    with dask.config.set({"array.chunk-size": "1B", "scheduler": "synchronous"}):
        yield


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(dtype)


def tolerance(real, sigma, order):
    """For data within ±1. A derivative's kernel sums to at most 1 / sigma, or to 4 where it is narrow."""
    gains = [(4 if each < 1.1 else each**-n) if n else 1 for each, n in zip(sigma, order, strict=True)]
    return sum(ACCURACY[np.dtype(real).name][n > 0] for n in order) * math.prod(gains)


def steps_of(lazy):
    return sorted({key[0].rsplit("-", 1)[0] for key in lazy.dask if key[0].startswith("gaussian")})


@st.composite
def cases(draw):
    """A shape, its chunks, and a sigma and a mode for each axis."""
    rank = draw(st.integers(1, 3))
    shape = draw(
        st.tuples(*[st.sampled_from([(1, 2, 90, 700), (1, 3, 60, 150), (2, 21, 45)][rank - 1])] * rank)
    )
    chunks = draw(chunkings(shape) | st.tuples(*[st.integers(max(n // 9, 1), n) for n in shape]))
    sigma = draw(st.tuples(*[st.sampled_from([0, 0.6, 0.6, 1.5, 4, 300])] * rank))
    return shape, chunks, sigma, draw(st.tuples(*[st.sampled_from(MODES)] * rank))


@settings(max_examples=50)
@given(cases(), st.data(), st.sampled_from([np.float32, np.float64]))
def test_any_chunking_matches_the_whole(case, data, real):
    shape, chunks, sigma, mode = case
    order = [data.draw(st.sampled_from([0, 0, 1, 2])) if each else 0 for each in sigma]
    method = data.draw(st.sampled_from(["auto", "auto", "direct", "young-van-vliet"]))
    options = {"order": order, "mode": mode, "cval": 0.75, "method": method}
    a = noise(*shape, dtype=real)
    lazy = vd.gaussian(da.from_array(a, chunks), sigma, **options)
    expected = vp.gaussian(a, sigma, **options)
    assert_allclose(lazy.compute(), expected, rtol=0, atol=tolerance(real, sigma, order), strict=True)
    assert lazy.dtype == expected.dtype


@settings(max_examples=50)
@given(cases(), st.data(), st.sampled_from(["propagate", "omit"]))
def test_gaps_spoil_and_are_filled_as_in_the_whole(case, data, nan):
    shape, chunks, sigma, mode = case
    gaps = st.sampled_from([np.nan, np.inf, -np.inf])
    a = noise(*shape, dtype=np.float64)
    for _ in range(data.draw(st.integers(1, 3))):
        corner = [data.draw(st.integers(0, extent - 1)) for extent in shape]
        side = data.draw(st.sampled_from([1, 15]))
        a[tuple(slice(start, start + side) for start in corner)] = data.draw(gaps)
    order = [data.draw(st.sampled_from([0, 0, 1])) if each and nan != "omit" else 0 for each in sigma]
    cval = data.draw(st.just(0.75) | gaps)
    options = {"order": order, "mode": mode, "cval": cval, "nan": nan}
    result = vd.gaussian(da.from_array(a, chunks), sigma, **options).compute()
    expected = vp.gaussian(a, sigma, **options)

    is_finite = np.isfinite(expected)
    assert_array_equal(np.where(np.isfinite(result), 0, result), np.where(is_finite, 0, expected))
    error = np.abs(result[is_finite] - expected[is_finite])
    if nan == "omit":
        error *= vp.gaussian(np.isfinite(a) * 1.0, sigma, mode=mode, cval=float(np.isfinite(cval)))[is_finite]
    assert error.max(initial=0) <= tolerance(np.float64, sigma, order)


@pytest.mark.parametrize("method", ["auto", "direct", "young-van-vliet"])
@pytest.mark.parametrize(("no_data", "mode"), [(1e20, "constant"), (np.finfo(np.float32).min, "wrap")])
def test_no_data_values_stay_local_from_pass_to_pass(method, no_data, mode):
    a = noise(260, 260)
    a[100, 100] = no_data
    options = {"method": method, "mode": mode, "cval": no_data}
    lazy = vd.gaussian(da.from_array(a, (13, 130)), 4, **options)
    result, expected = lazy.compute(), vp.gaussian(a, 4, **options)
    assert len(steps_of(lazy)) == 2
    assert_allclose(result, expected, rtol=0, atol=3e-5 * abs(no_data))
    assert_allclose(result[161:199, 61:199], expected[161:199, 61:199], rtol=0, atol=3e-5)
    assert_allclose(result[61:199, 161:199], expected[61:199, 161:199], rtol=0, atol=3e-5)


def test_filled_gaps_stay_within_the_valid_range():
    a = np.full((200, 200), np.nan, np.float32)
    a[::37, ::41] = 5 + noise(6, 5)
    lazy = vd.gaussian(da.from_array(a, 40), 5, nan="omit")
    result = lazy.compute()
    assert len(steps_of(lazy)) == 2
    assert np.nanmin(a) <= np.nanmin(result) <= np.nanmax(result) <= np.nanmax(a)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("sigma", "side", "passes"), [(1, 130, 1), (4, 260, 1), (4, 65, 2), (7, 130, 2)])
def test_smoothing_keeps_the_range_and_flat_ground(device, sigma, side, passes, mode):
    a = np.full((520, 520), 0.7, np.float32)
    a[:, 400:] = 100.1
    a[150:160, 100:110] = 0.7 + 99 * np.abs(noise(10, 10))
    lazy = vd.gaussian(da.from_array(a, side), sigma, mode=mode, cval=50, device=device)
    result = lazy.compute()
    assert len(steps_of(lazy)) == passes
    assert (result.min(), result.max()) == (a.min(), a.max())
    near = {"size": 12 * sigma + 1, "mode": mode, "cval": 50}
    is_flat = ndimage.minimum_filter(a, **near) == ndimage.maximum_filter(a, **near)
    assert_array_equal(result[is_flat], a[is_flat])


@pytest.mark.parametrize("mode", ["reflect", "constant"])
@pytest.mark.parametrize("sigma", [4, 20])
def test_the_edge_of_a_halo_makes_no_peak(sigma, mode):
    """Each line has its one spot at another distance from where the chunks meet."""
    a = np.eye(7 * sigma, 80 * sigma, 40 * sigma, np.float32)
    result = vd.gaussian(da.from_array(a, 40 * sigma), sigma, axes=1, mode=mode, cval=0).compute()
    rises = np.diff(result, axis=1)
    is_before_spot = np.arange(80 * sigma - 1) < a.argmax(axis=1)[:, None]
    assert rises[is_before_spot].min() == rises[~is_before_spot].max() == 0


@pytest.mark.parametrize("mode", ["reflect", "wrap"])
@pytest.mark.parametrize("sigma", [4, 6, 11, 25])
def test_wide_spots_keep_their_one_peak_where_chunks_meet(sigma, mode):
    y, x = np.ogrid[:900, :900]
    places = [(150, 301), (290, 700), (603, 130), (640, 590)]
    a = sum(np.round(1000 * np.exp(-((y - v) ** 2 + (x - u) ** 2) / 288)) for v, u in places).astype(
        np.float32
    )
    result = vd.gaussian(da.from_array(a, 299), sigma, mode=mode).compute()
    is_peak = (result == ndimage.maximum_filter(result, 3, mode=mode)) & (result > 0)
    assert_array_equal(np.argwhere(is_peak), places)
    assert_allclose(result, vp.gaussian(a, sigma, mode=mode), rtol=1e-6)


@pytest.mark.parametrize("nan", ["propagate", "omit"])
@pytest.mark.parametrize(
    ("sigma", "mode", "dtype"), [(1, "constant", "f4"), (7, "reflect", "f4"), (7, "wrap", "u1")]
)
def test_a_mask_gives_what_it_does_in_the_whole(sigma, mode, dtype, nan):
    a = (100 * np.abs(noise(2, 120, 130))).astype(dtype)
    mask = noise(120, 130) > 0
    if dtype == "f4":
        a[0, 5, :4] = np.nan
        a[1, 100, :4] = -np.inf
    options = {"fwhm": 2.4 * sigma, "axes": (1, 2), "mode": mode, "cval": 3, "nan": nan, "dtype": dtype}
    lazy = vd.gaussian(da.from_array(a, 40), mask=da.from_array(mask, 50), **options)
    expected = vp.gaussian(a, mask=mask, **options)
    assert_allclose(lazy.compute(), expected, rtol=0, atol=1 if dtype == "u1" else 3e-3, strict=True)


@pytest.mark.parametrize("nan", ["propagate", "omit"])
@pytest.mark.parametrize("spot", [-50, 50])
def test_flat_ground_stays_exact_beside_gaps(nan, spot):
    a = np.full((200, 200), 0.7, np.float32)
    a[50:60, 70:75] = np.nan
    a[130, 70], a[190, 150] = spot, -spot
    lazy = vd.gaussian(da.from_array(a, 40), 5, nan=nan)
    assert len(steps_of(lazy)) == 2
    expected = np.where(np.isnan(vp.gaussian(a, 5, nan=nan)), np.nan, a[0, 0])
    assert_array_equal(lazy.compute()[:100], expected[:100])


@pytest.mark.parametrize("sigma", [0, 1, 9])
@pytest.mark.parametrize("value", [300, -1, np.nan, np.inf])
def test_a_value_that_an_integer_result_cannot_hold_is_refused(sigma, value):
    a = np.zeros((90, 90), np.float32)
    a[20:80, 20:80] = value
    lazy = vd.gaussian(da.from_array(a, 30), sigma, dtype=np.uint8)
    with pytest.raises(ValueError, match="uint8 cannot hold"):
        lazy.compute()


def test_only_the_result_has_to_fit_and_not_what_a_halo_gives():
    # Mirrored at the edge of a halo, each of these would be too large. The gap would stay unfilled there.
    a = np.eye(20, 120, 50, np.float32) * 600
    a[:, 20:28] = np.nan
    result = vd.gaussian(da.from_array(a, 20), 1, axes=1, nan="omit", dtype=np.uint8).compute()
    assert_array_equal(result, vp.gaussian(a, 1, axes=1, nan="omit", dtype=np.uint8))


@pytest.mark.parametrize("sigma", [0, 1, 9])
def test_the_largest_integers_are_smoothed_into_their_own_type(sigma):
    a = np.full((90, 90), np.iinfo(np.int64).max)
    assert_array_equal(vd.gaussian(da.from_array(a, 30), sigma, dtype=a.dtype).compute(), a, strict=True)


@pytest.mark.parametrize(("sigma", "mode"), [((1, 1), "wrap"), ((4, 4), "constant"), ((500, 20), "mirror")])
def test_matches_scipy_on_every_device(device, sigma, mode):
    a = noise(100, 130)
    lazy = vd.gaussian(da.from_array(a, (50, 20)), sigma, mode=mode, cval=1, device=device)
    expected = ndimage.gaussian_filter(a.astype(np.float64), sigma, mode=mode, cval=1, truncate=8)
    assert_allclose(lazy.compute(), expected, rtol=0, atol=3e-5)
    assert lazy.chunks == ((50, 50), (20,) * 6 + (10,))
    assert [lazy.blocks[1, i].compute().shape for i in (0, 6)] == [(50, 20), (50, 10)]


@pytest.mark.parametrize("sigma", [0, 1, 9])
@pytest.mark.parametrize(
    ("source", "result"), [("u1", "u1"), ("i4", "i1"), ("?", None), ("f2", None), (">f4", "f8"), ("f8", "f4")]
)
def test_types_are_those_of_the_whole_and_integers_are_rounded_once(sigma, source, result):
    a = (np.abs(noise(90, 90)) * (127 if result == "i1" else 255)).astype(source)
    actual = vd.gaussian(da.from_array(a, 30), sigma, dtype=result).compute()
    assert actual.dtype == vp.gaussian(a, sigma, dtype=result).dtype
    exact = vp.gaussian(a, sigma, dtype=np.float64)
    if actual.dtype.kind == "f":
        assert_allclose(actual, exact, rtol=0, atol=255 * 3e-5)
    else:
        assert_allclose(actual, exact, rtol=0, atol=0.5 + 255 * 3e-5)


@pytest.mark.parametrize("spacing", [0.5, (2, 0.5), (0.5, 7, 2)])
def test_axes_and_spacing_are_read_as_in_the_whole(spacing):
    a = noise(70, 3, 60)
    options = {"axes": (-1, 0), "order": (1, 0), "mode": ("wrap", "nearest"), "spacing": spacing}
    result = vd.gaussian(da.from_array(a, 10), iter([2, 3]), **options).compute()
    assert_allclose(result, vp.gaussian(a, (2, 3), **options), rtol=0, atol=2e-4)


@pytest.mark.parametrize("shape", [(), (0,), (4, 0, 3)])
def test_takes_arrays_with_no_axes_or_no_samples(shape):
    result = vd.gaussian(da.ones(shape, dtype=np.uint8, chunks=2), 2).compute()
    assert_array_equal(result, np.ones(shape, np.float32), strict=True)


@pytest.mark.parametrize("sigma", [1, 8, 1000])
def test_each_chunk_is_read_once_and_left_as_it_was(sigma):
    chunks = []
    a = da.ones((100, 100), chunks=25).map_blocks(
        lambda c: chunks.append(+c) or chunks[-1], meta=np.empty((0, 0))
    )
    vd.gaussian(a, sigma, mode="constant").compute()
    assert_array_equal(chunks, np.ones((16, 25, 25)))


def test_one_chunk_of_the_result_reads_only_its_neighbours():
    reads = []
    a = da.ones((500, 500), chunks=100).map_blocks(lambda c: reads.append(1) or c, meta=np.empty((0, 0)))
    vd.gaussian(a, 1).blocks[2, 2].compute()
    assert len(reads) == 9


@pytest.mark.parametrize("sigma", [2, 20, 10_000])
@pytest.mark.parametrize("chunks", [(16, 16, 32), (1, 64, 128)], ids=["boxes", "slices"])
def test_no_sigma_blows_up_the_work_or_the_blocks(monkeypatch, chunks, sigma):
    sizes = []
    run_pass = vp._core.filters.SeparableFilter.run_pass

    def counted(declared, context, state, axes, *others):
        sizes.extend((math.prod(plane.shape), len(axes)) for plane in state[0].values())
        return run_pass(declared, context, state, axes, *others)

    a = da.from_array(noise(96, 64, 128), chunks)
    with dask.config.set({"array.chunk-size": "128KiB"}):
        lazy = vd.gaussian(a, sigma, mode="wrap")
    monkeypatch.setattr(vp._core.filters.SeparableFilter, "run_pass", counted)
    assert_allclose(lazy.compute(), vp.gaussian(a.compute(), sigma, mode="wrap"), rtol=0, atol=4.5e-5)
    assert max(size for size, _ in sizes) <= 2**15
    assert sum(size * axes for size, axes in sizes) <= 2 * 3 * a.size


@pytest.mark.parametrize("sigma", [2, 30, 10_000])
@pytest.mark.parametrize("chunks", [256, (1, 2048, 2048)], ids=["boxes", "slices"])
def test_no_sigma_blows_up_the_graph(chunks, sigma):
    a = da.empty((1024, 2048, 2048), chunks=chunks, dtype=np.uint16)
    with dask.config.set({"array.chunk-size": "128MiB"}):
        lazy = vd.gaussian(a, sigma)
    assert len(lazy.dask) <= (8 if (chunks, sigma) == (256, 2) else 70) * a.npartitions


def test_equal_calls_share_their_tasks_and_others_do_not():
    a = da.ones(50, chunks=10)
    assert vd.gaussian(a, 1).name == vd.gaussian(a, 1).name
    changes = [{}, {"order": 1}, {"mode": "constant"}, {"mode": "constant", "cval": 1}, {"device": "cpu"}]
    assert len({vd.gaussian(a, 1, **change).name for change in changes}) == len(changes)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"sigma": -1}, ValueError, "sigma"),
        ({"sigma": (1, 2, 3)}, ValueError, "3 values"),
        ({"sigma": "wide"}, TypeError, "sigma"),
        ({"mode": "edge"}, ValueError, "edge"),
        ({"axes": 2}, ValueError, "axis 2"),
        ({"mask": np.ones(3)}, ValueError, "mask has shape"),
        ({"mask": np.ones((4, 1)), "order": 1}, ValueError, "mask only smooths"),
        ({"order": 1, "nan": "omit"}, ValueError, "omit"),
        ({"sigma": 1e5, "method": "direct"}, ValueError, "too wide"),
        ({"dtype": bool}, TypeError, "bool"),
        ({"device": "cdua"}, ValueError, "cdua"),
        ({"device": 0}, TypeError, "device"),
        ({"out": None}, TypeError, "out"),
        ({"a": da.ones(4, dtype=complex)}, TypeError, "complex"),
        ({"a": da.ones(4)[da.ones(4) > 0]}, ValueError, "compute_chunk_sizes"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_computed(arguments, error, words):
    with pytest.raises(error, match=words):
        vd.gaussian(**{"a": da.ones((4, 10**6)), "sigma": 1, **arguments})


def test_a_missing_device_is_for_the_worker_to_refuse():
    lazy = vd.gaussian(da.ones(4), 1, device="cuda:99")
    with pytest.raises(vp.DeviceError, match="cuda:99"):
        lazy.compute()

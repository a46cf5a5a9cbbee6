import base64
import copy
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import voxpace as vp

LABELS = np.array([[3, 3, -1, 8], [8, 3, 3, 8], [8, 8, 5, 5]], np.int32)
VALUES = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
STATS = ["sum", "min", "argmax", "centroid", "center_of_mass", "bbox"]


def partial_stats(row, **options):
    place = {"origin": (row, 0), "whole_shape": LABELS.shape}
    return vp.label_stats_partial(
        LABELS[row, None], VALUES[:, row, None], **place, **{"stats": STATS, **options}
    )


def partial_sums(row, **options):
    place = {"origin": (row, 0), "whole_shape": LABELS.shape}
    return vp.label_sums_partial(VALUES[:, row, None], LABELS[row, None], **place, **options)


def travelled(value):
    return pickle.loads(pickle.dumps(value))


def test_pickled_parts_merge_into_the_whole(device):
    options = {"ids": [8, 4, 3], "spacing": [2, 3], "background": 3, "nan": "omit"}
    a, b, c = (travelled(partial_stats(row, device=device, **options)) for row in range(3))
    table = travelled(c.merge(a, b)).finish()
    for name, column in vp.label_stats(LABELS, VALUES, stats=STATS, **options).items():
        assert_array_equal(table[name], column, strict=True)

    a, b, c = (travelled(partial_sums(row, border=1, device=device)) for row in range(3))
    for actual, expected in zip(
        c.merge(a).merge(b).finish(), vp.label_sums(VALUES, LABELS, border=1), strict=True
    ):
        assert_array_equal(actual, expected, strict=True)


def test_parts_that_do_not_belong_together_are_refused():
    with pytest.raises(TypeError, match="LabelTallies with LabelSubtotals"):
        partial_stats(0).merge(partial_sums(1))
    with pytest.raises(ValueError, match="spacing"):
        partial_stats(0).merge(partial_stats(1, spacing=2))
    with pytest.raises(ValueError, match="border"):
        partial_sums(0).merge(partial_sums(1, border=1))
    with pytest.raises(ValueError, match="origin"):
        vp.label_stats_partial(LABELS, origin=(1, 0), whole_shape=LABELS.shape)
    with pytest.raises(TypeError, match="label_sums_partial"):
        vp.LabelSubtotals(None)


def test_a_part_tells_its_size_to_schedulers():
    many = np.arange(1000)
    assert sys.getsizeof(vp.label_sums_partial(many, many, origin=[0], whole_shape=[1000])) > 24_000


@pytest.mark.parametrize("labels", [LABELS, LABELS.astype(np.uint64), LABELS[:0], LABELS[0, 0]])
def test_prepared_labels_pickle_and_move_between_devices(device, labels):
    values = np.ones(labels.shape, np.float32)
    arrived = travelled(vp.Labels(labels, device=device))
    for prepared in (arrived, copy.deepcopy(arrived), vp.Labels(arrived, device=device)):
        assert prepared.shape == labels.shape
        for actual, expected in zip(
            vp.label_sums(values, prepared), vp.label_sums(values, labels), strict=True
        ):
            assert_array_equal(actual, expected, strict=True)


def test_labels_pickled_by_version_0_2_load():
    stored = (
        "gASVygAAAAAAAACMCGJ1aWx0aW5zlIwHZ2V0YXR0cpSTlIwPdm94cGFjZS5fbGFiZWxzlIwGTGFiZWxzlJOUjAtfZnJvbV9ieXRl"
        "c5SGlFKUQ3yJVlhMDQoaCnwAAAAAAAAAAQAAADtxTG0EAAAAAAAAAAMAAAAAAAAA//////////8DAAAAAAAAAAgAAAAAAAAAAgAA"
        "AAAAAAACAAAAAAAAAAMAAAAAAAAAHAAAACi1L/0gGJ0AAFgBAAAAAQACAgAAAAIAL1kMoAi4PyL/lIWUUpQu"
    )
    prepared = pickle.loads(base64.b64decode(stored))  # of [[3, 3, -1], [8, 3, 8]]
    assert_array_equal(vp.label_sums([[1, 2, 4], [8, 16, 32]], prepared), [[-1, 3, 8], [4, 19, 40]])


@pytest.mark.parametrize(
    "make", [lambda: partial_stats(0), lambda: partial_sums(0), lambda: vp.Labels(LABELS)]
)
def test_a_damaged_pickle_is_an_error(make):
    restore, (data,) = make().__reduce__()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]):
            with pytest.raises(vp.FileError, match=r"damaged|truncated"):
                restore(damaged)


def test_memory_mapped_arrays_stream_through_a_small_limit(device, tmp_path):
    random = np.random.default_rng(0)
    np.save(tmp_path / "labels.npy", np.arange(64**3, dtype=np.int32).reshape(64, 64, 64) // 5000)
    np.save(tmp_path / "values.npy", random.integers(0, 999, (64, 64, 64)).astype(np.float32))
    labels, values = (np.load(tmp_path / name, mmap_mode="r") for name in ("labels.npy", "values.npy"))
    context = vp.Context(device, memory_limit=500_000)
    table = vp.label_stats(labels, values, stats=[*STATS, "median"], device=context)
    assert context.last_run.peak_device_bytes <= 500_000
    for name, column in vp.label_stats(labels, values, stats=[*STATS, "median"]).items():
        assert_array_equal(table[name], column, strict=True)


@pytest.mark.parametrize("offset", [1e12, 1e15])
def test_the_rounding_of_a_large_mean_stays_out_of_the_variance(offset, device):
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, (6, 20), np.int32)
    values = offset + random.normal(size=labels.shape)
    expected = [(values[labels == label] - offset).var() for label in range(3)]
    options = {"stats": "variance", "device": device}
    first, *others = (
        vp.label_stats_partial(
            labels[row, None], values[row, None], origin=(row, 0), whole_shape=labels.shape, **options
        )
        for row in range(6)
    )
    for table in vp.label_stats(labels, values, **options), first.merge(*others).finish():
        assert_allclose(table["variance"], expected, rtol=1e-12)

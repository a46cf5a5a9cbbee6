"""Two worker processes on this machine, which talk over loopback alone."""

import contextlib
import os
import pickle
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import voxpace as vp
from voxpace._context import context_for

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
zarr = pytest.importorskip("zarr")
vd = pytest.importorskip("voxpace.dask")

WORKER_BYTES = 400 << 20
# As CUDA_VISIBLE_DEVICES does for GPUs, this gives each worker another device under the same name.
POCL_DRIVERS = ("basic", "pthread")
PATIENCE_SECONDS = 60


@contextlib.contextmanager
def two_workers(folder, memory_limit):
    loopback = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    worker = {**loopback, "nthreads": 1, "memory_limit": memory_limit}
    workers = {
        driver: {"cls": distributed.Nanny, "options": {**worker, "env": {"POCL_DEVICES": driver}}}
        for driver in POCL_DRIVERS
    }
    scheduler = {"cls": distributed.Scheduler, "options": loopback}
    settings = {
        "array.chunk-size": "1B",
        "temporary-directory": str(folder),
        # A worker that paused for memory it cannot free would hang a test instead of failing it.
        "distributed.worker.memory.pause": False,
    }
    with (
        dask.config.set(settings),
        distributed.SpecCluster(workers, scheduler, silence_logs=50) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with two_workers(tmp_path_factory.mktemp("workers"), WORKER_BYTES) as client:
        yield client


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, (60, 50, 40)).astype(np.float32)
    values[31, 7, 9] = np.nan
    return values, rng.integers(0, 9, (6, 5, 4)).repeat(10, 0).repeat(10, 1).repeat(10, 2)


def listening_addresses():
    return {each.laddr.ip for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN}


def test_the_cluster_listens_on_loopback_alone(client):
    assert [listening_addresses(), *client.run(listening_addresses).values()] == [{"127.0.0.1"}] * 3


def run_all(module, values, labels):
    """The wide Gaussian takes several passes, and carries the NaN from one to the next."""
    return {
        "narrow": module.gaussian(values, 0.7, mode="wrap"),
        "wide": module.gaussian(values, 6, nan="omit"),
        "extremes": module.minmax(values, (0, 2), positions=True),
        "sums": module.label_sums(values, labels, nan="omit"),
        "stats": module.label_stats(labels, values),
    }


def assert_matches_the_whole(found, scene):
    expected = run_all(vp, *scene)
    for name in ("narrow", "wide"):
        assert_allclose(found[name], expected[name], rtol=0, atol=4.5e-5)
    assert_equal(found["extremes"], expected["extremes"])
    assert_array_equal(found["sums"][0], expected["sums"][0])
    assert_allclose(found["sums"][1], expected["sums"][1], rtol=1e-6)
    assert list(found["stats"]) == list(expected["stats"])
    for name, column in expected["stats"].items():
        assert_allclose(found["stats"][name], column, rtol=1e-6, err_msg=name)


def stored(path, array, chunks):
    da.from_array(array, chunks).to_zarr(path, compute=False).compute(scheduler="synchronous")
    return zarr.open(path, mode="r")


@pytest.mark.parametrize("is_stored", [False, True], ids=["dask", "zarr"])
def test_every_function_matches_the_whole(client, scene, tmp_path, is_stored):
    values, labels = (
        stored(tmp_path / name, array, chunks) if is_stored else da.from_array(array, chunks)
        for name, array, chunks in zip("vl", scene, [(30, 25, 40), (20, 50, 20)], strict=True)
    )
    assert_matches_the_whole(*dask.compute(run_all(vd, values, labels)), scene)


def test_an_error_on_a_worker_arrives_as_itself(client):
    with pytest.raises(vp.DeviceError, match="cuda:99"):
        vd.gaussian(da.ones(4, chunks=2), 1, device="cuda:99").compute()


def test_an_array_larger_than_the_workers_memory_goes_through(client, tmp_path):
    shape, chunks = (13000, 64, 128), (200, 64, 128)
    volume = zarr.open(tmp_path / "volume", mode="w", shape=shape, chunks=chunks, dtype="f8", fill_value=0)
    assert volume.nbytes > 2 * WORKER_BYTES
    volume[12000, 10, 20] = 1000  # at the edge of its chunk
    workers = client.run(os.getpid)

    smooth = vd.gaussian(volume, 1, axes=0)
    (_, peak), table = dask.compute(
        vd.minmax(smooth), vd.label_stats(smooth > 0, smooth, stats=["sum", "centroid"])
    )
    assert peak == pytest.approx(1000 / np.sqrt(2 * np.pi))
    assert_allclose(table["sum"], [0, 1000])
    assert_array_equal(table["centroid"][1], [12000, 10, 20])
    assert client.run(os.getpid) == workers  # none was restarted for passing its limit


def device_used(name):
    context = context_for(name)
    return context.device.name, context.last_run.launches


def test_each_worker_uses_its_own_device(tmp_path):
    pocl = [each.id for each in vp.devices() if each.name.startswith(("pthread", "cpu-"))]
    if not pocl:
        pytest.skip("needs PoCL")
    # PoCL's compiler alone would nearly fill WORKER_BYTES.
    with two_workers(tmp_path, memory_limit=0) as client:
        for number, worker in enumerate(client.nthreads()):
            lazy = vd.minmax(da.arange(number, 9, dtype=np.float32), device=pocl[0])
            found = client.compute(lazy, workers=worker)
            assert [each.result(PATIENCE_SECONDS) for each in found] == [number, 8]
        names, launches = zip(*client.run(device_used, pocl[0]).values(), strict=True)
    assert len(set(names)) == 2
    assert min(launches) > 0


def stall_once(chunk, signpost, block_id):
    """The first worker to read the last chunk says who it is, and waits to be killed."""
    if block_id[0] == 5 and not signpost.exists():
        signpost.with_suffix(".new").write_text(str(os.getpid()))
        signpost.with_suffix(".new").rename(signpost)
        time.sleep(PATIENCE_SECONDS)
    return chunk


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_job_survives_the_death_of_a_worker(client, scene, tmp_path):
    signpost = tmp_path / "victim"
    values, labels = (da.from_array(array, (10, 50, 40)) for array in scene)
    values = values.map_blocks(stall_once, signpost, meta=values._meta)
    workers = client.run(os.getpid).values()
    # The worker that dies takes its share of these with it.
    labels = labels.map_blocks(np.copy).persist()
    distributed.wait(labels)
    job = client.compute(dask.delayed(run_all(vd, values, labels)))

    wait_until(signpost.exists)
    victim = int(signpost.read_text())
    assert victim in workers
    assert not job.done()
    psutil.Process(victim).kill()
    assert_matches_the_whole(job.result(PATIENCE_SECONDS), scene)
    assert not psutil.pid_exists(victim)


def test_results_contexts_and_errors_pickle(scene):
    def copied(value):
        copy = pickle.loads(pickle.dumps(value))
        assert type(copy) is type(value)
        return copy

    values, labels = scene
    table = vp.label_stats(labels, values)
    assert_equal(copied(table), table)
    found = vp.gaussfit(values**2, 2, keep="evaluated")
    assert_equal(vars(copied(found)), vars(found))
    flow = vp.segment_flow(values[0], values[1])
    assert_equal(copied(flow), flow)

    edited = labels.copy()
    copied(vp.diff(labels, labels + 1)).apply(edited)
    assert_array_equal(edited, labels + 1)

    context = copied(vp.Context("cpu", budget_ms=2, threads=1, memory_limit=9))
    assert pickle.dumps(context) == pickle.dumps(vp.Context("cpu", 2, 1, 9))
    vp.minmax(values, device=context)
    assert (copied(context.device), copied(context.last_run)) == (context.device, context.last_run)
    for kind in (vp.DeviceError, vp.FileError, vp.Cancelled):
        assert str(copied(kind("why"))) == "why"


def test_labels_chunks_that_the_workers_hold_and_chunks_that_they_make(client):
    mask = np.random.default_rng(1).random((30, 40, 20)) < 0.3
    held = client.persist(da.from_array(mask, 15).map_blocks(np.copy))
    for chunks in (held, held != 0):
        assert_equal(dask.compute(*vd.label(chunks, connectivity=2)), vp.label(mask, connectivity=2))

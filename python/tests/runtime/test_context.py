import gc
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import voxpace as vp
from libraries import require_cuda


def endless():
    """Overlapping windows: terabytes to read from a few megabytes."""
    return np.lib.stride_tricks.as_strided(np.zeros(2**23, np.uint8), (2**20, 2**22), (1, 1))


def test_devices_describe_themselves():
    cpu, *others = vp.devices()
    assert (cpu.id, cpu.is_gpu, cpu.has_float64) == ("cpu", False, True)
    for device in others:
        assert device.memory > 0
        assert vp.Context(device.id).device == device


def test_the_last_run_is_recorded(device):
    context = vp.Context(device)
    vp.minmax(np.zeros(1000, np.float32), device=context)
    run = context.last_run
    assert run.device == device
    assert (run.launches > 0, run.longest_launch_ms > 0, run.peak_device_bytes >= 4000) == (
        device != "cpu",
    ) * 3


def test_progress_rises_to_one(device):
    seen = []
    context = vp.Context(device, budget_ms=0.001, progress=seen.append)
    vp.minmax(np.zeros((512, 4096), np.float32), 1, device=context)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)


def test_a_cancelled_context_still_works(device):
    answers = iter([False])
    context = vp.Context(device, progress=lambda _: next(answers, True))
    with pytest.raises(vp.Cancelled):
        vp.minmax(np.zeros(10, np.float32), device=context)
    assert vp.minmax(np.float32([[4, 2], [3, 1]]), device=context) == (1, 4)


def test_an_exception_in_the_callback_reaches_the_caller(device):
    with pytest.raises(ZeroDivisionError):
        vp.minmax(np.zeros(10, np.float32), device=vp.Context(device, progress=lambda _: 1 / 0))


def test_progress_true_shows_a_bar(capsys):
    pytest.importorskip("tqdm")
    vp.minmax([1, 2], device=vp.Context(progress=True))
    assert "100%" in capsys.readouterr().err


def test_ctrl_c_stops_a_call_that_has_released_the_gil(device):
    # The timer's thread can only send the signal if the call lets it run.
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012 - a busy machine may take that long to start the call
        timer.start()
        vp.minmax(endless(), 1, device=device)
    timer.join()


def test_threads_share_a_context(device):
    context = vp.Context(device)
    arrays = [np.arange(5000, dtype=np.float32) + i for i in range(32)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda a: vp.minmax(a, device=context), arrays))
    assert found == [(i, 4999 + i) for i in range(32)]


FORKING = """
import os, sys
import numpy as np
import voxpace as vp

a = np.arange(2**22, dtype=np.float32)
vp.devices()
vp.minmax(a)
vp.minmax(a, device=sys.argv[1])
if os.fork() == 0:
    print(vp.minmax(a)[1].item(), flush=True)
    try:
        vp.minmax(a, device=sys.argv[1])
    except vp.DeviceError as error:
        print(error, flush=True)
    print(len(vp.device_problems()), "problem", flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.posix("fork")
def test_a_forked_child_has_the_cpu_and_a_clear_error(device):
    done = subprocess.run(
        [sys.executable, "-c", FORKING, device], capture_output=True, text=True, timeout=60, check=True
    )
    assert str(2**22 - 1) in done.stdout
    assert ("spawn" in done.stdout) == (device != "cpu")
    assert "1 problem" in done.stdout


DAEMONS = """
import sys, threading, time, types
import numpy as np
import voxpace as vp

def pause(done):
    while done > 0:
        time.sleep(0.001)

callbacks = {
    "none": None,
    "quick": lambda _: True,
    "sleeping": lambda _: time.sleep(0.001),
    "pausing": pause,
    "blocked": lambda done: done == 0 or threading.Event().wait(),
    "nested": lambda _: vp.minmax([1], device=vp.Context("cpu", progress=lambda _: time.sleep(0.001))),
}

def work(rows, context):
    windows = np.lib.stride_tricks.as_strided(np.zeros(2**21, "u1"), (rows, 2**20), (1, 1))
    while True:
        vp.minmax(windows, 1, device=context)

for rows in 2**20, 8:
    context = vp.Context("cpu", progress=callbacks[sys.argv[1]])
    threading.Thread(target=work, args=[rows, context], daemon=True).start()
    time.sleep(0.1)

# This draws out the shutdown, so that Python has time to end the threads. Wine frees a thread's stack only
# when the next one ends.
class Slow:
    def __init__(self):
        self.last_may_end, self.never = threading.Event(), threading.Event()
        threading.Thread(target=self.last_may_end.wait, daemon=True).start()

    def __del__(self):
        self.never.wait(0.1)
        self.last_may_end.set()
        self.never.wait(0.1)
        print("ended")

sys.modules["slow"] = types.ModuleType("slow")
sys.modules["slow"].slow = Slow()
"""


@pytest.mark.parametrize("callback", ["none", "quick", "sleeping", "pausing", "blocked", "nested"])
def test_python_exits_cleanly_while_daemon_threads_work(callback):
    done = subprocess.run(
        [sys.executable, "-c", DAEMONS, callback], capture_output=True, text=True, timeout=60, check=False
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "ended\n", "")


JOINING_AT_EXIT = """
import atexit, threading

def work():
    may_start.wait()
    print(vp.minmax([1, 2], device=vp.Context("cpu", progress=lambda _: True))[1])

may_start = threading.Event()
thread = threading.Thread(target=work, daemon=True)
thread.start()
atexit.register(lambda: (may_start.set(), thread.join()))  # so it runs after any handler of voxpace's
import voxpace as vp
"""


def test_an_exit_handler_can_wait_for_a_daemon_thread():
    assert subprocess.check_output([sys.executable, "-c", JOINING_AT_EXIT], text=True, timeout=60) == "2\n"


FORKING_THREAD = """
import os, signal, threading
import numpy as np
import voxpace as vp

def fork():
    if os.fork() == 0:
        signal.alarm(20)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            vp.minmax(np.lib.stride_tricks.as_strided(np.zeros(2**25, "u1"), (2**20, 2**24), (1, 1)), 1)
        except KeyboardInterrupt:
            print("stopped", flush=True)
        os._exit(0)
    os.wait()

vp.minmax([1])
thread = threading.Thread(target=fork)
thread.start()
thread.join()
"""


@pytest.mark.posix("fork")
def test_ctrl_c_reaches_a_child_that_another_thread_forked():
    assert subprocess.check_output([sys.executable, "-c", FORKING_THREAD], text=True) == "stopped\n"


def test_an_object_that_watches_its_own_context_is_collected():
    class Window:
        def __init__(self):
            self.context = vp.Context(progress=self.show)

        def show(self, fraction):
            self.shown = fraction

    window = Window()
    vp.minmax([1], device=window.context)
    assert window.shown == 1
    window = weakref.ref(window)
    gc.collect()
    assert window() is None


def test_any_number_of_threads_may_be_asked_for():
    assert vp.minmax([2, 1], device=vp.Context(threads=2**40)) == (1, 2)


def test_a_small_number_is_no_opencl_queue(device):
    if not device.startswith("opencl"):
        pytest.skip("not OpenCL")
    with pytest.raises(ValueError, match="not an OpenCL queue"):
        vp.Context(device, stream=1)


def test_a_context_keeps_its_stream_alive():
    class Stream:
        ptr = 0

    stream = Stream()
    context = vp.Context(stream=stream)
    stream = weakref.ref(stream)
    assert stream() is not None
    del context
    assert stream() is None


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"budget_ms": 0}, ValueError),
        ({"budget_ms": float("nan")}, ValueError),
        ({"budget_ms": "4"}, TypeError),
        ({"threads": 0}, ValueError),
        ({"memory_limit": -1}, ValueError),
        ({"progress": 3}, TypeError),
        ({"stream": 5}, ValueError),
    ],
)
def test_bad_options_are_named(options, error):
    with pytest.raises(error, match=next(iter(options)).removesuffix("_ms")):
        vp.Context("cpu", **options)


def test_the_pacer_covers_every_tile_once(device):
    if device == "cpu":
        with pytest.raises(ValueError, match="CUDA or OpenCL"):
            vp.Pacer(device)
        return
    launches = []
    seen = []
    pacer = vp.Pacer(vp.Context(device, progress=seen.append), max_tiles=300)
    pacer.run(1000, launches.append)
    assert seen[-1] == 1
    assert [tile for each in launches for tile in range(each.first, each.first + each.count)] == list(
        range(1000)
    )
    assert all(each.count <= 300 and each.stream for each in launches)


def test_the_pacer_runs_a_cupy_kernel():
    require_cuda()
    cp = pytest.importorskip("cupy")
    rows = cp.zeros((5000, 256), cp.int32)
    context = vp.Context("cuda", budget_ms=0.01)

    def launch(each):
        with cp.cuda.Stream.from_external(each):
            rows[each.first : each.first + each.count] += 1

    vp.Pacer(context).run(len(rows), launch)
    assert bool((rows == 1).all())
    assert context.last_run.launches > 1


def test_the_pacer_runs_a_pytorch_launch():
    require_cuda()
    torch = pytest.importorskip("torch")
    rows = torch.zeros((5000, 256), dtype=torch.int32, device="cuda")
    context = vp.Context("cuda", budget_ms=0.01)

    def launch(each):
        with torch.cuda.stream(torch.cuda.ExternalStream(each.stream)):
            rows[each.first : each.first + each.count] += 1

    vp.Pacer(context).run(len(rows), launch)
    assert bool((rows == 1).all())
    assert context.last_run.launches > 1

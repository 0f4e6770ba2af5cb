"""Budgets, traces and progress, and stopping: by a callback, by Ctrl-C and by the exit."""

import json
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

import voxmill as vm
from support import assert_same_bits, noise

ARRAY = noise((24, 150, 170), "uint16")
DILATED = ndimage.maximum_filter(ARRAY, 3, mode="nearest")

# An image that would take hours, and says when its first region is read.
ENDLESS = """
import sys, threading, time, numpy as np, voxmill as vm
started = threading.Event()
class Endless:
    shape, dtype = (100_000, 1000, 1000), np.dtype("uint8")
    def __getitem__(self, key):
        if not started.is_set():
            print("started", flush=True)
        started.set()
        time.sleep(0.02)
        return np.zeros([each.stop - each.start for each in key], self.dtype)
endless = vm.otsu(vm.dilate(vm.asimage(Endless())))
"""


class Gated:
    """An array-like whose reads wait for another Python thread."""

    shape, dtype = ARRAY.shape, ARRAY.dtype

    def __init__(self):
        self.asked, self.allowed = threading.Event(), threading.Event()

    def __getitem__(self, key):
        self.asked.set()
        assert self.allowed.wait(20)
        return ARRAY[key]


def python(code):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", code], text=True, **pipes)


def outcome(process):
    try:
        output, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    return process.returncode, output, errors


def test_a_budget_is_a_number_or_text():
    image = vm.dilate(vm.asimage(ARRAY))
    plans = set()
    for memory in (2_000_000, np.int64(2_000_000), 2e6, "2MB", "0.002 GB"):
        with vm.use(memory=memory), vm.use(device="cpu"):
            plans.add(vm.explain(image))
            assert_same_bits(image, DILATED)
    assert len(plans) == 1
    assert image.explain() not in plans


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"memory": 0}, ValueError, "memory is 0"),
        ({"memory": 2**70}, ValueError, "memory is 1180"),
        ({"memory": "lots"}, ValueError, "lots"),
        ({"memory": True}, TypeError, "memory is of type bool"),
        ({"progress": "bar"}, TypeError, "progress is of type str"),
        ({"trace": "absent/trace.json"}, FileNotFoundError, "absent/trace.json"),
    ],
)
def test_bad_settings_are_refused_before_any_work(options, error, message):
    with pytest.raises(error, match=message):
        vm.use(**options)


def test_explain_takes_several_images():
    image = vm.asimage(ARRAY)
    both = vm.explain(vm.median(image), vm.gaussian(image, 1))
    assert len(both) > len(vm.median(image).explain())
    with pytest.raises(TypeError, match=r"explain: .*ndarray"):
        vm.explain(ARRAY)


def event_names(path):
    return {event["name"] for event in json.loads(path.read_text())["traceEvents"]}


def test_a_trace_waits_for_compute(tmp_path):
    source = Gated()
    with vm.use(trace=tmp_path / "trace.json"):
        vm.dilate(vm.asimage(source)).compute()
        threading.Timer(0.05, source.allowed.set).start()
    assert "read" in event_names(tmp_path / "trace.json")


def test_a_trace_is_saved_after_an_error(tmp_path):
    def work():
        vm.write(ARRAY, tmp_path / "out.nii")
        raise KeyError

    with pytest.raises(KeyError), vm.use(trace=str(tmp_path / "trace.json")):
        work()
    assert "write" in event_names(tmp_path / "trace.json")


def test_progress_comes_on_the_waiting_thread_and_ends_complete():
    source, calls = Gated(), []

    def note(progress):
        calls.append((threading.current_thread(), progress))

    source.allowed.set()
    with vm.use(memory="2MB", progress=note):
        with vm.use(progress=False):
            vm.dilate(source)
        assert calls == []
        assert_same_bits(vm.dilate(source), DILATED)
    assert {thread for thread, _ in calls} == {threading.current_thread()}
    last = calls[-1][1]
    assert (last.done, last.total) == (ARRAY.size, ARRAY.size)
    assert (last.fraction, last.seconds_left) == (1, 0)
    assert last.rate == last.done / last.seconds


def test_a_callbacks_exception_stops_the_work_and_arrives_unchanged(capsys):
    failure, namespace = LookupError("enough"), {}
    exec(ENDLESS, namespace)

    def stop(progress):
        assert progress.fraction < 1
        raise failure

    with vm.use(memory="50MB", progress=stop), pytest.raises(LookupError) as caught:
        float(namespace["endless"])
    assert caught.value is failure


def test_a_callback_is_released_with_its_settings():
    def callback(progress):
        pass

    alive = weakref.ref(callback)
    with vm.use(progress=callback):
        del callback
        vm.dilate(vm.asimage(ARRAY)).compute().to_numpy()
        assert alive() is not None
    vm.synchronize()
    assert alive() is None


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_bar_is_only_for_a_terminal(is_terminal, capsys, monkeypatch):
    from types import SimpleNamespace

    from voxmill._progress import draw_bar

    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with vm.use(progress=True):
        vm.dilate(np.ones(3))
    draw_bar(SimpleNamespace(done=1, total=4, fraction=0.25, seconds=25, rate=2e6, seconds_left=75))
    assert ("25%  2.0 Mvoxel/s  1:15 left" in capsys.readouterr().err) == is_terminal


def test_compute_returns_before_the_work_is_done():
    source = Gated()
    image = vm.dilate(vm.asimage(source)).compute()
    assert source.asked.wait(20)
    vm.dilate(vm.asimage(source)).compute()
    assert (image + 1)[2:].shape == (22, 150, 170)
    source.allowed.set()
    assert_same_bits(image, DILATED)
    vm.synchronize()


def test_a_snapshot_is_complete_while_other_work_waits():
    source, array = Gated(), ARRAY.copy()
    vm.dilate(vm.asimage(source)).compute()
    snapshot = vm.asimage(array)
    array[...] = 0
    source.allowed.set()
    assert_same_bits(snapshot, ARRAY)
    vm.synchronize()


WAITS = {
    "to_numpy": vm.Image.to_numpy,
    "from_dlpack": np.from_dlpack,
    "item": lambda image: image[1, 2, 3].item(),
    "statistics": vm.statistics,
    "write": lambda image: vm.write(image, np.empty_like(ARRAY)),
    "synchronize": lambda image: (image.compute(), vm.synchronize()),
    "explain": lambda image: (image.compute().explain(), image.to_numpy()),
}


@pytest.mark.parametrize("wait", WAITS)
def test_waiting_lets_other_threads_run(wait):
    source = Gated()
    with ThreadPoolExecutor() as pool:
        result = pool.submit(WAITS[wait], vm.dilate(vm.asimage(source)))
        assert source.asked.wait(20)
        source.allowed.set()
        result.result()


def test_threads_work_at_once_under_their_own_settings():
    source = Gated()
    source.allowed.set()
    shared = vm.dilate(vm.asimage(source))

    def work(number):
        threads = set()
        with vm.use("cpu", memory=f"{2 + number}MB", progress=lambda _: threads.add(ident())):
            image = shared.compute() if number % 4 == 3 else shared
            assert_same_bits(vm.maximum(image, number), np.maximum(DILATED, number))
        assert threads == {ident()}

    ident = threading.get_ident
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))


@pytest.mark.parametrize(
    "wait",
    [
        "float(endless)",
        "endless.compute(); vm.synchronize()",
        "print('started', flush=True); vm.statistics(vm.median(vm.asimage(vast, copy=False), 3))",
    ],
)
def test_ctrl_c_stops_the_work(wait):
    process = python(
        f"{ENDLESS}\nimport signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "vast = np.broadcast_to(np.uint8(0), Endless.shape)\n"
        f"try:\n    with vm.use('cpu', memory='50MB'): {wait}\n"
        "except KeyboardInterrupt:\n    print(vm.dilate([0, 1]))"
    )
    assert process.stdout.readline() == "started\n"
    threading.Timer(0.2, process.send_signal, [signal.SIGINT]).start()
    assert outcome(process) == (0, "[1 1]\n", "")


@pytest.mark.parametrize(
    "start",
    [
        "endless.compute()",
        "threading.Thread(target=work, daemon=True).start()",
    ],
)
def test_the_exit_is_quiet_with_work_in_flight(start):
    process = python(
        f"{ENDLESS}\nsettings = vm.use('cpu', memory='50MB', progress=lambda progress: None)\n"
        "def work():\n    with settings: float(endless)\n"
        f"settings.__enter__(); {start}; started.wait()"
    )
    assert outcome(process) == (0, "started\n", "")

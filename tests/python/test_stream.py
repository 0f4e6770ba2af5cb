"""Series of frames through one plan."""

import collections
import itertools
import queue
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy import ndimage

import voxmill as vm
from support import DEVICES, assert_same_bits, noise

FRAMES = noise((20, 30, 40), "uint16")
DILATED = ndimage.maximum_filter(FRAMES, (1, 3, 3), mode="nearest")


def feeders():
    return [thread for thread in threading.enumerate() if thread.name == "voxmill.stream"]


@pytest.fixture(autouse=True)
def _no_thread_is_left():
    yield
    for thread in feeders():
        thread.join(20)
    assert feeders() == []


def camera():
    """Has one buffer."""
    buffer = np.empty_like(FRAMES[0])
    for frame in FRAMES:
        buffer[...] = frame
        yield buffer


SERIES = {
    "camera": camera,
    "array": lambda: FRAMES,
    "fortran": lambda: np.asfortranarray(FRAMES),
    "big-endian": lambda: FRAMES.astype(">u2"),
    "dask": lambda: pytest.importorskip("dask.array").from_array(FRAMES),
    "image": lambda: vm.asimage(FRAMES, axes="tyx"),
    "mixed": lambda: [vm.asimage(f) if k % 2 else f for k, f in enumerate(FRAMES)],
}


@pytest.mark.parametrize("series", SERIES)
def test_results_come_in_order(series):
    results = list(vm.stream(vm.dilate, SERIES[series]()))
    assert_same_bits(np.stack(results), DILATED)
    assert all(type(each) is np.ndarray and each.flags.writeable for each in results)


@pytest.mark.parametrize("device", DEVICES)
def test_the_function_is_called_once_and_may_reduce(device):
    calls = []

    def function(frame):
        calls.append(frame)
        smooth = vm.gaussian(frame, 1) - FRAMES[0]
        return smooth > vm.otsu(smooth)

    with vm.use(device):
        results = list(vm.stream(function, FRAMES))
    assert len(calls) == 1
    assert_same_bits(np.stack(results), np.stack([function(vm.asimage(f)) for f in FRAMES]))


Pair = collections.namedtuple("Pair", "first second")


@pytest.mark.parametrize(
    "form", [lambda a, b: (a, b), lambda a, b: [a, b], lambda a, b: {"z": a, "a": b}, Pair]
)
def test_results_have_the_functions_form(form):
    results = vm.stream(lambda frame: form(frame[0], frame[1, 2]), camera())
    for result, frame in zip(list(results), FRAMES, strict=True):
        assert repr(result) == repr(form(frame[0], frame[1, 2]))


def test_frames_are_described_as_in_asimage():
    def function(frame):
        assert (frame.axes, frame.spacing, frame.unit) == ("yxc", (2, 0.5), "um")
        return frame

    frames = noise((3, 2, 5, 6), "uint8")
    results = vm.stream(function, frames, axes="cyx", spacing=(2, 0.5), unit="um")
    assert_same_bits(np.stack(list(results)), np.moveaxis(frames, 1, -1))


def test_any_non_zero_byte_is_true():
    frames = np.array([[0, 255, 2, 1]], "uint8").view(bool)
    assert [each.tolist() for each in vm.stream(lambda frame: frame + 1, frames)] == [[1, 2, 2, 2]]


def test_no_frames_give_no_results():
    assert list(vm.stream(vm.dilate, [])) == []


def test_a_result_does_not_wait_for_the_next_frame():
    waiting = queue.Queue()
    results = vm.stream(vm.dilate, (waiting.get(timeout=20) for _ in itertools.count()))
    for frame, expected in zip(FRAMES, DILATED, strict=True):
        waiting.put(frame)
        assert_same_bits(next(results), expected)
    results.close()
    waiting.put(FRAMES[0])


@pytest.mark.parametrize("how", ["close", "drop"])
def test_an_endless_series_is_read_only_a_little_ahead_and_stops(how):
    counter = itertools.count()
    results = vm.stream(vm.dilate, (FRAMES[0] for _ in counter))
    next(results)
    (feeder,) = feeders()
    feeder.join(0.1)
    if how == "close":
        results.close()
    else:
        del results
    feeder.join(20)
    assert not feeder.is_alive()
    assert next(counter) < 40


def test_an_error_in_the_iterable_comes_after_the_earlier_results():
    failure, results = OSError("unplugged"), []

    def frames():
        yield from FRAMES[:5]
        raise failure

    with pytest.raises(OSError) as caught:
        results.extend(vm.stream(vm.dilate, frames()))
    assert caught.value is failure
    assert_same_bits(np.stack(results), DILATED[:5])


@pytest.mark.parametrize(
    ("odd", "error", "message"),
    [
        (FRAMES[0].T, ValueError, r"uint16 of shape \(40, 30\), but must be uint16 .*\(30, 40\)"),
        (FRAMES[0] / 2, TypeError, r"float64 of shape \(30, 40\), but must be uint16"),
        (vm.asimage(FRAMES[0], axes="zx"), ValueError, 'the axes "zx"'),
        (None, TypeError, "of type NoneType"),
    ],
)
def test_an_odd_frame_is_named(odd, error, message):
    results = []
    with pytest.raises(error, match=f"^stream: frame 3 .*{message}"):
        results.extend(vm.stream(vm.dilate, [*FRAMES[:3], odd]))
    assert_same_bits(np.stack(results), DILATED[:3])


@pytest.mark.parametrize(
    ("function", "frames", "error", "message"),
    [
        (lambda frame: 1 / 0, FRAMES, ZeroDivisionError, "zero"),
        (lambda frame: None, FRAMES, TypeError, "function returned NoneType"),
        (lambda frame: (frame, 2), FRAMES, TypeError, "function returned int"),
        (lambda frame: {}, FRAMES, TypeError, "function returned nothing"),
        (lambda frame: frame.to_numpy(), FRAMES, ValueError, "frame"),
        (FRAMES, vm.dilate, TypeError, "function is of type ndarray"),
        (vm.dilate, "movie.tif", TypeError, "frames is of type str"),
        (vm.dilate, np.float32(1), TypeError, "at least one axis"),
    ],
)
def test_bad_arguments_are_refused(function, frames, error, message):
    with pytest.raises(error, match=message):
        list(vm.stream(function, frames))


def test_the_settings_are_those_of_the_call():
    def function(frame):
        return vm.gaussian(vm.median(frame), 2)

    frames = [np.zeros((1000, 1000), "uint8")]
    with vm.use(memory=100), vm.use("cpu"):
        starved = vm.stream(function, frames)
    ample = vm.stream(function, frames)
    with pytest.raises((MemoryError, ValueError), match=r"memory|budget"):
        next(starved)
    with vm.use(memory=100):
        assert len(list(ample)) == 1


PROGRAM = """
import itertools, signal, sys, numpy as np, voxmill as vm
signal.signal(signal.SIGINT, signal.default_int_handler)
frame = np.zeros((300, 300), "uint8")
def stalled():
    yield frame
    sys.stdin.buffer.read(1)
results = vm.stream(vm.median, {})
next(results)
try:
    print("started", flush=True)
    {}
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize("frames", ["stalled()", "itertools.repeat(frame)"])
@pytest.mark.parametrize("interrupted", [False, True])
def test_neither_ctrl_c_nor_the_exit_waits_for_frames(frames, interrupted):
    code = PROGRAM.format(frames, "for _ in results: pass" if interrupted else "pass")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "started\n"
            if interrupted:
                threading.Timer(0.1, process.send_signal, [signal.SIGINT]).start()
            assert process.wait(60) == 0
        finally:
            process.kill()
        assert (process.stdout.read(), process.stderr.read()) == ("stopped\n" * interrupted, "")

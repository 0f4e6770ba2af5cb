"""The command line as a process: its progress bar, signals and limits.

Nothing is timed. A pipe that is drained or fed slowly keeps the work going for as long as needed.
"""

import fcntl
import json
import os
import re
import select
import signal
import struct
import termios
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

import pytest

HEADER = b"YUV4MPEG2 W512 H512 Cmono\n"
FRAME = b"FRAME\n" + bytes(512 * 512)


@pytest.fixture
def start(cli, spawn):
    """Starts a command beside long.y4m, after the shell's words in `setup`."""
    Path("long.y4m").write_bytes(HEADER + FRAME * 64)

    def start(command, setup="", stdout=PIPE, stderr=PIPE):
        words = ["sh", "-c", f'{setup}\nexec "$0" {command}', cli]
        return spawn(words, stdin=PIPE, stdout=stdout, stderr=stderr)

    return start


class Terminal:
    def __init__(self):
        self.ours, self.theirs = os.openpty()

    def resize(self, columns):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def has_text(self):
        return bool(select.select([self.ours], [], [], 0.05)[0])

    def text(self):
        text = b""
        while self.has_text():
            text += os.read(self.ours, 4096)
        return text.decode()


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    os.close(terminal.ours)
    os.close(terminal.theirs)


def on_screen(text):
    """What is left of a line after its carriage returns."""
    line = ""
    for part in text.split("\r"):
        line = part + line[len(part) :]
    return line.rstrip()


def send(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def drain_after_a_pause(process):
    process.stdout.read(1)
    time.sleep(0.6)
    process.stdout.read()
    assert process.wait(60) == 0


@pytest.mark.parametrize(("columns", "bar"), [(80, r"\[#* *\] "), (36, "")])
def test_the_bar_fits_the_terminal_and_is_erased(start, terminal, columns, bar):
    terminal.resize(columns)
    drain_after_a_pause(start("--memory 4MB read long.y4m ! write -", stderr=terminal.theirs))
    text = terminal.text()
    assert re.search(rf"\r *\d+% {bar}[\d.]+ [kMG]?voxel/s  \d+:\d\d left", text), text
    assert max(map(len, text.split("\r"))) < columns
    assert "\n" not in text
    assert on_screen(text) == ""


def test_no_bar_when_quiet_or_off_a_terminal(start, terminal):
    drain_after_a_pause(start("--quiet read long.y4m ! write -", stderr=terminal.theirs))
    assert terminal.text() == ""
    process = start("read long.y4m ! write -")
    drain_after_a_pause(process)
    assert process.stderr.read() == b""


def test_a_stream_counts_frames_and_an_error_has_a_clean_line(start, terminal):
    process = start("read - ! write -", stdout=DEVNULL, stderr=terminal.theirs)
    send(process, HEADER)
    while not terminal.has_text():
        send(process, FRAME)
    process.communicate(FRAME[:99], timeout=60)
    bar, error = terminal.text().split("voxmill: ")
    assert re.match(r"\r\d+ frames  [\d.]+ frames/s", bar), bar
    assert (on_screen(bar), bar[-1]) == ("", "\r")
    assert "truncated" in error


def events(path):
    return {event["name"] for event in json.loads(Path(path).read_text())["traceEvents"]}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_old_file_and_a_trace(start, number):
    Path("out.y4m").write_bytes(b"old")
    process = start("--trace trace.json read - ! write out.y4m ! otsu")
    send(process, HEADER + FRAME)
    process.stdout.readline()
    process.send_signal(number)
    assert (process.wait(60), process.stderr.read()) == (-number, b"")
    assert sorted(os.listdir()) == ["long.y4m", "out.y4m", "trace.json"]
    assert Path("out.y4m").read_bytes() == b"old"
    assert {"read", "frame", "write"} <= events("trace.json")


def test_a_signal_ends_work_that_is_stuck(start):
    process = start("--trace trace.json read long.y4m ! write -")
    process.stdout.read(1)
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert "read" in events("trace.json")


def test_an_ignored_signal_stays_ignored(start):
    process = start("read long.y4m ! write -", setup="trap '' HUP")
    first = process.stdout.read(1)
    process.send_signal(signal.SIGHUP)
    assert first + process.stdout.read() == HEADER + FRAME * 64
    assert process.wait(60) == 0


def test_a_limit_on_the_size_of_files_is_an_ordinary_error(start):
    process = start("--trace trace.json read long.y4m ! write out.nii", setup="ulimit -f 2000")
    _, error = process.communicate(timeout=60)
    assert (process.returncode, b"File too large" in error) == (1, True)
    assert sorted(os.listdir()) == ["long.y4m", "trace.json"]
    assert "write" in events("trace.json")

"""Series of frames through one plan. A thread feeds the engine while the caller takes results."""

import atexit
import contextvars
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any

from voxmill import _core
from voxmill._core import Image

# How long to wait for a feeder that is inside the iterable, whose next frame may never come.
_PATIENCE_SECONDS = 0.25
_NO_FRAME = object()


def stream(
    function: Callable[[Image], Any],
    frames: "Iterable[Any] | _core.Array",
    *,
    axes: str | None = None,
    spacing: float | str | Sequence[float | str] | None = None,
    unit: str | None = None,
) -> Generator[Any, None, None]:
    """Yields NumPy arrays for each frame, in order, with several frames in flight.

    It works on the devices and under the budget in force now. Closing or dropping the generator
    stops the work.

    Parameters
    ----------
    function : a function of an Image
        Is called once, with a lazy image that stands for every frame. It returns an Image, or a
        tuple, list or dict of them, and each result has the same form.
    frames : an iterable of arrays or images, or one array or image
        May be endless, may block, and may reuse its buffer. Another thread reads it, a few frames
        ahead. One array or image gives the frames along its first axis.
    axes, spacing, unit
        Describe a frame, as in `asimage`.
    """
    if not callable(function):
        raise TypeError(
            f"stream: function is of type {type(function).__name__}, but must be a function"
        )
    return _results(_Feeder(function, _iterate(frames), _core.Stream(axes, spacing, unit)))


def _iterate(frames: Any) -> Iterator[Any]:
    if all(hasattr(frames, name) for name in ("shape", "dtype", "__getitem__")):
        if len(frames.shape) > 0:
            return (frames[k] for k in range(frames.shape[0]))
    elif not isinstance(frames, str) and (
        isinstance(frames, Iterable) or hasattr(frames, "__getitem__")
    ):
        iterator: Iterator[Any] = iter(frames)
        return iterator
    raise TypeError(
        f"stream: frames is of type {type(frames).__name__}, but must be an iterable of frames, or "
        "an array or image with at least one axis"
    )


class _Feeder(threading.Thread):
    """Plans for the first frame, and pushes each. It is a daemon, since the iterable may block."""

    def __init__(
        self, function: Callable[[Image], Any], frames: Iterator[Any], engine: _core.Stream
    ) -> None:
        super().__init__(name="voxmill.stream", daemon=True)
        self.function, self.frames, self.engine = function, frames, engine
        self.context = contextvars.copy_context()
        self.planned = threading.Event()
        self.pack: Callable[[list[Any]], Any] = list
        self.error: BaseException | None = None

    def run(self) -> None:
        # Python aborts if it closes this at exit while a thread is reading frames from it.
        _kept_open = sys.stdin
        try:
            self.context.run(self._feed)
        except BaseException as error:
            self.error = error
        finally:
            self.engine.finish()
            self.planned.set()
            del self.frames

    def _feed(self) -> None:
        frame = next(self.frames, _NO_FRAME)
        if frame is _NO_FRAME:
            return
        self.engine.open(frame, self._build)
        self.planned.set()
        push = self.engine.push
        if not push(frame):
            return
        for frame in self.frames:
            if not push(frame):
                return

    def _build(self, frame: Image) -> list[Image]:
        result = self.function(frame)
        if isinstance(result, dict):
            names, images = list(result), list(result.values())
            self.pack = lambda arrays: dict(zip(names, arrays, strict=True))
        elif isinstance(result, tuple | list):
            images = list(result)
            self.pack = list if isinstance(result, list) else getattr(result, "_make", tuple)
        else:
            images = [result]
            self.pack = list.pop
        wrong = [type(each).__name__ for each in images if not isinstance(each, Image)]
        if wrong or not images:
            raise TypeError(
                f"stream: function returned {wrong[0] if wrong else 'nothing'}, but must return an "
                "Image, or a tuple, list or dict of them"
            )
        return images

    def stop(self) -> None:
        self.engine.close()
        # The caller may go on to close the camera, or to use the iterable itself.
        if self.is_alive() and self is not threading.current_thread() and not sys.is_finalizing():
            self.join(_PATIENCE_SECONDS)


_live: set[_Feeder] = set()


@atexit.register
def _stop_all() -> None:
    for feeder in list(_live):
        feeder.stop()


def _results(feeder: _Feeder) -> Generator[Any, None, None]:
    _live.add(feeder)
    try:
        feeder.start()
        feeder.planned.wait()
        yield from map(feeder.pack, iter(feeder.engine.pop, None))
        if feeder.error is not None:
            raise feeder.error
    finally:
        _live.discard(feeder)
        feeder.stop()

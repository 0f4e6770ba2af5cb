"""The bar of `use(progress=True)`."""

import sys

from voxmill._core import Progress

_CELLS = 24


def draw_bar(progress: Progress) -> None:
    """Redraws the line, and clears it at the end. Short work draws nothing."""
    if progress.seconds < 0.5 or sys.stderr is None or not sys.stderr.isatty():
        return
    line = ""
    if progress.done < progress.total:
        line = f"[{'#' * int(progress.fraction * _CELLS):{_CELLS}}] {progress.fraction:4.0%}"
        if progress.seconds_left is not None:
            minutes, seconds = divmod(round(progress.seconds_left), 60)
            line += f"  {progress.rate / 1e6:.1f} Mvoxel/s  {minutes}:{seconds:02} left"
    print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)

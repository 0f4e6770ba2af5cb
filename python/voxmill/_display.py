"""The picture of an image in a notebook."""

import tempfile
from pathlib import Path

from voxmill import _core
from voxmill._core import Image

# Operations, of which a core does about this many in a second.
_MOST_COST = 4e9


def to_png(image: Image) -> bytes | None:
    """Three slices, or the middle one, or nothing: the most that is quick to draw."""
    if sum(n > 1 for n, axis in zip(image.shape, image.axes, strict=True) if axis in "zyx") < 2:
        return None
    try:
        shown = _affordable(image.select(t=0) if "t" in image.axes else image)
        if shown is None:
            return None
        with tempfile.TemporaryDirectory() as folder, _core.use(progress=False):
            path = Path(folder, "image.png")
            _core.functions["preview"](shown, path)
            return path.read_bytes()
    except Exception:  # The text is still shown, and a real use of the image raises it again.
        return None


def _affordable(image: Image) -> Image | None:
    def cost(*parts: Image) -> float:
        return sum(map(_core.cost, parts))

    if "z" not in image.axes:
        return image if cost(image) <= _MOST_COST else None
    lengths = dict(zip(image.axes, image.shape, strict=True))
    slices = [image.select(**{axis: lengths[axis] // 2}) for axis in "zyx" if axis in lengths]
    # Labels are searched whole for their fullest slices.
    if (cost(image) if image.labels else cost(*slices)) <= _MOST_COST:
        return image
    return slices[0] if cost(slices[0]) <= _MOST_COST else None

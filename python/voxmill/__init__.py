"""Filters for 2-D and 3-D scientific images, on the CPU, CUDA and OpenCL with the same bits.

A step given an array runs at once and returns that kind of array. A step given an `Image`, from
`read` or `asimage`, is lazy, and chains of such steps fuse.
"""

import importlib as _importlib
import typing as _typing

from voxmill._core import Cancelled as Cancelled
from voxmill._core import Device as Device
from voxmill._core import DeviceError as DeviceError
from voxmill._core import FileWarning as FileWarning
from voxmill._core import Image as Image
from voxmill._core import Progress as Progress
from voxmill._core import __version__ as __version__
from voxmill._core import asimage as asimage
from voxmill._core import compute as compute
from voxmill._core import devices as devices
from voxmill._core import explain as explain
from voxmill._core import synchronize as synchronize
from voxmill._core import use as use
from voxmill._kernels import *  # noqa: F403
from voxmill._stencils import *  # noqa: F403
from voxmill._steps import *  # noqa: F403
from voxmill._stream import stream as stream

if _typing.TYPE_CHECKING:
    from voxmill import ndimage as ndimage
else:

    def __getattr__(name):
        """`voxmill.ndimage` is imported on first use."""
        if name == "ndimage":
            return _importlib.import_module("voxmill.ndimage")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

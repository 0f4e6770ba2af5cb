"""The functions of `scipy.ndimage` that Voxmill has, with SciPy's signatures, for NumPy and CuPy.

    from voxmill import ndimage

Integer results are rounded once and saturate. What SciPy takes and Voxmill does not raises
`NotImplementedError`.
"""

from voxmill._ndimage_binary import *  # noqa: F403
from voxmill._ndimage_distance import *  # noqa: F403
from voxmill._ndimage_interpolation import *  # noqa: F403
from voxmill._ndimage_linear import *  # noqa: F403
from voxmill._ndimage_measure import *  # noqa: F403
from voxmill._ndimage_order import *  # noqa: F403

__all__ = [name for name in dir() if not name.startswith("_")]

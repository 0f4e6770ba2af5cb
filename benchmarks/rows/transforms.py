"""Transforms. Volumes turn by 15 degrees about their diagonal, and planes about their middle."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

import voxmill as vm
from row import Peer, Row, Shape, Work, scan

ANGLE = 15
FRAME = (2160, 3840)
ORDERS = {"nearest": 0, "linear": 1, "cubic": 3}
ITK = {"nearest": "sitkNearestNeighbor", "linear": "sitkLinear", "cubic": "sitkBSpline"}
DIP = {"nearest": "nearest", "linear": "linear", "cubic": "3-cubic"}
# The angle of the light sheet, and the stage's step in pixels.
SHEET, STEP = 31.8, 3
SKEW = STEP * np.cos(np.radians(SHEET))

#: From the result's shape to a matrix on indices (x, y, z, 1), or (x, y, 1).
Matrix = Callable[[Shape], NDArray[Any]]


@cache
def turn(shape: Shape, axis: tuple[int, int, int] = (1, 1, 1)) -> NDArray[Any]:
    rank = len(shape)
    about = np.array(axis if rank == 3 else (0, 0, 1))
    rotation = Rotation.from_rotvec(about / np.linalg.norm(about) * np.radians(ANGLE))
    matrix = np.eye(rank + 1)
    matrix[:rank, :rank] = rotation.as_matrix()[:rank, :rank]
    middle = (np.array(shape[::-1]) - 1) / 2
    matrix[:rank, rank] = middle - matrix[:rank, :rank] @ middle
    return matrix


def skew(shape: Shape) -> NDArray[Any]:
    matrix = np.eye(4)
    matrix[0, 2] = -SKEW
    return matrix


def for_scipy(matrix: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([matrix[-2::-1, -2::-1], matrix[-2::-1, -1]])


def check_block(source: Any, result: Any, positions_at: Callable[[Any], Any], order: int) -> None:
    """Compares a block in the middle with SciPy, which is given only the part that it needs."""
    block = tuple(slice(length // 2 - 8, length // 2 + 8) for length in result.shape)
    positions = positions_at(np.mgrid[block]).reshape(source.ndim, -1)
    first = np.maximum(positions.min(1).astype(int) - 16, 0)
    part = source[tuple(map(slice, first, positions.max(1).astype(int) + 16))]
    expected = ndimage.map_coordinates(part, positions - first[:, None], float, order, "mirror")
    tolerance = 0.01 if result.dtype.kind == "f" else 0.51
    assert np.allclose(result[block].ravel(), expected, 0, tolerance), "differs from SciPy"


def torch_sampler(torch: Any, array: Any, positions: Any, kind: str) -> Work:
    """PyTorch is spared making its grid. `positions` has x, y and z along its last axis."""
    volume = torch.as_tensor(array, device="cuda")[None, None].float()
    sides = torch.tensor(array.shape[::-1], device="cuda")
    grid = ((2 * torch.as_tensor(positions, device="cuda") + 1) / sides - 1).float()[None]
    mode = "bilinear" if kind == "linear" else kind
    return partial(torch.nn.functional.grid_sample, volume, grid, mode, align_corners=False)


def affine(
    key: str,
    title: str,
    work: Callable[[Any], Any],
    matrix: Matrix = turn,
    kind: str = "linear",
    dtype: str = "float32",
    grown: Callable[[Shape], Shape] = tuple,
    **more: Any,
) -> Row:
    def check(source: Any, result: Any) -> None:
        rows = for_scipy(matrix(source.shape))
        move = lambda index: np.tensordot(rows, [*index, np.ones_like(index[0])], 1)  # noqa: E731
        check_block(source, result, move, ORDERS[kind])

    def scipy(nd: Any, x: Any) -> Any:
        rows = np.asarray(for_scipy(matrix(x.shape)), like=x)
        return nd.affine_transform(x, rows, output_shape=grown(x.shape), order=ORDERS[kind])

    def itk(sitk: Any, x: Any) -> Any:
        shape = x.GetSize()[::-1]
        rows = matrix(shape)[:-1]
        mover = sitk.AffineTransform(rows[:, :-1].ravel(), rows[:, -1])
        return sitk.Resample(x, grown(shape)[::-1], mover, getattr(sitk, ITK[kind]))

    def torch(library: Any, array: Any) -> Work:
        rows = library.tensor(matrix(array.shape)[:-1], device="cuda").float()
        lines = [library.arange(n, device="cuda").float() for n in grown(array.shape)]
        index = library.stack(library.meshgrid(*lines, indexing="ij")[::-1], -1)
        return torch_sampler(library, array, index @ rows[:, :-1].T + rows[:, -1], kind)

    gpu: dict[str, Peer] = {} if kind == "cubic" else {"torch": torch}
    return Row(key, f"{title}, {dtype}", dtype, work, check, scipy, {"": itk}, gpu=gpu, **more)


def with_diplib(kind: str) -> Peer:
    # It turns about the middle, and its matrix maps forwards.
    return lambda dip, x: partial(
        dip.AffineTransform, dip.Image(x), turn(x.shape)[:-1, :-1].ravel().tolist(), DIP[kind]
    )


def with_opencv(cv: Any, x: Any) -> Work:
    flags = cv.INTER_LINEAR | cv.WARP_INVERSE_MAP
    return partial(cv.warpAffine, x, turn(x.shape)[:2], x.shape[::-1], flags=flags)


def volume(kind: Any) -> Row:
    return affine(
        f"transform_{kind}",
        f"transform, {kind}",
        lambda x: vm.transform(x, turn(x.shape), interpolation=kind),
        kind=kind,
        cpu={"diplib": with_diplib(kind)},
    )


def frame(dtype: Any) -> Row:
    return affine(
        f"transform_2d_{dtype}",
        "transform, linear, 2160x3840",
        lambda x: vm.transform(x, turn(x.shape), dtype=dtype),
        dtype=dtype,
        shape=FRAME,
        cpu={"cv2": with_opencv},
    )


def with_field(shape: Shape, dtype: str) -> NDArray[Any]:
    """A volume, and as three more channels waves of displacement along x, y and z."""
    z, y, x = (np.sin(line.astype(dtype) / 40) for line in np.indices(shape, sparse=True))
    return np.stack(np.broadcast_arrays(scan(shape, dtype), 6 * y * z, 6 * x * z, 6 * x * y))


def with_positions(shape: Shape, dtype: str) -> NDArray[Any]:
    """The same, with the positions along z, y and x that the displacements lead to."""
    channels = with_field(shape, dtype)[[0, 3, 2, 1]]
    for channel, line in zip(channels[1:], np.indices(shape, sparse=True), strict=True):
        channel += line
    return channels


def pushed(key: str, work: Callable[[Any, Any], Any], source: Any) -> Row:
    def positions(channels: Any) -> Any:
        if source is with_positions:
            return channels[1:]
        return channels[:0:-1] + np.asarray(
            np.indices(channels.shape[1:], "float32"), like=channels
        )

    def check(channels: Any, result: Any) -> None:
        def at(index: Any) -> Any:
            values = channels[(slice(1, None), *index)].astype(float)
            return values if source is with_positions else index + values[::-1]

        check_block(channels[0], result, at, 1)

    def scipy(nd: Any, channels: Any) -> Work:
        return partial(nd.map_coordinates, channels[0], positions(channels), order=1)

    def itk(sitk: Any, channels: Any) -> Work:
        vectors = np.moveaxis(with_field(channels.shape[1:], "float32")[1:], 0, -1)
        field = sitk.GetImageFromArray(vectors, isVector=True)
        image = sitk.GetImageFromArray(channels[0])
        return partial(sitk.Warp, image, field, outputSize=image.GetSize())

    def torch(library: Any, channels: Any) -> Work:
        points = positions(channels)[::-1].transpose(1, 2, 3, 0).copy()
        return torch_sampler(library, channels[0], points, "linear")

    return Row(
        key,
        f"{key}, linear, float32",
        "float32",
        lambda x: work(x.select(c=0), x[..., 1:]),
        check,
        cpu={"scipy.ndimage": scipy, "SimpleITK": itk},
        gpu={"cupyx.scipy.ndimage": scipy, "torch": torch},
        source=source,
        image={"axes": "czyx"},
    )


ROWS = [
    *map(volume, ORDERS),
    *map(frame, ["float32", "uint8"]),
    pushed("warp", vm.warp, with_field),
    pushed("interpolate", lambda x, at: vm.interpolate(x, positions=at), with_positions),
    affine("rotate", "rotate", lambda x: vm.rotate(x, ANGLE), partial(turn, axis=(0, 0, 1))),
    affine(
        "deskew",
        "deskew",
        lambda x: vm.deskew(x, SHEET, step=STEP, dtype="uint16"),
        skew,
        dtype="uint16",
        grown=lambda shape: (*shape[:2], shape[2] + int(np.ceil(SKEW * (shape[0] - 1)))),
    ),
]

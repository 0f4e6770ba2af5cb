"""Tables of objects. The input is int32 labels, and the intensity a float32 scan of their shape."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

import voxmill as vm
from row import Row, Shape, Work, scan
from rows.objects import blobs, on_masks

COLUMNS = ["count", "centroid", "mean"]
#: The device type in DLPack.
ON_HOST = 1


@dataclass(frozen=True)
class Table:
    """Columns, which are on the host already, as the one array that a row's result must be."""

    columns: dict[str, Any]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(list(self.columns.values()), np.float64)

    def compute(self) -> "Table":
        return self

    get = to_numpy = compute


def labelled(mask: Any) -> Any:
    with vm.use(device="cpu"):
        return vm.label(mask)


@lru_cache(maxsize=2)
def placed(shape: Shape, is_image: bool, device: tuple[int, int]) -> Any:
    array = scan(shape, "float32")
    if is_image:
        return vm.asimage(array).compute()
    return array if device[0] == ON_HOST else importlib.import_module("cupy").asarray(array)


def intensity(labels: Any) -> Any:
    """It is the same kind of thing as the labels, in the same place."""
    return placed(labels.shape, isinstance(labels, vm.Image), labels.__dlpack_device__())


def check(labels: Any, result: Any) -> None:
    places = np.flatnonzero(labels)
    numbers = labels.ravel()[places]
    counts = np.bincount(numbers)[1:]
    assert np.array_equal(result[:2], [np.arange(len(counts)) + 1, counts]), "has wrong counts"
    for values in (places % labels.shape[-1], intensity(labels).ravel()[places]):
        means = np.bincount(numbers, values)[1:] / counts
        assert any(np.allclose(column, means, 1e-9) for column in result), "has wrong means"


def itk_images(sitk: Any, labels: Any) -> list[Any]:
    return [sitk.GetImageFromArray(each) for each in (labels.view("uint32"), intensity(labels))]


def with_itk(sitk: Any, labels: Any, perimeter: bool = False) -> Work:
    statistics = sitk.LabelIntensityStatisticsImageFilter()
    statistics.SetComputePerimeter(perimeter)
    return partial(statistics.Execute, *itk_images(sitk, labels))


def with_two_of_itk(sitk: Any, labels: Any, perimeter: bool = False) -> Work:
    objects, image = itk_images(sitk, labels)
    shapes, values = sitk.LabelShapeStatisticsImageFilter(), sitk.LabelStatisticsImageFilter()
    shapes.SetComputePerimeter(perimeter)
    values.UseHistogramsOff()
    return lambda: (shapes.Execute(objects), values.Execute(image, objects))


def with_regionprops(*properties: str) -> Callable[[Any, Any], Work]:
    return lambda measure, labels: partial(
        measure.regionprops_table, labels, intensity(labels), ("label", *properties)
    )


ITK = {"SimpleITK intensity": with_itk, "SimpleITK shape and statistics": with_two_of_itk}
FEW = with_regionprops("num_pixels", "centroid", "intensity_mean")
MEASURE = Row(
    "measure",
    "measure count, centroid, mean",
    "int32",
    lambda x: Table(vm.measure(x, intensity(x), columns=COLUMNS)),
    check,
    cpu=ITK,
)
BLOBS, *OTHERS = on_masks(MEASURE, labelled)

ROWS = [
    # The peers that loop over objects in Python would take minutes on noise.
    replace(BLOBS, cpu={**ITK, "skimage.measure": FEW}, gpu={"cucim.skimage.measure": FEW}),
    *OTHERS,
    Row(
        "measure_all",
        "measure, all columns, blobs",
        "int32",
        lambda x: Table(vm.measure(x, intensity(x))),
        check,
        cpu={name: partial(peer, perimeter=True) for name, peer in ITK.items()},
        source=lambda shape, _: labelled(blobs(shape)),
    ),
]

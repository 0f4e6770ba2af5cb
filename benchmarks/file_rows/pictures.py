"""PNG and JPEG, on a colour photograph and a grey frame of 16 bits."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from file_case import Array, Case, Read, Write, on_all_cores, smooth
from row import Shape, Work

PHOTO, FRAME = (3000, 4000, 3), (4000, 4000)


def frame(shape: Shape) -> Array:
    return np.asarray(smooth(shape) + np.random.default_rng(0).integers(0, 40, shape), "uint16")


def photo(shape: Shape) -> Array:
    return np.asarray(frame(shape) // 8 - 130, "uint8")


def _pillow_save(path: Path, pixels: Array) -> None:
    from PIL import Image

    Image.fromarray(pixels).save(path, quality=95, subsampling=0)


def _pillow_load(path: Path) -> Any:
    from PIL import Image

    return np.asarray(Image.open(path))


def _opencv_save(path: Path, pixels: Array) -> None:
    import cv2

    full_colour = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    cv2.imwrite(str(path), pixels, full_colour if path.suffix == ".jpg" else [])


def _opencv_load(path: Path) -> Any:
    import cv2

    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def _inflate(path: Path, pixels: Array) -> Work:
    """A PNG file is one stream, which only one core can inflate."""
    import imagecodecs

    contents, stream, start = path.read_bytes(), [], 8
    while start < len(contents):
        length = int.from_bytes(contents[start : start + 4], "big")
        if contents[start + 4 : start + 8] == b"IDAT":
            stream.append(contents[start + 8 : start + 8 + length])
        start += length + 12
    packed = b"".join(stream)
    size = len(zlib.decompress(packed))
    return lambda: imagecodecs.deflate_decode(packed, out=size)


def _deflate(path: Path, pixels: Array) -> Work:
    import imagecodecs

    bands = np.array_split(np.diff(pixels, axis=0), 64)
    return on_all_cores(lambda band: imagecodecs.deflate_encode(band, level=1), bands)


def _decode(path: Path, pixels: Array) -> Work:
    import imagecodecs

    contents = path.read_bytes()
    return lambda: imagecodecs.jpeg8_decode(contents)


def _encode(path: Path, pixels: Array) -> Work:
    import imagecodecs

    return on_all_cores(
        lambda band: imagecodecs.jpeg8_encode(band, level=95, subsampling="444"),
        np.array_split(pixels, 25),
    )


CASES: list[Case] = []
for title, name, source, shape in [
    ("PNG, RGB", "a.png", photo, PHOTO),
    ("PNG, uint16", "a.png", frame, FRAME),
    ("JPEG, RGB", "a.jpg", photo, PHOTO),
]:
    lossy = name == "a.jpg"
    common: dict[str, Any] = {"source": source, "shape": shape, "tolerance": 20 if lossy else 0}
    CASES += [
        Read(
            title,
            name,
            make=_pillow_save,
            peers={"Pillow": _pillow_load, "OpenCV": _opencv_load},
            floor=("libjpeg-turbo", _decode) if lossy else ("libdeflate", _inflate),
            **common,
        ),
        Write(
            title,
            name,
            load=_pillow_load,
            peers={"Pillow": _pillow_save, "OpenCV": _opencv_save},
            image={"axes": "yxc"[: len(shape)]},
            floor=("libjpeg-turbo", _encode) if lossy else ("libdeflate", _deflate),
            **common,
        ),
    ]

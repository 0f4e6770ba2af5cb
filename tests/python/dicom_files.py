"""DICOM files made with pydicom and imagecodecs, for the tests, the fuzzer and the benchmark."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate

AXIAL = [1, 0, 0, 0, 1, 0]
#: What must never leave a file.
PRIVATE = {
    "PatientName": "Secret^Name",
    "PatientID": "SECRET-ID",
    "PatientBirthDate": "19470311",
    "StudyDate": "20190527",
    "AcquisitionDate": "20190527",
    "SeriesDescription": "Secret description",
    "SeriesInstanceUID": "1.2.3.20190527.1",
}


def _deflate(frame, bits):
    return zlib.compress(frame.tobytes())[2:-4]


def _lossless_jpeg(frame, bits):
    colours = {"colorspace": "RGB", "outcolorspace": "RGB"} if frame.ndim == 3 else {}
    return imagecodecs.jpeg8_encode(
        _unsigned(frame, bits), lossless=True, predictor=1, bitspersample=bits, **colours
    )


def _unsigned(frame, bits):
    return frame.view(f"u{frame.itemsize}") & (2**bits - 1)


#: By name: the transfer syntax, and what encodes a frame of so many bits.
CODECS = {
    "jpeg": (uid.JPEGBaseline8Bit, lambda f, bits: imagecodecs.jpeg8_encode(f, 95)),
    "jpeg 12": (
        uid.JPEGExtended12Bit,
        lambda f, bits: imagecodecs.jpeg8_encode(f, 95, bitspersample=12),
    ),
    "lossless jpeg": (uid.JPEGLosslessSV1, _lossless_jpeg),
    "jpeg-ls": (uid.JPEGLSLossless, lambda f, bits: imagecodecs.jpegls_encode(_unsigned(f, bits))),
    "jpeg 2000": (
        uid.JPEG2000Lossless,
        lambda f, bits: imagecodecs.jpeg2k_encode(f, codecformat="j2k", bitspersample=bits),
    ),
    "jp2": (uid.JPEG2000Lossless, lambda f, bits: imagecodecs.jpeg2k_encode(f, codecformat="jp2")),
    "htj2k": (uid.HTJ2KLossless, lambda f, bits: imagecodecs.htj2k_encode(f, reversible=True)),
    "plain frames": ("1.2.840.10008.1.2.1.98", lambda f, bits: f.tobytes()),
    "deflated frames": ("1.2.840.10008.1.2.8.1", _deflate),
}
NATIVE = {
    "explicit": uid.ExplicitVRLittleEndian,
    "implicit": uid.ImplicitVRLittleEndian,
    "big-endian": uid.ExplicitVRBigEndian,
    "deflated": uid.DeflatedExplicitVRLittleEndian,
    "rle": uid.ExplicitVRLittleEndian,
}


def item(**attributes):
    """A data set. None leaves an attribute out, and a dict is a sequence of one item."""
    data = pydicom.Dataset()
    for keyword, value in attributes.items():
        if value is not None:
            setattr(data, keyword, [item(**value)] if isinstance(value, dict) else value)
    return data


def image(frames, syntax="explicit", fragments=1, **attributes):
    """`frames` has the axes zyx or zyxc."""
    bits = attributes.get("BitsStored", 8 * frames.itemsize)
    usual = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "Modality": "CT",
        "SeriesNumber": 1,
        "NumberOfFrames": len(frames) if len(frames) > 1 else None,
        "Rows": frames.shape[1],
        "Columns": frames.shape[2],
        "SamplesPerPixel": 3 if frames.ndim == 4 else 1,
        "PlanarConfiguration": 0 if frames.ndim == 4 else None,
        "PhotometricInterpretation": "RGB" if frames.ndim == 4 else "MONOCHROME2",
        "BitsAllocated": 8 * frames.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(frames.dtype.kind == "i"),
        "PixelData": (frames.byteswap() if syntax == "big-endian" else frames).tobytes(),
    }
    data = item(**{**PRIVATE, **usual, **attributes})
    data.file_meta = pydicom.dataset.FileMetaDataset()
    data.file_meta.MediaStorageSOPClassUID = data.SOPClassUID
    data.file_meta.TransferSyntaxUID = NATIVE.get(syntax) or CODECS[syntax][0]
    if syntax == "rle":
        data.compress(uid.RLELossless, generate_instance_uid=False)
    elif syntax in CODECS:
        coded = [bytes(CODECS[syntax][1](frame, bits)) for frame in frames]
        data.PixelData = encapsulate(coded, fragments, has_bot=False)
        data["PixelData"].VR = "OB"
        data["PixelData"].is_undefined_length = True
    return data


def encoded(data):
    data.preamble = bytes(128)
    syntax = data.file_meta.TransferSyntaxUID
    file = io.BytesIO()
    pydicom.dcmwrite(
        file,
        data,
        implicit_vr=syntax == uid.ImplicitVRLittleEndian,
        little_endian=syntax != uid.ExplicitVRBigEndian,
        force_encoding=True,
    )
    return file.getvalue()


def decimals(numbers, places=6):
    return [f"{number:.{places}f}" for number in numbers]


def slice_at(pixels, position, **attributes):
    placed = {
        "ImagePositionPatient": decimals(position),
        "ImageOrientationPatient": AXIAL,
        "PixelSpacing": [0.5, 0.25],
    }
    return image(pixels[None], **{**placed, **attributes})


def save(folder, files, pattern="IM{}"):
    """Under names whose order is not that of `files`."""
    folder.mkdir(parents=True, exist_ok=True)
    files = list(files)
    for number, data in zip(np.random.default_rng(0).permutation(len(files)), files, strict=True):
        (folder / pattern.format(number)).write_bytes(encoded(data))
    return folder


def enhanced(frames, groups, syntax="explicit", **attributes):
    """`groups` has a dict of functional groups for each frame."""
    return image(
        frames,
        syntax,
        SOPClassUID=uid.EnhancedMRImageStorage,
        SharedFunctionalGroupsSequence={
            "PlaneOrientationSequence": {"ImageOrientationPatient": AXIAL},
            "PixelMeasuresSequence": {"PixelSpacing": [0.5, 0.25], "SpacingBetweenSlices": 2},
        },
        PerFrameFunctionalGroupsSequence=[item(**each) for each in groups],
        **attributes,
    )


def plane(z):
    return {"PlanePositionSequence": {"ImagePositionPatient": [1, 2, z]}}


def palette(indices, colours, segmented=False, first=0):
    """`colours` has the bytes of red, green and blue."""
    tables = {}
    for name, entries in zip(["Red", "Green", "Blue"], colours, strict=True):
        tables[f"{name}PaletteColorLookupTableDescriptor"] = [8, first, 16]
        tables[f"{'Segmented' * segmented}{name}PaletteColorLookupTableData"] = entries
    return image(indices, PhotometricInterpretation="PALETTE COLOR", **tables)


def mosaic(pixels, entries, syntax="explicit"):
    """`entries` go into Siemens's own header."""
    header = b"SV10\4\3\2\1" + struct.pack("<II", len(entries), 77)
    for name, values in entries.items():
        header += struct.pack("<64sI4sIII", name.encode(), len(values), b"FD", 4, len(values), 77)
        for value in values:
            header += struct.pack("<IIII12s", 9, 9, 77, 9, f"{value:<8}".encode())
    kind = ["ORIGINAL", "PRIMARY", "M", "MOSAIC"]
    data = slice_at(pixels, (10, 20, 30), syntax=syntax, ImageType=kind, SpacingBetweenSlices=3)
    data.private_block(0x29, "ANOTHER MAKER", create=True).add_new(0x10, "OB", b"SV10")
    data.private_block(0x29, "SIEMENS CSA HEADER", create=True).add_new(0x10, "OB", header)
    return data


def specimens():
    """The bytes of a small file of each kind, by name."""
    ramp = (np.arange(2 * 8 * 12).reshape(2, 8, 12) * 7).astype("uint16")
    colour = np.stack([ramp, ramp // 2, ramp // 3], -1).astype("uint8")
    files = {
        name: enhanced(ramp, [plane(0), plane(2)], name, BitsStored=12)
        for name in [*NATIVE, *CODECS]
        if name != "jpeg"
    }
    files["jpeg"] = image(colour, "jpeg", PhotometricInterpretation="YBR_FULL_422", FrameTime=40)
    files["planar"] = image(colour, PlanarConfiguration=1, PhotometricInterpretation="YBR_FULL")
    files["palette"] = palette(ramp, [struct.pack("<6H", 0, 1, 5, 1, 7, 900)] * 3, segmented=True)
    files["dose"] = image(ramp, GridFrameOffsetVector=[0, 3], DoseGridScaling=0.1)
    files["mosaic"] = mosaic(
        ramp[0], {"NumberOfImagesInMosaic": [3], "SliceNormalVector": [0, 0, 1]}
    )
    return {name: encoded(data) for name, data in files.items()}

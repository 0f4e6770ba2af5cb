"""TIFF files as microscopes write them, which no packaged writer does."""

import json
import struct

import imagecodecs
import numpy as np

NUMBERS = {"kind": 254, "width": 256, "height": 257, "bits": 258, "compression": 259}
NUMBERS |= {"photometric": 262, "offsets": 273, "samples": 277, "sizes": 279, "planar": 284}
NUMBERS |= {"software": 305, "sample_format": 339}


def craft(pages, order="<", lead=b""):
    """A page is its pixels and its tags. A tag is a number, a list, or (type, count, bytes)."""
    file = bytearray((b"II*\0" if order == "<" else b"MM\0*") + bytes(4) + lead)
    link = 4

    def put(data):
        file.extend(bytes(len(file) % 2) + data)
        return len(file) - len(data)

    for pixels, given in pages:
        tags = {"width": pixels.shape[-1], "height": pixels.shape[-2], "bits": 8 * pixels.itemsize}
        tags |= {"photometric": 1, **given}
        strips = [plane.tobytes() for plane in (pixels if "planar" in tags else [pixels])]
        tags.setdefault("sizes", [len(strip) for strip in strips])
        if tags.get("compression") == 5:
            strips = [imagecodecs.lzw_encode(strip) for strip in strips]
        tags["offsets"] = [put(strip) for strip in strips]
        entries = []
        for name, value in tags.items():
            if isinstance(value, tuple):
                kind, count, data = value
            else:
                kind, count, data = 4, np.size(value), np.array(value, order + "u4").tobytes()
            field = data.ljust(4, b"\0") if len(data) <= 4 else struct.pack(order + "I", put(data))
            entries.append((NUMBERS.get(name, name), kind, count, field))
        table = b"".join(struct.pack(order + "HHI4s", *entry) for entry in sorted(entries))
        start = put(struct.pack(order + "H", len(entries)) + table + bytes(4))
        struct.pack_into(order + "I", file, link, start)
        link = len(file) - 4
    return bytes(file)


def ascii_tag(text):
    return 2, len(text) + 1, text.encode() + b"\0"


def lsm(array, compression=None, scan=6):
    """The axes are position, t, z, c, y and x; in a section (scan 4) the rows run along z."""
    positions, times, slices, channels, rows, columns = array.shape
    record = bytearray(512)
    sizes = (columns, 1, rows) if scan == 4 else (columns, rows, slices)
    struct.pack_into("<7I", record, 0, 0x400494C, 512, *sizes, channels, times)
    struct.pack_into("<3d", record, 40, 0.25e-6, 0.5e-6, 2e-6)
    struct.pack_into("<H", record, 88, scan)
    struct.pack_into("<d", record, 112, 1.5)
    struct.pack_into("<I", record, 264, positions)
    widths = struct.pack("<H", 8 * array.itemsize) * max(channels, 3 * (channels > 1))
    pages = []
    for plane in array.reshape(-1, channels, rows, columns):
        tags = {"samples": channels, "planar": 2, "bits": (3, channels, widths)}
        tags |= {"photometric": 2 if channels > 1 else 1, "compression": 5 if compression else 1}
        pages.append((plane, tags if pages else tags | {34412: (1, 512, bytes(record))}))
        thumbnail = {"kind": 1, "samples": 3, "planar": 2, "photometric": 2}
        pages.append((np.zeros((3, 2, 2), "uint8"), thumbnail))
    return craft(pages)


def stk(planes, distance, wavelengths=None):
    count = len(planes)
    lead = struct.pack("<5I", 1, 4, 1, 2, 3) + b"um\0\0"
    settings = struct.pack("<8I", 3, 1, 4, 8, 5, 16, 6, 24)
    table = [(distance, 1, 2460000, 500 * k, 2460000, 0) for k in range(count)]
    colours = [(length, 1) for length in wavelengths or [488] * count]
    tags = {"sizes": planes[0].nbytes, 33628: (4, 4, settings)}
    tags |= {33629: (5, count, np.array(table, "<u4").tobytes())}
    tags |= {33630: (5, count, np.array(colours, "<u4").tobytes())}
    return craft([(planes, tags)], lead=lead)


def fluoview(planes, dimensions):
    """A dimension is a name, a length, a step and a unit."""
    dimensions = [
        ("X", planes.shape[2], 0.25, "um"),
        ("Y", planes.shape[1], 0.5, "um"),
        *dimensions,
    ]
    header = bytes(284) + b"".join(
        struct.pack("<16sidd64s", name.encode(), length, 0, step, unit.encode())
        for name, length, step, unit in dimensions
    )
    tags = {34361: (1, 1500, header.ljust(1500, b"\0")), 34362: (12, 8, bytes(64))}
    return craft([(plane, tags) for plane in planes])


def scanimage(planes, settings):
    text = "".join(f"SI.{key} = {value}\n" for key, value in settings.items())
    return craft([(plane, {"software": ascii_tag(text)}) for plane in planes])


def micromanager(planes, places):
    """A place is a channel, a slice, a frame and a position."""
    summary = json.dumps({"PixelSize_um": 0.5, "z-step_um": -2, "Interval_ms": 250}).encode()
    lead = struct.pack("<8I", 54773648, 0, 0, 0, 0, 0, 2355492, len(summary)) + summary
    file = bytearray(craft([(plane, {51123: ascii_tag("{}")}) for plane in planes], lead=lead))
    index, link = struct.pack("<2I", 3453623, len(places)), 4
    for place in places:
        (start,) = struct.unpack_from("<I", file, link)
        link = start + 2 + 12 * struct.unpack_from("<H", file, start)[0]
        index += struct.pack("<5I", *place, start)
    struct.pack_into("<I", file, 12, len(file))
    return bytes(file + index)

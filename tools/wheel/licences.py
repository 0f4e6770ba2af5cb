"""Which libraries may go into the wheel, and the notices that must go with them."""

import importlib.metadata
import re
import subprocess
from pathlib import Path

# Debian's notices also cover tools and packaging, often under the GPL, so they cannot tell the
# licence of the library itself. A library that is not listed here is refused.
PERMITTED = {
    "libblosc": "BSD-3-Clause",
    "libbz2": "bzip2-1.0.6",
    "libcfitsio": "CFITSIO, with cfortran.h under LGPL-2.0",
    "libcharls": "BSD-3-Clause",
    "libdeflate": "MIT",
    "libfmt": "MIT",
    "libgdcmCommon": "BSD-3-Clause",
    "libgdcmDICT": "BSD-3-Clause",
    "libgdcmDSED": "BSD-3-Clause",
    "libgdcmIOD": "BSD-3-Clause",
    "libgdcmjpeg8": "IJG",
    "libgdcmjpeg12": "IJG",
    "libgdcmjpeg16": "IJG",
    "libgdcmMSFF": "BSD-3-Clause AND Apache-2.0",
    "libhwy": "Apache-2.0",
    "libisal": "BSD-3-Clause",
    "libjpeg": "IJG AND BSD-3-Clause AND Zlib",
    "libjson-c": "MIT",
    "libLerc": "Apache-2.0",
    "liblz4": "BSD-2-Clause",
    "liblzma": "public domain",
    "libnifti2": "public domain",
    "libopenjp2": "BSD-2-Clause",
    "libpng16": "Libpng",
    "libpugixml": "MIT",
    "libsharpyuv": "BSD-3-Clause",
    "libsnappy": "BSD-3-Clause",
    "libtbb": "Apache-2.0",
    "libtiff": "libtiff",
    "libuuid": "BSD-3-Clause",
    "libwebp": "BSD-3-Clause",
    "libxxhash": "BSD-2-Clause",
    "libznz": "public domain",
    "libzstd": "BSD-3-Clause",
}
OWN = {"libabsent"}
LGPL = Path("/usr/share/common-licenses/LGPL-2")

# Headers whose code is compiled in, by Debian's names. nanobind, from PyPI, is another.
HEADERS = {"libcli11-dev": "BSD-3-Clause", "nlohmann-json3-dev": "MIT"}

HEAD = """\
The wheel holds these libraries. Each file here is the notice of a whole source package, and may
also name the licences of tools and packaging that are not in the wheel. The text of the Apache
License is in ../LICENSE. This software is based in part on the work of the Independent JPEG Group.

"""


def library_name(file: str) -> str:
    """ "libtiff" for libtiff.so.6, and for auditwheel's libtiff-0a1b2c3d.so.6.0.0."""
    return re.sub(r"(-[0-9a-f]{8})?\.so\b.*", "", file)


def refuse_others(files: list[str]) -> None:
    others = sorted({library_name(file) for file in files} - PERMITTED.keys() - OWN)
    if others:
        raise SystemExit(
            f"the wheel would hold {', '.join(others)}, but nothing under the GPL may go into it, "
            "so it takes only the libraries in tools/wheel/licences.py"
        )


def _debian_notice(package: str) -> str:
    return Path("/usr/share/doc", package, "copyright").read_text(encoding="utf-8")


def _package_of(file: str) -> str:
    original = re.sub(r"-[0-9a-f]{8}(?=\.so\b)", "", file)
    owners = subprocess.check_output(["dpkg-query", "--search", f"*/{original}"], text=True)
    return owners.partition(":")[0]


def _nanobind_notice() -> str:
    """With that of the hash map inside it, which begins its header."""
    files = importlib.metadata.files("nanobind") or []
    texts = [file.read_text() for file in files if file.name == "LICENSE"]
    header = next(file.read_text() for file in files if file.name == "robin_map.h")
    return "\n".join([*texts, header[: header.index("*/") + 2], ""])


def write_notices(files: list[str], folder: Path) -> None:
    """`files` are the names of the bundled libraries."""
    refuse_others(files)
    notices = {"nanobind": ("BSD-3-Clause AND MIT", _nanobind_notice())}
    notices |= {name: (licence, _debian_notice(name)) for name, licence in HEADERS.items()}
    notices["LGPL-2"] = ("the text, for libcfitsio", LGPL.read_text(encoding="utf-8"))
    for file in files:
        if (name := library_name(file)) not in OWN:
            notices[name] = PERMITTED[name], _debian_notice(_package_of(file))
    folder.mkdir(parents=True)
    for name, (_, text) in notices.items():
        (folder / name).write_text(text, encoding="utf-8")
    rows = [f"{name:20}{licence}\n" for name, (licence, _) in sorted(notices.items())]
    (folder / "README").write_text(HEAD + "".join(rows), encoding="utf-8")

"""Libraries that Debian's builds of our dependencies link, for work that Voxmill never asks for.

The wheel has one small library in their place. It has the functions of absent.c, and aborts in
any other.
"""

from collections import defaultdict
from pathlib import Path

from running import run

# Each with the beginning of its functions' names or versions.
LIBRARIES = {
    # libtiff's codec for faxes, which is under the GPL.
    "libjbig.so.0": "jbg_",
    # CFITSIO's downloads, which bring thirty libraries more.
    "libcurl-gnutls.so.4": "CURL_",
    "libcurl.so.4": "CURL_",
    # GDCM's encryption, which is larger than GDCM.
    "libcrypto.so.3": "OPENSSL_",
    # GDCM's reader of the standard's tables. auditwheel takes every system to have it.
    "libexpat.so.1": "XML_",
}
STAND_IN = "libabsent.so"


def _wanted(files: list[Path]) -> dict[str, set[str]]:
    """The names of the missing functions, by version."""
    symbols = run("nm", "--dynamic", "--undefined-only", "--format=just-symbols", *files)
    wanted = defaultdict(set)
    for symbol in symbols.split():
        name, _, version = symbol.partition("@")
        if (version or name).startswith(tuple(LIBRARIES.values())):
            wanted[version].add(name)
    return wanted


def replace(folder: Path, work: Path) -> None:
    """Puts the stand-in among the libraries in `folder`, and makes them use it."""
    files = sorted(folder.iterdir())
    wanted = _wanted(files)
    names = sorted(set().union(*wanted.values()))
    source, script = work / "aborts.c", work / "versions"
    source.write_text(
        "".join(f"__attribute__((weak)) void {name}() {{ __builtin_abort(); }}\n" for name in names)
    )
    script.write_text(
        "".join(f"{key} {{ {'; '.join(sorted(wanted[key]))}; }};\n" for key in wanted if key)
    )
    run(
        *("cc", "-shared", "-fPIC", "-s", f"-Wl,-soname,{STAND_IN},--version-script,{script}"),
        *("-o", folder / STAND_IN, Path(__file__).with_suffix(".c"), source),
    )
    for file in files:
        for name in LIBRARIES.keys() & run("patchelf", "--print-needed", file).split():
            run("patchelf", "--replace-needed", name, STAND_IN, file)
            run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", file)
